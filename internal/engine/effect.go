package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// An outside is a step whose result comes from outside the program, with its
// expressions filled in.
type outside struct {
	inputs   any // as JSON, all that decides what the step does
	perform  func(ctx context.Context, digest string) (yield, error)
	rehearse func() (description string, result map[string]any)
}

// effect runs a step whose result replay could not work out. Dry runs and
// retries differ from real runs only here.
func (r *run) effect(ctx context.Context, v visit) (yield, error) {
	o, err := r.resolve(v)
	if err != nil {
		return yield{}, err
	}
	if r.rehearsal != nil {
		return r.rehearsal.standIn(v, o), nil
	}
	inputs, err := value.Encode(o.inputs)
	if err != nil {
		return yield{}, r.failure(v.path, err)
	}
	digest := r.Digest(inputs)
	if r.salvage != nil {
		return r.salvage.recall(v.path, digest)
	}
	y, err := o.perform(ctx, digest)
	y.digest = digest
	return y, err
}

func (r *run) resolve(v visit) (outside, error) {
	switch b := v.node.Body.(type) {
	case *program.Do:
		effect, err := evaluate(r, v, b.Action.Resolve)
		if err != nil {
			return outside{}, err
		}
		return outside{effect, func(ctx context.Context, digest string) (yield, error) {
			t := &task{run: r, visit: v, key: r.idempotencyKey(v.path, digest)}
			defer t.close()
			result, err := r.do(ctx, t, b, effect)
			if err != nil && r.log.inDoubt(v.work()) {
				err = madeFinal(err)
			}
			return yield{outputs: result, key: t.key}, err
		}, effect.Rehearse}, nil
	case *program.Sleep:
		return r.sleep(v, b), nil
	case *program.Approval:
		return r.approval(v, b)
	case *program.Await:
		return r.await(v, b)
	}
	panic(fmt.Sprintf("no way to run a %T", v.node.Body))
}

func (r *run) do(ctx context.Context, t *task, b *program.Do, effect program.Effect) (any, error) {
	v := t.visit
	if err := r.admit(ctx, v); err != nil {
		return nil, err
	}
	if b.Ask {
		if err := r.launch(ctx, v, effect); err != nil {
			return nil, err
		}
	}
	work := ctx
	if b.Timeout > 0 {
		var stop context.CancelFunc
		work, stop = context.WithTimeout(ctx, b.Timeout)
		defer stop()
	}
	result, err := effect.Perform(work, t)
	if err == nil {
		return result, nil // even if ctx has ended: finished work is never lost
	}
	if cause := r.cause(ctx); cause != nil {
		return result, cause
	}
	if work.Err() != nil && !isTransient(err) {
		failure := r.failure(v.path, &program.Error{Code: "timeout", Message: "no result within " + b.Timeout.String()})
		failure.TimedOut = true
		return result, failure
	}
	if blocked, ok := errors.AsType[*program.Blocked](err); ok {
		return nil, r.hold(v, blocked)
	}
	if isTransient(err) {
		return nil, err
	}
	return result, r.failure(v.path, err)
}

// hold has a blocked step wait. Any later walk tries it again.
func (r *run) hold(v visit, b *program.Blocked) error {
	wait := journal.Body{Name: cmp.Or(b.For, journal.ForSetup), Text: b.Reason, Until: b.Until.UTC().Truncate(time.Microsecond)}
	if old, held := r.log.holdOn(v.path); !held || old.Text != wait.Text || !old.Until.Equal(wait.Until) {
		r.log.note(journal.Wait, v.work(), 0, wait)
	}
	return &suspension{wakeAt: b.Until, onTimer: b.For == journal.ForQuota}
}

// launch records that an effect is about to begin. If it has begun before and
// was interrupted, a person must first agree.
func (r *run) launch(ctx context.Context, v visit, effect program.Effect) error {
	n := 1
	for r.log.has(journal.Launch, v.work(), n) {
		n++
	}
	if n > 1 {
		description, _ := effect.Rehearse()
		question := journal.Body{Name: journal.ForApproval, Text: "This step was interrupted, and may have had its effect. Run it again?", Outputs: []any{description}}
		decision, err := r.ask(ctx, v.work().Again(n-1), question, 0)
		if err != nil {
			return err
		}
		if decision.Request != journal.Approve {
			failure := r.failuref(v.path, "interrupted, and %s chose not to run it again", decision.Who)
			failure.Final = true
			return failure
		}
	}
	r.log.note(journal.Launch, v.work(), n, journal.Body{})
	return r.log.sync()
}
