package driver

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/value"
)

// Vars are what placeholders read.
type Vars struct {
	Input   any
	Secrets map[string]string
	Context map[string]any
}

// get returns a piece's value. Null is present, and what a path does not lead to is not.
func (p Piece) get(vars Vars) (v any, present bool) {
	switch p.Root {
	case Input:
		v, present = lookUp(vars.Input, p.Path)
	case Context:
		v, present = lookUp(vars.Context, p.Path)
	case Secrets:
		if text, set := vars.Secrets[p.Path[0]]; set {
			v, present = text, true
		}
	default:
		return p.Text, true
	}
	for _, f := range p.Filters {
		if f.Name == Default && v == nil {
			v, present = f.Argument, true
		} else if f.Name == JSON && present {
			v = value.JSON(v)
		}
	}
	return v, present
}

func lookUp(root any, path []string) (v any, present bool) {
	if v = value.Get(root, path...); v != nil || len(path) == 0 {
		return v, true
	}
	parent, _ := value.Get(root, path[:len(path)-1]...).(map[string]any)
	_, present = parent[path[len(path)-1]]
	return nil, present
}

// Text fills the template in. A placeholder without a value gives nothing.
func (t Template) Text(vars Vars) string {
	var text strings.Builder
	for _, p := range t.Pieces {
		v, _ := p.get(vars)
		text.WriteString(value.Text(v))
	}
	return text.String()
}

// Value is [Template.Text], but a lone placeholder keeps its type, and may be absent.
func (t Template) Value(vars Vars) (v any, present bool) {
	if t.IsLone() {
		return t.Pieces[0].get(vars)
	}
	return t.Text(vars), true
}

// Words fills in an argument. That is one word, unless it is a lone placeholder: then
// it is none for no value, and one for each item of a list.
func (t Template) Words(vars Vars) (words []string) {
	v, _ := t.Value(vars)
	if !t.IsLone() || !t.Pieces[0].MakesWords() {
		return spread(v)
	}
	last := t.Pieces[0].Filters[len(t.Pieces[0].Filters)-1]
	option := value.Text(last.Argument)
	if last.Name == Optional {
		for _, word := range spread(v) {
			words = append(words, option, word)
		}
	} else if v != nil && v != false && v != "" && !value.IsZero(v) {
		words = []string{option}
	}
	return words
}

// spread returns the items of a list, or else the one value, as text. Null gives none.
func spread(v any) (texts []string) {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		if item != nil {
			texts = append(texts, value.Text(item))
		}
	}
	return texts
}

// fillProcess fills in the arguments and the variables of a process.
func fillProcess(args []Template, set map[string]Template, vars Vars) (words []string, env map[string]string, err error) {
	hasNUL := func(text string) bool { return strings.Contains(text, "\x00") }
	for _, arg := range args {
		words = append(words, arg.Words(vars)...)
	}
	env, unfit := map[string]string{}, slices.ContainsFunc(words, hasNUL)
	for name, t := range set {
		if v, _ := t.Value(vars); v != nil {
			env[name] = value.Text(v)
			unfit = unfit || hasNUL(env[name])
		}
	}
	if unfit {
		return nil, nil, final(InputInvalid, "a program cannot be given text with a NUL character")
	}
	return words, env, nil
}
