package expr

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// Get implements [Value]. A step whose output is null is as one that has not run.
func (r *Ref) Get(s program.Scope) (any, bool) {
	v, present := r.root(s)
	for _, key := range r.Path {
		if v, present = child(v, key); !present {
			break
		}
	}
	return v, present
}

func (r *Ref) root(s program.Scope) (v any, present bool) {
	switch r.Root {
	case Steps:
		v = s.Step(r.Step)
	case Input:
		v = s.Var(program.VarInputs)
	case Index:
		v = s.Var(program.VarIndex)
	case Item:
		v = s.Var(program.VarItem)
		return v, v != nil || s.Var(program.VarIndex) != nil // an item may be null, but never its index
	case Workspace:
		return child(s.Var(program.VarInputs), WorkspaceKey)
	}
	return v, v != nil
}

func child(parent any, key string) (v any, present bool) {
	switch parent := parent.(type) {
	case map[string]any:
		v, present = parent[key]
	case []any:
		if key == "length" {
			return value.Int(len(parent)), true
		}
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) {
			return parent[i], true
		}
	case string:
		if key == "length" {
			return value.Int(utf8.RuneCountInString(parent)), true
		}
	}
	return v, present
}

// get is Get for a value that may be nil, which is missing.
func get(v Value, s program.Scope) (any, bool) {
	if v == nil {
		return nil, false
	}
	return v.Get(s)
}

// Get implements [Value].
func (l Literal) Get(program.Scope) (any, bool) { return l.Value, true }

// Get implements [Value].
func (o Object) Get(s program.Scope) (any, bool) {
	object := make(map[string]any, len(o))
	for _, member := range o {
		if v, present := get(member.Value, s); present {
			object[member.Key] = v
		}
	}
	return object, true
}

// Get implements [Value].
func (l List) Get(s program.Scope) (any, bool) {
	list := make([]any, len(l))
	for i, item := range l {
		list[i], _ = get(item, s)
	}
	return list, true
}

// Get implements [Value].
func (t Text) Get(s program.Scope) (any, bool) {
	var text strings.Builder
	for _, part := range t {
		v, _ := get(part, s)
		text.WriteString(value.Text(v))
	}
	return text.String(), true
}

// Get implements [Value].
func (t Tag) Get(s program.Scope) (any, bool) {
	if v, present := t.Ref.Get(s); present {
		return v, true
	}
	return t.Ref.Source, true
}

// Get implements [Value].
func (c Section) Get(s program.Scope) (any, bool) {
	if Holds(c.Ref, s) == c.Inverted {
		return "", true
	}
	return c.Body.Get(s)
}

// Get implements [Value].
func (n Not) Get(s program.Scope) (any, bool) { return !Holds(n.Value, s), true }

// Get implements [Value]. It gives true or false, and never one of the operands.
func (b Binary) Get(s program.Scope) (any, bool) {
	switch b.Op {
	case "&&":
		return Holds(b.Left, s) && Holds(b.Right, s), true
	case "||":
		return Holds(b.Left, s) || Holds(b.Right, s), true
	}
	left, _ := get(b.Left, s)
	right, _ := get(b.Right, s)
	return compare(b.Op, left, right), true
}

func compare(op string, a, b any) bool {
	if op == "==" || op == "!=" {
		return equal(a, b) == (op == "==")
	}
	switch order, ok := ordered(a, b); {
	case !ok:
		return false
	case order < 0:
		return op == "<" || op == "<="
	case order > 0:
		return op == ">" || op == ">="
	}
	return op == "<=" || op == ">="
}

// ordered compares two numbers or two strings, and reports false for any other pair.
func ordered(a, b any) (order int, ok bool) {
	switch x := a.(type) {
	case string:
		if y, alike := b.(string); alike {
			return strings.Compare(x, y), true
		}
	case json.Number:
		if y, alike := b.(json.Number); alike && x == y {
			return 0, true
		} else if alike {
			return value.Compare(a, b)
		}
	}
	return 0, false
}

func equal(a, b any) bool {
	switch x := a.(type) {
	case nil, bool:
		return a == b
	case []any:
		y, alike := b.([]any)
		return alike && slices.EqualFunc(x, y, equal)
	case map[string]any:
		y, alike := b.(map[string]any)
		return alike && maps.EqualFunc(x, y, equal)
	}
	order, ok := ordered(a, b)
	return ok && order == 0
}

// Holds reports whether a value counts as true. All do but false, null, zero, the
// empty string and what is missing.
func Holds(v Value, s program.Scope) bool {
	got, _ := get(v, s)
	switch typed := got.(type) {
	case bool:
		return typed
	case string:
		return typed != ""
	case json.Number:
		return !value.IsZero(got)
	}
	return got != nil
}

// Refs returns the references in a value, which may be nil.
func Refs(v Value) []*Ref { return appendRefs(nil, v) }

func appendRefs(refs []*Ref, values ...Value) []*Ref {
	for _, v := range values {
		switch v := v.(type) {
		case *Ref:
			refs = append(refs, v)
		case Object:
			for _, member := range v {
				refs = appendRefs(refs, member.Value)
			}
		case List:
			refs = appendRefs(refs, v...)
		case Text:
			refs = appendRefs(refs, v...)
		case Not:
			refs = appendRefs(refs, v.Value)
		case Binary:
			refs = appendRefs(refs, v.Left, v.Right)
		case Tag:
			refs = append(refs, v.Ref)
		case Section:
			refs = appendRefs(append(refs, v.Ref), v.Body...)
		}
	}
	return refs
}
