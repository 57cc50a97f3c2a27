package engine_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A script is an action that a test writes in Go.
type script func(context.Context, program.Task) error

func (script) Label() string                                   { return "script" }
func (s script) Resolve(program.Scope) (program.Effect, error) { return s, nil }
func (script) Rehearse() (string, map[string]any)              { return "", map[string]any{} }
func (script) MarshalJSON() ([]byte, error)                    { return []byte("{}"), nil }

func (s script) Perform(ctx context.Context, task program.Task) (any, error) {
	return map[string]any{}, s(ctx, task)
}

// node returns the step with that id, for what only other formats can say.
func (w *world) node(id string) (found *program.Node) {
	w.run.Workflow.Walk(func(n *program.Node) {
		if n.ID == id {
			found = n
		}
	})
	return found
}

func (w *world) script(id string, s script) { w.node(id).Body = &program.Do{Action: s} }

func (w *world) say(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.said = append(w.said, text)
}

// part says its name, and works for a time, once.
func (w *world) part(ctx context.Context, task program.Task, name string, takes time.Duration) error {
	_, err := program.Record(task, name, func() (bool, error) {
		w.say(name)
		select {
		case <-time.After(takes):
			return true, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	})
	return err
}

// heldUntil works for 40 seconds before a quota, and for as long as given after it.
func (w *world) heldUntil(until time.Time, after time.Duration) script {
	return func(ctx context.Context, task program.Task) error {
		if err := w.part(ctx, task, "before", 40*time.Second); err != nil {
			return err
		} else if time.Now().Before(until) {
			return &program.Blocked{For: journal.ForQuota, Reason: "wait", Until: until}
		}
		return w.part(ctx, task, "after", after)
	}
}

func TestTimeoutsCountAllButHolds(t *testing.T) {
	for name, yaml := range map[string]string{
		"on the step":     `steps: [{id: a, log: x, timeout: 1m}]`,
		"around it":       `steps: [{timeout: 1m, steps: [{id: a, log: x}]}]`,
		"on the workflow": `{timeout: 1m, steps: [{id: a, log: x}]}`,
	} {
		for after, want := range map[time.Duration]journal.Status{19 * time.Second: journal.Completed, 21 * time.Second: journal.Failed} {
			t.Run(name+"/"+after.String(), func(t *testing.T) {
				bubble(t, yaml, func(_ *testing.T, w *world) {
					w.script("a", w.heldUntil(time.Now().Add(time.Hour), after))
					w.finish()
					w.expect(want, "before", "after")
				})
			})
		}
	}
}

func TestHoldsThatOverlapCountOnce(t *testing.T) {
	bubble(t, `steps: [{timeout: 1m, parallel: [[{id: a, log: x}], [{id: b, log: x}]]}]`, func(_ *testing.T, w *world) {
		w.script("a", w.heldUntil(time.Now().Add(time.Hour), time.Second))
		w.script("b", w.heldUntil(time.Now().Add(time.Hour), 21*time.Second))
		w.finish()
		w.expect(journal.Failed, "before", "before", "after", "after")
	})
}

func TestAHoldSpendsNoRetryAndIsRecordedOnce(t *testing.T) {
	bubble(t, `steps: [{id: a, log: x, retry: {max: 1}}]`, func(t *testing.T, w *world) {
		until := time.Now().Add(time.Hour)
		w.script("a", w.heldUntil(until, 0))
		for range 3 {
			if state := w.advance(t.Context()); !state.OnTimer || !state.WakeAt.Equal(until) {
				t.Fatalf("got %+v", state)
			}
		}
		w.finish()
		w.expect(journal.Completed, "before", "after")
		kinds := map[journal.Kind]int{}
		for _, rec := range w.records() {
			kinds[rec.Kind]++
		}
		if kinds[journal.Wait] != 1 || kinds[journal.Release] != 1 || kinds[journal.Retry] != 0 {
			t.Errorf("got the records %v", kinds)
		}
	})
}

func TestATimeoutCountsAPermissionButNotInput(t *testing.T) {
	for kind, want := range map[string]journal.Status{journal.ForPermission: journal.Failed, journal.ForInput: journal.Completed} {
		bubble(t, `steps: [{id: a, log: x, timeout: 1m}]`, func(t *testing.T, w *world) {
			var note string
			w.script("a", func(ctx context.Context, task program.Task) error {
				answer, err := task.Ask(ctx, 1, program.Question{For: kind, Prompt: "Well?"})
				note = answer.Note
				return err
			})
			if state := w.advance(t.Context()); state.OnAnswer != (kind == journal.ForPermission) {
				t.Errorf("waiting for %s: %+v", kind, state)
			}
			time.Sleep(time.Hour)
			w.post(journal.Message{Request: journal.Answer, Wait: "a:ask1", Note: "Go on"})
			w.finish()
			if w.expect(want); (note == "Go on") != (want == journal.Completed) {
				t.Errorf("the %s was answered with %q", kind, note)
			}
		})
	}
}

func TestEachNoteGuidesOneStep(t *testing.T) {
	bubble(t, `steps: [{id: first, approval: ok}, {id: a, log: x}, {id: b, log: x}]`, func(_ *testing.T, w *world) {
		blocked := true
		guided := func(_ context.Context, task program.Task) error {
			if w.say(task.Guidance("guidance")); blocked {
				return &program.Blocked{Reason: "not yet"}
			}
			return nil
		}
		w.script("a", guided)
		w.script("b", guided)
		w.post(journal.Message{Request: journal.Unpause, Note: "one"})
		w.post(journal.Message{Request: journal.Unpause, Note: "two"})
		w.post(approve("first"))
		w.finish()
		w.post(journal.Message{Request: journal.Unpause, Note: "three"})
		blocked = false
		w.finish()
		w.expect(journal.Completed, "one\n\ntwo", "one\n\ntwo", "three")
	})
}

func TestALaunchOutlivesAnInterruptionAndWarnsARetry(t *testing.T) {
	bubble(t, `steps: [{id: a, log: x}]`, func(t *testing.T, w *world) {
		w.script("a", func(ctx context.Context, task program.Task) error {
			if task.Launched(1) {
				return errors.New("it may have happened")
			} else if err := task.Launch(ctx, 1, "write"); err != nil {
				return err
			}
			return w.part(ctx, task, "write", time.Hour)
		})
		w.during(func(shutDown func()) { shutDown() })
		w.finish()
		w.expect(journal.Failed, "write")
		if plan, err := engine.Salvage(t.Context(), w.run, w.records(), ""); err != nil || !slices.Equal(plan.Repeated, []journal.Path{"a"}) {
			t.Errorf("got %+v, %v", plan, err)
		}
	})
}

func TestDrainingFinishesThePartInFlightOrLaunched(t *testing.T) {
	for drainAt, said := range map[string][]string{"one": {"one"}, "launch": {"one", "two"}} {
		bubble(t, `steps: [{id: a, log: x}, {<b>}]`, func(t *testing.T, w *world) {
			draining := make(chan struct{})
			w.run.Draining = draining
			reach := func(point string) {
				if point == drainAt && w.run.Draining != nil {
					close(draining)
				}
			}
			w.script("a", func(ctx context.Context, task program.Task) error {
				_, err := program.Record(task, "one", func() (bool, error) { w.say("one"); reach("one"); return true, nil })
				if err == nil {
					err = task.Launch(ctx, 1, "two")
				}
				if reach("launch"); err != nil {
					return err
				}
				return w.part(ctx, task, "two", time.Second)
			})
			w.advance(t.Context())
			w.expect(journal.Interrupted, said...)
			w.run.Draining = nil
			w.finish()
			w.expect(journal.Completed, "one", "two", "b")
		})
	}
}

func TestAFailedPartKeepsItsUsage(t *testing.T) {
	bubble(t, `steps: [{id: a, log: x}]`, func(t *testing.T, w *world) {
		usage := journal.Usage{Calls: 1, Cost: journal.Dollar}
		w.script("a", func(_ context.Context, task program.Task) error {
			_, err := task.Once("call", func() (program.Part, error) { return program.Part{Result: "half", Usage: usage}, errors.New("cut") })
			return err
		})
		w.finish()
		if !slices.ContainsFunc(w.records(), func(rec journal.Record) bool {
			return rec.Kind == journal.Spend && rec.Usage == usage && rec.Outputs == nil
		}) {
			t.Errorf("got %+v", w.records())
		}
	})
}
