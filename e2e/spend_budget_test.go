package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

// At fortyCents, each call that costsFortyCents answers costs that much.
const fortyCents = "pricing: { models: { small: { input: 2, output: 20 } } }\n"

func costsFortyCents(testkit.Request) testkit.Reply {
	return testkit.Reply{Text: "Done.", In: 100_000, Out: 10_000}
}

func expectCost(t *testing.T, r *app.Report, want float64) {
	t.Helper()
	if r.Usage.Cost == nil || *r.Usage.Cost != want {
		t.Fatalf("the usage is %+v, want $%v", r.Usage, want)
	}
}

func numbersUpTo(n int) string {
	numbers := make([]string, n)
	for i := range numbers {
		numbers[i] = fmt.Sprint(i + 1)
	}
	return "[" + strings.Join(numbers, ", ") + "]"
}

func TestOneTotalCoversRetriesChildrenAndRestarts(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, fortyCents+`
steps:
  - { type: agent, prompt: Unpriced., model: home-made }
  - { retry: { max: 1, backoff: 1ms }, steps: [ { type: agent, prompt: Twice. }, { command: [sh, -c, "test -e tried || ! touch tried"] } ] }
  - command: [sh, -c, "echo x >> held; `+holdUntilGo+`"]
  - call: ./child.yaml`, costsFortyCents)
	u.write("child.yaml", "steps: [ { type: agent, prompt: Third. }, { type: agent, prompt: Fourth. } ]")
	p := u.start("run", "w.yaml", "--budget", "1")
	u.awaitLines("held", 1)
	p.signal(syscall.SIGKILL)
	u.write("go", "")

	r := u.parks(journal.ForBudget, "$1.20 used of $1.00", "resume", "last")
	if usage := r.Usage; usage.Cost != nil || usage.KnownCost != 1.2 || usage.UnpricedTokens != 110_000 {
		t.Errorf("the usage is %+v", usage)
	}
	u.parks(journal.ForBudget, "$1.20 used of $1.10", "resume", "last", "--budget", "1.1")
	u.parks(journal.ForBudget, "$1.20 used of $1.10", "resume", "last")
	if p := u.start("resume", "last", "--budget", "2", "-o", "json").expect(0); !strings.Contains(strings.Join(strings.Fields(p.stdout.String()), ""), `"cost_usd":null`) {
		t.Errorf("got %s", &p.stdout)
	}
	expectModelCalls(t, model, 5)
}

func TestFiftyAgentsPassACapByOneCallAtMost(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, fortyCents+"steps: [ { for_each: "+numbersUpTo(50)+", parallel: true, concurrency: 50, type: agent, prompt: Work. } ]", costsFortyCents)
	expectCost(t, u.parks(journal.ForBudget, "the run's budget", "run", "w.yaml", "--budget", "1"), 1.2)
	expectCost(t, u.parks(journal.ForBudget, "the run's budget", "resume", "last", "--budget", "10.1"), 10.4)
	expectCost(t, u.run(0, "resume", "last", "--budget", "21"), 20)
	expectModelCalls(t, model, 50)
}

func TestTokensOfUnknownPriceHaveACeiling(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "steps: [ { for_each: "+numbersUpTo(9)+", type: agent, prompt: Work. } ]", costsFortyCents)
	u.parks(journal.ForBudget, "880000 tokens of unknown price", "run", "w.yaml", "--budget", "1")
	expectModelCalls(t, model, 8)
}

func TestWhichPriceApplies(t *testing.T) {
	t.Parallel()
	const listed = "claude-3-5-haiku-latest"
	for _, c := range []struct {
		name, model, file, config string
		want                      float64
	}{
		{"the list", listed, "default: { input: 9, output: 9 }", "", 0.12},
		{"the config over the list", listed, "", `models: { "claude-*": { input: 1, output: 0 } }`, 0.1},
		{"the file over the config", listed, `models: { "*": { input: 2, output: 0 } }`, `models: { "claude-*": { input: 1, output: 0 } }`, 0.2},
		{"the first that fits", "small", `models: { "sm*": { input: 3, output: 0 }, "*": { input: 2, output: 0 } }`, "", 0.3},
		{"the default", "small", "", "default: { input: 4, output: 0 }", 0.4},
		{"free", "small", "models: { small: { input: 0, output: 0 } }", "", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u, _ := agentUser(t, "pricing: { "+c.file+" }\nsteps: [ { type: agent, prompt: Work., model: "+c.model+" } ]", costsFortyCents)
			u.write("config.yaml", "pricing: { "+c.config+" }")
			expectCost(t, u.run(0, "run", "w.yaml", "--config", "config.yaml"), c.want)
		})
	}
}

