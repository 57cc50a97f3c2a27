package e2e

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

func TestAQuotaHoldsAFanOutAcrossARestart(t *testing.T) {
	t.Parallel()
	const turnedAway = 6
	u, model := agentUser(t, `
timeout: 6s
steps:
  - for_each: `+numbersUpTo(20)+`
    parallel: true
    concurrency: 4
    steps: [ { type: agent, prompt: Work., timeout: 5s, retry: { max: 1, backoff: 1ms } } ]`, func(r testkit.Request) testkit.Reply {
		if r.N == turnedAway {
			return testkit.Reply{Status: http.StatusTooManyRequests, RetryAfter: "7"} // longer than either timeout
		}
		return testkit.Reply{Text: "Done."}
	})
	p := u.start("run", "w.yaml")
	awaitModelCalls(t, model, turnedAway+1)
	var held *app.Report
	testkit.Eventually(t, "every item in flight waits", func() bool {
		held = u.run(0, "runs", "last")
		return held.Status != journal.Running
	})
	p.signal(syscall.SIGKILL)
	if len(held.Waits) == 0 || held.Waits[0].Kind != journal.ForQuota {
		t.Fatalf("the run is %s, and waits for %+v", held.Status, held.Waits)
	}

	r := u.run(0, "resume", "last")
	expectModelCalls(t, model, 21)
	until := slices.MinFunc(held.Waits, func(a, b app.Wait) int { return a.Until.Compare(b.Until) }).Until
	for _, step := range r.Steps {
		if step.Attempt != 1 || step.Ended.Before(until) && !hasEndedIn(held, step.Path) {
			t.Errorf("got %+v, with a wait until %s", step, until)
		}
	}
}

func hasEndedIn(r *app.Report, path journal.Path) bool {
	return slices.ContainsFunc(r.Steps, func(step app.Step) bool { return step.Path == path && step.Status == journal.Completed })
}

func TestAQuotaHoldsTheCallsInLineAndOtherRuns(t *testing.T) {
	t.Parallel()
	// So small a budget admits one call at a time.
	u, model := agentUser(t, fortyCents+"steps: [ { for_each: "+numbersUpTo(8)+", parallel: true, concurrency: 8, type: agent, prompt: Work. } ]",
		func(testkit.Request) testkit.Reply {
			return testkit.Reply{Status: http.StatusTooManyRequests, RetryAfter: "600"}
		})
	for runs := 1; runs <= 2; runs++ {
		p := u.start("run", "w.yaml", "--budget", "0.1")
		testkit.Eventually(t, "the run waits", func() bool {
			list := u.start("runs")
			return list.wait() == 0 && strings.Count(list.stdout.String(), "waiting") == runs
		})
		defer p.signal(syscall.SIGKILL)
	}
	expectModelCalls(t, model, 1)
}
