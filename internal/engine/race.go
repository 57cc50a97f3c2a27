package engine

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/baton/baton/internal/journal"
)

// A spread says how the branches of a fan-out are walked.
type spread struct {
	n, width int
	// syncs leaves it to the fan-out to make their results durable.
	syncs bool
	// failFast has the first failure cancel the rest.
	failFast bool
}

// branches walks the branches of the step at v. To cancel the rest is to let a
// timeout of theirs run out, so it is recorded, and replayed, in the same way.
func (r *run) branches(ctx context.Context, v visit, s spread, walk func(ctx context.Context, i int) error) error {
	if !s.failFast || r.salvage != nil {
		return r.fanOut(ctx, s.n, s.width, s.syncs, func(i int) error { return walk(ctx, i) })
	}
	out := &expiry{clock: v.work().Aside("abort"), message: "cancelled, because another branch failed", cancels: true}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if r.log.has(journal.Expire, out.clock, 0) {
		abort(out)
	}
	var inDoubt atomic.Bool
	one := func(i int) error {
		err := walk(ctx, i)
		if isFailure(err) && !v.replaying {
			r.log.once(journal.Expire, out.clock, 0, journal.Body{Text: out.message})
			abort(out)
		}
		if e, ok := errors.AsType[*expiry](err); ok && e.clock == out.clock {
			inDoubt.CompareAndSwap(false, e.final)
			return nil
		}
		return err
	}
	for {
		ended := ctx.Err() != nil
		err := r.fanOut(ctx, s.n, s.width, s.syncs, one)
		if _, waits := errors.AsType[*suspension](err); waits && !ended && ctx.Err() != nil {
			continue // the waiting branches have yet to hear
		}
		if inDoubt.Load() {
			return madeFinal(err)
		}
		return err
	}
}
