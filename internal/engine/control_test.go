package engine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

func approve(path journal.Path) journal.Message {
	return journal.Message{Request: journal.Approve, Wait: path}
}

func signal(event string, payload any) journal.Message {
	return journal.Message{Request: journal.Signal, Event: event, Payload: payload}
}

var (
	cancel  = journal.Message{Request: journal.Cancel}
	pause   = journal.Message{Request: journal.Pause}
	unpause = journal.Message{Request: journal.Unpause}
)

// during advances the run, and calls do once every branch is blocked.
func (w *world) during(do func(shutDown func())) {
	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.advance(ctx)
	}()
	synctest.Wait()
	do(shutDown)
	<-done
}

func TestAnsweredBranchMovesWhileOthersWork(t *testing.T) {
	bubble(t, `
steps:
  - id: p
    parallel: [[{id: a, approval: ok}, {<a>}], [{id: b, approval: ok}, {<b>}], [{<work, takes: 1h>}]]
  - {<join>}`, func(t *testing.T, w *world) {
		w.during(func(func()) {
			w.post(approve("p[0]/a"))
			synctest.Wait()
			if said := w.heard(); len(said) != 2 || said[1] != "a" {
				t.Errorf("said %q before the work ended, want work and a", said)
			}
		})
		w.expect(journal.Waiting, "work", "a")
		w.post(approve("p[1]/b"))
		w.finish()
		w.expect(journal.Completed, "work", "a", "b", "join")
	})
}

func TestItemsThatAwaitPeopleHoldUpNoOthers(t *testing.T) {
	bubble(t, `steps: [{for_each: [a, b, c], parallel: true, concurrency: 1, steps: [{<"{{.item}}">}, {approval: ok}]}]`, func(_ *testing.T, w *world) {
		w.finish()
		w.expect(journal.Waiting, "a", "b", "c")
	})
}

func TestEachSignalIsTakenOnceAndInOrder(t *testing.T) {
	bubble(t, `steps: [{loop: {max: 3, steps: [{id: e, await: go}, {<"{{.e.payload}}">}]}}]`, func(_ *testing.T, w *world) {
		w.post(signal("go", "early"))
		w.post(signal("other", "never"))
		w.post(signal("go", "second"))
		w.finish()
		w.expect(journal.Waiting, "early", "second")
		w.post(signal("go", "late"))
		w.finish()
		w.expect(journal.Completed, "early", "second", "late")
	})
}

func TestASignalCountsByWhenItWasSent(t *testing.T) {
	for after, want := range map[time.Duration]journal.Status{59 * time.Minute: journal.Completed, 61 * time.Minute: journal.Failed} {
		bubble(t, `steps: [{await: {event: go, timeout: 1h}}]`, func(t *testing.T, w *world) {
			w.advance(t.Context())
			time.Sleep(after)
			w.post(signal("go", nil))
			time.Sleep(24 * time.Hour)
			w.finish()
			w.expect(want)
		})
	}
}

func TestALapseAndADecisionCannotBothCount(t *testing.T) {
	bubble(t, `steps: [{id: a, approval: {prompt: ok, timeout: 1h}, continue_on_error: true}, {await: go}]`, func(t *testing.T, w *world) {
		w.finish()
		if err := w.journal.Post(t.Context(), approve("a")); !errors.Is(err, journal.ErrDecided) {
			t.Errorf("a decision after the lapse gave %v", err)
		}
	})
}

func TestRework(t *testing.T) {
	bubble(t, `
steps:
  - {<once>}
  - {id: draft, <"draft[{{.sign.note}}]">}
  - {id: sign, approval: {prompt: ok, on_reject: rework}}
  - {<send>}`, func(_ *testing.T, w *world) {
		w.post(journal.Message{Request: journal.Reject, Wait: "sign", Note: "shorter"})
		w.finish()
		w.expect(journal.Waiting, "once", "draft[]", "draft[shorter]")
		w.post(approve("sign@2"))
		w.finish()
		w.expect(journal.Completed, "once", "draft[]", "draft[shorter]", "send")
	})
}

func TestRejectionStopsEveryBranch(t *testing.T) {
	bubble(t, `
steps:
  - {id: p, parallel: [[{id: a, approval: ok}], [{<work, takes: 1h>, compensate: {<never>}}, {<never>}], [{await: go}]]}
hooks: [{at: stop, <"{{.run.reason}}">}, {at: fail, <never>}]`, func(_ *testing.T, w *world) {
		w.during(func(func()) { w.post(journal.Message{Request: journal.Reject, Wait: "p[0]/a"}) })
		w.expect(journal.Stopped, "work", `step "a" was rejected`)
	})
}

const nestedWithHooks = `
workflows:
  child:
    steps: [{<work, takes: 1h>, retry: {max: 3}, continue_on_error: true, hooks: [{at: stop, <step>}, {at: fail, <never>}]}]
    hooks: [{at: stop, <child>}, {at: fail, <never>}]
steps: [{<first>, compensate: {<never>}}, {call: child, timeout: 90m}]
hooks: [{at: stop, <"root {{.hook.status}}", takes: 1m>}, {at: fail, <never>}, {at: done, <done>}]`

