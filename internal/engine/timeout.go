package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/journal"
)

// A timer is the setting of a timeout.
type timer struct {
	limit time.Duration
	name  string
	// onlyWork stops its clock for every wait.
	onlyWork bool
}

// within runs do under a timeout. The clock keeps counting while the run waits,
// but not while it lies interrupted or paused, or a step in it is held: a crash or
// a quota must cost nothing.
func (r *run) within(ctx context.Context, f frame, path journal.Path, t timer, do func(context.Context) error) error {
	if t.limit == 0 || f.replaying || r.rehearsal != nil || r.salvage != nil {
		return do(ctx)
	}
	out := &expiry{clock: path.Aside("timeout"), message: fmt.Sprintf("timed out after %s", t.limit)}
	if t.name != "" {
		out.message += " (" + t.name + ")"
	}
	clock := r.log.once(journal.Clock, out.clock, 0, journal.Body{})
	held, _ := r.log.heldIn(path, t.onlyWork)
	deadline := clock.Time.Add(t.limit + held + r.log.idleSince(clock))
	if expired, ok := r.log.find(journal.Expire, out.clock, 0); ok {
		deadline = earlier(deadline, expired.Time)
	}
	ctx, cancel := context.WithDeadlineCause(ctx, deadline, out)
	defer cancel()

	// What still waits after it has run out, such as a compensation, is not under it.
	ranOut := hasPassed(deadline)
	err := do(ctx)
	if s, ok := errors.AsType[*suspension](err); ok {
		if _, held := r.log.heldIn(path, t.onlyWork); held || ranOut {
			return s
		}
		return s.join(&suspension{wakeAt: deadline})
	}
	if e, ok := errors.AsType[*expiry](err); ok && e.clock == out.clock {
		return e.failure(path)
	}
	return err
}

// inTime reports whether what ends a wait, an answer or its own deadline, came
// before the timeouts around it ran out. No process may have been there to see them
// do so. Nothing is in time for a branch that has been cancelled.
func inTime(ctx context.Context, came time.Time) bool {
	if e, ok := errors.AsType[*expiry](context.Cause(ctx)); ok && e.cancels {
		return false
	}
	deadline, limited := ctx.Deadline()
	return !limited || !came.After(deadline)
}

// idleFor returns how much time an interruption or a pause has cost the run. An
// effect that was caught in flight begins again, so its time is lost too.
func (h *history) idleFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	latest := map[journal.Path]*journal.Record{} // for each step, in it or under it
	for _, rec := range h.index {
		for _, path := range append(rec.Path.Enclosing(), rec.Path) {
			if rec.Kind != journal.Clock && rec.Kind != journal.Launch && (latest[path] == nil || latest[path].Seq < rec.Seq) {
				latest[path] = rec
			}
		}
	}
	since := h.progress
	for _, rec := range latest {
		if rec.Kind == journal.Start || rec.Kind == journal.Part || rec.Kind == journal.Release {
			since = earlier(since, rec.Time)
		}
	}
	if n := len(h.resumes); n > 0 && since.Before(h.resumes[n-1].Time) {
		since = h.resumes[n-1].Time // the time before that has been given back
	}
	if since.IsZero() {
		return 0
	}
	return max(0, time.Since(since))
}

// idleSince returns how long the run has lain interrupted or paused since rec.
func (h *history) idleSince(rec *journal.Record) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	var idle time.Duration
	for _, resume := range h.resumes {
		if resume.Seq > rec.Seq {
			idle += min(resume.Span, resume.Time.Sub(rec.Time))
		}
	}
	return idle
}
