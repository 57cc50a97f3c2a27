package directive

import (
	"regexp"
	"strings"
)

// render joins the lines that keep admits. A run of blank lines becomes one, except
// in an artifact's body, in a code fence, or beside indented code.
func render(lines []line, keep func(line) bool) string {
	var (
		out, blanks []string
		code        fence
		last        line
		gap         bool // a line was left out since the last one
	)
	for _, l := range lines {
		switch {
		case !keep(l):
			gap = true
		case isBlank(l.text):
			blanks = append(blanks, l.text)
		default:
			matter := !gap && (last.lifted && l.lifted || isIndented(last.text) || isIndented(l.text))
			if len(blanks) > 0 && !matter && !code.isOpen() {
				blanks = []string{""}
			}
			out = append(append(out, blanks...), l.text)
			code.follow(l.text)
			blanks, last, gap = nil, l, false
		}
	}
	return strings.TrimSpace(strings.Join(out, "\n"))
}

func isIndented(text string) bool {
	return strings.HasPrefix(text, "  ") || strings.HasPrefix(text, "\t")
}

// A fence holds the marks that opened the code block that a text is in, if any.
type fence struct{ marks string }

var fenceLine = regexp.MustCompile("^\\s*(```+|~~~+)([^`]*)$")

func (f *fence) isOpen() bool { return f.marks != "" }

// follow takes the next line.
func (f *fence) follow(text string) {
	switch m := fenceLine.FindStringSubmatch(text); {
	case m == nil:
	case !f.isOpen():
		f.marks = m[1]
	case strings.HasPrefix(m[1], f.marks) && isBlank(m[2]):
		f.marks = ""
	}
}
