package agent

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// An Action gives an agent one prompt, and takes its answer as the step's outputs.
type Action struct {
	Agent
	// Model gives "" for the runtime's own.
	Model  program.Expr[string]
	Prompt program.Expr[string]
	Schema *Schema
	// Title is the workflow's own word for this agent, or "".
	Title string
}

// Label implements [program.Action].
func (a *Action) Label() string { return strings.TrimSpace("agent " + a.Title) }

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	e := &effect{action: a, Kit: a.Kit()}
	var err error
	if e.Prompt, err = a.Prompt(s); err != nil {
		return nil, err
	}
	if e.Model, err = a.Model(s); e.Model == "" && a.Runtime != nil {
		e.Model = a.Runtime.Model
	}
	if a.Schema != nil {
		e.Schema = a.Schema.Document
	}
	return e, err
}

type effect struct {
	Model  string         `json:"model"`
	Prompt string         `json:"prompt"`
	Schema map[string]any `json:"schema"`
	Kit
	action *Action
}

func (e *effect) Rehearse() (string, map[string]any) {
	result := map[string]any{"text": ""}
	if schema := e.action.Schema; schema != nil {
		object, _ := schema.Example().(map[string]any)
		result = map[string]any{}
		maps.Copy(result, object) // it may be the schema's own const
	}
	result["agent_id"] = ""
	who := e.Model
	if who == "" {
		who = "a model"
	}
	return "ask " + who + ": " + strings.TrimSpace(e.Prompt), result
}

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	if strings.TrimSpace(e.Prompt) == "" {
		return nil, errors.New("the prompt is empty")
	}
	c := e.action.Begin(task, e.Model)
	defer c.End()
	result, err := e.answer(ctx, c)
	if err != nil {
		return nil, err
	}
	if _, taken := result["agent_id"]; !taken {
		result["agent_id"] = task.Identity().Key
	}
	return result, nil
}

func (e *effect) answer(ctx context.Context, c *Conversation) (map[string]any, error) {
	if e.action.Schema != nil {
		return c.structured(ctx, e.Prompt, e.action.Schema)
	}
	text, err := c.Say(ctx, e.Prompt)
	if err != nil || strings.TrimSpace(text) == "" {
		return map[string]any{}, err
	}
	return value.FromReply(text), nil
}
