package agent

import (
	"cmp"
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

// A Schema is the JSON Schema that an agent's answer must satisfy.
type Schema struct {
	document  map[string]any
	validator *jsonschema.Schema
}

// NewSchema compiles a schema. It may not refer to another file or to a URL.
func NewSchema(document map[string]any) (*Schema, error) {
	const location = "baton:///output_schema"
	if err := checkNumbers(document); err != nil {
		return nil, err
	}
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
	return &Schema{document: document, validator: validator}, nil
}

// Answer returns the last JSON object in a reply that satisfies the schema, or
// else what is wrong with the last one.
func (s *Schema) Answer(reply string) (map[string]any, error) {
	var miss error
	for _, object := range slices.Backward(objectsIn(reply)) {
		err := cmp.Or(value.CheckDepth(object), checkNumbers(object))
		if err == nil {
			err = s.validator.Validate(object)
		}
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

// objectsIn finds the outermost JSON objects in text. One that lies inside a
// broken object is only a part of an answer, and is passed over.
func objectsIn(text string) []map[string]any {
	var objects []map[string]any
	closers := closersIn(text)
	for at := 0; ; {
		ahead := strings.IndexByte(text[at:], '{')
		if ahead < 0 {
			return objects
		}
		at += ahead
		decoder := json.NewDecoder(strings.NewReader(text[at:]))
		decoder.UseNumber()
		var object map[string]any
		err := decoder.Decode(&object)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			at = max(at+1, at+int(syntax.Offset)-1, closers[at])
		} else if err != nil {
			return objects
		} else {
			objects, at = append(objects, object), at+int(decoder.InputOffset())
		}
	}
}

// closersIn maps the offset of each opening brace to that of its match. It
// disregards quotes, which in broken JSON and in prose need not pair up.
func closersIn(text string) map[int]int {
	closers := map[int]int{}
	var open []int
	for i, c := range text {
		if c == '{' {
			open = append(open, i)
		} else if last := len(open) - 1; c == '}' && last >= 0 {
			closers[open[last]], open = i, open[:last]
		}
	}
	return closers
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
