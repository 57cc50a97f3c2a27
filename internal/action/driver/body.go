package driver

import (
	"html"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/internal/value"
)

// A Body is what a request carries.
type Body struct {
	// Shape is a value with a [Template] in place of each string.
	Shape    any      `json:"shape"`
	Encoding Encoding `json:"encoding"`
}

// An Encoding is a way to write a body.
type Encoding string

// The encodings.
const (
	AsJSON Encoding = "json"
	AsForm Encoding = "form"
	AsText Encoding = "text"
	// AsMarkup is for a Shape that is one [Template], in XML or HTML.
	AsMarkup Encoding = "markup"
)

func (b *Body) fill(vars Vars) (string, error) {
	v, _ := fillShape(b.Shape, vars)
	switch b.Encoding {
	case AsText:
		return value.Text(v), nil
	case AsMarkup:
		t, _ := b.Shape.(Template)
		return markup(t, vars), nil
	case AsForm:
		return form(v)
	default:
		return value.JSON(v), nil
	}
}

// fillShape drops what is absent from an object, and makes it null in a list.
func fillShape(shape any, vars Vars) (v any, present bool) {
	switch shape := shape.(type) {
	case Template:
		return shape.Value(vars)
	case []any:
		items := make([]any, len(shape))
		for i, item := range shape {
			items[i], _ = fillShape(item, vars)
		}
		return items, true
	case map[string]any:
		members := map[string]any{}
		for key, member := range shape {
			if v, present := fillShape(member, vars); present {
				members[key] = v
			}
		}
		return members, true
	}
	return shape, true
}

func markup(t Template, vars Vars) string {
	var text strings.Builder
	for _, p := range t.Pieces {
		v, _ := p.get(vars)
		if p.Root != "" {
			v = html.EscapeString(value.Text(v))
		}
		text.WriteString(value.Text(v))
	}
	return text.String()
}

func form(v any) (string, error) {
	members, isObject := v.(map[string]any)
	if !isObject {
		return "", final(InputInvalid, "the body of a form must be an object")
	}
	pairs := url.Values{}
	for key, member := range members {
		pairs[key] = spread(member)
	}
	return pairs.Encode(), nil
}

func readsSecrets(shape any) bool {
	switch shape := shape.(type) {
	case Template:
		return shape.Reads(Secrets)
	case []any:
		return slices.ContainsFunc(shape, readsSecrets)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(shape)), readsSecrets)
	}
	return false
}
