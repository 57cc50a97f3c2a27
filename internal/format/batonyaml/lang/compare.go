package lang

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// Truthy reports whether a condition takes v as true.
func Truthy(v any) bool {
	switch v := v.(type) {
	case nil:
		return false
	case bool:
		return v
	case string:
		return v != "" && v != "false" && v != "0"
	case []any:
		return len(v) > 0
	case map[string]any:
		return len(v) > 0
	}
	return !value.IsZero(v)
}

func wordLiteral(word string) (any, bool) {
	switch word {
	case "true", "false":
		return word == "true", true
	case "null":
		return nil, true
	}
	_, numeric := value.Compare(word, "0")
	return json.Number(word), numeric
}

func comparison(op string, left, right side) test {
	if op == "==" || op == "!=" {
		if left.literal && !right.literal {
			left, right = right, left
		}
		return func(s program.Scope) bool {
			return equal(left.value(s), right.value(s), right.literal) == (op == "==")
		}
	}
	return func(s program.Scope) bool {
		order, ok := value.Compare(left.value(s), right.value(s))
		return ok && (order == 0 && len(op) == 2 || order < 0 && op[0] == '<' || order > 0 && op[0] == '>')
	}
}

// equal compares a with b. If b was written as a literal, its type says how.
func equal(a, b any, literal bool) bool {
	if literal {
		switch b := b.(type) {
		case nil:
			return a == nil
		case bool:
			return Truthy(a) == b
		case string:
			return value.Text(a) == b
		}
	}
	// Two texts are never taken for numbers: 1.10 may be a version, 12e3 a hash.
	if order, numbers := value.Compare(a, b); numbers && (value.TypeOf(a) != value.String || value.TypeOf(b) != value.String) {
		return order == 0
	}
	return value.Text(a) == value.Text(b)
}

func concatenation(parts []operand) operand {
	return func(s program.Scope) any {
		var text strings.Builder
		for _, part := range parts {
			text.WriteString(value.Text(part(s)))
		}
		return text.String()
	}
}

// firstPresent returns the first value that is neither nil nor "", or else "".
func firstPresent(values ...any) any {
	for _, v := range values {
		if text, isText := v.(string); v != nil && (!isText || text != "") {
			return v
		}
	}
	return ""
}

func contains(haystack, needle any) bool {
	switch haystack := haystack.(type) {
	case string:
		return strings.Contains(haystack, value.Text(needle))
	case []any:
		return slices.ContainsFunc(haystack, func(item any) bool { return value.Text(item) == value.Text(needle) })
	}
	return false
}

type condFunc struct {
	arity         int // zero for any number
	first, others role
	apply         func(args []any) any
}

var condFuncs = map[string]condFunc{
	"exists":     {1, asOptional, asOptional, func(a []any) any { return a[0] != nil }},
	"default":    {2, asOptional, asOptional, func(a []any) any { return firstPresent(a...) }},
	"coalesce":   {0, asOptional, asOptional, func(a []any) any { return firstPresent(a...) }},
	"contains":   {2, asPath, asNeedle, func(a []any) any { return contains(a[0], a[1]) }},
	"startswith": {2, asPath, asNeedle, func(a []any) any { return strings.HasPrefix(value.Text(a[0]), value.Text(a[1])) }},
	"endswith":   {2, asPath, asNeedle, func(a []any) any { return strings.HasSuffix(value.Text(a[0]), value.Text(a[1])) }},
}

func suggestFunc[T any](name string, funcs map[string]T) string {
	return diag.Suggestion(name, slices.Collect(maps.Keys(funcs)))
}
