package agent

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/baton/baton/internal/value"
)

// A Schema is the JSON Schema that an agent's answer must satisfy.
type Schema struct {
	document  map[string]any
	validator *jsonschema.Schema
	native    *NativeSchema
}

// A NativeSchema is a schema in the form that the APIs accept.
type NativeSchema struct {
	Document map[string]any
	// Strict is set if every object is closed and requires all its properties.
	Strict bool
}

// NewSchema compiles a schema. It may not refer to another file or to a URL.
func NewSchema(document map[string]any) (*Schema, error) {
	const location = "baton:///output_schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertFormat()
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	validator, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, explain(invalid.Err)
	} else if err != nil {
		return nil, err
	}
	native := &NativeSchema{Strict: true}
	native.Document = native.adapt(document)
	if native.Document["type"] == nil {
		native.Document["type"] = "object"
	}
	return &Schema{document: document, validator: validator, native: native}, nil
}

// Answer returns the last JSON object in a reply that satisfies the schema, or
// else what is wrong with the last one.
func (s *Schema) Answer(reply string) (map[string]any, error) {
	var miss error
	for _, object := range slices.Backward(objectsIn(reply)) {
		err := s.validator.Validate(object)
		if err == nil {
			return object, nil
		}
		if miss == nil {
			miss = explain(err)
		}
	}
	if miss == nil {
		miss = errors.New("it holds no JSON object")
	}
	return nil, miss
}

// objectsIn finds the outermost JSON objects in text. One that lies inside a
// broken object is only a part of an answer, and is passed over.
func objectsIn(text string) []map[string]any {
	var objects []map[string]any
	for {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			return objects
		}
		text = text[start:]
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var object map[string]any
		err := decoder.Decode(&object)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			text = text[max(1, syntax.Offset-1):]
		} else if err != nil {
			return objects
		} else {
			objects, text = append(objects, object), text[decoder.InputOffset():]
		}
	}
}

// explain lists a validation's findings on one line.
func explain(err error) error {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var findings []string
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		if len(e.Causes) == 0 {
			findings = append(findings, strings.TrimPrefix(e.Error(), "at '': "))
		}
		for _, cause := range e.Causes {
			collect(cause)
		}
	}
	collect(invalid)
	slices.Sort(findings)
	return errors.New(strings.Join(slices.Compact(findings), "; "))
}

// adapt copies a schema with its objects closed, which both APIs demand, and
// with a type for each enum of strings. Any answer to the copy fits the original.
func (n *NativeSchema) adapt(schema map[string]any) map[string]any {
	adapted := maps.Clone(schema)
	for _, keyword := range []string{"properties", "$defs", "definitions"} {
		if named, ok := schema[keyword].(map[string]any); ok {
			copies := make(map[string]any, len(named))
			for name, inner := range named {
				copies[name] = n.adaptAny(inner)
			}
			adapted[keyword] = copies
		}
	}
	for _, keyword := range []string{"items", "anyOf"} {
		if inner, ok := schema[keyword]; ok {
			adapted[keyword] = n.adaptAny(inner)
		}
	}
	options, _ := schema["enum"].([]any)
	if schema["type"] == nil && len(options) > 0 && !slices.ContainsFunc(options, func(v any) bool { return value.TypeOf(v) != value.String }) {
		adapted["type"] = "string"
	}
	if schema["type"] == "object" || schema["properties"] != nil {
		n.closeObject(adapted)
	}
	return adapted
}

func (n *NativeSchema) adaptAny(v any) any {
	switch v := v.(type) {
	case map[string]any:
		return n.adapt(v)
	case []any:
		copies := make([]any, len(v))
		for i, inner := range v {
			copies[i] = n.adaptAny(inner)
		}
		return copies
	}
	return v
}

func (n *NativeSchema) closeObject(object map[string]any) {
	properties, _ := object["properties"].(map[string]any)
	required, _ := object["required"].([]any)
	described := !slices.ContainsFunc(required, func(name any) bool { return properties[value.Text(name)] == nil })
	combined := object["allOf"] != nil || object["anyOf"] != nil || object["oneOf"] != nil || object["$ref"] != nil
	if object["additionalProperties"] == nil && len(properties) > 0 && described && !combined {
		object["additionalProperties"] = false
	}
	n.Strict = n.Strict && object["additionalProperties"] == false && len(required) == len(properties)
}

// example returns the emptiest value that has the form of a schema.
func example(schema map[string]any) any {
	if options, ok := schema["enum"].([]any); ok && len(options) > 0 {
		return options[0]
	}
	switch schema["type"] {
	case "string":
		return ""
	case "number", "integer":
		return value.Int(0)
	case "boolean":
		return false
	case "array":
		return []any{}
	}
	return exampleObject(schema)
}

func exampleObject(schema map[string]any) map[string]any {
	object := map[string]any{}
	properties, _ := schema["properties"].(map[string]any)
	for name, inner := range properties {
		inner, _ := inner.(map[string]any)
		object[name] = example(inner)
	}
	return object
}
