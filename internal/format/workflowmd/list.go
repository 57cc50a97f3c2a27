package workflowmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A list compiles to a block, and each route to a jump.

func (f *flow) list(l *manifest.List) *program.Block {
	steps := slices.DeleteFunc(slices.Clone(l.Steps), func(s *manifest.Step) bool { return s.OnlyUndoes })
	places := map[*manifest.Step]int{nil: len(steps)}
	for i, s := range steps {
		places[s] = i
	}
	block := &program.Block{First: places[l.First], Accounts: true}
	if f.staged == nil {
		block.MaxVisits = program.Limit{Name: "max_steps", Max: cmp.Or(f.MaxSteps, defaultMaxSteps)}
	}
	for i, s := range steps {
		n := f.node(s)
		for _, way := range ways(s) {
			// Going on to the following step needs no jump.
			if jump := jumpOf(s, way, places); jump.When != nil || jump.To != i+1 || jump.Fail != nil || jump.Cancel != "" {
				n.Next = append(n.Next, jump)
			}
		}
		if s.Undo != nil {
			if n.Compensate = f.undoing(s); reaches(n, f.cacheable) {
				f.problems.Errorf(s.Compensation.Pos, "cache", "%q can be undone, so neither it nor a step in it can be cacheable", s.ID.Text).
					WithHint("a later run would take over a result that no longer holds")
			}
		}
		block.Steps = append(block.Steps, n)
	}
	return block
}

// A way is a route, and when it is taken.
type way struct {
	when *program.Cond
	manifest.Route
}

func ways(s *manifest.Step) (list []way) {
	own := func(source string, holds func(outputs any) bool) *program.Cond {
		return &program.Cond{Source: source, Holds: func(scope program.Scope) bool { return holds(scope.Step(s.ID.Text)) }}
	}
	rejected := func(outputs any) bool { return value.Get(outputs, "approved") == false }
	lapsed := func(outputs any) bool { return value.Get(outputs, "timedOut") == true }
	if s.Kind == manifest.Suspend {
		lapsed = func(outputs any) bool { return value.Get(outputs, "eventName") == nil }
	}
	for _, arm := range s.Arms {
		list = append(list, way{condOf(arm.When), arm.Next})
	}
	if s.Patience > 0 {
		list = append(list, way{own("timed out", lapsed), s.OnTimeout})
	}
	if s.Kind == manifest.Approval {
		list = append(list, way{own("rejected", rejected), s.OnReject})
	}
	return append(list, way{nil, s.Next})
}

func jumpOf(s *manifest.Step, w way, places map[*manifest.Step]int) program.Jump {
	jump := program.Jump{When: w.when, To: places[w.To]}
	if w.Cancels {
		jump.Cancel = fmt.Sprintf("step %q timed out", s.ID.Text)
	} else if w.Fails {
		jump.Fail = func(scope program.Scope) error {
			field := func(key string) string { return value.Text(value.Get(scope.Step(s.ID.Text), key)) }
			return program.Rejection(field("who"), field("note"))
		}
	}
	return jump
}

// undoing compiles the compensation of a step, which by default is given its output.
func (f *flow) undoing(s *manifest.Step) *program.Node {
	undo := *s.Undo
	if undo.Inputs == nil {
		undo.Inputs = &expr.Ref{Root: expr.Steps, Step: s.ID.Text, Source: "$steps." + s.ID.Text, Pos: s.Compensation.Pos}
	}
	n := f.node(&undo)
	n.Title = cmp.Or(n.Title, undo.ID.Text)
	return n
}

// reaches reports whether one of a set of nodes is n, or is in n or in what it calls.
func reaches(n *program.Node, set map[*program.Node]bool) (found bool) {
	only := &program.Workflow{Steps: &program.Block{Steps: []*program.Node{n}}}
	new(program.Program).Reach(func(inner *program.Node) { found = found || set[inner] }, only)
	return found
}

// hiddenSlot is one that no step's id can equal: it starts with a byte that no text has.
func hiddenSlot(name string) string { return "\xff" + name }

var pathMarks = strings.NewReplacer("%", "%25", "/", "%2F", "[", "%5B", "]", "%5D", "@", "%40", "#", "%23", ":", "%3A", "$", "%24")

// NodeID returns a step's id as it stands in paths. A stage's label may be any text.
func NodeID(id string) string { return pathMarks.Replace(id) }
