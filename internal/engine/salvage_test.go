package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
)

func TestSalvage(t *testing.T) {
	for _, c := range []struct {
		name string
		// The edited workflow is the first with "fails: 1" removed, and edit applied.
		yaml, from string
		edit       [2]string
		want, said string // kept, next and repeated; and what the new run says
	}{
		{name: "goes on from the failure", want: "[a] [b] []", said: "b c",
			yaml: `steps: [{id: a, <a>}, {id: b, <b, fails: 1>}, {<c>}]`},
		{name: "keeps the other items", want: "[f[0] f[2]] [f[1]] []", said: "1",
			yaml: `steps: [{id: f, parallel: true, for_each: [{fails: 0}, {n: 1, fails: 1}, {}], <"{{.item.n}}", fails: "{{.item.fails}}">}]`},
		{name: "a changed step and what follows it run again", edit: [2]string{"<b>", "<B>"}, want: "[a] [b] [b c]", said: "B c d",
			yaml: `steps: [{id: a, <a>}, {id: b, <b>}, {id: c, <c>}, {<d, fails: 1>}]`},
		{name: "a changed input counts as a change", edit: [2]string{"v: 1", "v: 2"}, want: "[a] [b] [b]", said: "2 c",
			yaml: `steps: [{id: s, set: {v: 1}}, {id: a, <a>}, {id: b, <"{{.s.v}}">}, {<c, fails: 1>}]`},
		{name: "from", from: "b", want: "[a] [x/b] [x/b]", said: "b c",
			yaml: `steps: [{id: a, <a>}, {id: x, steps: [{id: b, <b>}]}, {<c, fails: 1>}]`},
		{name: "an undone step is done again", want: "[a] [b] []", said: "b c",
			yaml: `steps: [{id: a, <a>}, {id: b, <b>, compensate: {<undo>}}, {<c, fails: 1>}]`},
		{name: "a step whose undoing failed needs a second look", want: "[] [a] [a]", said: "a b",
			yaml: `steps: [{id: a, <a>, compensate: {<undo, fails: 2>}}, {<b, fails: 1>}]`},
		{name: "a failure that was passed over stays so", want: "[c x/a x/a:compensate x/b] [d] []", said: "d",
			yaml: `steps: [{id: x, continue_on_error: true, steps: [{id: a, <a>, compensate: {<undo>}}, {id: b, <b, fails: 2>}]}, {id: c, <c>}, {id: d, <d, fails: 1>}]`},
		{name: "a step is not kept without the compensation that it had", from: "b", want: "[] [x/a] [c]", said: "a b c d",
			yaml: `steps: [{id: x, continue_on_error: true, steps: [{id: a, <a>, compensate: {<undo>}}, {id: b, <b, fails: 1>}]}, {id: c, <c>}, {<d, fails: 1>}]`},
		{name: "a block goes on from its last attempt", want: "[x/a] [x/b] []", said: "b",
			yaml: `steps: [{id: x, retry: {max: 2}, steps: [{id: a, <a>}, {id: b, <b, fails: 1>}]}]`},
		{name: "start hooks fire again for what has not completed", want: "[b] [a] []", said: "start a-start a done",
			yaml: `{steps: [{id: b, <b>, hooks: [{at: start, <never>}]}, {id: a, <a, fails: 1>, hooks: [{at: start, <a-start>}]}], hooks: [{at: start, <start>}, {at: fail, <fail>}, {at: done, <done>}]}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			bubble(t, c.yaml, func(t *testing.T, old *world) {
				if old.finish().Status != journal.Failed {
					t.Fatalf("the first run is %s", old.state.Status)
				}
				edited := strings.ReplaceAll(c.yaml, ", fails: 1", "")
				w := newWorld(t, expand(strings.ReplaceAll(edited, cmp.Or(c.edit[0], "\x00"), c.edit[1])))
				plan := retry(t, w, old, c.from)
				got, said := fmt.Sprint(slices.Sorted(slices.Values(plan.Kept)), plan.Next, plan.Repeated), strings.Join(w.heard(), " ")
				if got != c.want || said != c.said || w.state.Status != journal.Completed {
					t.Errorf("plan %s, said %q, %s\nwant %s, said %q", got, said, w.state.Status, c.want, c.said)
				}
			})
		})
	}
}

func TestWhatAnEarlierAttemptFinishedIsNotRepeatedUnasked(t *testing.T) {
	const yaml = `steps: [{id: x, retry: {max: 1}, steps: [{id: gate, await: {event: go, timeout: 1m}}, {id: mail, <mail>}, {<pay, fails: 1>}]}]`
	bubble(t, yaml, func(t *testing.T, w *world) {
		w.post(signal("go", nil)) // so only the first attempt gets past the gate
		w.finish()
		if plan, err := engine.Salvage(t.Context(), w.run, w.records(), ""); fmt.Sprint(plan.Repeated) != "[x/mail]" {
			t.Errorf("repeated %v, error %v", plan.Repeated, err)
		}
	})
}

func retry(t *testing.T, w, old *world, from string) engine.Plan {
	t.Helper()
	w.run.ID = old.run.ID + "+"
	plan, err := engine.Salvage(t.Context(), w.run, old.records(), from)
	if err != nil {
		t.Fatal(err)
	}
	w.journal.Append(slices.Clone(plan.Records))
	w.finish()
	return plan
}

func TestAFailedStepKeepsItsKeyThroughRetriesOfTheRun(t *testing.T) {
	for yaml, same := range map[string]bool{
		`steps: [{<a, fails: 1>}]`:                              true,
		`steps: [{<b>, compensate: {<undo>}}, {<a, fails: 1>}]`: true,
		`steps: [{retry: {max: 1}, steps: [{<a, fails: 1>}]}]`:  true,
		// A step that was undone must not be taken for a duplicate.
		`steps: [{<a>, compensate: {<undo>}}, {fail: "no"}]`: false,
	} {
		bubble(t, yaml, func(t *testing.T, first *world) {
			first.finish()
			second, third := newWorld(t, expand(yaml)), newWorld(t, expand(yaml))
			retry(t, second, first, "")
			retry(t, third, second, "")
			keys := map[string]bool{}
			for _, w := range []*world{first, second, third} {
				for i, task := range w.tasks {
					if w.said[i] == "a" {
						keys[task.Key] = true
					}
				}
			}
			if (len(keys) == 1) != same {
				t.Errorf("%s: step a had %d keys", yaml, len(keys))
			}
		})
	}
}

func TestARetryThatCannotEndDifferentlyIsRefused(t *testing.T) {
	bubble(t, `steps: [{id: a, <a>}, {assert: a.said == b}]`, func(t *testing.T, w *world) {
		w.finish()
		if _, err := engine.Salvage(t.Context(), w.run, w.records(), ""); !strings.Contains(fmt.Sprint(err), "--from") {
			t.Errorf("got %v", err)
		}
	})
}
