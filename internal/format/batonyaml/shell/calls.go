package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	// interpreters run their arguments, or their input, as code.
	interpreters = strings.Fields("eval trap alias source . su watch")
	// wrappers run the command that their arguments name.
	wrappers = strings.Fields("command builtin exec env sudo nohup nice time timeout xargs")
	// namers take the names of variables, in which bash evaluates an index.
	namers = strings.Fields("read unset mapfile readarray getopts")
	// evaluated are the variables whose values bash takes for arithmetic or code.
	evaluated = strings.Fields("RANDOM SRANDOM OPTIND HISTCMD SECONDS PS4 BASH_ENV ENV")
)

// placeInCall refuses the holes that a command would not take as plain data.
func placeInCall(stmt *syntax.Stmt, refuse func(syntax.Node, string)) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return
	}
	all := literals(call.Args)
	// Any word may start a command, as after find's -exec.
	for i, word := range all {
		if code := CodeArgument(filepath.Base(word), all[i+1:]); code >= 0 {
			refuse(call.Args[i+1+code], "in code that "+word+" runs")
		}
	}
	words := unwrap(all)
	if len(words) == 0 {
		return
	}
	args := call.Args[len(all)-len(words):]
	refuse(args[0], "as the name of a command")
	refuseFrom := func(first int, where string) {
		for _, arg := range args[first:] {
			refuse(arg, where)
		}
	}
	switch name := filepath.Base(words[0]); {
	case words[0] == "":
	case slices.Contains(interpreters, name):
		refuseFrom(1, "in the arguments of "+name)
	case slices.Contains(namers, name):
		refuseFrom(1, "as the name of a variable")
	case name == "ssh":
		refuseFrom(1+RemoteCommand(words[1:]), "in code that ssh runs")
	case name == "printf":
		format := 1
		for format < len(words) && (words[format] == "--" || words[format] == "-v" || words[format-1] == "-v") {
			format++
		}
		for _, arg := range args[1:min(format+1, len(args))] {
			refuse(arg, "in the format of printf")
		}
	case name == "[", name == "test":
		if i := slices.Index(words, "-v"); i > 0 && i+1 < len(args) {
			refuse(args[i+1], "as the name of a variable")
		}
	case ReadsCode(name, words[1:]):
		for _, redirect := range stmt.Redirs {
			if redirect.Hdoc != nil {
				refuse(redirect.Hdoc, "in code that "+name+" runs")
			} else if redirect.Op == syntax.WordHdoc {
				refuse(redirect.Word, "in code that "+name+" runs")
			}
		}
	}
}

// unwrap drops the wrappers from the front of a command, with their options.
func unwrap(words []string) []string {
	wrapped := false
	for len(words) > 0 {
		word := words[0]
		isOption := word != "" && (strings.Contains(word, "=") || strings.ContainsAny(word[:1], "-0123456789"))
		if !slices.Contains(wrappers, filepath.Base(word)) && (!wrapped || !isOption) || word == "command" && slices.Contains(words, "-v") {
			break
		}
		words, wrapped = words[1:], true
	}
	return words
}

// literals returns each word without its quotes, up to its first expansion.
func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		expanded := false
		syntax.Walk(word, func(node syntax.Node) bool {
			switch n := node.(type) {
			case nil, *syntax.Word, *syntax.DblQuoted:
			case *syntax.Lit:
				if !expanded {
					texts[i] += strings.ReplaceAll(n.Value, `\`, "")
				}
			case *syntax.SglQuoted:
				if !expanded {
					texts[i] += n.Value
				}
			case *syntax.ParamExp:
				if expanded = true; n.Param != nil && (n.Param.Value == "SHELL" || n.Param.Value == "BASH") {
					texts[i] = "sh"
				}
			default:
				expanded = true
			}
			return !expanded
		})
	}
	return texts
}
