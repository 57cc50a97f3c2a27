// Package value works with users' own data: inputs, outputs and payloads.
//
// A value is nil, a bool, a string, a [json.Number], a []any or a
// map[string]any, and is never changed once made. Numbers keep their spelling,
// so a long id or a version such as 1.10 survives the journal unchanged.
package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// Decode parses one JSON document into dst, keeping numbers as written.
func Decode(data []byte, dst any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(dst); err != nil {
		return err
	}
	if _, err := dec.Token(); !errors.Is(err, io.EOF) {
		return errors.New("unexpected text after the JSON value")
	}
	return nil
}

// Parse reads text as one JSON value.
func Parse(text string) (any, error) {
	var v any
	err := Decode([]byte(text), &v)
	if err == nil && len(text) > 2*MaxDepth && CheckDepth(v) != nil {
		return nil, ErrTooDeep
	}
	return v, err
}

// Encode writes v as compact JSON, with keys sorted and no HTML escapes.
func Encode(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// JSON returns a value as JSON text.
func JSON(v any) string {
	data, err := Encode(v)
	if err != nil {
		panic(fmt.Sprintf("value: %T is not a value: %v", v, err))
	}
	return string(data)
}

// Text returns v as it appears in a prompt or an argument: nothing for nil,
// a string as it is, and anything else as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case json.Number:
		return string(v)
	}
	return JSON(v)
}

// Int returns n as a value.
func Int(n int) json.Number { return json.Number(strconv.Itoa(n)) }

// Get follows path through maps and lists. A path that leads nowhere gives nil.
func Get(v any, path ...string) any {
	for _, key := range path {
		switch parent := v.(type) {
		case map[string]any:
			v = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			v = parent[i]
		default:
			return nil
		}
	}
	return v
}

// Strings returns items as a value.
func Strings(items []string) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// Size estimates the length of v as JSON, without encoding it.
func Size(v any) int {
	size := 4
	switch v := v.(type) {
	case string:
		size += len(v)
	case json.Number:
		size += len(v)
	case []any:
		for _, item := range v {
			size += Size(item)
		}
	case map[string]any:
		for key, item := range v {
			size += len(key) + Size(item)
		}
	}
	return size
}

// From returns the JSON form of one of Baton's own structs as a value.
func From(typed any) any {
	v, _ := Parse(JSON(typed)) // what was just encoded
	return v
}

// As is the inverse of [From].
func As[T any](v any) (typed T, err error) {
	err = Decode([]byte(JSON(v)), &typed)
	return typed, err
}
