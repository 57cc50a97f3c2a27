package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

// step writes a step of a list, and the ways on from it.
func (f *flow) step(l *manifest.List, it *item) []*node {
	s := it.step
	steps := f.carry(s, func() []*node {
		own := f.perform(s, it)
		f.scope[s] = true
		return append(own, f.route(l, it)...)
	})
	if f.scope[s] = true; len(it.round) == 0 {
		return steps
	}
	if len(steps) == 0 {
		steps = block(nil).Content
	}
	if lookup(steps[0], "id") == nil {
		steps[0].Content = append(entry("id", text(f.id(s, "start"))).Content, steps[0].Content...)
	}
	it.id = lookup(steps[0], "id").Value
	return steps
}

// carry runs write, or else gives the step that fails in its place.
func (f *flow) carry(s *manifest.Step, write func() []*node) (steps []*node) {
	if why, refused := f.refused[s]; refused {
		if len(s.Lists()) > 0 || s.Kind == manifest.Branch || s.Kind == manifest.Approval || outlastsTimeout(s) {
			why.message += "; the steps that only it leads to are left out"
		}
		n := f.failure(loss{cmp.Or(why.pos, s.ID.Pos), NotCarried, fmt.Sprintf("step %q: %s", s.ID.Text, why.message)})
		n.Content = append(entry("id", text(f.id(s, ""))).Content, n.Content...)
		return []*node{n}
	}
	written := f.at(s.ID.Pos, func() { steps = write() })
	if written.refusal != nil {
		f.giveUp(s, *written.refusal)
	}
	for _, n := range steps {
		f.origins[n] = cmp.Or(f.origins[n], s)
	}
	if len(steps) > 0 {
		works := func(n *node) bool { return hasStep(n, f.id(s, "")) || hasStep(n, f.id(s, "run")) }
		own := steps[max(0, slices.IndexFunc(steps, works))]
		f.notes[own] = append(written.losses, f.notes[own]...)
	}
	return steps
}

func hasStep(n *node, id string) bool {
	for inner := range descendants(n) {
		if found := lookup(inner, "id"); found != nil && found.Value == id {
			return true
		}
	}
	return false
}

func (f *flow) head(s *manifest.Step) *node {
	return put(entry("id", text(f.id(s, ""))), "name", unlessEmpty(constant(s.Title)))
}

// perform writes what a step does. it is nil for a compensation.
func (f *flow) perform(s *manifest.Step, it *item) []*node {
	if s.Cacheable {
		f.differs("a cacheable step runs every time")
	}
	steps := f.ask(s)
	switch n := f.head(s); s.Kind {
	case manifest.Tool:
		return append(steps, f.tool(s)...)
	case manifest.Agent:
		return append(steps, f.attempts(f.undoable(s, f.agent(n, s)), s.Timeout, s.Retry))
	case manifest.Gate:
		return slices.Concat(steps, f.demand(s), []*node{f.gate(n, s)})
	case manifest.Approval:
		return append(steps, f.undoable(s, f.approval(n, s, it)))
	case manifest.Transform:
		f.refuse("a transform is code")
		return nil
	case manifest.Branch:
		if s.Undo != nil {
			steps = append(steps, f.undoable(s, entry("log", text("Choosing a route"))))
		}
		return steps
	default:
		return append(steps, f.control(n, s)...)
	}
}

func isRetried(r *manifest.Retry) bool { return r != nil && r.Attempts > 1 }

// attempts gives a step its time limit and its retries. Baton YAML's timeout covers all
// attempts, so a step that has both is retried from outside.
func (f *flow) attempts(n *node, timeout time.Duration, r *manifest.Retry) *node {
	if compensate := lookup(n, "compensate"); compensate != nil { // it reads best last
		n.Content = n.Content[:len(n.Content)-2]
		defer put(n, "compensate", compensate)
	}
	if put(n, "timeout", duration(timeout)); !isRetried(r) {
		return n
	}
	if r.Exponential && r.Initial > 0 && r.Attempts > 2 {
		f.differs("the pause between attempts stays the same, where the source doubles it")
	}
	f.differs("every failure is retried, even one that the source takes as final")
	retry := inline(put(entry("max", bare(r.Attempts-1)), "backoff", cmp.Or(duration(r.Initial), text("0s"))))
	if timeout == 0 {
		return put(n, "retry", retry)
	}
	return put(entry("retry", retry), "steps", sequence(n))
}

// undoable adds a step's compensation, which by default is given its output.
func (f *flow) undoable(s *manifest.Step, n *node) *node {
	if s.Undo == nil {
		return n
	}
	undo := *s.Undo
	if undo.Undo = nil; undo.Inputs == nil {
		undo.Inputs = &expr.Ref{Root: expr.Steps, Step: s.ID.Text, Source: "$steps." + s.ID.Text, Pos: s.Compensation.Pos}
	}
	var steps []*node
	f.apart(func() {
		f.scope[s] = true
		steps = f.carry(s.Undo, func() []*node { return f.perform(&undo, nil) })
	})
	if len(steps) == 1 && len(f.notes[steps[0]]) == 0 {
		return put(n, "compensate", steps[0])
	}
	return put(n, "compensate", block(steps))
}

func (f *flow) ask(s *manifest.Step) []*node {
	question := f.Settled[s.ID].Question
	if question == "" {
		return nil
	}
	approval := entry("prompt", template{{text: question}}.node())
	if s.Kind == manifest.Tool && s.Inputs != nil {
		put(approval, "show", sequence(f.value(f.term(s.Inputs))))
	}
	id := f.id(s, "consent")
	return []*node{put(entry("id", text(id)), "approval", put(approval, "on_reject", text("skip"))), rejection(id)}
}

func (f *flow) approval(n *node, s *manifest.Step, it *item) *node {
	approval := entry("prompt", f.prompt(s.Prompt).node())
	if len(s.Artifacts) > 0 {
		put(approval, "show", f.value(f.term(s.Artifacts)))
	}
	if len(s.Approvers) > 0 {
		f.differs("anyone who can reach the run may decide an approval, whoever its approvers are")
	}
	if it == nil || it.backTo == nil {
		put(approval, "on_reject", text("skip"))
	} else {
		put(put(approval, "on_reject", text("rework")), "back_to", text(it.backTo.id))
		f.differs("max_steps does not bound the run")
		f.forgets(it.backTo.round)
	}
	return f.patience(put(n, "approval", approval), approval, s)
}

// patience adds the time limit of a wait. In Baton YAML the step fails when that passes.
func (f *flow) patience(n, wait *node, s *manifest.Step) *node {
	put(wait, "timeout", duration(s.Patience))
	switch {
	case outlastsTimeout(s):
		if put(n, "continue_on_error", bare(true)); s.Kind == manifest.Approval {
			f.differs(`after a timeout, approved and who are null, where the source has false and "timeout"`)
		}
	case s.Patience > 0 && s.OnTimeout.Cancels:
		defer f.pointAt(s.OnTimeout.Pos)()
		f.differs("a timeout fails the run and starts its compensations, where the source cancels it")
	}
	return n
}

func (f *flow) await(n *node, s *manifest.Step) *node {
	if len(s.Events) > 1 {
		f.refuse("await takes one event, and not any of %s", strings.Join(s.Events, ", "))
	}
	await := entry("event", template{{text: s.Events[0]}}.node())
	if s.Patience == 0 {
		return put(n, "await", lookup(await, "event"))
	}
	f.patience(put(n, "await", await), await, s)
	inline(await)
	return n
}
