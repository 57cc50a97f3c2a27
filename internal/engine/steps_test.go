package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/internal/journal"
)

// expand writes <X> and <X, more options> out as a use of the test verb.
func expand(yaml string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(yaml, "<")
		if out.WriteString(before); !found {
			return out.String()
		}
		options, after, _ := strings.Cut(rest, ">")
		out.WriteString("uses: t.do, options: {say: " + options + "}")
		yaml = after
	}
}

// bubble runs a test on a world in which "<X>" is a step that says X.
func bubble(t *testing.T, yaml string, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newWorld(t, expand(yaml))) })
}

func TestSteps(t *testing.T) {
	for _, c := range []struct {
		name, yaml, said, err string
	}{
		{name: "a failure stops the run", yaml: `steps: [{<a>}, {id: b, <b, fails: 1>}, {<c>}]`, said: "a b", err: "step b: no luck"},
		{name: "continue_on_error gives the error", said: "a no luck/true", yaml: `
steps: [{id: a, <a, fails: 1>, continue_on_error: true}, {<"{{.a.error}}/{{.a.failed}}">}]`},
		{name: "a retry succeeds", yaml: `steps: [{id: a, <a, fails: 2>, retry: {max: 2}}, {<"{{.a.attempt}}">}]`, said: "a a a 3"},
		{name: "retries run out", said: "a a gave_up", err: "step a: no luck", yaml: `
steps: [{id: a, <a, fails: 2>, retry: {max: 1}}]
hooks: [{at: fail, <"{{.hook.failure.kind}}">}]`},
		{name: "a step repeats while it is not ready", said: "a a a", yaml: `
steps: [{<a>, retry: {while_output_matches: '"attempt":[12]', interval: 1m}}]`},
		{name: "a step that is never ready fails", said: "a a a a", err: "step a: still not ready after 2m30s", yaml: `
steps: [{id: a, <a>, retry: {while_output_matches: said, interval: 1m, timeout: 2m30s}}]`},
		{name: "a timeout covers all attempts", said: "a a timed out", err: "step a: timed out after 15s", yaml: `
steps: [{id: a, <a, fails: 9>, retry: {max: 9, backoff: 10s}, timeout: 15s}]
hooks: [{at: fail, <"{{.run.reason}}">}]`},
		{name: "an inner step cannot pass over an outer timeout", said: "a inner outer", err: "step b: timed out after 1s", yaml: `
steps:
  - id: b
    timeout: 1s
    steps: [{<a, takes: 1h>, continue_on_error: true, retry: {max: 3}, hooks: [{at: fail, <inner>}]}]
    hooks: [{at: fail, <outer>}]`},
		{name: "a call that times out is undone before its fail hooks", said: "a b undo failed", err: "step c: timed out after 1s", yaml: `
workflows: {w: {steps: [{<a>, compensate: {<undo>}}, {<b, takes: 1h>}], hooks: [{at: fail, <failed>}]}}
steps: [{id: c, call: w, timeout: 1s}]`},
		{name: "a timeout ends a wait", err: "step a: timed out after 48h0m0s", yaml: `steps: [{id: a, timeout: 2d, await: go}]`},
		{name: "an approval lapses", err: "step a: timed out: nobody decided within 1h0m0s", yaml: `steps: [{id: a, approval: {prompt: ok, timeout: 1h}}]`},
		{name: "a workflow has a timeout", said: "a", err: "timed out after 1m0s", yaml: "timeout: 1m\nsteps: [{<a, takes: 1h>}]"},
		{name: "a panic is an internal failure", said: "a internal", err: "step a: internal error: oops", yaml: `
steps: [{id: a, <a, panic: true>}]
hooks: [{at: fail, <"{{.hook.failure.kind}}">}]`},
		{name: "hooks fire in order, and their failures change nothing", said: "start/running a:start a a:done/a one done/ok", yaml: `
steps:
  - {if: "false", <skipped>, hooks: [{at: start, <never>}]}
  - {id: a, <a>, hooks: [{at: done, <"{{.hook.step}}:done/{{.a.said}}">}, {at: start, <"a:start", fails: 1>}, {at: fail, <never>}]}
hooks: [{at: done, <one, fails: 1>}, {at: done, <"done/{{.hook.status}}">}, {at: start, <"start/{{.hook.status}}">}, {at: stop, <never>}]`},
		{name: "a step's fail hooks come before the undoing, and the workflow's after", err: "step c: no luck",
			said: `a b c c-failed undo-b undo-a c:no luck:step "c" failed`, yaml: `
steps:
  - {id: a, <a>, compensate: {<"undo-{{.a.said}}">}}
  - {id: b, <b>, compensate: {<undo-b, fails: 1>}}
  - {id: c, <c, fails: 1>, compensate: {<never>}, hooks: [{at: fail, <c-failed>}]}
hooks: [{at: fail, <"{{.failed_step}}:{{.error}}:{{.run.reason}}">}]`},
		{name: "undoing follows the order of finishing", said: "slow fast undo-slow undo-fast", err: "step step2: no", yaml: `
steps:
  - parallel: [[{<slow, takes: 5s>, compensate: {<undo-slow>}}], [{sleep: 1s}, {<fast>, compensate: {<undo-fast>}}]]
  - fail: "no"`},
		{name: "each pass and item is undone with its own values", said: "0 1 x y -y -x -1 -0", err: "step step3: no", yaml: `
steps:
  - loop: {max: 2, steps: [{id: a, <"{{.loop.index}}">, compensate: {<"-{{.a.said}}">}}]}
  - {for_each: [x, y], <"{{.item}}">, compensate: {<"-{{.item}}">}}
  - fail: "no"`},
		{name: "a failed attempt is undone before the next", said: "a b undo a b undo", err: "step x#2/b: no luck", yaml: `
steps: [{id: x, retry: {max: 1}, steps: [{<a>, compensate: {<undo>}}, {id: b, <b, fails: 1>}]}]`},
		{name: "a failure that is passed over undoes only what is inside it", said: "a b undo-b c", yaml: `
steps:
  - {<a>, compensate: {<never>}}
  - {continue_on_error: true, steps: [{<b>, compensate: {<undo-b>}}, {fail: "no"}]}
  - {<c>}`},
		{name: "a finished call is undone by its caller", said: "a undo", err: "step step2: no", yaml: `
workflows: {w: {steps: [{<a>, compensate: {<undo>}}]}}
steps: [{call: w}, {fail: "no"}]`},
		{name: "items in sequence stop at the first failure", said: "0 1", err: "step f[1]: no luck", yaml: `
steps: [{id: f, for_each: [0, 1, 0], <"{{.item}}", fails: "{{.item}}">}]`},
		{name: "parallel items all run", said: "1 0 2", err: "step f[0]: no luck", yaml: `
steps: [{id: f, for_each: [1, 0, 2], parallel: true, concurrency: 1, <"{{.item}}", fails: "{{.item}}">}]`},
		{name: "a loop fails if its condition never holds", said: "a a", err: "step l: loop_limit: a.said == b did not hold after pass 2, the last", yaml: `
steps: [{id: l, loop: {until: a.said == b, max: 2, steps: [{id: a, <a>}]}}]`},
		{name: "a skipped step loses the outputs of the pass before", said: "a [a] []", yaml: `
steps: [{loop: {max: 2, steps: [{id: a, if: loop.index == 0, <a>}, {<"[{{.a.said}}]">}]}}]`},
		{name: "so does one that fails or is not reached", said: "0 b [0b] 1 []", yaml: `
steps:
  - loop:
      max: 2
      steps:
        - {continue_on_error: true, steps: [{id: a, <"{{.loop.index}}", fails: "{{.loop.index}}">}, {steps: [{id: b, <b>}]}]}
        - {<"[{{.a.said}}{{.b.said}}]">}`},
		{name: "calls by a templated name have a depth", said: strings.TrimSpace(strings.Repeat("w ", 8)), yaml: `
workflows: {w: {steps: [{id: a, <w>}, {id: b, call: "{{.a.said}}"}]}}
steps: [{id: b, call: w}]`,
			err: "step b/b/b/b/b/b/b/b/b: calling w goes over the limit of 8 (BATON_MAX_CALL_DEPTH) on the depth of calls"},
		{name: "a fan-out has a limit", err: "step f: 3 items are over the limit of 2 (policy.max_fan_out)", yaml: `
policy: {max_fan_out: 2}
steps: [{id: f, for_each: "a,b,c", <never>}]`},
	} {
		t.Run(c.name, func(t *testing.T) {
			bubble(t, c.yaml, func(t *testing.T, w *world) {
				state, want := w.finish(), journal.Completed
				if c.err != "" {
					want = journal.Failed
				}
				if said := strings.Join(w.heard(), " "); state.Status != want || state.Error != c.err || said != c.said {
					t.Errorf("the run is %s (%s) and said %q\nwant %s (%s) and %q", state.Status, state.Error, said, want, c.err, c.said)
				}
			})
		})
	}
}

