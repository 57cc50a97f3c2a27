package pipeline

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

const anyLength = math.MaxInt

// A section is one map of a document. Its readers report a value that is wrong, and
// then treat it, like a null, as absent.
type section struct {
	node     *yamldoc.Node // nil if it was not a map
	shape    mapShape
	problems *diag.List
}

func readSection(n *yamldoc.Node, shape mapShape, problems *diag.List) section {
	s := section{shape: shape, problems: problems}
	if s.expect(n, yamldoc.Map, shape.what) {
		s.node = n
		s.checkKeys()
	}
	return s
}

func (s section) get(key string) *yamldoc.Node {
	if n := s.node.Get(key); !n.Is(yamldoc.Null) {
		return n
	}
	return nil
}

// keyPos points at a key or, if it is absent, at the start of the map.
func (s section) keyPos(key string) diag.Pos {
	if field, ok := s.node.Field(key); ok {
		return field.Key.Pos
	}
	if len(s.node.Fields) > 0 && s.node.Fields[0].Key.Pos.Line == s.node.Pos.Line {
		return s.node.Fields[0].Key.Pos
	}
	return s.node.Pos
}

func (s section) expect(n *yamldoc.Node, kind yamldoc.Kind, what string) bool {
	if n == nil || n.Kind == kind {
		return n != nil
	}
	if d := n.Mismatch(s.problems, kind, what); kind == yamldoc.Map {
		d.WithHint("its keys are %s", diag.Some(s.shape.keys))
	}
	return false
}

// require reports a key that is absent, and returns the report if it made one.
func (s section) require(key string) *diag.Diagnostic {
	if s.node == nil || s.get(key) != nil || s.misspells(key) {
		return nil
	}
	return s.problems.Errorf(s.keyPos(key), "required", "%s needs %q", s.shape.what, key)
}

func (s section) items(key string) []*yamldoc.Node {
	if n := s.get(key); s.expect(n, yamldoc.List, key) {
		return n.Items
	}
	return nil
}

// text returns a scalar as it is written, be it 007 or true.
func (s section) text(key string, longest int) string {
	if n := s.get(key); s.expect(n, yamldoc.Scalar, key) && s.fits(key, n.Text, longest) {
		return n.Text
	}
	return ""
}

func (s section) fits(key, text string, longest int) bool {
	length := utf8.RuneCountInString(text)
	if length > longest {
		s.problems.Errorf(s.keyPos(key), "limit", "%s has %d characters, over the limit of %d", key, length, longest)
	}
	return length <= longest
}

func (s section) requiredText(key string, longest int) string {
	s.require(key)
	if n := s.get(key); n.Is(yamldoc.Scalar) && n.Text == "" {
		s.problems.Errorf(n.Pos, "value", "%s cannot be empty", key)
	}
	return s.text(key, longest)
}

// commaList reads text with commas between its parts, or a YAML list of the parts.
func (s section) commaList(key string, longest int) *string {
	n := s.get(key)
	if n == nil {
		return nil
	}
	if !n.Is(yamldoc.List) {
		return new(s.text(key, longest))
	}
	var parts []string
	for _, item := range n.Items {
		if s.expect(item, yamldoc.Scalar, "an item of "+key) {
			parts = append(parts, item.Text)
		}
	}
	if list := strings.Join(parts, ","); s.fits(key, list, longest) {
		return &list
	}
	return nil
}

// boolean also takes the words of YAML 1.1, which is what Precursor reads.
func (s section) boolean(key string) *bool {
	n := s.get(key)
	if n == nil {
		return nil
	}
	switch strings.ToLower(n.Text) {
	case "true", "yes", "on":
		return new(true)
	case "false", "no", "off":
		return new(false)
	}
	s.problems.Errorf(n.Pos, "type", "%s must be true or false, not %s", key, n.Describe())
	return nil
}

func (s section) integer(key string, least, most int) *int {
	n := s.get(key)
	if n == nil {
		return nil
	}
	if i, err := strconv.Atoi(n.Text); err == nil && least <= i && i <= most {
		return &i
	}
	want := "a whole number"
	if least > math.MinInt {
		want += fmt.Sprintf(" from %d", least)
	}
	if most < math.MaxInt {
		want += fmt.Sprintf(" to %d", most)
	}
	s.problems.Errorf(n.Pos, "value", "%s must be %s, not %s", key, want, n.Describe())
	return nil
}

func (s section) choice(key string, choices ...string) string {
	n := s.get(key)
	if n == nil {
		return ""
	}
	if !slices.Contains(choices, n.Text) {
		s.problems.Errorf(n.Pos, "value", "%s cannot be %s", key, n.Describe()).Suggest(n.Text, choices)
		return ""
	}
	return n.Text
}

// repairedChoice gives the first choice for any value that is none of them.
func (s section) repairedChoice(key string, choices ...string) string {
	n := s.get(key)
	if !s.expect(n, yamldoc.Scalar, key) {
		return choices[0]
	}
	if !slices.Contains(choices, n.Text) {
		s.problems.Warnf(n.Pos, "repaired", "%s cannot be %s, and is read as %q", key, n.Describe(), choices[0]).Suggest(n.Text, choices)
		return choices[0]
	}
	return n.Text
}

func orDefault[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}
