package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/journal"
)

// within runs do under a timeout. The clock keeps counting while the run waits,
// but not while it lies interrupted or paused: a crash must cost nothing.
func (r *run) within(ctx context.Context, f frame, path journal.Path, limit time.Duration, do func(context.Context) error) error {
	if limit == 0 || f.replaying || r.rehearsal != nil || r.salvage != nil {
		return do(ctx)
	}
	out := &expiry{clock: path.Aside("timeout"), message: fmt.Sprintf("timed out after %s", limit)}
	clock := r.log.once(journal.Clock, out.clock, 0, journal.Body{})
	deadline := clock.Time.Add(limit + r.log.idleSince(clock))
	if r.log.has(journal.Expire, out.clock, 0) {
		deadline = time.Time{}
	}
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, out)
	defer cancel()

	err := do(ctx)
	if s, ok := errors.AsType[*suspension](err); ok {
		return s.join(&suspension{wakeAt: deadline})
	}
	if e, ok := errors.AsType[*expiry](err); ok && e.clock == out.clock {
		return &journal.Failure{Kind: journal.Ordinary, Step: path, Message: e.message, TimedOut: true}
	}
	return err
}
