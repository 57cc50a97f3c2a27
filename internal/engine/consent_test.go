package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

var asking = program.Constant(program.Question{Prompt: "may I?"})

// guard has the nodes that the bits pick ask for consent. The last pick of each
// three is refused it.
func (w *world) guard(bits uint) *world {
	picked := 0
	w.run.Workflow.Walk(func(n *program.Node) {
		if bits >>= 1; bits&1 == 0 {
			return
		}
		if n.Consent, picked = asking, picked+1; picked%3 == 0 {
			n.Consent = program.Constant(program.Question{Prompt: "refuse"})
		}
	})
	return w
}

// lapses has a wait's timeout give a result.
func (w *world) lapses(id string) *program.Node {
	n := w.node(id)
	switch b := n.Body.(type) {
	case *program.Await:
		b.Lapses = true
	case *program.Approval:
		b.Lapses = true
	}
	return n
}

func TestConsentIsAskedOnceForAllAttempts(t *testing.T) {
	bubble(t, `steps: [{id: a, <a, fails: 2>, retry: {max: 2, backoff: 1m}, timeout: 1h}]`, func(_ *testing.T, w *world) {
		w.node("a").Consent = asking
		w.finish() // which would sit through the timeout, if that had begun
		w.expect(journal.Waiting)
		w.post(approve("a:ask0"))
		w.finish()
		w.expect(journal.Completed, "a", "a", "a")
	})
}

func TestARefusalHoldsUntilARetryAsksAgain(t *testing.T) {
	for _, body := range []string{`<a>`, `set: {a: 1}`, `steps: [{log: a}]`} {
		yaml := `steps: [{id: a, ` + body + `, retry: {max: 1}}, {<b>}]`
		if !strings.HasPrefix(body, "<") {
			yaml = strings.Replace(yaml, ", retry: {max: 1}", "", 1)
		}
		bubble(t, yaml, func(t *testing.T, old *world) {
			old.node("a").Consent = asking
			old.post(journal.Message{Request: journal.Reject, Wait: "a:ask0", Who: "ada", Note: "no"})
			old.finish()
			if old.expect(journal.Failed); old.state.Error != "step a: approval_rejected: rejected by ada: no" {
				t.Errorf("got %q", old.state.Error)
			}
			w := newWorld(t, expand(yaml))
			w.node("a").Consent = asking
			retry(t, w, old, "")
			w.expect(journal.Waiting)
		})
	}
}

func TestARetryDoesNotAskAboutWhatItKeeps(t *testing.T) {
	bubble(t, `steps: [{id: a, <a>}, {id: b, <b, fails: 1>}]`, func(t *testing.T, old *world) {
		old.node("a").Consent = asking
		old.post(approve("a:ask0"))
		old.finish()
		w := newWorld(t, expand(`steps: [{id: a, <a>}, {id: b, <b>}]`))
		w.node("a").Consent = asking
		retry(t, w, old, "")
		w.expect(journal.Completed, "b")
	})
}

func TestARetryAsksAgainWhereTheAnswerEndedTheRun(t *testing.T) {
	const yaml = `steps: [{<a>}, {id: wait, await: {event: go, timeout: 1m}}, {<b>}]`
	lapsed := &program.Cond{Holds: func(s program.Scope) bool { return value.Get(s.Step("wait"), "event") == nil }}
	for _, jump := range []program.Jump{{When: lapsed, Cancel: "late"}, {When: lapsed, Fail: func(program.Scope) error { return program.Rejection("ada", "") }}} {
		bubble(t, yaml, func(t *testing.T, old *world) {
			w := newWorld(t, expand(yaml))
			for _, each := range []*world{old, w} {
				n := each.lapses("wait")
				n.Slot, n.Next = "wait", []program.Jump{jump}
			}
			old.finish()
			w.post(signal("go", nil))
			retry(t, w, old, "")
			w.expect(journal.Completed, "b")
		})
	}
}

func TestAKeptResultIsNotShapedTwice(t *testing.T) {
	const yaml = `steps: [{id: a, <a>}, {<"{{.a.said}}", fails: 1>}]`
	bubble(t, yaml, func(t *testing.T, old *world) {
		w := newWorld(t, expand(strings.Replace(yaml, ", fails: 1", "", 1)))
		for _, each := range []*world{old, w} {
			each.node("a").Shape = func(result any, _ program.Scope) any {
				return map[string]any{"said": value.Text(value.Get(result, "said")) + "!"}
			}
		}
		old.finish()
		retry(t, w, old, "")
		w.expect(journal.Completed, "a!")
	})
}

func TestADryRunNotesConsentAndGoesRoundNoCycle(t *testing.T) {
	bubble(t, `steps: [{id: a, <a>}, {id: wait, await: go}]`, func(t *testing.T, w *world) {
		w.node("a").Consent, w.node("wait").Next = asking, []program.Jump{{To: 0}}
		w.run.Workflow.Steps.MaxVisits = program.Limit{Name: "max_steps", Max: 9}
		got, err := engine.Rehearse(t.Context(), w.run)
		var notes []string
		for _, rec := range got.Records {
			if rec.Kind == journal.Log {
				notes = append(notes, rec.Text)
			}
		}
		want := []string{"would ask for approval: may I?", "would do", "would wait for the event go", "would go back to a"}
		if err != nil || got.State.Status != journal.Completed || !slices.Equal(notes, want) {
			t.Errorf("got %+v, %v and %q", got.State, err, notes)
		}
	})
}
