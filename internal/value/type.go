package value

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
)

// A Type is the declared type of an input.
type Type string

// The types.
const (
	Any     Type = "any"
	String  Type = "string"
	Integer Type = "integer"
	Number  Type = "number"
	Boolean Type = "boolean"
	List    Type = "list"
	Map     Type = "map"
)

// TypeOf returns the narrowest type that holds v. That of nil is [Any].
func TypeOf(v any) Type {
	switch v := v.(type) {
	case string:
		return String
	case bool:
		return Boolean
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return Number
		}
		return Integer
	case []any:
		return List
	case map[string]any:
		return Map
	}
	return Any
}

// Article returns the type as it reads in a sentence: "an integer".
func (t Type) Article() string {
	switch t {
	case Any:
		return "any value"
	case Integer:
		return "an integer"
	default:
		return "a " + string(t)
	}
}

// Accepts reports whether [Type.Convert] can succeed for some value of type from.
func (t Type) Accepts(from Type) bool {
	numeric := func(t Type) bool { return t == Integer || t == Number }
	switch {
	case t == from, t == Any, from == Any, from == String:
		return true
	case t == String:
		return from != List && from != Map
	}
	return numeric(t) && numeric(from)
}

// Convert returns v as type t. Text that spells a value of that type is read,
// and a number or boolean becomes text as it was written. Nothing is rounded.
func (t Type) Convert(v any) (any, error) {
	from := TypeOf(v)
	switch {
	case t == Any, t == from, t == Number && from == Integer:
		return v, nil
	case t == String && t.Accepts(from):
		return Text(v), nil
	case t == Integer && t.Accepts(from):
		if n, ok := wholeNumber(strings.TrimSpace(Text(v))); ok {
			return n, nil
		}
	case from == String:
		if read, ok := t.read(strings.TrimSpace(Text(v))); ok {
			return read, nil
		}
	}
	if from == List || from == Map {
		return nil, fmt.Errorf("want %s, got %s", t.Article(), from.Article())
	}
	return nil, fmt.Errorf("want %s, got %s", t.Article(), JSON(v))
}

func (t Type) read(text string) (any, bool) {
	if t == List && !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		return Split(text, ",\n"), true
	}
	if t == Boolean {
		text = strings.ToLower(text)
	}
	v, err := Parse(text)
	got := TypeOf(v)
	return v, err == nil && (got == t || t == Number && got == Integer)
}

func wholeNumber(text string) (json.Number, bool) {
	digits, fraction, _ := strings.Cut(text, ".")
	n, ok := new(big.Int).SetString(digits, 10)
	if !ok || strings.Trim(fraction, "0") != "" {
		return "", false
	}
	return json.Number(n.String()), true
}

// Split cuts text at any of the separators, trims the pieces and drops blanks.
func Split(text, separators string) []any {
	list := []any{}
	for piece := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if piece = strings.TrimSpace(piece); piece != "" {
			list = append(list, piece)
		}
	}
	return list
}
