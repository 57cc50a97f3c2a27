package yamldoc

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

var (
	noBreakSpace = regexp.MustCompile(`^[ -]*?([\w-]+:)?\x{a0}`)
	anchorName   = regexp.MustCompile(`unknown anchor '(.*)'`)
	keyAtStart   = regexp.MustCompile(`^[\s-]*[\w-]+$`)
)

// checkCharacters reports the first character that cannot be in a file, for
// which the library gives no position.
func (p *parser) checkCharacters() bool {
	for i, line := range p.file.Lines {
		column := 0
		for at, c := range line {
			column++
			switch pos := p.at(i+1, column); {
			case c == 0, c == utf8.RuneError && !strings.HasPrefix(line[at:], "\uFFFD"):
				p.file.Lines[i] = strings.ToValidUTF8(line, "\uFFFD")
				p.problems.Errorf(pos, rule, "the file is not UTF-8").WithHint("save it as UTF-8")
			case unicode.IsControl(c) && c != '\t' && c != '\u0085':
				p.problems.Errorf(pos, rule, "YAML does not allow the character %U", c).WithHint(`remove it, or write it as "\x%02X" in double quotes`, c)
			default:
				continue
			}
			return false
		}
	}
	return true
}

// checkSpaces reports a no-break space where YAML needs a plain one, as in text
// copied from a web page. To YAML it is a letter.
func (p *parser) checkSpaces(line int) (found bool) {
	before := noBreakSpace.FindString(p.file.Line(line))
	if before != "" {
		p.stop(p.at(line, utf8.RuneCountInString(before)), rule, "this is a no-break space, where YAML needs a plain one")
	}
	return before != ""
}

// reportSyntax puts the library's error in the terms of someone who writes YAML.
func (p *parser) reportSyntax(err error) {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		p.problems.Errorf(p.at(1, 1), rule, "%v", err)
		return
	}
	pos, opened := p.at(load.Mark.Line, load.Mark.Column), p.at(load.ContextMark.Line, load.ContextMark.Column)
	line := []rune(p.file.Line(pos.Line))
	before, rest := string(line[:min(pos.Column-1, len(line))]), string(line[min(pos.Column-1, len(line)):])
	atIndent := strings.TrimSpace(before) == ""
	says := func(text string) bool { return strings.Contains(load.Message+" "+load.ContextMsg, text) }

	message, hint := load.Message, ""
	switch {
	case p.checkSpaces(pos.Line - 1), p.checkSpaces(opened.Line), p.checkSpaces(pos.Line):
		return
	case says("exceeded max depth"):
		p.problems.Errorf(pos, "limit", "the levels of nesting here are over %s", p.limits.Nesting)
		return
	case atIndent && strings.Contains(before+rest[:min(1, len(rest))], "\t"):
		message, hint = "a tab cannot indent a line", "indent with spaces"
	case says("unknown anchor"):
		name := anchorName.FindStringSubmatch(load.Message)[1]
		message, hint = "no anchor &"+name+" comes before this alias", `anchors do not cross files; text that starts with "*" needs quotes`
	case says("unknown escape"):
		message, hint = "this backslash starts no escape that YAML has", "use single quotes, or double the backslash"
	case says("quoted scalar") && says("found unexpected"):
		pos, message = opened, "this quote is not closed"
	case says("mapping values") && keyAtStart.MatchString(before), atIndent && says("while parsing a block"):
		pos = p.at(pos.Line, len(line)-len([]rune(strings.TrimLeft(string(line), " ")))+1)
		message, hint = "this line does not line up with those above it", `check its indentation, and that the line above has its ":"`
	case says("mapping values"):
		message, hint = `a value has ": " in it`, "put quotes around the whole value"
	case says("while parsing a flow") && opened.Line < pos.Line:
		pos, message, hint = opened, "this bracket is not closed", "or else a comma is missing inside it"
	case strings.Contains(string(line), "{{"), strings.Contains(string(line), "${"):
		message, hint = "YAML cannot read this value", `put quotes around the whole of any text that has "{" in it`
	case strings.HasPrefix(rest, "```"):
		message, hint = "a Markdown fence is not YAML", "remove the lines with backquotes"
	case says("cannot start any token"):
		message, hint = "a value cannot start with this character", "put quotes around it"
	case says("expected ':'"):
		pos, message = opened, `this key has no ": " after it`
	case says("while parsing a block"):
		message, hint = "more text follows the end of a value", "put quotes around the whole value, of another kind than those inside it"
	}
	p.problems.Errorf(pos, rule, "%s", message).WithHint("%s", hint)
}
