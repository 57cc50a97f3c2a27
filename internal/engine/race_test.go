package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// failFast has every fan-out of the run fail fast.
func (w *world) failFast() *world {
	w.run.Program.Reach(func(n *program.Node) {
		switch b := n.Body.(type) {
		case *program.Parallel:
			b.FailFast = true
		case *program.Map:
			b.FailFast = true
		}
	}, w.run.Workflow)
	return w
}

// ended lists the steps with a status, by id.
func (w *world) ended(status journal.Status) string {
	var ids []string
	for _, rec := range w.records() {
		if rec.Kind == journal.Result && rec.Status == status {
			ids = append(ids, rec.Path.ID())
		}
	}
	return strings.Join(slices.Sorted(slices.Values(ids)), " ")
}

const breaks = `{id: bad, <bad, takes: 1s, fails: 1>}`

var races = []struct{ name, yaml, said, cancelled string }{
	{name: "work is cut off", said: "bad slow", cancelled: "slow", yaml: `
steps: [{id: p, parallel: [[{id: slow, <slow, takes: 1h>}, {<never>}], [` + breaks + `]]}, {<never>}]`},
	{name: "waits end", said: "bad", cancelled: "ask event nap", yaml: `
steps: [{id: p, parallel: [[{id: ask, approval: ok}], [{id: event, await: go}], [{id: nap, sleep: 1h}], [` + breaks + `]]}]`},
	{name: "no attempt follows", said: "again bad", cancelled: "again", yaml: `
steps: [{id: p, parallel: [[{id: again, <again, fails: 1>, retry: {max: 1, backoff: 1h}, continue_on_error: true}], [` + breaks + `]]}]`},
	{name: "what holds a cancelled step is cancelled, and undone", said: "a b bad undo-a undo-b", cancelled: "ask call group", yaml: `
workflows: {child: {steps: [{<a>, compensate: {<undo-a>}}, {id: group, steps: [{id: ask, approval: ok}]}]}}
steps: [{id: p, parallel: [[{<b>, compensate: {<undo-b>}}, {id: call, call: child}], [` + breaks + `]]}]`},
	{name: "an inner fan-out is cancelled whole", said: "bad x y", cancelled: "inner x y", yaml: `
steps: [{id: p, parallel: [[{id: inner, parallel: [[{id: x, <x, takes: 1h>}], [{id: y, <y, takes: 1h>}]]}], [` + breaks + `]]}]`},
	{name: "no further item starts", said: "bad quick slow undo", cancelled: "bad", yaml: `
steps:
  - {id: bad, parallel: true, concurrency: 2, <"{{.item.say}}", takes: "{{.item.takes}}", fails: "{{.item.fails}}">, compensate: {<undo>},
     for_each: [{say: quick}, {say: slow, takes: 1h}, {say: bad, takes: 1s, fails: 1}, {say: never}]}`},
}

func TestTheFirstFailureCancelsTheRest(t *testing.T) {
	for _, c := range races {
		t.Run(c.name, func(t *testing.T) {
			bubble(t, c.yaml, func(t *testing.T, w *world) {
				state := w.failFast().advance(t.Context())
				said := strings.Join(slices.Sorted(slices.Values(w.heard())), " ")
				if !strings.Contains(state.Error, "bad") || said != c.said || w.ended(journal.Cancelled) != c.cancelled {
					t.Errorf("%s (%s), said %q, cancelled %q\nwant %q and %q", state.Status, state.Error, said, w.ended(journal.Cancelled), c.said, c.cancelled)
				}
			})
		})
	}
}

