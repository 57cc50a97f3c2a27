package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/value"
)

// control writes the kinds that do no work of their own.
func (f *flow) control(n *node, s *manifest.Step) (before []*node) {
	switch s.Kind {
	case manifest.Suspend:
		f.await(n, s)
	case manifest.Subworkflow:
		f.call(n, s)
	case manifest.Parallel:
		if len(s.Branches) == 1 && f.Stages != nil {
			return f.list(s.Branches[0].Steps)
		}
		f.parallel(n, s)
	case manifest.Map:
		f.each(n, s)
	case manifest.Loop:
		before = f.loop(n, s)
	default:
		put(n, "steps", block(f.list(s.Steps)))
	}
	// Beside for_each these keys would apply to each item, and beside if, to nothing if it is false.
	if (s.Undo != nil || s.Retry != nil) && (lookup(n, "for_each") != nil || lookup(n, "if") != nil) {
		n = entry("steps", sequence(n))
	}
	return append(before, f.attempts(f.undoable(s, n), s.Timeout, s.Retry))
}

const notFailFast = "when one branch or item fails, the others run to their end, where the source stops them"

func (f *flow) parallel(n *node, s *manifest.Step) {
	f.differs(notFailFast)
	branches, all := sequence(), maps.Clone(f.scope)
	for _, fork := range s.Branches {
		inner := f.apart(func() {
			branch := block(f.list(fork.Steps))
			if len(branch.Content) == 1 {
				branch = branch.Content[0]
			}
			branches.Content = append(branches.Content, branch)
		})
		for step, sure := range inner {
			all[step] = all[step] || sure
		}
	}
	f.scope = all
	put(n, "parallel", branches)
}

func (f *flow) each(n *node, s *manifest.Step) {
	over, item := f.over(f.term(s.Over))
	put(n, "for_each", over)
	if s.Parallelism != 1 {
		put(put(n, "parallel", bare(true)), "concurrency", bare(cmp.Or(s.Parallelism, f.Files.Limits.FanOut.Max)))
		if !s.Collects {
			f.differs(notFailFast)
		}
	}
	outer := f.item
	f.item = item
	f.apart(func() {
		steps := f.list(s.Steps)
		if f.lastOfItem(s) == nil && len(endingsIn(f.plans[s.Steps])) > 0 && !s.Collects {
			output := f.listOutput(s.Steps)
			f.kept[s], steps = output, append(steps, put(entry("id", text(f.id(s, "item"))), "set", entry("value", f.value(output))))
		}
		if s.Collects && !f.lacksWork(block(steps)) { // that failure must reach the run
			steps = []*node{put(entry("continue_on_error", bare(true)), "steps", block(steps))}
		}
		put(n, "steps", block(steps))
	})
	f.item = outer
}

// over writes the list of a for_each, and returns one of its items.
func (f *flow) over(t term) (*node, term) {
	item := path{keys: []string{"item"}, sure: true}
	switch t := t.(type) {
	case reply:
		return f.over(t.list())
	case items:
		return action(t.pipeline()).node(), t.each(item)
	case path:
		if item.schema = value.Get(t.schema, "items"); !t.keepsType() && !t.vacant && t.kind() != value.List {
			f.differs("if %s is not a list, it is split as text, where the source fails", t)
		}
		return action(t.pipeline()).node(), item
	case list:
		return f.value(t), item
	case literal:
		if value.TypeOf(t.value) == value.List {
			return f.value(t), item
		}
	case unsayable:
		f.refuse("%s", t.why)
	}
	f.refuse("over gives no list")
	return sequence(), item
}

// lastOfItem returns the step that gives an item's output, if the item's own outputs are sure to hold it.
func (f *flow) lastOfItem(s *manifest.Step) *manifest.Step {
	items := f.plans[s.Steps]
	if len(items) < 2 || items[len(items)-1].kind != endingItem || len(endingsIn(items)) > 1 {
		return nil
	}
	last := items[len(items)-1].step
	if last != items[len(items)-2].step || last.Retry != nil || f.nested[last] || len(last.Lists()) > 0 {
		return nil
	}
	return last
}

func (f *flow) mapOutput(s *manifest.Step, p path) term {
	if s.Collects {
		return unsayable{"for_each does not sum up the outcomes of its items"}
	}
	return items{p.always("items", typed("array")), func(item path) term {
		if last := f.lastOfItem(s); last != nil {
			return f.outputAt(last, item.always(f.id(last, ""), nil))
		}
		return stored(f.kept[s], item.always(f.id(s, "item"), nil).always("value", nil))
	}}
}

// loop turns while into until, and into if for the test before the first pass.
func (f *flow) loop(n *node, s *manifest.Step) (before []*node) {
	if !s.RunsFirst {
		if holds, constant := truthOf(s.While.Value); !constant || !holds {
			first := &tester{flow: f, id: f.id(s, "before"), values: mapping()}
			put(n, "if", first.cond(s.While.Value).node())
			before = first.prelude()
		}
	}
	body := mapping()
	inner := f.apart(func() {
		f.foresee(stepsIn(f.plans[s.Steps]))
		steps := f.list(s.Steps)
		after := &tester{flow: f, id: f.id(s, "values"), values: mapping()}
		until := after.cond(s.While.Value).not()
		if s.Lenient {
			until = joined(until, "||", comparison("loop.index", "==", fmt.Sprint(s.MaxIterations-1)))
		}
		put(put(put(body, "until", until.node()), "max", bare(s.MaxIterations)), "steps", block(append(steps, after.prelude()...)))
	})
	if f.admit(inner); lookup(n, "if") == nil {
		f.scope = inner
	}
	f.forgets(slices.DeleteFunc(slices.Collect(maps.Keys(inner)), func(step *manifest.Step) bool {
		return inner[step] || !slices.Contains(s.Steps.Steps, step)
	}))
	put(n, "loop", body)
	return before
}

// forgets reports steps that are read, and may be left out of a later pass or round.
func (f *flow) forgets(steps []*manifest.Step) {
	if slices.ContainsFunc(steps, func(s *manifest.Step) bool { return !f.scope[s] && s.Kind != manifest.Approval && f.isNamed(s) }) {
		f.differs("a step that is left out of a pass or a round has no output after it, where the source keeps its last")
	}
}
