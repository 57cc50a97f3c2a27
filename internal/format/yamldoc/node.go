// Package yamldoc reads YAML 1.2 into a tree in which every value keeps its
// position and its spelling. Aliases and merge keys are already resolved.
package yamldoc

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/value"
)

// A Kind is the sort of a node.
type Kind int

// The kinds.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// Tags that a format may use to steer inheritance.
const (
	Override = "!override"
	Reset    = "!reset"
)

// A Node is one value. Aliases share nodes, so a node is never changed.
type Node struct {
	Kind Kind
	Pos  diag.Pos
	Tag  string // [Override], [Reset] or empty
	// Text is a scalar as written, less its quotes. Plain is set if it had none.
	Text   string
	Plain  bool
	Items  []*Node
	Fields []Field
}

// A Field is one entry of a map.
type Field struct {
	Key, Value *Node
}

// Is reports whether n is there and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Field returns the entry for key. It is safe on nil and on any kind.
func (n *Node) Field(key string) (Field, bool) {
	if n != nil {
		for _, field := range n.Fields {
			if field.Key.Text == key && field.Value.Tag != Reset {
				return field, true
			}
		}
	}
	return Field{}, false
}

// Get returns the value for key, or nil.
func (n *Node) Get(key string) *Node {
	field, _ := n.Field(key)
	return field.Value
}

// WithFields returns a map at n's position.
func (n *Node) WithFields(fields []Field) *Node {
	return &Node{Kind: Map, Pos: n.Pos, Fields: fields}
}

// Literal returns a scalar as a boolean or a number if it is plainly one. What
// JSON would spell differently, such as 007 or 0x1F, stays text.
func (n *Node) Literal() (v any, ok bool) {
	switch {
	case n.Kind == Null:
		return nil, true
	case !n.Plain:
		return nil, false
	case value.IsNumber(n.Text):
		return json.Number(n.Text), true
	}
	switch n.Text {
	case "true", "True", "TRUE":
		return true, true
	case "false", "False", "FALSE":
		return false, true
	}
	return nil, false
}

// Describe says what n is, for a message.
func (n *Node) Describe() string {
	switch n.Kind {
	case List:
		return "a list"
	case Map:
		return "a map"
	case Scalar:
		first, _, more := strings.Cut(strings.TrimSpace(n.Text), "\n")
		if more {
			first += "…"
		}
		return value.JSON(first)
	default:
		return "nothing"
	}
}

// Mismatch reports that n, which is called what, is not of the kind that it must be.
func (n *Node) Mismatch(problems *diag.List, kind Kind, what string) *diag.Diagnostic {
	want := map[Kind]string{Scalar: "text", List: "a list", Map: "a map"}[kind]
	d := problems.Errorf(n.Pos, "type", "%s must be %s, not %s", what, want, n.Describe())
	switch {
	case kind == List && n.Kind == Map:
		d.WithHint(`start each item with "- "`)
	case kind == Scalar && n.Kind == Null:
		d.WithHint(`write "" for no text, and put quotes around text that starts with "#"`)
	case kind == Scalar && len(n.Items)+len(n.Fields) == 1:
		d.WithHint(`put quotes around text that starts with "[" or "{", or has ": " in it`)
	}
	return d
}

// Find returns the position of text inside a scalar, or else the scalar's own.
func (n *Node) Find(text string) diag.Pos {
	if text == "" || !strings.Contains(n.Text, text) {
		return n.Pos
	}
	// Folding joins lines, so the scalar may cover as many as it has words.
	last := min(n.Pos.Line+len(strings.Fields(n.Text))+strings.Count(n.Text, "\n"), len(n.Pos.File.Lines))
	for line, skip := n.Pos.Line, n.Pos.Column-1; line <= last; line, skip = line+1, 0 {
		chars := []rune(n.Pos.File.Line(line))
		rest := string(chars[min(skip, len(chars)):])
		if i := indexWord(rest, text); i >= 0 {
			column := skip + utf8.RuneCountInString(rest[:i]) + 1
			return diag.Pos{File: n.Pos.File, Line: line, Column: column, Width: utf8.RuneCountInString(text)}
		}
	}
	return n.Pos
}

// indexWord finds text where it is not part of a longer name.
func indexWord(line, text string) int {
	joins := func(s string, i int) bool {
		return i >= 0 && i < len(s) && (s[i] == '_' || s[i]|0x20 >= 'a' && s[i]|0x20 <= 'z' || s[i] >= '0' && s[i] <= '9')
	}
	for from := 0; ; {
		i := strings.Index(line[from:], text)
		if i < 0 {
			return -1
		}
		i += from
		before := joins(line, i-1) && (joins(text, 0) || text[0] == '.')
		after := joins(line, i+len(text)) && joins(text, len(text)-1)
		if !before && !after {
			return i
		}
		from = i + 1
	}
}

// Data returns a tree as JSON would have it.
func (n *Node) Data() any { return n.DataWith(func(scalar *Node) any { return scalar.Text }) }

// DataWith is [Node.Data], with each string as leaf makes it.
func (n *Node) DataWith(leaf func(*Node) any) any {
	switch n.Kind {
	case Map:
		members := make(map[string]any, len(n.Fields))
		for _, f := range n.Fields {
			members[f.Key.Text] = f.Value.DataWith(leaf)
		}
		return members
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.DataWith(leaf)
		}
		return items
	default:
		if v, ok := n.Literal(); ok {
			return v
		}
		return leaf(n)
	}
}
