package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// writes launches a write that takes an hour, and gives up on it after a time.
func (w *world) writes(patience time.Duration) script {
	return func(ctx context.Context, task program.Task) error {
		if err := task.Launch(ctx, 1, "write"); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return w.part(ctx, task, "write", time.Hour)
	}
}

func TestNoRetryAnswersAWriteThatIsInDoubt(t *testing.T) {
	const never = 2 * time.Hour
	for name, c := range map[string]struct {
		steps    string
		patience time.Duration
	}{
		"given up on":             {`{id: a, log: x}`, time.Minute},
		"its step timed out":      {`{id: a, log: x, timeout: 1m}`, never},
		"its block timed out":     {`{timeout: 1m, steps: [{id: a, log: x}]}`, never},
		"beside a failure":        {`{parallel: [[{id: fails, log: x}], [{id: a, log: x}]]}`, time.Minute},
		"given up, then timeout":  {`{timeout: 1m, parallel: [[{sleep: 1h}], [{id: a, log: x}]]}`, time.Second},
		"timed out beside others": {`{timeout: 1m, parallel: [[{sleep: 1h}], [{id: a, log: x}]]}`, never},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, `steps: [{retry: {max: 2}, steps: [`+c.steps+`]}]`, func(_ *testing.T, w *world) {
				if w.script("a", w.writes(c.patience)); w.node("fails") != nil {
					w.script("fails", func(context.Context, program.Task) error { return errors.New("no") })
				}
				w.finish()
				w.expect(journal.Failed, "write")
			})
		})
	}
}

func TestNothingIsLaunchedOnceItsStepMustStop(t *testing.T) {
	bubble(t, `steps: [{id: a, log: x}]`, func(_ *testing.T, w *world) {
		w.script("a", func(ctx context.Context, task program.Task) error {
			// A reply that is whole is kept, even if it comes as the run is interrupted.
			if err := w.part(context.WithoutCancel(ctx), task, "reply", time.Hour); err != nil {
				return err
			}
			if task.Launched(1) {
				return errors.New("a write that was never made is in doubt")
			}
			return w.writes(2*time.Hour)(ctx, task)
		})
		w.during(func(shutDown func()) { shutDown() })
		w.finish()
		w.expect(journal.Completed, "reply", "write")
	})
}

func TestADoubtLastsForTheRestOfItsAttempt(t *testing.T) {
	for name, then := range map[string]script{
		"a failure": func(context.Context, program.Task) error { return errors.New("no") },
		"a question that times out": func(ctx context.Context, task program.Task) error {
			_, err := task.Ask(ctx, 1, program.Question{For: journal.ForPermission, Prompt: "Again?"})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, `steps: [{retry: {max: 2}, steps: [{id: a, log: x, timeout: 3h}]}]`, func(_ *testing.T, w *world) {
				w.script("a", func(ctx context.Context, task program.Task) error {
					if !task.Launched(1) {
						return w.writes(2*time.Hour)(ctx, task)
					} else if err := w.part(ctx, task, "told", 0); err != nil {
						return err
					}
					return then(ctx, task)
				})
				w.during(func(shutDown func()) { shutDown() })
				w.finish()
				w.expect(journal.Failed, "write", "told")
			})
		})
	}
}

func TestAWriteThatFinishedLeavesNoDoubt(t *testing.T) {
	bubble(t, `steps: [{id: a, log: x, retry: {max: 1}}]`, func(_ *testing.T, w *world) {
		w.script("a", func(ctx context.Context, task program.Task) error {
			return errors.Join(w.writes(2*time.Hour)(ctx, task), errors.New("no"))
		})
		w.finish()
		w.expect(journal.Failed, "write", "write")
	})
}
