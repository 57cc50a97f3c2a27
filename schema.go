package baton

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/baton/baton/internal/value"
)

// A Schema is a JSON Schema. The zero value admits anything. A mistake in one is
// reported when its workflow is committed.
type Schema struct {
	document map[string]any
	err      error
}

// JSONSchema returns the schema that is written in text, in the 2020-12 dialect.
func JSONSchema(text string) (s Schema) {
	if err := value.Decode([]byte(text), &s.document); err != nil {
		return Schema{err: fmt.Errorf("the schema is not a JSON object: %w", err)}
	}
	return s
}

// SchemaFor derives the schema of T's JSON form. A struct admits only its own fields,
// and requires those without omitempty or omitzero. The tag jsonschema describes a field.
func SchemaFor[T any]() Schema {
	t, special := reflect.TypeFor[T](), specialTypes{}
	special.collect(t, nil)
	derived, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		return Schema{err: err}
	}
	admitNilMaps(derived)
	document, _ := value.From(derived).(map[string]any) // otherwise it is true, which admits anything
	return Schema{document: document}
}

// specialTypes has the schemas of the types whose JSON is not what their kind suggests.
type specialTypes map[reflect.Type]*jsonschema.Schema

func (s specialTypes) collect(t reflect.Type, around []reflect.Type) {
	if slices.Contains(around, t) { // a type that holds itself is checked only as it is decoded
		s[t] = loose(t)
		return
	}
	around = append(around, t)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		s.collect(t.Elem(), around[:len(around)-1])
	case t == reflect.TypeFor[time.Time]():
	case t == reflect.TypeFor[json.Number]():
		s[t] = &jsonschema.Schema{Type: "number"}
	case has[json.Marshaler](t) || has[json.Unmarshaler](t):
		s[t] = anything()
	case has[encoding.TextMarshaler](t) || has[encoding.TextUnmarshaler](t):
		s[t] = &jsonschema.Schema{Type: "string"}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s[t] = &jsonschema.Schema{Types: []string{"null", "string", "array"}}
	case kind == reflect.Map && isInteger(t.Key()):
		s[t] = loose(t)
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		s.collect(t.Elem(), around)
	case kind == reflect.Struct:
		s.collectFields(t, around)
	}
}

func (s specialTypes) collectFields(t reflect.Type, around []reflect.Type) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		if !field.IsExported() && !field.Anonymous {
			continue
		}
		s.collect(field.Type, around)
		isPlainEmbedding := tag[0] == "" && field.Type.Kind() == reflect.Struct && s[field.Type] == nil
		if slices.Contains(tag[1:], "string") || field.Anonymous && !isPlainEmbedding {
			s[t] = loose(t)
		}
	}
	names := map[string]bool{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name = cmp.Or(name, field.Name); names[name] && name != "-" { // one field hides another
			s[t] = loose(t)
		}
		names[name] = true
	}
}

func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func isInteger(t reflect.Type) bool { return reflect.Zero(t).CanInt() || reflect.Zero(t).CanUint() }

func loose(t reflect.Type) *jsonschema.Schema {
	if t.Kind() == reflect.Struct {
		return &jsonschema.Schema{Type: "object"}
	}
	return anything()
}

// anything lists the types, since behind a pointer an empty schema would admit only null.
func anything() *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"null", "boolean", "number", "string", "array", "object"}}
}

// admitNilMaps lets a map be null, as a slice already may.
func admitNilMaps(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if values := s.AdditionalProperties; s.Type == "object" && values != nil && values.Not == nil {
		s.Type, s.Types = "", []string{"null", "object"}
	}
	admitNilMaps(s.Items)
	admitNilMaps(s.AdditionalProperties)
	for _, property := range s.Properties {
		admitNilMaps(property)
	}
}