func TestAFailureFastIsTheSameAfterAStopAtAnyRecord(t *testing.T) {
	for _, c := range races {
		t.Run(c.name, func(t *testing.T) {
			bubble(t, c.yaml, func(t *testing.T, whole *world) {
				play(whole.failFast(), nil)
				for i := range 2 * len(whole.records()) {
					broken, at := newWorld(t, expand(c.yaml)).failFast(), stop{i / 2, i%2 == 0}
					play(broken, []stop{at})
					if diff := cmp.Diff(outcome(whole), outcome(broken)); diff != "" {
						t.Fatalf("after the stop %v (-whole +broken):\n%s", at, diff)
					}
				}
			})
		})
	}
}

// How far a cancelled branch gets depends on timing, so there is no one outcome to
// compare with. The world checks that no recorded effect runs again.
func TestRandomRunsThatFailFastEndInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		yaml := randomWorkflow(t)
		t.Log(yaml)
		stops := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) stop {
			return stop{rapid.IntRange(0, 20).Draw(t, "after"), rapid.Bool().Draw(t, "clean")}
		}), 0, 8).Draw(t, "stops")
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newWorld(t, yaml).failFast().guard(rapid.Uint().Draw(t, "guarded"))
			play(w, stops)
			results := map[journal.Path]int{}
			for _, rec := range w.records() {
				if rec.Kind == journal.Result {
					results[rec.Path]++
				}
			}
			for _, rec := range w.records() {
				if rec.Kind == journal.Start && results[rec.Path] != 1 {
					t.Fatalf("%s began, and has %d results", rec.Path, results[rec.Path])
				}
			}
			before := outcome(w)
			w.advance(t.Context())
			if diff := cmp.Diff(before, outcome(w)); diff != "" {
				t.Fatalf("one more walk changed the outcome:\n%s", diff)
			}
		})
	})
}

func TestACancelledBranchTakesNoAnswer(t *testing.T) {
	const yaml = `
steps: [{id: p, parallel: [[{id: group, steps: [{<b>, compensate: {<undo-b>}}, {id: late, await: {event: go, timeout: 1m}}]}], [` + breaks + `]]}]`
	prepare := func(w *world) *world {
		w.failFast().lapses("late").Next = []program.Jump{{Cancel: "too late"}}
		w.node("group").Consent = asking
		w.post(approve("p[0]/group:ask0"))
		return w
	}
	bubble(t, yaml, func(t *testing.T, whole *world) {
		prepare(whole).advance(t.Context())
		records := whole.records()
		aborted := slices.IndexFunc(records, func(rec journal.Record) bool { return rec.Kind == journal.Expire })
		w := prepare(newWorld(t, expand(yaml)))
		w.journal.Append(records[:aborted+1])
		time.Sleep(time.Hour)
		w.post(signal("go", nil))
		w.state.Status = journal.Interrupted
		w.finish()
		w.expect(journal.Failed, "undo-b")
	})
}

func TestARetryKeepsWhatACancelledBranchFinished(t *testing.T) {
	const yaml = `steps: [{id: p, parallel: [[{id: a, <a>}, {id: slow, <slow, takes: 1h>}], [` + breaks + `]]}]`
	bubble(t, yaml, func(t *testing.T, old *world) {
		old.failFast().finish()
		w := newWorld(t, expand(strings.ReplaceAll(yaml, ", fails: 1", ""))).failFast()
		plan := retry(t, w, old, "")
		if got := fmt.Sprint(w.state.Status, slices.Sorted(slices.Values(w.heard())), len(plan.Kept), plan.Repeated); got != "completed[bad slow] 1 []" {
			t.Errorf("got %s", got)
		}
	})
}

func TestADryRunFailsFastOnlyForARealFailure(t *testing.T) {
	for branch, want := range map[string]journal.Status{breaks: journal.Completed, `{fail: "no"}`: journal.Failed} {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, expand(`steps: [{parallel: [[{approval: ok}], [`+branch+`]]}]`)).failFast()
			if got, err := engine.Rehearse(t.Context(), w.run); err != nil || got.State.Status != want || len(w.heard()) > 0 {
				t.Errorf("%s: got %+v, %v", branch, got.State, err)
			}
		})
	}
}
