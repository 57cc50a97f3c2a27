package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

var (
	crashSeed = flag.Uint64("crash.seed", 1, "the seed of the first run that is killed")
	crashRuns = flag.Int("crash.runs", 4, "how many runs to kill, each many times")
)

// Each effect notes its step, attempt and key before it does anything else.
const crashFlow = `
x-effect: &effect
  command: [sh, -c, 'echo "$BATON_STEP $BATON_ATTEMPT $BATON_IDEMPOTENCY_KEY" >> effects; sleep 0.01; [ $BATON_ATTEMPT -gt "$FAILS" ] && echo "$SAY"']
  env: { FAILS: 0 }
workflows:
  order:
    inputs: { part: { type: string, required: true } }
    outputs: { said: "{{.pack.text}}" }
    steps:
      - { extends: *effect, id: reserve, env: { SAY: "r-{{.inputs.part}}" }, compensate: { extends: *effect, env: { SAY: "{{.reserve.text}}" } } }
      - { extends: *effect, id: pack, env: { SAY: "p-{{.reserve.text}}", FAILS: 2 }, retry: { max: 2, backoff: 5ms } }
  batch:
    outputs: { orders: "{{.orders.items}}" }
    steps:
      - { id: orders, for_each: [a, b, c, d, e], parallel: true, concurrency: 3, call: order, with: { part: "{{.item}}" } }
steps:
  - { extends: *effect, id: open, compensate: *effect, hooks: [{ extends: *effect, at: done }] }
  - id: both
    parallel:
      - [{ id: batch, call: batch }]
      - [{ id: twice, loop: { max: 2, steps: [{ extends: *effect, id: tick, compensate: *effect }, { sleep: 5ms }] } }]
  - id: doomed
    continue_on_error: true
    retry: { max: 1, backoff: 0s }
    steps:
      - { id: spare, call: order, with: { part: z } }
      - { extends: *effect, id: refused, env: { FAILS: 9 } }
  - { id: end, fail: "{{json .batch.orders}} {{.doomed.failed}}" }
hooks:
  - { extends: *effect, at: fail }
`

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	calm := newUser(t)
	calm.write("flow.yaml", crashFlow)
	want := calm.run(1, "run", "flow.yaml")
	if !strings.Contains(*want.Error, `{"said":"p-r-e"}] true`) {
		t.Fatalf("the workflow did not reach its end: %s", *want.Error)
	}
	for seed := *crashSeed; seed < *crashSeed+uint64(*crashRuns); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := newUser(t)
			u.write("flow.yaml", crashFlow)
			got := killUntilItEnds(u, rand.New(rand.NewPCG(seed, 0)))
			if diff := cmp.Diff(summary(want), summary(got)); diff != "" {
				t.Errorf("the result differs (-calm +killed):\n%s", diff)
			}
			if diff := cmp.Diff(attempts(t, calm), attempts(t, u)); diff != "" {
				t.Errorf("the effects differ (-calm +killed):\n%s", diff)
			}
			checkUndoOrder(t, got)
		})
	}
}

func killUntilItEnds(u *user, random *rand.Rand) *app.Report {
	args := []string{"run", "flow.yaml"}
	recorded := map[string]bool{}
	for kills := 0; ; kills++ {
		before := len(u.lines("effects"))
		p := u.start(args...)
		ended := make(chan int, 1)
		go func() { ended <- p.wait() }()
		// The moment is counted in effects, so that it is random on any machine.
		target := before + random.IntN(6)
		testkit.Eventually(u.t, "the moment to kill", func() bool { return len(ended) > 0 || len(u.lines("effects")) >= target })
		time.Sleep(time.Duration(random.IntN(25_000)) * time.Microsecond)
		p.signal(syscall.SIGKILL)

		for _, line := range u.lines("effects")[before:] {
			if attempt := line[:strings.LastIndexByte(line, ' ')]; recorded[attempt] {
				u.t.Errorf("%s ran again after it was recorded", attempt)
			}
		}
		look := u.start("runs", "last", "-o", "json")
		if look.wait() != 0 && len(u.lines("effects")) == 0 {
			continue // killed before the run was stored
		}
		report := look.expect(0).report()
		if report.Status.Ended() {
			u.t.Logf("%d kills, %d effects begun", kills, len(u.lines("effects")))
			return report
		}
		if report.Status != journal.Interrupted {
			u.t.Fatalf("a killed run is %s", report.Status)
		}
		for _, step := range report.Steps {
			for attempt := 1; attempt < step.Attempt || attempt == step.Attempt && step.Status != journal.Interrupted; attempt++ {
				recorded[fmt.Sprint(string(step.Path), " ", attempt)] = true
			}
		}
		checkOnlyTheLastAreUnrecorded(u, recorded)
		args = [][]string{{"resume"}, {"resume", report.ID}}[random.IntN(2)]
	}
}

// checkOnlyTheLastAreUnrecorded checks that no effect began before the one that
// it depends on was durable. Otherwise a finished effect could run again.
func checkOnlyTheLastAreUnrecorded(u *user, recorded map[string]bool) {
	inFlight := map[string]string{} // by branch
	for _, line := range u.lines("effects") {
		attempt := line[:strings.LastIndexByte(line, ' ')]
		if recorded[attempt] {
			continue
		}
		branch := concurrentBranch.FindString(attempt)
		if other, ok := inFlight[branch]; ok && other != attempt {
			u.t.Errorf("%s began before %s was recorded", attempt, other)
		}
		inFlight[branch] = attempt
	}
}

var concurrentBranch = regexp.MustCompile(`^both\[\d\](/batch/orders\[\d\])?`)

func summary(r *app.Report) []string {
	lines := []string{fmt.Sprint(r.Status, *r.Error)}
	for _, step := range r.Steps {
		lines = append(lines, fmt.Sprint(step.Path, " ", step.Attempt, step.Status, step.Error, value.JSON(step.Outputs)))
	}
	slices.Sort(lines)
	return lines
}

// attempts lists the effects that began, and checks that each step had one key.
func attempts(t *testing.T, u *user) []string {
	t.Helper()
	keys := map[string]string{}
	var begun []string
	for _, line := range u.lines("effects") {
		f := strings.Fields(line)
		if key, seen := keys[f[0]]; seen && key != f[2] {
			t.Errorf("%s had two idempotency keys", f[0])
		}
		keys[f[0]], begun = f[2], append(begun, f[0]+" "+f[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(begun)))
}

func checkUndoOrder(t *testing.T, r *app.Report) {
	t.Helper()
	ended := map[string]time.Time{}
	var last time.Time
	for _, step := range r.Steps {
		ended[string(step.Path)] = step.Ended
		undone, ok := strings.CutSuffix(string(step.Path), ":compensate")
		if !ok || strings.HasPrefix(undone, "doomed") {
			continue
		}
		if !last.IsZero() && ended[undone].After(last) {
			t.Errorf("%s was undone after a step that finished before it", undone)
		}
		last = ended[undone]
	}
}
