package directive

import (
	"cmp"
	"strings"
)

// A Verdict is a gate's decision.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "PASS"
	Fail    Verdict = "FAIL"
	Unclear Verdict = ""
)

// Judge reads a gate's last message. A PASS or FAIL at the start of its closing
// directive decides, whatever else is said. Lacking that, the words of the whole
// message do. Any doubt about a pass makes it Unclear.
//
// The reason is what follows the verdict or, if nothing does, the rest of the message.
func Judge(text string) (v Verdict, reason string) {
	r := readReply(text)
	v, reason = stated(r.closing)
	switch {
	case isEcho(r.closing):
		v, reason = Unclear, r.closing
	case v == Unclear:
		v, reason = byKeywords(r.closing+"\n"+r.before+"\n"+r.after, r.quoted), withoutKeyword(r.closing)
	}
	if reason == "" {
		return v, withoutKeyword(strings.TrimSpace(r.before + "\n\n" + r.after))
	}
	return v, strings.TrimSpace(reason + "\n" + r.after)
}

// A reply is a gate's message, taken apart at its closing directive.
type reply struct {
	before, closing, after string
	// quoted holds the values of the other directives, which may be the material's.
	quoted string
}

// closingLine admits more Markdown than completeLine, since a verdict that is missed
// leaves the decision to keywords.
var closingLine = lazy(`(?i)^([^\pL\pN]*)OBJECTIVE(?:\\?_| )COMPLETE([\s` + emphasis + `]*):(.*)`)

func readReply(text string) reply {
	lines := splitLines(strings.TrimSpace(text))
	at := findClosing(lines)
	var r reply
	var before, after, quoted []string
	for i, text := range lines {
		switch m := closingLine().FindStringSubmatch(text); {
		case i == at:
			r.closing = unmark(m[1], strings.TrimSpace(m[2])+m[3])
		case m != nil:
			quoted = append(quoted, m[3])
		case at < 0 || i < at:
			before = append(before, text)
		case r.closing == "": // the verdict is on a line of its own
			r.closing = unmark("", " "+text)
		default:
			after = append(after, text)
		}
	}
	r.quoted = strings.Join(quoted, "\n")
	r.before, r.after = withoutWrapper(before, after)
	return r
}

// findClosing returns the index of the last directive that is the gate's own, or -1.
// One in a block quote or a fence may be the material's. Unless it is a FAIL, it counts
// only if it ends the message and, for a quote, if no other counts.
func findClosing(lines []string) int {
	end := len(lines) - 1
	if fenceLine.MatchString(lines[end]) {
		end--
	}
	at := -1
	var code fence
	for i, text := range lines {
		code.follow(text)
		switch m := closingLine().FindStringSubmatch(text); {
		case m == nil:
		case isFail(m[3]):
			at = i
		case strings.Contains(m[1], ">"):
			if i == end && at < 0 {
				at = i
			}
		case !code.isOpen() || i == end:
			at = i
		}
	}
	return at
}

// withoutWrapper joins the lines on each side of a directive, less a fence around it alone.
func withoutWrapper(before, after []string) (above, below string) {
	if len(after) == 1 && fenceLine.MatchString(after[0]) {
		after = nil
		if last := len(before) - 1; last >= 0 && fenceLine.MatchString(before[last]) {
			before = before[:last]
		}
	}
	return strings.TrimSpace(strings.Join(before, "\n")), strings.TrimSpace(strings.Join(after, "\n"))
}

const (
	// opening and closing are what may surround a verdict: marks, brackets, emoji, a label.
	opening = `^[^\pL\pN~]*(?:(?i:(?:final )?verdict|result)[^\pL\pN]+)?`
	closing = `[` + emphasis + `"'”\])>]*(?:\s*[\p{So}\x{fe0f}]+)?`
	// pause parts a verdict from its reason, and so tells "Pass: fine" from "Pass rate is low".
	pause = closing + `(?:\s*(?:[:.,;!|–—]|-+\s|-+$)[:.!` + emphasis + `]*\s*|\s+-+|\s*$)`
)

var (
	statedVerdict = lazy(opening + `(?:(?i:(pass|fail)(?:ed)?)` + pause + `|(PASS|FAIL)(?:ED)?` + closing + `\s+)`)
	bothVerdicts  = lazy(opening + `(?:(?i:(?:pass|fail)\W*?(?:/|\||\bor\b|\band\b)\W*(?:pass|fail))|PASS\W+FAIL)` + pause)
	template      = lazy(`(?i)^(?:<[^<>]*\b(?:reason|what|why|summary|explanation)\b[^<>]*>|\W*if it (?:meets the objective|does not)\W*$)`)
	secondVerdict = lazy(`(?i)OBJECTIVE[_ ]COMPLETE\W*FAIL\b`)
)

// stated returns the verdict that a directive's value starts with, and what follows it.
func stated(value string) (v Verdict, reason string) {
	m := statedVerdict().FindStringSubmatch(value)
	if m == nil {
		return Unclear, value
	}
	return Verdict(strings.ToUpper(cmp.Or(m[1], m[2]))), strings.TrimSpace(value[len(m[0]):])
}

func isFail(value string) bool {
	v, _ := stated(value)
	return v == Fail
}

// isEcho reports whether a directive repeats the choice that the gate was given.
func isEcho(value string) bool {
	v, reason := stated(value)
	return bothVerdicts().MatchString(value) || template().MatchString(reason) || v == Pass && secondVerdict().MatchString(reason)
}
