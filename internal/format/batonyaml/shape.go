package batonyaml

import (
	"maps"
	"strconv"

	"github.com/baton/baton/internal/value"
)

// A shape is what is known of a value before the run. nil means nothing is.
type shape struct {
	typ    value.Type
	fields map[string]*shape
	open   bool   // a map may have other fields too
	item   *shape // of a list
}

var (
	aString  = &shape{typ: value.String}
	anInt    = &shape{typ: value.Integer}
	aBoolean = &shape{typ: value.Boolean}
)

type fields = map[string]*shape

func object(f fields) *shape { return &shape{typ: value.Map, fields: f} }

func openObject(f fields) *shape { return &shape{typ: value.Map, fields: f, open: true} }

func ofType(t value.Type) *shape {
	if t == value.Any {
		return nil
	}
	return &shape{typ: t, open: true}
}

func (s *shape) kind() value.Type {
	if s == nil {
		return value.Any
	}
	return s.typ
}

// with returns a map's shape with more fields.
func (s *shape) with(more fields) *shape {
	if s.kind() != value.Map {
		return s
	}
	all := fields{}
	maps.Copy(all, more)
	maps.Copy(all, s.fields)
	return &shape{typ: value.Map, fields: all, open: s.open}
}

// get returns the shape of a field or item, and whether there can be one.
func (s *shape) get(key string) (*shape, bool) {
	switch s.kind() {
	case value.Any:
		return nil, true
	case value.List:
		_, err := strconv.ParseUint(key, 10, 32)
		return s.item, err == nil
	case value.Map:
		field, ok := s.fields[key]
		return field, ok || s.open
	default:
		return nil, false
	}
}

// schemaShape reads a JSON Schema. An object that lists its properties is taken
// to have no others, unless it says so: nobody means to read a field that they
// did not ask for.
func schemaShape(document any) *shape {
	schema, _ := document.(map[string]any)
	properties, _ := schema["properties"].(map[string]any)
	switch typ, _ := schema["type"].(string); {
	case typ == "array":
		return &shape{typ: value.List, item: schemaShape(schema["items"])}
	case typ == "string", typ == "integer", typ == "number", typ == "boolean":
		return &shape{typ: value.Type(typ)}
	case properties == nil:
		return nil
	}
	s := object(fields{})
	for _, keyword := range words("additionalProperties patternProperties allOf anyOf oneOf if $ref") {
		s.open = s.open || schema[keyword] != nil && schema[keyword] != false
	}
	required, _ := schema["required"].([]any)
	for _, name := range required {
		s.fields[value.Text(name)] = nil
	}
	for name, property := range properties {
		s.fields[name] = schemaShape(property)
	}
	return s
}

// mostJoined keeps a long list of unlike maps from being copied for each item.
const mostJoined = 100

// either returns a shape that fits values of both a and b.
func either(a, b *shape) *shape {
	switch {
	case a == nil || b == nil || a.typ != b.typ:
		return nil
	case a.typ == value.List:
		return &shape{typ: value.List, item: either(a.item, b.item)}
	case a.typ != value.Map:
		return a
	case len(a.fields) > mostJoined:
		return nil
	}
	both := a.with(b.fields)
	both.open = a.open || b.open
	for key, field := range b.fields {
		if own, ok := a.fields[key]; ok && own != field {
			both.fields[key] = either(own, field)
		} else if !ok && a.open {
			both.fields[key] = nil
		}
	}
	return both
}
