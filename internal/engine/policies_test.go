package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// These tests are of what a program can say, and Baton YAML cannot.

func TestABlockBeginsAtFirstAndKeepsATrail(t *testing.T) {
	bubble(t, `steps: [{id: a, <a>}, {id: b, <b>}, {id: wait, approval: ok}, {id: c, <c>}]`, func(t *testing.T, w *world) {
		block := w.run.Workflow.Steps
		block.First, block.Trail = 1, "trail"
		visited := func(s program.Scope) (ids []string) {
			for _, visit := range s.Step("trail").([]any) {
				ids = append(ids, value.Text(value.Get(visit, "id")))
			}
			return ids
		}
		w.node("b").Next = []program.Jump{{To: 0, When: &program.Cond{Holds: func(s program.Scope) bool { return len(visited(s)) == 1 }}}}
		w.run.Workflow.Outputs = func(s program.Scope) (any, error) { return strings.Join(visited(s), " "), nil }
		w.finish()
		w.post(approve("wait"))
		w.finish()
		if w.expect(journal.Completed, "b", "a", "b", "c"); w.state.Outputs != "b a b wait c" {
			t.Errorf("the trail was %q", w.state.Outputs)
		}
	})
}

func TestAJumpCanFailItsBlock(t *testing.T) {
	bubble(t, `steps: [{id: a, <a>, compensate: {<undo>}}, {<b>}]`, func(t *testing.T, w *world) {
		w.node("a").Next = []program.Jump{{Fail: func(program.Scope) error { return errors.New("100% of the loops are used") }}}
		w.finish()
		if w.expect(journal.Failed, "a", "undo"); w.state.Error != "step a: 100% of the loops are used" {
			t.Errorf("got %q", w.state.Error)
		}
	})
}

func TestContinueIfDecidesOnce(t *testing.T) {
	for holds, want := range map[bool]journal.Status{true: journal.Completed, false: journal.Failed} {
		bubble(t, `steps: [{id: a, <a, fails: 1>}, {id: wait, approval: ok}]`, func(_ *testing.T, w *world) {
			n := w.node("a")
			n.ContinueOnError, n.ContinueIf = true, &program.Cond{Holds: func(program.Scope) bool { return holds }}
			w.finish()
			holds = !holds
			w.post(approve("wait"))
			w.finish()
			w.expect(want, "a")
		})
	}
}

func TestPausesThatDouble(t *testing.T) {
	bubble(t, `steps: [{id: a, <a, fails: 3>, retry: {max: 3, backoff: 10s}}]`, func(t *testing.T, w *world) {
		w.node("a").Retry.Doubles = true
		var pauses []time.Duration
		for w.advance(t.Context()).Status == journal.Waiting {
			pauses = append(pauses, time.Until(w.state.WakeAt))
			time.Sleep(time.Until(w.state.WakeAt))
		}
		if w.expect(journal.Completed, "a", "a", "a", "a"); !slices.Equal(pauses, []time.Duration{10 * time.Second, 20 * time.Second, 40 * time.Second}) {
			t.Errorf("the pauses were %v", pauses)
		}
	})
}

func TestARejectionChoosesOnlyAtAnOpenApproval(t *testing.T) {
	for _, c := range []struct {
		open, stops bool
		choice      journal.Choice
		want        journal.Status
		chosen      any
	}{
		{true, true, journal.Skip, journal.Completed, "skip"},
		{true, false, journal.Stop, journal.Stopped, nil},
		{true, true, "", journal.Stopped, nil},
		{false, true, journal.Skip, journal.Stopped, nil},
		{false, false, journal.Stop, journal.Completed, nil},
	} {
		bubble(t, `steps: [{id: a, approval: ok}]`, func(t *testing.T, w *world) {
			n := w.node("a")
			approval := n.Body.(*program.Approval)
			approval.Open, approval.StopOnReject = c.open, c.stops
			w.run.Workflow.Outputs = func(s program.Scope) (any, error) { return value.Get(s.Step(n.Slot), "choice"), nil }
			w.post(journal.Message{Request: journal.Reject, Wait: "a", Choice: c.choice})
			if state := w.finish(); state.Status != c.want || state.Outputs != c.chosen {
				t.Errorf("%+v: got %+v", c, state)
			}
		})
	}
}
