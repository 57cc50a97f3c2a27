package batonyaml

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// The readers in this file give the zero value for a node that is absent, and
// report one that is of the wrong kind.

func (u *unit) expect(n *yamldoc.Node, kind yamldoc.Kind, what string) bool {
	if n == nil || n.Kind == kind {
		return n != nil
	}
	if d := n.Mismatch(&u.problems, kind, what); what == "retry" && n.Kind == yamldoc.Scalar {
		d.WithHint("write retry: { max: 3 }")
	}
	return false
}

// require returns the value for a key that a map must have.
func (u *unit) require(n *yamldoc.Node, key, what string) *yamldoc.Node {
	v := n.Get(key)
	if v != nil {
		return v
	}
	// A misspelling of the key has been reported already.
	if !misspells(n, key) || u.problems.Errors() == 0 {
		u.problems.Errorf(startOf(n), "required", "%s needs %q", what, key)
	}
	return nil
}

// misspells reports whether a key of n is close to one of the given keys.
func misspells(n *yamldoc.Node, keys ...string) bool {
	return n != nil && slices.ContainsFunc(n.Fields, func(field yamldoc.Field) bool {
		near, ok := diag.Nearest(field.Key.Text, keys)
		return ok && near != field.Key.Text
	})
}

// startOf points at the first key of a map, which a reader can find.
func startOf(n *yamldoc.Node) diag.Pos {
	if len(n.Fields) > 0 && n.Fields[0].Key.Pos.Line == n.Pos.Line {
		return n.Fields[0].Key.Pos
	}
	return n.Pos
}

// fields returns a map's entries. A key with nothing after it is an empty map.
func (u *unit) fields(n *yamldoc.Node, what string) []yamldoc.Field {
	if n.Is(yamldoc.Null) || !u.expect(n, yamldoc.Map, what) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Fields), func(field yamldoc.Field) bool { return field.Value.Tag == yamldoc.Reset })
}

// items returns a list's items. A key with nothing after it is an empty list.
func (u *unit) items(n *yamldoc.Node, what string) []*yamldoc.Node {
	if n.Is(yamldoc.Null) || !u.expect(n, yamldoc.List, what) {
		return nil
	}
	return n.Items
}

// oneOrMore reads a list, or a single value as a list of one.
func oneOrMore(n *yamldoc.Node) []*yamldoc.Node {
	switch {
	case n == nil || n.Kind == yamldoc.Null:
		return nil
	case n.Kind == yamldoc.List:
		return n.Items
	}
	return []*yamldoc.Node{n}
}

// isText admits the word null too: where only text can stand, it is text.
func (u *unit) isText(n *yamldoc.Node, what string) bool {
	return n.Is(yamldoc.Null) && n.Text != "" || u.expect(n, yamldoc.Scalar, what)
}

// text returns a scalar as written, with its variables filled in.
func (u *unit) text(n *yamldoc.Node, what string) string {
	text, _ := u.read(n, what)
	return text
}

func (u *unit) read(n *yamldoc.Node, what string) (text string, ok bool) {
	if !u.isText(n, what) {
		return "", false
	}
	gaps := u.gaps
	text = u.expandVars(u.expandSettings(n.Text, n), n)
	return text, u.gaps == gaps
}

func (u *unit) choice(n *yamldoc.Node, what string, choices ...string) string {
	text, ok := u.read(n, what)
	if ok && !slices.Contains(choices, text) {
		u.problems.Errorf(n.Pos, "value", "%s cannot be %q", what, text).Suggest(text, choices)
		return ""
	}
	return text
}

func (u *unit) boolean(n *yamldoc.Node, what string) bool {
	text, ok := u.read(n, what)
	if ok && !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
		u.problems.Errorf(n.Pos, "type", "%s must be true or false, not %q", what, text)
	}
	return strings.EqualFold(text, "true")
}

func (u *unit) integer(n *yamldoc.Node, what string, least, fallback int) int {
	text, ok := u.read(n, what)
	if !ok {
		return fallback
	}
	i, err := strconv.Atoi(text)
	if err != nil || i < least {
		u.problems.Errorf(n.Pos, "type", "%s must be a whole number from %d, not %q", what, least, text)
		return fallback
	}
	return i
}

// duration reads a span of time, which must be more than none.
func (u *unit) duration(n *yamldoc.Node, what string, fallback time.Duration) time.Duration {
	d := u.pause(n, what, time.Nanosecond)
	if n == nil {
		return fallback
	}
	if d == 0 {
		u.problems.Errorf(n.Pos, "value", "%s must be longer than zero", what)
	}
	return d
}

// pause reads a span of time, which may be none.
func (u *unit) pause(n *yamldoc.Node, what string, fallback time.Duration) time.Duration {
	text, ok := u.read(n, what)
	if !ok {
		return fallback
	}
	d, err := parseDuration(text)
	if err != nil || d < 0 {
		hint := "write it like 250ms, 90s, 5m, 1h30m or 2d"
		if strings.Contains(text, "{{") {
			hint = "a duration cannot be a template"
		}
		u.problems.Errorf(n.Pos, "type", "%s must be a duration, not %q", what, text).WithHint("%s", hint)
		return fallback
	}
	return d
}

var leadingDays = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)d(.*)$`)

// parseDuration reads Go's syntax, and days before it.
func parseDuration(text string) (time.Duration, error) {
	match := leadingDays.FindStringSubmatch(text)
	if match == nil {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strconv.FormatFloat(days*24, 'f', -1, 64) + "h" + match[2])
}

// data reads a value that has no templates.
func (u *unit) data(n *yamldoc.Node) any {
	switch n.Kind {
	case yamldoc.List:
		list := make([]any, len(n.Items))
		for i, item := range n.Items {
			list[i] = u.data(item)
		}
		return list
	case yamldoc.Map:
		object := make(map[string]any, len(n.Fields))
		for _, field := range u.fields(n, "") {
			object[field.Key.Text] = u.data(field.Value)
		}
		return object
	default:
		if v, ok := n.Literal(); ok {
			return v
		}
		return u.text(n, "")
	}
}
