package convert

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/value"
)

// A workflow of the source takes any key as an input. One of Baton YAML takes those that
// it declares, and holds null for each that is left out.

// An input is the whole input of a workflow.
type input struct {
	path
	of *flow
}

func (in input) child(key string) term {
	if key == expr.WorkspaceKey {
		return noFolder
	}
	in.of.declare(key)
	return in.field(key)
}

// inputJSON writes the inputs that were given. Callers may yet declare more, so it names none.
func (f *flow) inputJSON(in input) template {
	in.of.usesWhole = true
	f.differs("an input that is given as null is left out of the whole input")
	return template{
		{text: "{"}, {action: `$comma := ""`}, {action: "range $key, $v := " + in.pipeline()}, {action: `if ne (json $v) "null"`},
		{action: "$comma"}, {action: "json $key"}, {text: ":"}, {action: "json $v"}, {action: `$comma = ","`},
		{action: "end"}, {action: "end"}, {text: "}"},
	}
}

// declare adds an input. The source may read those that its schema does not list.
func (f *flow) declare(name string) {
	if name == expr.WorkspaceKey || slices.Contains(f.inputs, name) {
		return
	}
	f.inputs = append(f.inputs, name)
	for _, heir := range f.heirs {
		heir.declare(name)
	}
}

// needsEveryKey reports whether an input that the workflow does not name can change what it does.
func (f *flow) needsEveryKey() bool {
	return !isClosed(document(f.Inputs)) && (f.usesWhole || slices.ContainsFunc(f.heirs, (*flow).needsEveryKey))
}

func (f *flow) call(n *node, s *manifest.Step) *node {
	child, given := f.child(s), term(f.input())
	if s.Inputs != nil {
		given = f.term(s.Inputs)
	}
	if slices.ContainsFunc(expr.Refs(s.Inputs), func(ref *expr.Ref) bool { return !isSure(f.term(ref)) }) {
		f.differs("a called workflow takes a missing value as an input that is left out, where the source fails")
	}
	if put(n, "call", text(child.name)); isInput(given) {
		return put(n, "with", f.handOn(child))
	}
	names, all := f.keysOf(given)
	if !all && child.needsEveryKey() {
		f.refuse("%q uses its whole input, and a call can pass only keys that a schema or a reference names", child.ID.Text)
	} else if !all {
		names = slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, child.inputs))))
	}
	with := mapping()
	for _, name := range names {
		child.declare(name)
		put(with, name, f.argument(field(given, name), child.input().field(name).kind()))
	}
	return put(n, "with", unlessEmpty(with))
}

func isInput(t term) bool {
	_, ok := t.(input)
	return ok
}

// field is child for a term that must be a map.
func field(t term, key string) term {
	if p, ok := t.(path); ok {
		return p.field(key)
	}
	return t.child(key)
}

// handOn gives a child the whole input, so each takes the keys of the other.
func (f *flow) handOn(child *flow) *node {
	f.heirs = append(f.heirs, child)
	for _, name := range slices.Concat(child.inputs, f.inputs) {
		f.declare(name)
		child.declare(name)
	}
	return action(f.input().pipeline()).node()
}

// keysOf returns the keys that are known of a child's input, and whether it can have no others.
func (f *flow) keysOf(given term) (keys []string, all bool) {
	switch t := given.(type) {
	case object:
		for _, m := range t.members {
			keys = append(keys, m.key)
		}
		return keys, t.rest == nil
	case reply:
		return f.keysOf(t.path)
	case path:
		if t.kind() != value.Map && !t.vacant {
			f.differs("if %s is not a map, the called workflow gets no input, where the source fails", t)
		}
		return t.properties(), t.vacant || isClosed(t.schema)
	case literal:
		if m, ok := t.value.(map[string]any); ok {
			return slices.Sorted(maps.Keys(m)), true
		}
	}
	why, _ := given.(unsayable)
	f.refuse("%s", cmp.Or(why.why, "its inputs give no map"))
	return nil, true
}

// argument writes an input of a call. One that has a type reads it from text, so JSON arrives exactly.
func (f *flow) argument(t term, kind value.Type) *node {
	switch t := t.(type) {
	case absent:
		return nil
	case unsayable:
		f.refuse("%s", t.why)
	case items, reply, formula, input:
		if kind != value.Any && kind != value.String {
			return f.json(t).node()
		}
	case path:
		if !t.keepsType() && kind != value.Any {
			return f.print(t).node()
		}
	}
	return f.value(t)
}
