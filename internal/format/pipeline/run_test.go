package pipeline

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

const (
	passes = "OBJECTIVE_COMPLETE: PASS: fine"
	fails  = "OBJECTIVE_COMPLETE: FAIL: thin"
)

// expect checks how a run stands, and its error or else its output.
func (r *testRun) expect(t *testing.T, status journal.Status, text string) {
	t.Helper()
	if r.Status != status || !strings.Contains(r.Error+value.Text(value.Get(r.Outputs, "text")), text) {
		t.Fatalf("the run stands at %+v; want %s with %q", r.State, status, text)
	}
}

func TestRulesOnAFakeClock(t *testing.T) {
	const watched = "step_timeout_seconds: 30, "
	for _, c := range []struct {
		name, agent, workflow string
		replies               []string
		status                journal.Status
		text                  string
		calls                 int
		// clock is how far the fake clock moves, and told what the last call is told.
		clock time.Duration
		told  string
	}{
		{"the watchdog fails a stalled step", "", watched + "steps: [{agent: 0}]", []string{hangs}, journal.Failed, "timed out after 30s (the watchdog)", 1, 30 * time.Second, ""},
		{"each retry has the whole time", "", watched + "steps: [{agent: 0, on_error: retry, max_retries: 2}]", []string{hangs, hangs, "late"}, journal.Completed, "late", 3, time.Minute, "the watchdog"},
		{"a stalled step can be passed over", "", watched + "steps: [{agent: 0, on_error: continue}, {agent: 0}]", []string{hangs, "next"}, journal.Completed, "next", 2, 30 * time.Second, "produced no output"},
		{"a stalled gate is no pass", "", watched + "steps: [{agent: 0}, {agent: 0, kind: gate}]", []string{"draft", hangs}, journal.Failed, "the watchdog", 2, 30 * time.Second, ""},
		{"with no watchdog, silence still ends", "", "steps: [{agent: 0}]", []string{hangs}, journal.Failed, "silent for 15m", 1, 15 * time.Minute, ""},
		{"an agent's retries wait twice as long each time", "max_retries: 3", "steps: [{agent: 0}]", []string{breaks, breaks, breaks, "at last"}, journal.Completed, "at last", 4, 7 * time.Minute, ""},
		{"an agent's retries come before the step's", "max_retries: 1", "steps: [{agent: 0, on_error: retry, max_retries: 1}]", []string{breaks}, journal.Failed, "out of order", 4, 2 * time.Minute, "out of order"},
		{"the watchdog covers an agent's retries", "max_retries: 3", "step_timeout_seconds: 90, steps: [{agent: 0}]", []string{breaks}, journal.Failed, "the watchdog", 2, 90 * time.Second, ""},
		{"no text and no tokens is a failure", "", "steps: [{agent: 0}]", []string{""}, journal.Failed, "no text and used no tokens", 1, 0, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, began := newWorld(t), time.Now()
				w.script(c.replies...)
				w.start(t, inFile(t, c.agent, c.workflow)).expect(t, c.status, c.text)
				if len(w.prompts) != c.calls || time.Since(began) != c.clock || !strings.Contains(w.prompts[c.calls-1], c.told) {
					t.Errorf("the clock moved by %s, over these calls: %q", time.Since(began), w.prompts)
				}
			})
		})
	}
}

func TestTheWatchdogWaitsForPeople(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.script("NEED_INPUT: Which year?", "done")
		r := w.start(t, inFile(t, "", "step_timeout_seconds: 30, steps: [{agent: 0}, {kind: approval}]"))
		for _, request := range []journal.Request{journal.Answer, journal.Approve} {
			time.Sleep(time.Hour)
			r.advance()
			r.expect(t, journal.Waiting, "")
			r.tell(journal.Message{Request: request})
		}
		r.expect(t, journal.Completed, "done")
	})
}

func TestAReopenedRun(t *testing.T) {
	w := newWorld(t)
	p := inFile(t, "", "steps: [{agent: 0}, {kind: approval}, {agent: 0, on_error: retry, max_retries: 1}]")
	w.script("the draft", breaks)
	first := w.start(t, p)
	first.tell(journal.Message{Request: journal.Approve, Note: "In French."})
	first.expect(t, journal.Failed, "out of order")

	p.Entry = p.Entry.Reopen(first.spec.ID, first.records(), 2, "Try the mirror.")
	w.script(breaks, "sent")
	w.start(t, p).expect(t, journal.Completed, "sent")
	for _, want := range []string{"In French.", "Try the mirror.", "out of order", "the draft"} {
		if len(w.prompts) != 2 || !strings.Contains(w.prompts[1], want) {
			t.Errorf("want a fresh retry that is told %q: %q", want, w.prompts)
		}
	}

	shorter := inFile(t, "", "steps: [{agent: 0}]")
	shorter.Entry = Entry{}.Reopen(first.spec.ID, first.records(), 0, "")
	w.script("anew")
	w.start(t, shorter).expect(t, journal.Completed, "anew")
}

func TestReopeningGivesNoMoreLoops(t *testing.T) {
	w := newWorld(t)
	p := inFile(t, "", "max_loops: 1, steps: [{agent: 0}, {agent: 0, kind: gate}]")
	w.script("one", fails, "two", fails)
	first := w.start(t, p)
	p.Entry = p.Entry.Reopen(first.spec.ID, first.records(), 1, "")
	w.script(fails)
	w.start(t, p).expect(t, journal.Failed, "max_loops")
	w.script(passes)
	w.start(t, p).expect(t, journal.Completed, "two")
}

func TestAReplayRunsOneStepAndNothingFollows(t *testing.T) {
	w := newWorld(t)
	p := inFile(t, "", "steps: [{agent: 0}, {agent: 0, kind: gate}, {agent: 0}]")
	p.Entry = Entry{Position: 1, Replay: new("As it was.")}
	for _, reply := range []string{fails, "NEED_INPUT: Why?"} {
		w.script(reply)
		w.start(t, p).expect(t, journal.Completed, "")
		if len(w.prompts) != 1 || w.prompts[0] != "As it was.\n\n---\n\nWork." {
			t.Errorf("the calls were %q", w.prompts)
		}
	}
}

func TestAStepWhoseAgentIsGoneIsPassedOver(t *testing.T) {
	w := newWorld(t)
	p := inFile(t, "", "steps: [{agent: 0}, {agent: 0}, {agent: 0, kind: gate, on_fail_position: 1}]")
	p.Document.Workflow.Steps[1].Agent = nil
	w.script("one", fails, "two", passes)
	w.start(t, p).expect(t, journal.Completed, "two")
	if !strings.Contains(w.prompts[1], "one") || !strings.Contains(w.prompts[2], "thin") {
		t.Errorf("the calls were %q", w.prompts)
	}
}

func TestAdviceOnWhatARunCannotGive(t *testing.T) {
	for step, want := range map[string]string{
		`{agent: 0, context_mode: selected, context_sources: "1"}`: "step 1 only judges",
		`{kind: approval, instructions: "Since {{state.cursor}}"}`: "stays as it is in an approval",
	} {
		_, problems := parseText("kind: workflow\nagents: [{title: A}]\nworkflow: {name: W, steps: [{agent: 0}, {kind: approval}, " + step + "]}")
		if len(problems) != 1 || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s: got %v", step, problems)
		}
	}
}
