package objective

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective/directive"
)

const (
	// mostIdleTurns is how many further turns may pass without new progress.
	mostIdleTurns = 3

	goOn = "You have not ended with OBJECTIVE_COMPLETE or NEED_INPUT, so go on with your objective. Report how far you are with a PROGRESS line."

	voteAgain = "Your answer has no verdict. Reply with one line and nothing else: OBJECTIVE_COMPLETE, a colon, PASS or FAIL, a colon, and your reason."

	// Protocol is for the system text of an agent that has more than one turn.
	Protocol = `You work in turns, and are prompted again until you finish. Steer that with these directives, each at the start of a line of the last message of a turn:
PROGRESS: <0 to 100> | <what you are doing>
ARTIFACT: <title>, then the content on the lines below it, then END_ARTIFACT on a line of its own
NEED_INPUT: <question>, only if you cannot go on without a person
OBJECTIVE_COMPLETE: <summary>, when you are done`
)

// pursue takes turns until the agent is done or blocked.
func (a *Action) pursue(ctx context.Context, c *agent.Conversation, prompt string) (Outcome, error) {
	if strings.TrimSpace(prompt) == "" {
		return Outcome{}, errors.New("the agent has no task")
	}
	var artifacts []Artifact
	progress, idle := -1, 0
	for turn := 0; ; turn, prompt = turn+1, goOn {
		text, err := say(ctx, c, prompt)
		if err != nil {
			return Outcome{}, err
		}
		m := directive.Parse(text)
		artifacts = revise(artifacts, m.Artifacts)
		if m.Progress != nil && *m.Progress != progress {
			progress, idle = *m.Progress, 0
		} else if turn > 0 {
			idle++
		}
		switch done := m.Complete || a.Turns == 0; {
		case m.Question != "":
			return Outcome{Question: m.Question}, nil
		case done && a.Gate:
			return a.judge(ctx, c, text)
		case done:
			return a.deliver(m, artifacts), c.CheckAllowance(ctx)
		case turn == a.Turns:
			return Outcome{Question: fmt.Sprintf("The agent has used up its turns (max_steps: %d) and has not finished. How should it go on?", turn)}, nil
		case idle == mostIdleTurns:
			return Outcome{Question: fmt.Sprintf("The agent has made no progress in %d turns. How should it go on?", idle)}, nil
		}
	}
}

// revise adds a turn's artifacts, which replace those of earlier turns by title.
func revise(artifacts []Artifact, newer []directive.Artifact) []Artifact {
	artifacts = slices.DeleteFunc(artifacts, func(old Artifact) bool {
		return slices.ContainsFunc(newer, func(a directive.Artifact) bool { return a.Title == old.Title })
	})
	for _, a := range newer {
		artifacts = append(artifacts, Artifact(a))
	}
	return artifacts
}

func say(ctx context.Context, c *agent.Conversation, prompt string) (string, error) {
	before := c.Tokens()
	text, err := c.Say(ctx, prompt)
	if err == nil && strings.TrimSpace(text) == "" && c.Tokens() == before {
		err = errors.New("the model gave no text and used no tokens")
	}
	return text, err
}

func (a *Action) deliver(m directive.Message, artifacts []Artifact) Outcome {
	// An agent with turns may be the only one to say what came of them all.
	if a.Turns > 0 && len(artifacts) == 0 && m.Output != "" {
		return Outcome{Text: m.Output, Artifacts: []Artifact{{"Result", m.Output}}}
	}
	return Outcome{Text: m.Output, Prose: m.Prose, Artifacts: artifacts}
}

func (a *Action) judge(ctx context.Context, c *agent.Conversation, text string) (Outcome, error) {
	verdict, reason := directive.Judge(text)
	if verdict == directive.Unclear && a.PassUnclear {
		verdict = directive.Pass
	} else if verdict == directive.Unclear {
		text, err := say(ctx, c, voteAgain)
		if err != nil {
			return Outcome{}, err
		}
		if verdict, reason = directive.Judge(text); verdict == directive.Unclear {
			return Outcome{}, errors.New("the gate gave no verdict, though it was asked twice")
		}
	}
	return Outcome{Text: reason, Verdict: verdict}, c.CheckAllowance(ctx)
}