func TestIdempotencyKeys(t *testing.T) {
	bubble(t, `steps: [{for_each: [a, b], <x, fails: 1>, retry: {max: 1}}]`, func(t *testing.T, w *world) {
		w.finish()
		w.expect(journal.Completed, "x", "x", "x", "x")
		if k := w.tasks; k[0].Key != k[1].Key || k[2].Key != k[3].Key || k[0].Key == k[2].Key {
			t.Errorf("want one key for each item, kept across its attempts: %v", k)
		}
	})
}

func TestConcurrencyIsBounded(t *testing.T) {
	// A sleeping item keeps its place, also while the run is parked.
	bubble(t, `steps: [{for_each: "1,2,3,4,5,6,7", parallel: true, concurrency: 3, steps: [{<a, takes: 1s>}, {sleep: 1h}]}]`, func(t *testing.T, w *world) {
		w.advance(t.Context())
		w.expect(journal.Waiting, "a", "a", "a")
		if w.finish(); len(w.heard()) != 7 || w.peak != 3 {
			t.Errorf("%d items ran, %d at once; want 7 and 3", len(w.heard()), w.peak)
		}
	})
}

func TestNothingStartsBeforeWhatItDependsOnIsDurable(t *testing.T) {
	bubble(t, `
steps:
  - {for_each: [a, b, c], parallel: true, concurrency: 1, <x>, compensate: {<undo>}}
  - {<y, fails: 1>, retry: {max: 1, backoff: 0s}}
  - {<z, fails: 1>}`, func(t *testing.T, w *world) {
		w.finish()
		for i, recorded := range w.recorded {
			if recorded != i {
				t.Errorf("%s began with %d of the %d effects before it recorded", w.tasks[i].Path, recorded, i)
			}
		}
		w.expect(journal.Failed, "x", "x", "x", "y", "y", "z", "undo", "undo", "undo")
	})
}
