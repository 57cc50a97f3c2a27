package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (r *run) block(ctx context.Context, f frame, b *program.Block, path journal.Path) (any, error) {
	var last any
	var trail []any
	visits := make([]int, len(b.Steps))
	for i, entered := b.First, 1; i < len(b.Steps); entered++ {
		n := b.Steps[i]
		visits[i]++
		at := path.Step(n.ID).Visit(visits[i])
		if b.MaxVisits.Max > 0 && entered > b.MaxVisits.Max {
			return nil, r.failuref(at, "entering it would go over %s", b.MaxVisits)
		}
		result, err := r.step(ctx, f, n, at)
		if err != nil {
			f.abandon(b.Steps[i:], result != nil, err)
			return nil, err
		}
		i++
		if result.Status == journal.Skipped {
			continue
		}
		if !n.Mute {
			last = result.Outputs
		}
		if b.Trail != "" {
			trail = append(trail, map[string]any{"id": n.ID, "outputs": result.Outputs})
			f.bind(b.Trail, binding{outputs: trail, guessed: r.rehearsal != nil})
		}
		if i, err = r.next(visit{frame: f.tracked(), node: n, path: at}, i); err != nil {
			return nil, err
		}
		// Stand-ins never change, so with no trail to count by, a rehearsal would go round for ever.
		if r.rehearsal != nil && b.Trail == "" && i < len(visits) && visits[i] > 0 {
			r.log.note(journal.Log, at, 0, journal.Body{Text: "would go back to " + b.Steps[i].ID})
			break
		}
	}
	for i := 0; i < len(visits) && b.Accounts && !f.replaying; i++ {
		if visits[i] == 0 {
			r.log.once(journal.Result, path.Step(b.Steps[i].ID), 0, journal.Body{Status: journal.Skipped})
		}
	}
	return last, nil
}

// next returns the index of the step that runs after v.
func (r *run) next(v visit, following int) (int, error) {
	taken := slices.IndexFunc(v.node.Next, func(jump program.Jump) bool { return jump.When.Test(v) })
	if taken < 0 {
		return following, nil
	}
	jump := v.node.Next[taken]
	if jump.Fail == nil && jump.Cancel == "" {
		return jump.To, nil
	}
	if r.salvage != nil {
		r.salvage.deadEnd(v)
	}
	if jump.Fail != nil {
		return 0, r.failure(v.path, jump.Fail(v))
	}
	return 0, r.halt(v, journal.Cancelled, jump.Cancel)
}

func (r *run) branch(ctx context.Context, v visit, b *program.Branch) (any, error) {
	chosen := -1
	for i, arm := range b.Arms {
		if arm.If.Test(v) {
			chosen = i
			break
		}
	}
	// Arms may share slots, and the chosen one can still read its own from an earlier pass.
	own := map[string]bool{}
	if chosen >= 0 {
		for n := range b.Arms[chosen].Steps.Children() {
			n.Walk(func(inner *program.Node) { own[inner.Slot] = true })
		}
	}
	for n := range b.Children() {
		n.Walk(func(inner *program.Node) {
			if !own[inner.Slot] {
				v.bind(inner.Slot, binding{guessed: v.guessed()})
			}
		})
	}
	if chosen < 0 {
		return nil, nil
	}
	if _, err := r.block(ctx, v.frame, b.Arms[chosen].Steps, v.work().Item(chosen)); err != nil {
		return nil, err
	}
	return value.Int(chosen), nil
}

func (r *run) loop(ctx context.Context, v visit, b *program.Loop) (any, error) {
	var last any
	result := func(passes int) any { return map[string]any{"passes": value.Int(passes), "last": last} }
	if !b.If.Test(v) {
		return result(0), nil
	}
	for pass := range b.Max {
		v.frame = v.with(program.VarLoop, map[string]any{"index": value.Int(pass)})
		var err error
		if last, err = r.block(ctx, v.frame, b.Steps, v.work().Item(pass)); err != nil {
			return nil, err
		}
		// Stand-ins never change, so a rehearsal has nothing to gain from more passes.
		if b.Until != nil && (b.Until.Test(v) || v.guessed()) {
			return result(pass + 1), nil
		}
		v.vars = v.vars.parent
	}
	if b.Until != nil && !b.Lenient {
		message := fmt.Sprintf("%s did not hold after pass %d, the last", b.Until.Source, b.Max)
		return nil, r.failure(v.path, &program.Error{Code: "loop_limit", Message: message})
	}
	return result(b.Max), nil
}

func (r *run) parallel(ctx context.Context, v visit, b *program.Parallel) (any, error) {
	results := make([]any, len(b.Branches))
	frames := make([]frame, len(b.Branches))
	err := r.branches(ctx, v, spread{n: len(b.Branches), width: len(b.Branches), failFast: b.FailFast}, func(ctx context.Context, i int) (err error) {
		frames[i] = v.nested()
		results[i], err = r.block(ctx, frames[i], b.Branches[i], v.work().Item(i))
		return err
	})
	for _, branch := range frames {
		for slot, b := range branch.steps.slots {
			v.bind(slot, b)
		}
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (r *run) each(ctx context.Context, v visit, b *program.Map) (any, error) {
	items, err := evaluate(r, v, b.Over)
	if err != nil {
		return nil, err
	}
	if limit := r.Program.Limits.FanOut; len(items) > limit.Max {
		return nil, r.failuref(v.path, "%d items are over %s", len(items), limit)
	}
	results := make([]any, len(items))
	_, acts := b.Each.Body.(*program.Do)
	crowded := b.Width > 0 && acts && len(b.Each.Hooks) == 0
	one := func(ctx context.Context, i int) error {
		f := v.nested().with(program.VarItem, items[i]).with(program.VarIndex, value.Int(i))
		f.crowded = crowded
		result, err := r.step(ctx, f, b.Each, v.work().Item(i))
		if err == nil {
			results[i] = result.Outputs
		}
		for _, slot := range b.Shares {
			if left := f.steps.slots[slot]; b.Width == 0 && left.outputs != nil {
				v.bind(slot, left)
			}
		}
		return err
	}
	if b.Width > 0 {
		err = r.branches(ctx, v, spread{len(items), b.Width, crowded, b.FailFast}, one)
	} else {
		for i := 0; i < len(items) && err == nil; i++ {
			err = one(ctx, i)
		}
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}
