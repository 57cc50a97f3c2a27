package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/baton/baton/internal/diag"
)

// A screen is stdout or stderr.
type screen struct {
	file     *os.File
	terminal bool // it understands cursor movement
	colour   bool
	failed   error // the first write that did
}

func newScreen(file *os.File, env map[string]string) *screen {
	terminal := term.IsTerminal(int(file.Fd())) && env["TERM"] != "dumb"
	return &screen{file: file, terminal: terminal, colour: terminal && env["NO_COLOR"] == ""}
}

func (s *screen) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	if s.failed == nil {
		s.failed = err
	}
	return n, err
}

func (s *screen) printf(format string, args ...any) { _, _ = fmt.Fprintf(s, format, args...) }

func (s *screen) json(v any) {
	encoder := json.NewEncoder(s)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(v); s.failed == nil {
		s.failed = err
	}
}

type style string

const (
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s *screen) paint(with style, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[0m"
}

func (s *screen) width() int {
	if width, _, err := term.GetSize(int(s.file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// printable disarms outside text, which could otherwise repaint the terminal or
// reorder itself, and so change what a person thinks that they are approving.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) && r > '\u200f') {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// indented prints text with each line after the first moved in.
func indented(text, indent string) string {
	return strings.ReplaceAll(printable(strings.TrimRight(text, "\r\n")), "\n", "\n"+indent)
}

// clipped cuts text to one line of at most width cells.
func clipped(text string, width int) string {
	text = strings.ReplaceAll(strings.ReplaceAll(printable(text), "\n", " "), "\t", " ")
	for used, clusters := 0, uniseg.NewGraphemes(text); clusters.Next(); {
		if used += clusters.Width(); used >= width {
			from, _ := clusters.Positions()
			return text[:from] + "…"
		}
	}
	return text
}

func roughly(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func (s *screen) diagnostics(list diag.List) {
	for _, d := range list {
		tone := red
		if d.Severity == diag.Warning {
			tone = yellow
		}
		s.printf("%s %s %s %s\n", s.paint(bold, fmt.Sprintf("%s:%d:%d:", d.File, d.Line, d.Column)),
			s.paint(tone, string(d.Severity)+":"), printable(d.Message), s.paint(dim, "["+d.Rule+"]"))
		margin := strings.Repeat(" ", len(fmt.Sprint(d.Line)))
		if line, underline := excerpt(d); strings.TrimSpace(line) != "" {
			s.printf(" %s %s\n", s.paint(dim, fmt.Sprintf("%d |", d.Line)), line)
			s.printf(" %s %s\n", s.paint(dim, margin+" |"), s.paint(tone, underline))
		}
		if d.Hint != "" {
			s.printf(" %s %s\n", s.paint(dim, margin+" ="), s.paint(cyan, printable(d.Hint)))
		}
		s.printf("\n")
	}
	if n := list.Errors(); n == 1 {
		s.printf("1 error\n")
	} else if n > 1 {
		s.printf("%d errors\n", n)
	}
}

// excerpt returns the part of a line around a diagnostic, and a mark under it.
func excerpt(d *diag.Diagnostic) (line, underline string) {
	const context = 100
	chars := []rune(strings.ReplaceAll(printable(d.Excerpt), "\t", " "))
	start := min(d.Column-1, len(chars))
	end := min(start+min(d.Width, context), len(chars))
	from, to := max(0, start-context), min(len(chars), end+context)
	before, marked := uniseg.StringWidth(string(chars[from:start])), uniseg.StringWidth(string(chars[start:end]))
	return string(chars[from:to]), strings.Repeat(" ", before) + "^" + strings.Repeat("~", max(0, marked-1))
}
