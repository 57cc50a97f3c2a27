package e2e

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

const scoreSchema = "output_schema: { type: object, required: [score], properties: { score: { type: number } } }"

func inTurnOf(replies ...testkit.Reply) func(testkit.Request) testkit.Reply {
	return func(r testkit.Request) testkit.Reply { return replies[min(r.N, len(replies)-1)] }
}

func TestANoteOutlivesTheFallbackToAPromptedSchema(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, fortyCents+"steps: [ { type: agent, prompt: First. }, { type: agent, prompt: Rate., "+scoreSchema+" } ]",
		inTurnOf(costsFortyCents(testkit.Request{}), testkit.Reply{Text: "Good."}, testkit.Reply{Text: `{"score":1}`}))
	u.parks(journal.ForBudget, "the run's budget", "run", "w.yaml", "--budget", "0.1")
	u.run(0, "resume", "last", "--budget", "5", "--note", "Be strict.")
	for _, r := range model.Requests()[1:] {
		if strings.Count(r.Prompt, "Be strict.") != 1 {
			t.Errorf("call %d was prompted with %q", r.N, r.Prompt)
		}
	}
}

func TestReplayKeepsCountOfWhatCameBeforeAFallback(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "steps: [ { type: agent, prompt: Rate., max_steps: 1, "+scoreSchema+" } ]",
		inTurnOf(toolCalls("early"), testkit.Reply{Text: "Good."}, toolCalls("late"), testkit.Reply{Text: `{"score":1}`}))
	u.parks(journal.ForInput, "max_steps", "run", "w.yaml")
	u.parks(journal.ForInput, "max_steps", "resume", "last", "--note", "First answer.")
	u.run(0, "resume", "last", "--note", "Second answer.")
	if last := model.Requests()[3]; last.Last != "Second answer." || !strings.Contains(last.Results[0], `"late"`) {
		t.Errorf("the last request was %+v", last)
	}
}
