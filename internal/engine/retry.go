package engine

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/journal"
)

// attempts runs a node's body until its retry policy is content, and returns
// what the last attempt gave, and its number.
func (r *run) attempts(ctx context.Context, v visit) (yield, int, error) {
	v.attempt = 1
	if v.node.Retry == nil {
		y, err := r.timedAttempt(ctx, v)
		return y, 1, err
	}
	outer := v.debts
	var state retries
	for ; ; v.attempt++ {
		v.debts = &debts{}
		y, err := r.attemptOrRecall(ctx, v)
		verdict := r.weigh(v, &state, y, err)
		if verdict.final {
			outer.adopt(v.debts)
			return y, v.attempt, verdict.err
		}
		// The next attempt starts afresh, so what a failed one did is undone.
		if err == nil {
			outer.adopt(v.debts)
		} else if err := r.undo(v.frame); err != nil {
			return y, v.attempt, err
		}
		if err := r.beginAttempt(ctx, v, verdict.next); err != nil {
			return y, v.attempt, err
		}
	}
}

func (r *run) timedAttempt(ctx context.Context, v visit) (y yield, err error) {
	if !v.node.TimeoutEach {
		return r.attempt(ctx, v)
	}
	err = r.within(ctx, v.frame, v.work(), timer{limit: v.node.Timeout}, func(ctx context.Context) (err error) {
		y, err = r.attempt(ctx, v)
		return err
	})
	return y, err
}

func (r *run) attemptOrRecall(ctx context.Context, v visit) (yield, error) {
	rec, ended := r.log.find(journal.Retry, v.path, v.attempt)
	if !ended {
		return r.timedAttempt(ctx, v)
	}
	if hasSteps(v.node.Body) {
		v.replaying = true
		_, _ = r.attempt(ctx, v) // the recorded result stands
	}
	return yield{outputs: rec.Outputs, digest: rec.Digest, key: rec.Key}, exitOf(rec.Body)
}

// retries is what the attempts so far have used of a policy.
type retries struct {
	failures     int
	firstUnready *journal.Record
}

type verdict struct {
	final bool
	err   error     // if final
	next  time.Time // if not
}

// weigh decides whether an attempt is the last. It goes by recorded times
// only, so that replay decides the same.
func (r *run) weigh(v visit, state *retries, y yield, err error) verdict {
	policy := v.node.Retry
	failure, failed := errors.AsType[*journal.Failure](err)
	if err != nil && (!failed || failure.Final) || y.kept || r.rehearsal != nil {
		return verdict{final: true, err: err}
	}
	if policy.While != nil && policy.While(y.outputs) {
		return r.weighUnready(v, state, y, err)
	}
	if !failed {
		return verdict{final: true}
	}
	if state.failures++; state.failures <= policy.Max {
		pause := policy.Backoff
		if policy.Doubles {
			pause <<= state.failures - 1
		}
		return verdict{next: r.noteRetry(v, y, err, pause).Time.Add(pause)}
	}
	if policy.Max > 0 {
		last := *failure
		last.Kind, err = journal.GaveUp, &last
	}
	return verdict{final: true, err: err}
}

func (r *run) weighUnready(v visit, state *retries, y yield, err error) verdict {
	policy := v.node.Retry
	rec := r.noteRetry(v, y, err, policy.Interval)
	if state.firstUnready == nil {
		state.firstUnready = rec
	}
	deadline := state.firstUnready.Time.Add(policy.Timeout)
	if rec.Time.Before(deadline) {
		return verdict{next: earlier(rec.Time.Add(policy.Interval), deadline)}
	}
	failure := r.failuref(v.path, "still not ready after %s", policy.Timeout)
	failure.Kind, failure.TimedOut = journal.GaveUp, true
	return verdict{final: true, err: failure}
}

func (r *run) noteRetry(v visit, y yield, err error, pause time.Duration) *journal.Record {
	body := ending(y, v.path, err)
	body.Span = pause
	return r.log.once(journal.Retry, v.path, v.attempt, body)
}

// beginAttempt waits until the attempt after v's is due, and records its start.
func (r *run) beginAttempt(ctx context.Context, v visit, due time.Time) error {
	if r.log.has(journal.Start, v.path, v.attempt+1) {
		return nil
	}
	if v.replaying {
		return errReplayed
	}
	if err := r.log.sync(); err != nil {
		return err
	}
	if r.salvage == nil {
		if err := r.sleepUntil(ctx, due); err != nil {
			return err
		}
	}
	if err := r.admit(ctx, v); err != nil {
		return err
	}
	r.log.note(journal.Start, v.path, v.attempt+1, journal.Body{})
	return nil
}
