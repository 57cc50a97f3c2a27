package engine

import (
	"context"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (r *run) block(ctx context.Context, f frame, b *program.Block, path journal.Path) (any, error) {
	var last any
	var trail []any
	visits := make([]int, len(b.Steps))
	for i := b.First; i < len(b.Steps); {
		n := b.Steps[i]
		visits[i]++
		at := path.Step(n.ID).Visit(visits[i])
		result, err := r.step(ctx, f, n, at)
		if err != nil {
			f.abandon(b.Steps[i:], result != nil, err)
			return nil, err
		}
		i++
		if result.Status == journal.Skipped {
			continue
		}
		if last = result.Outputs; b.Trail != "" {
			trail = append(trail, map[string]any{"id": n.ID, "outputs": last})
			f.bind(b.Trail, binding{outputs: trail, guessed: r.rehearsal != nil})
		}
		if i, err = r.next(visit{frame: f.tracked(), node: n, path: at}, i); err != nil {
			return nil, err
		}
	}
	return last, nil
}

// next returns the index of the step that runs after v.
func (r *run) next(v visit, following int) (int, error) {
	for _, jump := range v.node.Next {
		switch {
		case !jump.When.Test(v):
		case jump.Fail == nil:
			return jump.To, nil
		default:
			message, err := evaluate(r, v, jump.Fail)
			if err == nil {
				err = r.failuref(v.path, "%s", message)
			}
			return 0, err
		}
	}
	return following, nil
}

func (r *run) branch(ctx context.Context, v visit, b *program.Branch) (any, error) {
	chosen := -1
	for i, arm := range b.Arms {
		if arm.If.Test(v) {
			chosen = i
			break
		}
	}
	for i, arm := range b.Arms {
		if i != chosen {
			for n := range arm.Steps.Children() {
				v.unbind(n)
			}
		}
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
	for pass := range b.Max {
		v.frame = v.with(program.VarLoop, map[string]any{"index": value.Int(pass)})
		if _, err := r.block(ctx, v.frame, b.Steps, v.work().Item(pass)); err != nil {
			return nil, err
		}
		// Stand-ins never change, so a rehearsal has nothing to gain from more passes.
		if b.Until != nil && (b.Until.Test(v) || v.guessed()) {
			return value.Int(pass + 1), nil
		}
		v.vars = v.vars.parent
	}
	if b.Until != nil {
		return nil, r.failuref(v.path, "%s did not hold after pass %d, the last", b.Until.Source, b.Max)
	}
	return value.Int(b.Max), nil
}

func (r *run) parallel(ctx context.Context, v visit, b *program.Parallel) (any, error) {
	results := make([]any, len(b.Branches))
	frames := make([]frame, len(b.Branches))
	err := r.fanOut(ctx, len(b.Branches), len(b.Branches), false, func(i int) (err error) {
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
	one := func(i int) error {
		f := v.nested().with(program.VarItem, items[i]).with(program.VarIndex, value.Int(i))
		f.crowded = crowded
		result, err := r.step(ctx, f, b.Each, v.work().Item(i))
		if err == nil {
			results[i] = result.Outputs
		}
		return err
	}
	if b.Width > 0 {
		err = r.fanOut(ctx, len(items), b.Width, crowded, one)
	} else {
		for i := 0; i < len(items) && err == nil; i++ {
			err = one(i)
		}
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}
