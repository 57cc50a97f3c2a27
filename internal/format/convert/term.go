package convert

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/internal/value"
)

// A term says where Baton YAML finds a value of the source. The two formats shape
// outputs differently, so a reference is followed through terms while converting.
type term interface {
	child(key string) term
}

// A path is a value that Baton YAML holds as the source would.
type path struct {
	keys []string
	// schema is the JSON Schema that the source holds it to, or nil.
	schema any
	// sure is set if it cannot be missing.
	sure bool
	// vacant is set under a step that is not carried, which no run gets past.
	vacant bool
}

func (p path) child(key string) term {
	if key == lengthKey {
		return p.length()
	}
	return p.field(key)
}

func (p path) field(key string) path {
	required, _ := value.Get(p.schema, "required").([]any)
	inner := path{keys: append(slices.Clip(p.keys), key), vacant: p.vacant, sure: p.vacant || p.sure && slices.Contains(required, any(key))}
	if inner.schema = value.Get(p.schema, "properties", key); p.kind() == value.List {
		inner.schema = value.Get(p.schema, "items")
	}
	return inner
}

// always is a field that is there whenever p is.
func (p path) always(key string, schema any) path {
	inner := p.field(key)
	inner.schema, inner.sure = schema, p.sure
	return inner
}

func typed(name string) any { return map[string]any{"type": name} }

var schemaTypes = map[string]value.Type{
	"string": value.String, "integer": value.Integer, "number": value.Number, "boolean": value.Boolean, "array": value.List, "object": value.Map,
}

func typeIn(schema any) value.Type {
	if typ, known := schemaTypes[value.Text(value.Get(schema, "type"))]; known {
		return typ
	}
	return value.Any
}

func (p path) kind() value.Type { return typeIn(p.schema) }

func (p path) String() string { return strings.Join(p.keys, ".") }

type literal struct{ value any }

func (l literal) child(key string) term {
	switch v := l.value.(type) {
	case map[string]any:
		if inner, ok := v[key]; ok {
			return literal{inner}
		}
	case []any:
		return listOf(v).child(key)
	case string:
		if key == lengthKey {
			return literal{value.Int(utf8.RuneCountInString(v))}
		}
	}
	return absent{}
}

// An absent value is one that is missing in every run.
type absent struct{}

func (absent) child(string) term { return absent{} }

// An unsayable value is one that Baton YAML has no way to get at.
type unsayable struct{ why string }

func (u unsayable) child(string) term { return u }

type list []term

func listOf(values []any) list {
	terms := make(list, len(values))
	for i, v := range values {
		terms[i] = literal{v}
	}
	return terms
}

func (l list) child(key string) term {
	if key == lengthKey {
		return literal{value.Int(len(l))}
	} else if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(l) {
		return l[i]
	}
	return absent{}
}

// An object is a map that is put together from other terms.
type object struct {
	members []member
	// of, if set, is the step without which the whole map is missing.
	of *path
	// rest, if set, holds the keys that members lack.
	rest *path
}

type member struct {
	key string
	term
}

func (o object) child(key string) term {
	if i := slices.IndexFunc(o.members, func(m member) bool { return m.key == key }); i >= 0 {
		return o.members[i].term
	} else if o.rest != nil {
		return o.rest.field(key)
	}
	return absent{}
}

// A reply is the JSON that a gate's command or an agent gave. Its keys are among the step's
// outputs, beside those that the step adds, and a list is under value.
type reply struct {
	path
	command bool
}

func (r reply) child(key string) term {
	_, notIndex := strconv.Atoi(key)
	switch {
	case r.kind() == value.Any && key == lengthKey && r.command:
		return r.lengthOrKey(r.list(), "trim "+r.field("stdout").operand())
	case r.kind() == value.Any && key == lengthKey:
		return r.lengthOrKey(r.list(), "trim "+r.field("text").operand())
	case r.kind() == value.List, r.kind() == value.Any && notIndex == nil:
		return r.list().child(key)
	case r.command && slices.Contains([]string{"stdout", "stderr", "exit_code"}, key):
		return unsayable{"a command's own " + key + " hides that key of its JSON"}
	}
	return r.field(key)
}

func (r reply) list() path {
	inner := r.always("value", r.schema)
	inner.sure = inner.sure && r.kind() == value.List
	return inner
}

// listed returns the keys that the schema names, if it names any.
func (r reply) listed() (o object, ok bool) { return r.path.listed(r), len(r.properties()) > 0 }

// listed returns the keys of t that the schema of p names.
func (p path) listed(t term) object {
	o := object{of: &p}
	for _, key := range p.properties() {
		o.members = append(o.members, member{key, t.child(key)})
	}
	if !isClosed(p.schema) {
		o.rest = &p
	}
	return o
}

func (p path) properties() []string {
	properties, _ := value.Get(p.schema, "properties").(map[string]any)
	return slices.Sorted(maps.Keys(properties))
}

func isClosed(schema any) bool {
	return value.Get(schema, "additionalProperties") == false && value.Get(schema, "patternProperties") == nil
}

// An items is the output of a map: a list whose items each hold their value somewhere inside.
type items struct {
	path
	each func(item path) term
}

func (l items) child(key string) term {
	if key == lengthKey {
		return l.path.child(key)
	} else if _, err := strconv.Atoi(key); err != nil {
		return absent{}
	}
	return l.each(l.field(key))
}

// A formula is a number or a boolean that only a template can work out, and so gives as text.
type formula struct {
	pipeline string
	// of is what it is worked out from, and name and schema say what it is of that.
	of     path
	name   string
	schema any
}

func (t formula) child(key string) term {
	if t.isUntyped() {
		return t.of.field(t.name).child(key)
	}
	return absent{}
}

// stored returns what is found at p once [flow.value] has put t there.
func stored(t term, p path) term {
	switch t := t.(type) {
	case path:
		p.schema, p.sure = t.schema, p.sure && t.sure
	case input:
		return stored(t.path, p)
	case literal:
		p.schema = schemaOf(value.TypeOf(t.value))
	case absent, unsayable:
		return t
	case reply:
		if o, ok := t.listed(); ok {
			return stored(o, p)
		}
		p.schema, p.sure = t.schema, p.sure && t.sure
		return reply{p, t.command}
	case items:
		p.schema, p.sure = t.schema, p.sure && t.sure
		return items{p, t.each}
	case object:
		o := object{of: &p}
		for _, m := range t.members {
			o.members = append(o.members, member{m.key, stored(m.term, p.always(m.key, nil))})
		}
		return o
	}
	return p
}

func schemaOf(kind value.Type) any {
	for name, typ := range schemaTypes {
		if typ == kind {
			return typed(name)
		}
	}
	return nil
}
