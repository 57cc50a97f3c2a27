package lang

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/baton/baton/internal/value"
)

// funcs are what a template may call, beside and, or and slice. Those that Go
// also has are replaced, so that they know missing values and Baton's numbers.
var funcs = template.FuncMap{
	"default":  func(fallback, v any) any { return firstPresent(v, fallback) },
	"coalesce": firstPresent,
	"json":     value.JSON,
	"trim":     func(v any) string { return strings.TrimSpace(value.Text(v)) },
	"lines":    func(v any) []any { return value.Split(value.Text(v), "\n") },
	"split": func(separator, v any) []any {
		return value.Strings(strings.Split(value.Text(v), value.Text(separator)))
	},
	"join": join,

	"index": index,
	"len":   length,
	"not":   func(v any) bool { return !isTrue(v) },
	"eq": func(a any, others ...any) bool {
		return slices.ContainsFunc(others, func(b any) bool { return same(a, b) })
	},
	"ne": func(a, b any) bool { return !same(a, b) },
	"lt": ordered(func(order int) bool { return order < 0 }),
	"le": ordered(func(order int) bool { return order <= 0 }),
	"gt": ordered(func(order int) bool { return order > 0 }),
	"ge": ordered(func(order int) bool { return order >= 0 }),

	"printf":   printFormat,
	"print":    printAll,
	"println":  printLine,
	"html":     func(args ...any) string { return template.HTMLEscapeString(printAll(args...)) },
	"js":       func(args ...any) string { return template.JSEscapeString(printAll(args...)) },
	"urlquery": func(args ...any) string { return url.QueryEscape(printAll(args...)) },
}

// plumbing is called only by what the rewriter puts into a template.
var plumbing = template.FuncMap{
	"_ref":  func(r *rendering, i int) any { return toGo(r.template.refs[i].Read(r.scope)) },
	"_test": isTrue,
	"_print": func(dollar, v any) string {
		if r, ok := dollar.(*rendering); ok {
			r.printedData = r.printedData || value.TypeOf(v) == value.List || value.TypeOf(v) == value.Map
		}
		return value.Text(v)
	},
	"_map": func(pairs ...any) map[string]any {
		m := map[string]any{}
		for pair := range slices.Chunk(pairs, 2) {
			m[value.Text(pair[0])] = pair[1]
		}
		return m
	},
}

// toGo makes an ordinary whole number an int, which range, slice, and and or need.
func toGo(v any) any {
	if n, ok := v.(json.Number); ok {
		if i, err := strconv.Atoi(string(n)); err == nil && strconv.Itoa(i) == string(n) {
			return i
		}
	}
	return v
}

// fromGo undoes toGo, and covers the numbers that are written in a template.
func fromGo(v any) any {
	switch v.(type) {
	case int, float64:
		return json.Number(value.Text(v))
	}
	return v
}

func isTrue(v any) bool {
	truth, _ := template.IsTrue(v)
	return truth && !value.IsZero(v)
}

func index(v any, keys ...any) any {
	for _, key := range keys {
		v = value.Get(v, value.Text(key))
	}
	return toGo(v)
}

func length(v any) (int, error) {
	switch v := v.(type) {
	case nil:
		return 0, nil
	case string:
		return len(v), nil
	case []any:
		return len(v), nil
	case map[string]any:
		return len(v), nil
	}
	return 0, fmt.Errorf("%s has no length", value.Text(v))
}

func join(separator, list any) string {
	items, ok := list.([]any)
	if !ok {
		return value.Text(list)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = value.Text(item)
	}
	return strings.Join(texts, value.Text(separator))
}

func same(a, b any) bool {
	_, isText := b.(string)
	return equal(fromGo(a), fromGo(b), isText)
}

func ordered(holds func(order int) bool) func(a, b any) bool {
	return func(a, b any) bool {
		if order, numbers := value.Compare(fromGo(a), fromGo(b)); numbers {
			return holds(order)
		}
		x, okX := a.(string)
		y, okY := b.(string)
		return okX && okY && holds(cmp.Compare(x, y))
	}
}

func printAll(args ...any) string {
	for i, arg := range args {
		if _, isText := arg.(string); !isText {
			args[i] = printable{arg}
		}
	}
	return fmt.Sprint(args...)
}

func printFormat(format string, args ...any) string { return fmt.Sprintf(format, printables(args)...) }

func printLine(args ...any) string { return fmt.Sprintln(printables(args)...) }

func printables(args []any) []any {
	for i, arg := range args {
		args[i] = printable{arg}
	}
	return args
}

// printable gives a value to whichever verb asks for it.
type printable struct{ v any }

func (p printable) Format(state fmt.State, verb rune) {
	text := value.Text(p.v)
	var arg any = text
	if whole, ok := new(big.Int).SetString(text, 10); ok && strings.ContainsRune("dboxX", verb) {
		arg = whole
	} else if float, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsRune("eEfFgG", verb) {
		arg = float
	} else if verb == 't' {
		arg = isTrue(p.v)
	}
	fmt.Fprintf(state, fmt.FormatString(state, verb), arg)
}
