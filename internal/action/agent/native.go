package agent

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/value"
)

// A NativeSchema is a schema in the form that the APIs accept.
type NativeSchema struct {
	// Document holds each keyword's value as a [json.RawMessage], because the
	// SDKs' encoders would write a [json.Number] as a string.
	Document map[string]any
	// Strict is set if every object is closed and requires all its properties.
	Strict bool

	lacking []string
	// basic is set if any server with structured output can enforce all of it.
	basic bool
}

var basicKeywords = strings.Fields("type properties required additionalProperties items enum title description")

// Native adapts the schema for an API. The rules that the API is lacking move
// into descriptions, where the model still reads them.
func (s *Schema) Native(lacking ...string) *NativeSchema {
	n := &NativeSchema{Strict: true, basic: true, lacking: lacking}
	root := maps.Clone(s.Document)
	if root["type"] == nil {
		root["type"] = "object"
	}
	n.Document = n.adapt(root)
	for keyword, v := range n.Document {
		n.Document[keyword] = json.RawMessage(value.JSON(v))
	}
	return n
}

// adapt copies a schema with its objects closed, which both APIs demand, and
// with a type for each enum of strings.
func (n *NativeSchema) adapt(schema map[string]any) map[string]any {
	adapted := maps.Clone(schema)
	options, _ := schema["enum"].([]any)
	if schema["type"] == nil && len(options) > 0 && !slices.ContainsFunc(options, func(v any) bool { return value.TypeOf(v) != value.String }) {
		adapted["type"] = "string"
	}
	n.basic = n.basic && adapted["type"] != nil
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		n.basic = n.basic && slices.Contains(basicKeywords, keyword)
		switch inner := schema[keyword]; {
		case slices.Contains(n.lacking, keyword):
			delete(adapted, keyword)
			description, _ := adapted["description"].(string)
			adapted["description"] = strings.TrimSpace(description + " (" + keyword + ": " + value.JSON(inner) + ")")
		case keyword == "properties":
			adapted[keyword] = n.adaptNamed(inner, schema["required"])
		case keyword == "$defs", keyword == "definitions":
			adapted[keyword] = n.adaptNamed(inner, nil)
		case keyword == "items", keyword == "anyOf":
			adapted[keyword] = n.adaptAny(inner)
		case keyword == "allOf", keyword == "oneOf", keyword == "not", keyword == "if":
			n.Strict = false // closing the objects in these would change their meaning
		}
	}
	types, _ := schema["type"].([]any)
	if schema["type"] == "object" || slices.Contains(types, "object") || schema["properties"] != nil {
		n.closeObject(schema, adapted)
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

// adaptNamed adapts a map of schemas, and puts the required ones first, as they
// are listed. A model fills in properties in the order given, so that a reason
// can come before its verdict.
func (n *NativeSchema) adaptNamed(schemas, required any) json.RawMessage {
	named, _ := schemas.(map[string]any)
	first, _ := required.([]any)
	left := maps.Clone(named)
	var members []string
	for _, name := range slices.Concat(first, value.Strings(slices.Sorted(maps.Keys(named)))) {
		if inner, ok := left[value.Text(name)]; ok {
			members = append(members, value.JSON(name)+":"+value.JSON(n.adaptAny(inner)))
			delete(left, value.Text(name))
		}
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

func (n *NativeSchema) closeObject(object, adapted map[string]any) {
	properties, _ := object["properties"].(map[string]any)
	required, _ := object["required"].([]any)
	described := !slices.ContainsFunc(required, func(name any) bool { return properties[value.Text(name)] == nil })
	combined := object["allOf"] != nil || object["anyOf"] != nil || object["oneOf"] != nil || object["$ref"] != nil
	if object["additionalProperties"] == nil && len(properties) > 0 && described && !combined {
		adapted["additionalProperties"] = false
	}
	closed := adapted["additionalProperties"] == false
	n.basic = n.basic && closed
	n.Strict = n.Strict && closed && len(required) == len(properties)
}
