package batonyaml

import (
	"slices"
	"strconv"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A scope is what can be read at one position. Steps are added to it as they
// are compiled, so each sees those before it and no others.
type scope struct {
	parent *scope
	names  map[string]*symbol
	// space sets apart the slots of steps that nothing outside can read.
	space int
}

// A symbol is a root that a reference can start from.
type symbol struct {
	read  func(program.Scope) any
	shape *shape
	// For a step: its slot, where its id is written, and whether it was.
	slot     string
	pos      diag.Pos
	explicit bool
	// since is the compiler's serial number when the step came into scope.
	since int
}

func variable(name program.Var, s *shape, path ...string) *symbol {
	return &symbol{shape: s, read: func(scope program.Scope) any { return value.Get(scope.Var(name), path...) }}
}

var runShape = object(fields{"id": aString, "input": aString})

func (f *flow) rootScope(inputs *shape) *scope {
	return &scope{names: map[string]*symbol{
		"inputs": variable(program.VarInputs, inputs),
		"run":    variable(program.VarRun, runShape),
		"baton":  variable(program.VarBaton, object(fields{"has_agent": aBoolean})),
	}}
}

// child returns a scope for steps that the steps after them will see too.
func (s *scope) child() *scope {
	return &scope{parent: s, names: map[string]*symbol{}, space: s.space}
}

// private returns a scope for steps that stay out of sight.
func (f *flow) private(s *scope) *scope {
	inner := s.child()
	inner.space = f.next()
	return inner
}

func (s *scope) lookup(name string) *symbol {
	for ; s != nil; s = s.parent {
		if found, ok := s.names[name]; ok {
			return found
		}
	}
	return nil
}

func (s *scope) all() []string {
	var names []string
	for ; s != nil; s = s.parent {
		names = append(names, keys(s.names)...)
	}
	return names
}

// written lists the names that were in scope at a serial number, less the ids
// that steps only got from their place.
func (s *scope) written(serial int) []string {
	return slices.DeleteFunc(s.all(), func(name string) bool {
		sym := s.lookup(name)
		return sym.slot != "" && !sym.explicit || sym.since > serial
	})
}

// stepSymbol returns the symbol of a step in s. A written id has the same slot
// wherever it stands in its space, which lets the arms of a switch share one.
func (f *flow) stepSymbol(s *scope, id string, explicit bool, pos diag.Pos) *symbol {
	slot := id + " " + strconv.Itoa(s.space)
	if !explicit {
		slot = strconv.Itoa(f.next())
	}
	return &symbol{
		slot: slot, pos: pos, explicit: explicit,
		read: func(scope program.Scope) any { return scope.Step(slot) },
	}
}

// declare adds a step to s, unless it would overwrite the outputs of another.
func (f *flow) declare(s *scope, id string, step *symbol) {
	other := s.lookup(id)
	if other != nil && other.slot == step.slot {
		first, second := other.pos, step.pos
		if first.Line > second.Line {
			first, second = second, first
		}
		f.problems.Errorf(second, "duplicate", "the id %q is taken by the step on line %d", id, first.Line).WithHint("give each step an id of its own")
	}
	declared := *step
	declared.since, s.names[id] = f.next(), &declared
}

// publish lets the steps after a nested list see the ids that are written in it.
func (f *flow) publish(inner, outer *scope) {
	for _, id := range keys(inner.names) {
		if step := inner.names[id]; step.explicit {
			f.declare(outer, id, step)
		}
	}
}

// hide records why the steps of a scope cannot be read outside it.
func (f *flow) hide(s *scope, reason string) {
	for id, step := range s.names {
		if step.explicit {
			f.ids[id] = reason
		}
	}
}
