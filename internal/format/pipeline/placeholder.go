package pipeline

import (
	"cmp"
	"regexp"
	"strings"
)

// unset stands for a placeholder that has neither a value nor a fallback.
const unset = "(unset)"

// placeholderPattern takes any Unicode space around the expression, as Python's \s does.
var placeholderPattern = regexp.MustCompile(`\{\{[\s\v\pZ]*([A-Za-z0-9._-]+)[\s\v\pZ]*(?:\|([^}]*))?\}\}`)

// expand fills in each {{expr}} and {{expr | fallback}} whose expression lookup knows.
// A value is never scanned for placeholders of its own.
func expand(text string, lookup func(expr string) (value string, known bool)) string {
	return placeholderPattern.ReplaceAllStringFunc(text, func(written string) string {
		m := placeholderPattern.FindStringSubmatch(written)
		value, known := lookup(m[1])
		if !known {
			return written
		}
		if value = strings.TrimSpace(value); strings.Contains(written, "|") {
			return cmp.Or(value, strings.TrimSpace(m[2])) // {{expr |}} asks for a blank
		}
		return cmp.Or(value, unset)
	})
}

// placeholders returns the expressions in a text, in order.
func placeholders(text string) []string {
	var exprs []string
	for _, m := range placeholderPattern.FindAllStringSubmatch(text, -1) {
		exprs = append(exprs, m[1])
	}
	return exprs
}

// stepRef returns the N of step.N.output, which may be no position of the workflow.
func stepRef(expr string) (position int, ok bool) {
	rest, isStep := strings.CutPrefix(expr, "step.")
	digits, isOutput := strings.CutSuffix(rest, ".output")
	if !isStep || !isOutput {
		return 0, false
	}
	return parsePosition(digits)
}
