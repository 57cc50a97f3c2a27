// Package schema checks users' data against their JSON Schemas.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/baton/baton/internal/value"
)

// A Schema is a compiled JSON Schema. A nil one admits anything.
type Schema struct {
	Document  map[string]any
	validator *jsonschema.Schema
}

// New compiles a schema, in which format is only a note, as the standard has it. The
// schema may not refer to another file or to a URL.
func New(document map[string]any) (*Schema, error) {
	return compile(jsonschema.NewCompiler(), document)
}

// WithFormats is [New] for a schema in which format is a rule.
func WithFormats(document map[string]any) (*Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	return compile(compiler, document)
}

func compile(compiler *jsonschema.Compiler, document map[string]any) (*Schema, error) {
	const location = "baton:///schema"
	if err := checkNumbers(document); err != nil {
		return nil, err
	}
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	validator, err := compiler.Compile(location)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, explain(invalid.Err)
	} else if err != nil {
		return nil, err
	}
	return &Schema{Document: document, validator: validator}, nil
}

// Validate says all that is wrong with a value, on one line.
func (s *Schema) Validate(v any) error {
	if s == nil || len(s.Document) == 0 {
		return nil
	}
	if err := checkNumbers(v); err != nil {
		return err
	}
	return explain(s.validator.Validate(v))
}

// Example returns the emptiest value that has the schema's form. It must not be changed.
func (s *Schema) Example() any {
	if s == nil {
		return map[string]any{}
	}
	return example(s.validator)
}

// checkNumbers refuses a number such as 1e999999999, on which the validator panics.
func checkNumbers(v any) error {
	var items []any
	switch v := v.(type) {
	case json.Number:
		if _, ok := new(big.Rat).SetString(string(v)); !ok {
			return fmt.Errorf("the number %.40s is out of range", v)
		}
	case map[string]any:
		items = slices.Collect(maps.Values(v))
	case []any:
		items = v
	}
	for _, item := range items {
		if err := checkNumbers(item); err != nil {
			return err
		}
	}
	return nil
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

// example returns the emptiest value that has the form of a schema. Those
// around it are given, since a schema may contain itself.
func example(s *jsonschema.Schema, around ...*jsonschema.Schema) any {
	if slices.Contains(around, s) {
		return nil
	}
	around = append(around, s)
	var types []string
	if s.Types != nil {
		types = s.Types.ToStrings()
	}
	choices := slices.Concat(s.AnyOf, s.OneOf, s.AllOf)
	switch {
	case s.Const != nil:
		return *s.Const
	case s.Enum != nil && len(s.Enum.Values) > 0:
		return s.Enum.Values[0]
	case slices.Contains(types, "string"):
		return ""
	case slices.Contains(types, "number"), slices.Contains(types, "integer"):
		return value.Int(0)
	case slices.Contains(types, "boolean"):
		return false
	case slices.Contains(types, "array"):
		return []any{}
	case s.Properties == nil && s.Ref != nil:
		return example(s.Ref, around...)
	case s.Properties == nil && len(choices) > 0:
		return example(choices[0], around...)
	}
	object := map[string]any{}
	for name, property := range s.Properties {
		object[name] = example(property, around...)
	}
	return object
}
