package convert

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/baton/baton/internal/value"
)

type node = yaml.Node

// text is a string as it stands. The encoder quotes what YAML would misread.
func text(s string) *node {
	n := &node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	switch {
	case strings.Contains(s, "\n") && isBlock(s):
		n.Style = yaml.LiteralStyle
	case strings.Contains(s, "\n"), s == "<<", value.IsNumber(s), strings.Contains(s, "{{") && !strings.ContainsAny(s, `"\`):
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// isBlock reports whether text reads well after a bare |, with no marks for its white space.
func isBlock(s string) bool { return strings.TrimSpace(s) == strings.TrimSuffix(s, "\n") }

// constant is a string for a place in which Baton fills in variables, but no templates.
func constant(s string) *node { return text(escapeVariables(s)) }

// bare is a number, a boolean or null.
func bare(v any) *node { return &node{Kind: yaml.ScalarNode, Value: value.JSON(v)} }

func duration(d time.Duration) *node {
	const day = 24 * time.Hour
	if d == 0 {
		return nil
	} else if d%day == 0 && d < 10000*day {
		return text(value.JSON(int(d/day)) + "d")
	}
	spelled := strings.Replace(d.String(), "m0s", "m", 1)
	return text(strings.Replace(spelled, "h0m", "h", 1))
}

// data is any value, with its strings written by quote.
func data(v any, quote func(string) *node) *node {
	switch v := v.(type) {
	case string:
		return quote(v)
	case []any:
		n := sequence()
		for _, item := range v {
			n.Content = append(n.Content, data(item, quote))
		}
		return inline(n)
	case map[string]any:
		n := mapping()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			put(n, key, data(v[key], quote))
		}
		return inline(n)
	}
	return bare(v)
}

func sequence(items ...*node) *node { return &node{Kind: yaml.SequenceNode, Content: items} }

func mapping() *node { return &node{Kind: yaml.MappingNode} }

// entry is a map that starts with one entry.
func entry(key string, v *node) *node { return put(mapping(), key, v) }

// put adds an entry to a map, unless v is nil.
func put(m *node, key string, v *node) *node {
	if v != nil {
		m.Content = append(m.Content, text(key), v)
	}
	return m
}

func lookup(m *node, key string) *node {
	for pair := range slices.Chunk(m.Content, 2) {
		if m.Kind == yaml.MappingNode && pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func unlessEmpty(n *node) *node {
	if n.Value == "" && len(n.Content) == 0 {
		return nil
	}
	return n
}

// inline puts a list or a map on one line, if it is short.
func inline(n *node) *node {
	const widest = 80
	width := 0
	for inner := range descendants(n) {
		if width += len(inner.Value) + 2; strings.Contains(inner.Value, "\n") {
			return n
		}
	}
	if width <= widest {
		n.Style = yaml.FlowStyle
	}
	return n
}

// descendants yields n and all that is in it, in the order of the file.
func descendants(n *node) iter.Seq[*node] {
	return func(yield func(*node) bool) { visit(n, yield) }
}

func visit(n *node, yield func(*node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Content, func(inner *node) bool { return !visit(inner, yield) })
}
