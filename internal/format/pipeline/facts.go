package pipeline

import (
	"strings"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
)

// facts are the values that a step's placeholders take from the run, by expression.
type facts map[string]string

func (c *compiler) facts(s program.Scope, position int) facts {
	f := facts{}
	var t *trail
	for _, expr := range placeholders(c.step(position).Instructions) {
		if source, ok := stepRef(expr); ok {
			if t == nil {
				t = c.trail(s)
			}
			f[expr] = t.seenFrom(position, source).output()
		} else if expr == "run.input" {
			f[expr] = brief(s)
		}
	}
	return f
}

func (f facts) lookup(expr string) (string, bool) {
	text, known := f[expr]
	return text, known
}

// with returns a lookup that knows the state as well.
func (f facts) with(entries []*state.Entry) func(string) (string, bool) {
	return func(expr string) (string, bool) {
		key, isState := strings.CutPrefix(expr, "state.")
		if !isState || key == "" {
			return f.lookup(expr)
		}
		for _, entry := range entries {
			if entry.Key == key {
				return entry.Value.Real, true
			}
		}
		return "", true
	}
}
