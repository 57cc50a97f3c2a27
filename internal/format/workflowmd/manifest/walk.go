package manifest

import (
	"iter"

	"github.com/baton/baton/internal/format/workflowmd/expr"
)

// All yields every step, at any depth, in the order of the file.
func (w *Workflow) All() iter.Seq[*Step] { return w.Steps.All() }

// All is as [Workflow.All].
func (l *List) All() iter.Seq[*Step] {
	return func(yield func(*Step) bool) { l.walk(yield) }
}

func (l *List) walk(yield func(*Step) bool) bool {
	for _, s := range l.Steps {
		if !yield(s) {
			return false
		}
		for _, inner := range s.Lists() {
			if !inner.walk(yield) {
				return false
			}
		}
	}
	return true
}

// Lists returns the lists in a step.
func (s *Step) Lists() []*List {
	var lists []*List
	if s.Steps != nil {
		lists = append(lists, s.Steps)
	}
	for _, fork := range s.Branches {
		lists = append(lists, fork.Steps)
	}
	return lists
}

// Refs returns a step's own references, without those of the steps in it.
func (s *Step) Refs() []*expr.Ref {
	values := expr.List{s.Inputs, s.Prompt, s.Artifacts, s.Over, s.While.Value}
	for _, arm := range s.Arms {
		values = append(values, arm.When.Value)
	}
	if s.Check != nil {
		values = append(values, s.Check.Dir, s.Check.With)
		for _, arg := range s.Check.Args {
			values = append(values, arg)
		}
	}
	return expr.Refs(values)
}

// Refs returns every reference in a workflow.
func (w *Workflow) Refs() []*expr.Ref {
	refs := expr.Refs(w.Result)
	for s := range w.All() {
		refs = append(refs, s.Refs()...)
	}
	return refs
}
