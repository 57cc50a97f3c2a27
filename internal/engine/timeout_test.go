package engine_test

import (
	"testing"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

func TestALimitOnWorkLeavesOutEveryWait(t *testing.T) {
	for name, c := range map[string]struct {
		step   string
		answer journal.Message
	}{
		"an approval":     {`approval: ok`, approve("wait")},
		"consent":         {`log: hello`, approve("wait:ask0")},
		"an event":        {`await: go`, signal("go", nil)},
		"a sleep":         {step: `sleep: 1h`},
		"a backoff":       {step: `<x, fails: 1>, retry: {max: 1, backoff: 1h}`},
		"a child's event": {`call: child`, signal("go", nil)},
	} {
		for _, run := range []struct {
			onlyWork bool
			rest     string
			want     journal.Status
		}{{true, "5m", journal.Completed}, {true, "7m", journal.Failed}, {false, "1s", journal.Failed}} {
			yaml := `{workflows: {child: {steps: [{await: go}]}}, steps: [{<a, takes: 4m>}, {id: wait, ` + c.step + `}, {<b, takes: ` + run.rest + `>}]}`
			bubble(t, yaml, func(t *testing.T, w *world) {
				if w.run.Workflow.Timeout, w.run.Workflow.OnlyWork = 10*time.Minute, run.onlyWork; name == "consent" {
					w.node("wait").Consent = asking
				}
				w.advance(t.Context())
				if time.Sleep(time.Hour); c.answer.Request != "" {
					w.post(c.answer)
				}
				if state := w.finish(); state.Status != run.want {
					t.Errorf("%s, %+v: %s %s", name, run, state.Status, state.Error)
				}
			})
		}
	}
}

func TestEachAttemptHasItsOwnLimit(t *testing.T) {
	for takes, want := range map[string]journal.Status{"50s": journal.Completed, "70s": journal.Failed} {
		for _, ofEffect := range []bool{true, false} {
			bubble(t, `steps: [{id: a, <a, fails: 2, takes: `+takes+`>, retry: {max: 2, backoff: 1h}}]`, func(_ *testing.T, w *world) {
				if n := w.node("a"); ofEffect {
					n.Body.(*program.Do).Timeout = time.Minute
				} else {
					n.Timeout, n.TimeoutEach = time.Minute, true
				}
				w.finish()
				w.expect(want, "a", "a", "a")
			})
		}
	}
}

func TestTheEarlierDeadlineCountsHoweverLateBothAreSeen(t *testing.T) {
	for _, wait := range []string{`await: {event: go, timeout: 1h}`, `approval: {prompt: ok, timeout: 1h}`} {
		for limit, want := range map[time.Duration]journal.Status{time.Minute: journal.Failed, 2 * time.Hour: journal.Cancelled} {
			bubble(t, `steps: [{id: wait, `+wait+`}]`, func(t *testing.T, w *world) {
				w.lapses("wait").Next, w.run.Workflow.Timeout = []program.Jump{{Cancel: "late"}}, limit
				w.advance(t.Context())
				time.Sleep(24 * time.Hour)
				w.finish()
				w.expect(want)
			})
		}
	}
}

func TestACompensationThatWaitsPastATimeoutIsLeftInPeace(t *testing.T) {
	for _, last := range []string{`<b, takes: 1h>`, `<b, fails: 1>`} {
		yaml := `{workflows: {child: {steps: [{<a>, compensate: {approval: ok}}, {` + last + `}]}}, steps: [{id: sub, call: child, timeout: 1m}]}`
		bubble(t, yaml, func(t *testing.T, w *world) {
			w.advance(t.Context())
			time.Sleep(time.Hour)
			if state := w.advance(t.Context()); state.Status != journal.Waiting || !state.WakeAt.IsZero() {
				t.Errorf("%s: it is %s, and due at %v", last, state.Status, state.WakeAt)
			}
		})
	}
}

func TestAChildWhoseDoneHookTimesOutIsStillUndone(t *testing.T) {
	const yaml = `
workflows: {child: {steps: [{<a>, compensate: {<undo>}}], hooks: [{at: done, <done, takes: 1h>}]}}
steps: [{call: child, timeout: 1m}]`
	bubble(t, yaml, func(_ *testing.T, w *world) {
		w.finish()
		w.expect(journal.Failed, "a", "done", "undo")
	})
}
