package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

// A Schema is the JSON Schema that an agent's answer must satisfy.
type Schema struct{ *schema.Schema }

// NewSchema compiles a schema. It may not refer to another file or to a URL.
func NewSchema(document map[string]any) (*Schema, error) {
	compiled, err := schema.WithFormats(document)
	if err != nil {
		return nil, err
	}
	return &Schema{compiled}, nil
}

// Answer returns the last JSON object in a reply that satisfies the schema, or
// else what is wrong with the last one.
func (s *Schema) Answer(reply string) (map[string]any, error) {
	var miss error
	for _, object := range slices.Backward(objectsIn(reply)) {
		err := cmp.Or(value.CheckDepth(object), s.Validate(object))
		if err == nil {
			return object, nil
		}
		miss = cmp.Or(miss, err)
	}
	return nil, cmp.Or(miss, errors.New("it holds no JSON object"))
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
