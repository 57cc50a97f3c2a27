// Package keyed reads YAML maps whose keys are fixed by a format.
package keyed

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// AnyLength is the limit of a text that has none.
const AnyLength = math.MaxInt

// A Shape describes one kind of map.
type Shape struct {
	What string
	Keys []string
	// OtherNames are what people call a key, where no spelling would find it.
	OtherNames map[string][]string
}

// Meant returns the key that an unknown one most likely stands for.
func (s Shape) Meant(unknown string) (key string, ok bool) {
	for _, key := range s.OtherNames[unknown] {
		if slices.Contains(s.Keys, key) {
			return key, true
		}
	}
	return diag.Nearest(unknown, s.Keys)
}

// A Section is one map of a document. Its readers report a value that is wrong, and
// then treat it, like a null, as absent.
type Section struct {
	Shape
	Node     *yamldoc.Node // nil if it was absent, or not a map
	Problems *diag.List
}

// Open returns the section at n, which may be nil. The caller must report the keys
// that are [Section.Unknown].
func Open(n *yamldoc.Node, shape Shape, problems *diag.List) Section {
	s := Section{Shape: shape, Problems: problems}
	if n.Is(yamldoc.Map) {
		s.Node = n
	} else if n != nil {
		n.Mismatch(problems, yamldoc.Map, shape.What).WithHint("its keys are %s", diag.Some(shape.Keys))
	}
	return s
}

// Unknown returns the entries whose keys the shape lacks.
func (s Section) Unknown() []yamldoc.Field {
	if s.Node == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Node.Fields), func(field yamldoc.Field) bool { return slices.Contains(s.Keys, field.Key.Text) })
}

// ReportUnknown reports an unknown key, with the likely fix.
func (s Section) ReportUnknown(field yamldoc.Field) *diag.Diagnostic {
	name, pos := field.Key.Text, field.Key.Pos
	d := s.Problems.Errorf(pos, "key", "unknown key %q in %s", name, s.What)
	switch key, ok := s.Meant(name); {
	case ok:
		d.WithHint("did you mean %q?", key)
	case field.Value.Is(yamldoc.Null) && field.Value.Text == "" && s.Node.Pos.Line == pos.Line && s.Node.Pos.Column < pos.Column:
		d.WithHint("inside { }, put quotes around text that has a comma")
	default:
		d.Suggest(name, s.Keys)
	}
	return d
}

// Misspells reports whether an unknown key, which has been reported, stands for key.
func (s Section) Misspells(key string) bool {
	return slices.ContainsFunc(s.Unknown(), func(field yamldoc.Field) bool {
		meant, _ := s.Meant(field.Key.Text)
		return meant == key && !strings.HasPrefix(field.Key.Text, "x-")
	})
}

// Get returns the value of a key, or nil if it is absent or null.
func (s Section) Get(key string) *yamldoc.Node {
	if n := s.Node.Get(key); !n.Is(yamldoc.Null) {
		return n
	}
	return nil
}

// KeyPos points at a key or, if it is absent, at the start of the map.
func (s Section) KeyPos(key string) diag.Pos {
	if field, ok := s.Node.Field(key); ok {
		return field.Key.Pos
	}
	if len(s.Node.Fields) > 0 && s.Node.Fields[0].Key.Pos.Line == s.Node.Pos.Line {
		return s.Node.Fields[0].Key.Pos
	}
	return s.Node.Pos
}

// Expect reports whether n is there and of a kind. Any other kind is an error.
func (s Section) Expect(n *yamldoc.Node, kind yamldoc.Kind, what string) bool {
	if n != nil && n.Kind != kind {
		n.Mismatch(s.Problems, kind, what)
	}
	return n.Is(kind)
}

// Require reports a key that is absent, and returns the report if it made one.
func (s Section) Require(key string) *diag.Diagnostic {
	if s.Node == nil || s.Get(key) != nil || s.Misspells(key) {
		return nil
	}
	return s.Problems.Errorf(s.KeyPos(key), "required", "%s needs %q", s.What, key)
}

// Items returns the items of a list.
func (s Section) Items(key string) []*yamldoc.Node {
	if n := s.Get(key); s.Expect(n, yamldoc.List, key) {
		return n.Items
	}
	return nil
}

// RequiredItems returns the items of a list that must have at least so many.
func (s Section) RequiredItems(key string, fewest int) []*yamldoc.Node {
	s.Require(key)
	if n := s.Get(key); n.Is(yamldoc.List) && len(n.Items) < fewest {
		s.Problems.Errorf(s.KeyPos(key), "value", "%s must list %d or more, not %d", key, fewest, len(n.Items))
	}
	return s.Items(key)
}

// Text returns a scalar as it is written, be it 007 or true.
func (s Section) Text(key string, longest int) string {
	if n := s.Get(key); s.Expect(n, yamldoc.Scalar, key) && s.Fits(key, n.Text, longest) {
		return n.Text
	}
	return ""
}

// Fits reports whether the text under a key is short enough. Too long is an error.
func (s Section) Fits(key, text string, longest int) bool {
	length := utf8.RuneCountInString(text)
	if length > longest {
		s.Problems.Errorf(s.KeyPos(key), "limit", "%s has %d characters, over the limit of %d", key, length, longest)
	}
	return length <= longest
}

// RequiredText is [Section.Text] for one that may be neither absent nor empty.
func (s Section) RequiredText(key string, longest int) string {
	s.Require(key)
	if n := s.Get(key); n.Is(yamldoc.Scalar) && n.Text == "" {
		s.Problems.Errorf(n.Pos, "value", "%s cannot be empty", key)
	}
	return s.Text(key, longest)
}

// Boolean reads true or false, as YAML 1.2 spells them.
func (s Section) Boolean(key string) *bool {
	n := s.Get(key)
	if n == nil {
		return nil
	}
	literal, _ := n.Literal()
	if b, ok := literal.(bool); ok {
		return &b
	}
	s.Problems.Errorf(n.Pos, "type", "%s must be true or false, not %s", key, n.Describe()).WithHint("write one of the two, without quotes")
	return nil
}

// Integer reads a whole number in a range. Some writers of JSON spell one as 5.0.
func (s Section) Integer(key string, least, most int) *int {
	n := s.Get(key)
	if n == nil {
		return nil
	}
	if i, err := strconv.Atoi(strings.TrimSuffix(n.Text, ".0")); err == nil && least <= i && i <= most {
		return &i
	}
	want := "a whole number"
	if least > math.MinInt {
		want += fmt.Sprintf(" from %d", least)
	}
	if most < math.MaxInt {
		want += fmt.Sprintf(" to %d", most)
	}
	s.Problems.Errorf(n.Pos, "value", "%s must be %s, not %s", key, want, n.Describe())
	return nil
}

// Choice reads one of some words.
func (s Section) Choice(key string, choices ...string) string {
	n := s.Get(key)
	if n == nil {
		return ""
	}
	if !slices.Contains(choices, n.Text) {
		s.Problems.Errorf(n.Pos, "value", "%s cannot be %s", key, n.Describe()).Suggest(n.Text, choices)
		return ""
	}
	return n.Text
}

// Or returns what a reader gave or, if that was nothing, a default.
func Or[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