func TestCancelFiresOnlyStopHooks(t *testing.T) {
	bubble(t, nestedWithHooks, func(_ *testing.T, w *world) {
		w.during(func(func()) { w.post(cancel) })
		w.expect(journal.Cancelled, "first", "work", "step", "child", "root stopped")
	})
}

func TestASecondCancelEndsStopHooks(t *testing.T) {
	bubble(t, `{steps: [{await: go}], hooks: [{at: stop, approval: ok}, {at: stop, <never>}]}`, func(_ *testing.T, w *world) {
		w.post(cancel)
		w.finish()
		w.expect(journal.Waiting)
		w.post(cancel)
		w.finish()
		w.expect(journal.Cancelled)
	})
}

func TestShutdownFiresNoHookAndCostsNoTime(t *testing.T) {
	bubble(t, nestedWithHooks, func(_ *testing.T, w *world) {
		w.during(func(shutDown func()) {
			time.Sleep(50 * time.Minute)
			shutDown()
		})
		w.expect(journal.Interrupted, "first", "work")
		time.Sleep(24 * time.Hour)
		w.finish()
		w.expect(journal.Completed, "first", "work", "work", "done")
	})
}

func TestPauseLetsTheStepInFlightFinish(t *testing.T) {
	bubble(t, "timeout: 1h\nsteps: [{<a, takes: 1m>}, {<b>}]", func(_ *testing.T, w *world) {
		w.during(func(func()) { w.post(pause) })
		w.expect(journal.Paused, "a")
		time.Sleep(24 * time.Hour)
		w.post(unpause)
		w.finish()
		w.expect(journal.Completed, "a", "b")
	})
}

func TestCancelOverridesPause(t *testing.T) {
	bubble(t, `{steps: [{<never>}], hooks: [{at: stop, <stop>}]}`, func(_ *testing.T, w *world) {
		w.post(pause)
		w.finish()
		w.post(cancel)
		w.finish()
		w.expect(journal.Cancelled, "stop")
	})
}

func TestABlockedStepWaitsWithoutSpendingARetry(t *testing.T) {
	bubble(t, `steps: [{id: a, <a, block: true>}, {<"{{.a.attempt}}">}]`, func(_ *testing.T, w *world) {
		w.finish()
		w.expect(journal.Waiting)
		w.setUp = true
		w.finish()
		w.expect(journal.Completed, "a", "1")
	})
}

func TestRehearsal(t *testing.T) {
	bubble(t, `
steps:
  - {id: a, <a>}
  - {sleep: 30d}
  - {approval: ok}
  - {assert: a.said == a}
  - {id: maybe, if: "!a.said", <b>}
  - {id: sure, <"{{.a.said}}">}
  - {id: end, assert: run.input == wanted}
hooks: [{at: fail, id: hook, <c>}]`, func(t *testing.T, w *world) {
		got, err := engine.Rehearse(t.Context(), w.run)
		var sure []any
		for _, reached := range got.Sure {
			sure = append(sure, string(reached.Path))
		}
		// The first assertion reads a stand-in, so only the second can be judged.
		if err != nil || len(w.heard()) > 0 || got.State.Error != "step end: assertion failed: run.input == wanted" ||
			value.JSON(sure) != `["a","sure",":fail/hook"]` {
			t.Errorf("error %v, said %q, state %v, sure %v", err, w.heard(), got.State, sure)
		}
	})
}

func TestALateAnswerDoesNotBeatATimeoutThatNobodySaw(t *testing.T) {
	for yaml, answer := range map[string]journal.Message{
		`steps: [{id: a, approval: ok, timeout: 1h}, {<never>}]`: approve("a"),
		`{timeout: 1h, steps: [{await: go}]}`:                    signal("go", nil),
	} {
		bubble(t, yaml, func(t *testing.T, w *world) {
			w.advance(t.Context())
			time.Sleep(2 * time.Hour)
			w.post(answer)
			w.finish()
			w.expect(journal.Failed)
		})
	}
}

func TestAnInterruptedEffectGetsItsWholeTimeoutAgain(t *testing.T) {
	bubble(t, `steps: [{parallel: [[{<a, takes: 3h>, timeout: 4h}], [{sleep: 2h}, {<b>}]]}]`, func(_ *testing.T, w *world) {
		for range 3 {
			w.during(func(shutDown func()) {
				time.Sleep(150 * time.Minute)
				shutDown()
			})
		}
		w.finish()
		w.expect(journal.Completed, "a", "b", "a", "a", "a")
	})
}

func TestReplayRebuildsTheLastAttemptOfABlock(t *testing.T) {
	// The first attempt is rejected. After the park, only the second is owed.
	bubble(t, `
steps:
  - id: x
    retry: {max: 1}
    steps:
      - {id: ask, approval: {prompt: ok, on_reject: skip}}
      - {id: a, <"{{.ask.note}}">, compensate: {<"undo {{.a.said}}">}}
      - {assert: ask.approved}
  - {await: go}
  - {fail: "{{.a.said}}"}`, func(_ *testing.T, w *world) {
		w.post(journal.Message{Request: journal.Reject, Wait: "x/ask", Note: "one"})
		w.post(journal.Message{Request: journal.Approve, Wait: "x#2/ask", Note: "two"})
		w.finish()
		w.post(signal("go", nil))
		w.finish()
		w.expect(journal.Failed, "one", "undo one", "two", "undo two")
	})
}
