// Package objective is the step of a pipeline: an agent is briefed, works towards
// its objective, and says how that went in directives.
package objective

import (
	"context"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective/directive"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/value"
)

// Divider stands between the sections of a briefing, and before the task.
const Divider = "\n\n---\n\n"

// KickoffPart names the part that holds the briefing as it was sent.
const KickoffPart = "kickoff"

// An Action is one agent at one position of a pipeline.
type Action struct {
	agent.Agent
	Title string
	Model string
	// Briefing comes first in the agent's one message, and Task last.
	Briefing program.Expr[Briefing]
	Task     string
	// Turns is how often an agent that has not finished is prompted to go on. With
	// none, its first answer stands.
	Turns int
	// Gate has it give a verdict instead of an output.
	Gate, PassUnclear bool
	// Alone is set for a step that is run again by itself. It publishes nothing,
	// and does not wait for input.
	Alone bool
	Shelf Shelf
}

// A Briefing is what a step is told. Its JSON form must hold all of it that does
// not come from outside the run.
type Briefing interface {
	Text(Outside) string
}

// Outside is what a briefing takes from outside the run, once.
type Outside struct {
	Guidance string
	State    []*state.Entry
	// Board holds what earlier runs published, if the pipeline keeps that.
	Board []*state.Posting
}

// An Outcome is the step's outputs.
type Outcome struct {
	// Text is the output, or the reason for a verdict.
	Text    string            `json:"text"`
	Verdict directive.Verdict `json:"verdict,omitempty"`
	// Prose is Text without the artifacts.
	Prose     string     `json:"prose,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// Question is set if the agent was blocked. A person has since given Answer.
	Question string `json:"question,omitempty"`
	Answer   string `json:"answer,omitempty"`
}

// An Artifact is a titled piece of work.
type Artifact struct {
	Title string `json:"title"`
	Body  string `json:"body"`
}

// Label implements [program.Action].
func (a *Action) Label() string {
	if a.Gate {
		return "gate " + a.Title
	}
	return "agent " + a.Title
}

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	briefing, err := a.Briefing(s)
	return &effect{Model: a.Model, Briefing: briefing, Task: a.Task, Turns: a.Turns, Kit: a.Kit(), action: a}, err
}

type effect struct {
	Model    string   `json:"model"`
	Briefing Briefing `json:"briefing"`
	Task     string   `json:"task"`
	Turns    int      `json:"turns"`
	agent.Kit
	action *Action
}

func (e *effect) Rehearse() (string, map[string]any) {
	result := map[string]any{"text": ""}
	if e.action.Gate {
		result["verdict"] = string(directive.Pass)
	}
	return fmt.Sprintf("ask %s: %s", e.action.Title, strings.TrimSpace(e.Task)), result
}

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	a := e.action
	shelf := a.Shelf.open(a.Services.Store, task)
	var builtIn []toolbox.Server
	if a.Shelf.Tools {
		builtIn = append(builtIn, shelf.server())
	}
	c := a.Begin(task, a.Model, builtIn...)
	defer c.End()
	c.Lasting = a.Turns > 0
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	kickoff, err := program.Record(task, KickoffPart, func() (string, error) {
		outside, err := shelf.read(ctx)
		outside.Guidance = task.Guidance(agent.GuidancePart)
		return e.Briefing.Text(outside), err
	})
	if err != nil {
		return nil, err
	}
	outcome, err := a.pursue(ctx, c, agent.Join(Divider, kickoff, e.Task))
	switch {
	case err != nil || a.Alone:
	case outcome.Question != "":
		outcome.Answer, err = c.Input(ctx, outcome.Question)
	case !a.Gate:
		err = shelf.publish(ctx, outcome.Artifacts)
	}
	if err != nil {
		return nil, err
	}
	return value.From(outcome), nil
}
