package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

// planList plans a list and those in it. read says that its output is used.
func (f *flow) planList(l *manifest.List, read bool) {
	f.plans[l] = plan(l, read)
	for _, s := range l.Steps {
		used := slices.Contains(endingsIn(f.plans[l]), s) || s.Undo != nil || f.isNamed(s)
		for _, inner := range s.Lists() {
			f.planList(inner, used)
		}
	}
}

func (f *flow) isNamed(s *manifest.Step) bool {
	return slices.ContainsFunc(f.Refs(), func(ref *expr.Ref) bool { return ref.Root == expr.Steps && ref.Step == s.ID.Text })
}

// listOutput returns the output of a list: that of its last step or, if several can be
// the last, what a set step after each has kept.
func (f *flow) listOutput(l *manifest.List) term {
	switch last := slices.Compact(endingsIn(f.plans[l])); {
	case len(last) == 0, len(last) == 1 && last[0] == nil:
		return literal{}
	case len(last) == 1:
		return f.outputOf(last[0])
	}
	if _, visible := f.scope[l.First]; !visible {
		return absent{}
	}
	return path{keys: []string{f.outcomeID(l), "value"}}
}

func (f *flow) outcomeID(l *manifest.List) string {
	if l == f.Steps {
		return f.idFor("", "outcome")
	}
	return f.id(l.First, "outcome")
}

func (f *flow) list(l *manifest.List) []*node { return f.items(l, f.plans[l]) }

// block is a list of steps, which cannot be empty.
func block(steps []*node) *node {
	if len(steps) == 0 {
		return sequence(entry("log", text("Nothing to do")))
	}
	return sequence(steps...)
}

func (f *flow) items(l *manifest.List, items []*item) (steps []*node) {
	for _, it := range items {
		f.foresee(it.round)
		var written []*node
		switch it.kind {
		case stepItem:
			written = f.step(l, it)
		case detourItem:
			written = f.detour(l, it)
		case endingItem:
			written = f.ending(l, it.step)
		case lostItem:
			from := cmp.Or(it.step, it.route.To)
			why := fmt.Sprintf("the jump from %q to %q fits no switch or rework", from.ID.Text, it.route.To.ID.Text)
			written = []*node{f.failure(loss{cmp.Or(it.route.Pos, from.ID.Pos), NotCarried, why})}
		}
		steps = append(steps, written...)
	}
	return steps
}

// foresee brings into scope the steps that may have run on an earlier pass or round.
func (f *flow) foresee(steps []*manifest.Step) {
	for _, s := range steps {
		if _, visible := f.scope[s]; !visible {
			f.scope[s] = false
		}
		if s.Kind != manifest.Map && !f.isRefused(s) {
			for _, inner := range s.Lists() {
				f.foresee(stepsIn(f.plans[inner]))
			}
		}
	}
}

// apart runs write in a scope of its own, and returns that.
func (f *flow) apart(write func()) map[*manifest.Step]bool {
	outer := f.scope
	defer func() { f.scope = outer }()
	f.scope = maps.Clone(outer)
	write()
	return f.scope
}

// admit adds steps that may not have run.
func (f *flow) admit(inner map[*manifest.Step]bool) {
	for s := range inner {
		if _, visible := f.scope[s]; !visible {
			f.scope[s] = false
		}
	}
}

func (f *flow) ending(l *manifest.List, last *manifest.Step) []*node {
	if last == nil || len(slices.Compact(endingsIn(f.plans[l]))) < 2 {
		return nil
	}
	n := entry("id", text(f.outcomeID(l)))
	f.note(n, f.at(last.ID.Pos, func() { put(n, "set", entry("value", f.value(f.outputOf(last)))) }).losses...)
	return []*node{n}
}

func (f *flow) detour(l *manifest.List, it *item) []*node {
	it.id = f.id(it.step, "rework")
	approved := f.id(it.step, "") + ".approved"
	n := put(entry("id", text(it.id)), "if", joined(exists(approved), "&&", cond{text: approved}.not()).node())
	f.admit(f.apart(func() { put(n, "steps", block(f.items(l, it.arms[0].items))) }))
	return []*node{n}
}

// route writes the ways on from a step.
func (f *flow) route(l *manifest.List, it *item) []*node {
	s, arms := it.step, it.arms
	for len(arms) > 0 && f.isIdle(l, arms[len(arms)-1]) {
		arms = arms[:len(arms)-1]
	}
	t := &tester{flow: f, id: f.id(s, "values"), values: mapping()}
	conds := make([]*cond, len(arms))
	for i, a := range arms {
		conds[i] = t.when(s, a.way)
	}
	if len(arms) == 2 && conds[1] == nil && f.isIdle(l, arms[0]) {
		arms, conds = arms[1:], []*cond{new(conds[0].not())}
	}
	cases := sequence()
	var scopes []map[*manifest.Step]bool
	for i, a := range arms {
		n := mapping()
		if conds[i] != nil {
			put(n, "if", conds[i].node())
		}
		scopes = append(scopes, f.apart(func() { put(n, "steps", block(f.arm(l, s, a))) }))
		cases.Content = append(cases.Content, n)
	}
	for _, inner := range scopes {
		f.admit(inner)
	}
	switch {
	case len(arms) == 0:
		return nil
	case len(arms) == 1 && arms[0].Fails:
		return []*node{rejection(f.id(s, ""))}
	case s.Kind == manifest.Branch:
		return append(t.prelude(), put(f.head(s), "switch", cases))
	case len(arms) == 1:
		return cases.Content
	}
	return []*node{entry("switch", cases)}
}

// isIdle reports whether nothing is written for an arm.
func (f *flow) isIdle(l *manifest.List, a arm) bool {
	keeps := len(slices.Compact(endingsIn(f.plans[l]))) > 1
	return !a.Fails && !slices.ContainsFunc(a.items, func(it *item) bool { return it.kind != endingItem || keeps && it.step != nil })
}

func (f *flow) arm(l *manifest.List, s *manifest.Step, a arm) []*node {
	if a.Fails {
		return []*node{entry("fail", lookup(rejection(f.id(s, "")), "fail"))}
	}
	return f.items(l, a.items)
}

func (t *tester) when(s *manifest.Step, w way) *cond {
	switch w.on {
	case holds:
		return new(t.cond(w.when))
	case lapsed:
		return &cond{text: t.flow.id(s, "") + ".failed"}
	case rejected:
		return new(cond{text: t.flow.id(s, "") + ".approved"}.not())
	default:
		return nil
	}
}

// rejection fails the run if an approval is refused. To stop it would undo nothing.
func rejection(id string) *node {
	return put(entry("if", text("!"+id+".approved")), "fail", text(fmt.Sprintf("Rejected by {{.%s.who}}{{with .%[1]s.note}}: {{.}}{{end}}", id)))
}