func TestATokenBudgetIsRaisedInTheFile(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, ledgerFlow("token_budget: 200"), inOrder(toolCalls("read a"), toolCalls("read b"), toolCalls("read c")))
	u.parks(journal.ForBudget, "token_budget is spent (220 tokens used of 200)", "run", "w.yaml")
	u.expectLines("calls", "read a")
	u.replaceIn("w.yaml", "token_budget: 200", "token_budget: oops")
	if p := u.start("resume", "last").expect(3); !strings.Contains(p.stderr.String(), "cannot be read") {
		t.Errorf("got %q", &p.stderr)
	}
	u.replaceIn("w.yaml", "token_budget: oops", "token_budget: 1k")
	u.answers("did read a; did read b; did read c", "resume", "last")
	expectModelCalls(t, model, 4)
}

func TestARequestIsStillOpenAfterABudgetHasHeldItsStep(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, ledgerFlow("token_budget: 1k"), inOrder(toolCalls("post a")))
	u.parks(journal.ForPermission, "post", "run", "w.yaml")
	u.replaceIn("w.yaml", "token_budget: 1k", "token_budget: 10")
	u.parks(journal.ForBudget, "token_budget", "resume", "last")
	u.replaceIn("w.yaml", "token_budget: 10", "token_budget: 1k")
	u.parks(journal.ForPermission, "post", "resume", "last")
	u.answers("did post a", "approve", "last")
}

func TestAWindowCountsAcrossRuns(t *testing.T) {
	t.Parallel()
	const budget = "budget: { window: 1h, max_cost_usd: 0.5 }"
	for name, section := range map[string]string{
		"policy.budget":    "policy: { " + budget + " }",
		"the runtime paid": "runtimes: { paid: { use: openai, models: { default: small }, " + budget + " } }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const steps = "steps: [ { type: agent, prompt: Work. } ]"
			// The first file reaches the budget in two ways, and must count once.
			u, model := agentUser(t, "imports: [limits.yaml]\n"+steps, costsFortyCents)
			u.write("other.yaml", steps)
			u.write("limits.yaml", section)
			u.write("config.yaml", "imports: [limits.yaml]\n"+fortyCents)
			u.run(0, "run", "w.yaml", "--config", "config.yaml")
			u.run(0, "run", "other.yaml", "--config", "config.yaml")
			r := u.parks(journal.ForBudget, name+" is spent ($0.80 used of $0.50)", "run", "w.yaml", "--config", "config.yaml")
			if expectModelCalls(t, model, 2); r.Waits[0].Until.IsZero() {
				t.Errorf("the wait has no end: %+v", r.Waits)
			}
			u.replaceIn("limits.yaml", "0.5", "1")
			u.run(0, "resume", "last")
		})
	}
}

func TestACancelledCallIsPaidFor(t *testing.T) {
	t.Parallel()
	api := chatAPI()
	s := api.serve(t, inTurn(api.sends(strings.Repeat("word ", 79)+"last\n", ""), staysSilent))
	u := s.user(t, "")
	p := u.start("run", "w.yaml")
	testkit.Eventually(t, "the reply has begun", func() bool {
		logs := u.start("logs", "last")
		return logs.wait() == 0 && strings.Contains(logs.stdout.String(), "word last")
	})
	u.start("cancel", "last").wait()
	p.expect(4)
	if usage := u.run(0, "runs", "last").Usage; usage.Calls != 1 || usage.EstimatedCalls != 1 || usage.OutputTokens != 100 || usage.InputTokens == 0 {
		t.Errorf("the usage is %+v", usage)
	}
}

func TestServeGoesOnWhenAWindowHasRoomAgain(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, fortyCents+`
policy: { budget: { window: 2s, max_cost_usd: 0.3 } }
steps: [ { type: agent, prompt: First. }, { type: agent, prompt: Second. } ]`, costsFortyCents)
	d := u.serve("w.yaml")
	id := d.begin(t, "w")
	d.awaitStatus(t, id, "completed")
	expectModelCalls(t, model, 2)
	if logs := u.start("logs", id, "-o", "json").expect(0); strings.Count(logs.stdout.String(), "policy.budget is spent") != 1 {
		t.Errorf("the run did not wait just once:\n%s", &logs.stdout)
	}
}
