package engine

import (
	"errors"
	"maps"

	"github.com/baton/baton/internal/program"
)

// A frame is what a step inherits from the steps around it. It is the
// [program.Scope] of the step's expressions.
type frame struct {
	steps *layer
	vars  *variable
	debts *debts
	calls int
	// replaying is set inside a step that has already ended, which is walked
	// again only for the outputs and compensations of the steps in it.
	replaying bool
	// aside is set in hooks and compensations, which cannot stop the run.
	aside bool
	// crowded is set for an action that is an item of a fan-out. Nothing follows it
	// but the fan-out, which syncs for many items at once.
	crowded bool
	// guessing is set only in a rehearsal. It becomes true when the step, or one
	// around it, reads a stand-in for an output.
	guessing *bool
}

// A layer holds step outputs. Each concurrent branch writes to a layer of its
// own, and the layers under it do not change until it returns.
type layer struct {
	parent *layer
	slots  map[string]binding
}

type binding struct {
	outputs any
	guessed bool
}

type variable struct {
	parent *variable
	name   program.Var
	value  any
}

func (r *run) root() frame {
	f := frame{}.
		with(program.VarContext, r.Inputs).
		with(program.VarRun, map[string]any{"id": r.ID, "input": r.Brief}).
		with(program.VarBaton, map[string]any{"has_agent": r.HasAgent})
	if r.rehearsal != nil {
		f.guessing = new(bool)
	}
	return f
}

// Step implements [program.Scope].
func (f frame) Step(slot string) any {
	for l := f.steps; l != nil; l = l.parent {
		if b, ok := l.slots[slot]; ok {
			if b.guessed {
				*f.guessing = true
			}
			return b.outputs
		}
	}
	return nil
}

// Var implements [program.Scope].
func (f frame) Var(name program.Var) any {
	for v := f.vars; v != nil; v = v.parent {
		if v.name == name {
			return v.value
		}
	}
	return nil
}

func (f frame) with(name program.Var, value any) frame {
	f.vars = &variable{parent: f.vars, name: name, value: value}
	return f
}

// nested returns a frame whose steps do not show in f.
func (f frame) nested() frame {
	f.steps, f.crowded = &layer{parent: f.steps}, false
	return f
}

// frozen returns a frame that keeps today's outputs when a loop replaces them.
func (f frame) frozen() frame {
	f.steps = f.steps.clone()
	return f
}

func (l *layer) clone() *layer {
	if l == nil {
		return nil
	}
	return &layer{parent: l.parent.clone(), slots: maps.Clone(l.slots)}
}

func (f frame) bind(slot string, b binding) {
	if f.steps.slots == nil {
		f.steps.slots = map[string]binding{}
	}
	f.steps.slots[slot] = b
}

// unbind forgets what n and the steps in it gave on an earlier pass.
func (f frame) unbind(n *program.Node) {
	n.Walk(func(inner *program.Node) { f.bind(inner.Slot, binding{guessed: f.guessed()}) })
}

// abandon forgets what the rest of a block gave on an earlier pass, when the
// first of those steps has ended the block. If that one began, its own block has
// seen to the steps in it, and what it gave is settled by its conclusion.
func (f frame) abandon(rest []*program.Node, began bool, exit error) {
	if _, suspended := errors.AsType[*suspension](exit); suspended {
		return
	}
	if began {
		rest = rest[1:]
	}
	for _, n := range rest {
		f.unbind(n)
	}
}

// tracked returns the frame for one step of f.
func (f frame) tracked() frame {
	if f.guessing != nil {
		f.guessing = new(*f.guessing)
	}
	return f
}

func (f frame) guessed() bool { return f.guessing != nil && *f.guessing }
