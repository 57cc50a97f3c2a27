package catalog

import (
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
)

// Nullable is a field of a patch in which null clears what absence leaves alone.
// T must not be a struct.
type Nullable[T any] struct {
	Sent bool
	// Value is nil if null was sent.
	Value *T
}

// UnmarshalJSON implements [json.Unmarshaler].
func (n *Nullable[T]) UnmarshalJSON(data []byte) error {
	n.Sent = true
	return json.Unmarshal(data, &n.Value)
}

// MarshalJSON implements [json.Marshaler].
func (n Nullable[T]) MarshalJSON() ([]byte, error) { return json.Marshal(n.Value) }

// Schema implements [huma.SchemaProvider].
func (Nullable[T]) Schema(r huma.Registry) *huma.Schema {
	schema := huma.SchemaFromType(r, reflect.TypeFor[T]())
	schema.Nullable = true
	return schema
}

// or returns what a field that holds old is to hold now.
func (n Nullable[T]) or(old T) (value T) {
	if !n.Sent {
		return old
	}
	set(&value, n.Value)
	return value
}

// optionalChoice describes one of a few words, or null. An enum tag cannot list
// null, and without it a client that checks against the schema would refuse one.
func optionalChoice(words ...any) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Nullable: true, Enum: append(words, nil)}
}

// A Policy says which tool calls wait for a person.
type Policy string

// Schema implements [huma.SchemaProvider].
func (Policy) Schema(huma.Registry) *huma.Schema {
	return optionalChoice("manual", "balanced", "autonomous")
}
