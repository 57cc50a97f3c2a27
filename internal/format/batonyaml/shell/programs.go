package shell

import (
	"path/filepath"
	"slices"
	"strings"
)

var shells = []string{"sh", "bash", "dash", "ash", "ksh", "zsh"}

// IsShell reports whether a program of that name reads the language that Join writes.
func IsShell(name string) bool { return slices.Contains(shells, name) }

// codeFlags returns the letters of the flags with which a program takes code.
func codeFlags(name string) string {
	switch name = strings.TrimRight(name, "0123456789."); name {
	case "python", "fish", "csh", "tcsh":
		return "c"
	case "node":
		return "ep"
	case "perl", "ruby", "lua", "osascript":
		return "eE"
	case "php":
		return "r"
	}
	if IsShell(name) {
		return "c"
	}
	return ""
}

// CodeArgument returns which of its arguments a program runs as code, or -1.
func CodeArgument(name string, args []string) int {
	flags, flagged := codeFlags(name), false
	for i := 0; i < len(args) && flags != ""; i++ {
		switch arg := args[i]; {
		case arg == "--rcfile", arg == "--init-file", flags == "c" && (arg == "-W" || arg == "-X"):
			i++ // its value follows
		case strings.HasPrefix(arg, "--eval="):
			return i
		case strings.HasPrefix(arg, "--"):
			flagged = flagged || arg == "--eval" || arg == "--print"
		case strings.HasPrefix(arg, "-"), strings.HasPrefix(arg, "+"):
			flagged = flagged || strings.ContainsAny(arg, flags)
			if IsShell(name) && strings.ContainsAny(arg, "oO") {
				i++ // the name of an option follows
			}
		case flagged:
			return i
		default:
			return -1
		}
	}
	return -1
}

// ReadsCode reports whether a program with those arguments runs its input.
func ReadsCode(name string, args []string) bool {
	if codeFlags(name) == "" {
		return false
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-", arg == "/dev/stdin", IsShell(name) && arg == "-s":
			return true
		case !strings.HasPrefix(arg, "-"), strings.HasPrefix(name, "python") && strings.HasPrefix(arg, "-m"):
			return false
		case IsShell(name) && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, "oO"):
			i++ // the name of an option follows
		}
	}
	return true
}

// RemoteCommand returns the first of ssh's arguments that the remote shell reads.
func RemoteCommand(args []string) int {
	for i := 0; i < len(args); i++ {
		if arg := args[i]; !strings.HasPrefix(arg, "-") {
			return i + 1
		} else if len(arg) == 2 && strings.ContainsAny(arg, "BbcDEeFIiJLlmOoPpQRSWw") {
			i++ // its value follows
		}
	}
	return len(args)
}

// KeepsEnvironment reports whether the words before a program in a command are
// sure to hand it their own environment.
func KeepsEnvironment(before []string) bool {
	return !slices.ContainsFunc(before, func(word string) bool {
		isWrapper := slices.Contains([]string{"env", "timeout", "nice", "nohup", "time"}, filepath.Base(word))
		isSetting := strings.Contains(word, "=") && word[0] != '-'
		isAmount := word != "" && word[0] >= '0' && word[0] <= '9'
		return !isWrapper && !isSetting && !isAmount
	})
}
