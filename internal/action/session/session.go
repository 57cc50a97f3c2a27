// Package session is the agent step of WORKFLOW.md: one turn in a conversation that
// later steps may continue.
//
// A session is no more than a step's outputs, which hold its messages. So it needs
// no store of its own, and outlasts a restart, a retry and a cache like any result.
package session

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

// MessagesKey is the output that holds the conversation, if it is kept.
const MessagesKey = "messages"

// IDPart is the part that records the session's id, for those who follow a turn that
// has not ended.
const IDPart = "session"

// An Action gives {sessionId, text} or, with a schema, {sessionId, output}.
type Action struct {
	agent.Agent
	Model  string
	Prompt program.Expr[string]
	// Earlier, if set, gives the outputs of the turn before. Keeps is set if there may be a next.
	Earlier program.Expr[any]
	Keeps   bool

	Schema      *schema.Schema
	Corrections int
	Asking      Asking
	// Refusal, if set, is why the step must fail without doing anything.
	Refusal *program.Error
}

// Asking says what happens when the agent stops to ask. By default the step fails.
type Asking struct {
	// Reply, if set, answers every question.
	Reply string
	// Escalate, if set, is how long a person has to answer. Webhook is told of each question.
	Escalate time.Duration
	Webhook  string
}

// Label implements [program.Action].
func (a *Action) Label() string { return strings.TrimSpace("agent " + a.Model) }

// Check implements [program.Checker]. A refusal is the step's own failure.
func (a *Action) Check() error {
	if a.Refusal == nil {
		return a.Agent.Check()
	}
	return nil
}

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	if a.Refusal != nil {
		return nil, a.Refusal
	}
	e := &effect{Model: a.Model, Keeps: a.Keeps, Kit: a.Kit(), action: a}
	var err error
	if e.Prompt, err = a.Prompt(s); err == nil && a.Earlier != nil {
		e.Earlier, err = a.Earlier(s)
	}
	if a.Runtime != nil {
		e.Adapter = a.Runtime.BaseURL
	}
	if a.Schema != nil {
		e.Schema = a.Schema.Document
	}
	return e, err
}

type effect struct {
	Adapter string         `json:"adapter"`
	Model   string         `json:"model"`
	Prompt  string         `json:"prompt"`
	Earlier any            `json:"earlier"`
	Keeps   bool           `json:"keeps"`
	Schema  map[string]any `json:"schema"`
	agent.Kit
	action *Action
}

func (e *effect) Rehearse() (string, map[string]any) {
	result := map[string]any{"sessionId": "", "text": ""}
	if e.action.Schema != nil {
		result = map[string]any{"sessionId": "", "output": e.action.Schema.Example()}
	}
	return "ask " + e.Model + ": " + strings.TrimSpace(e.Prompt), result
}

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	if strings.TrimSpace(e.Prompt) == "" {
		return nil, final("empty-prompt", "the prompt is empty")
	}
	t := &turn{Action: e.action, Conversation: e.action.Begin(task, e.Model), id: task.Identity().Key}
	defer t.End()
	if t.Lasting = e.Keeps; e.Earlier != nil {
		messages, err := value.As[[]agent.Message](value.Get(e.Earlier, MessagesKey))
		if err != nil {
			return nil, err
		}
		t.id = value.Text(value.Get(e.Earlier, "sessionId"))
		t.Follow(messages)
	}
	if _, err := program.Record(task, IDPart, func() (string, error) { return t.id, nil }); err != nil {
		return nil, err
	}
	key, answer, err := t.take(ctx, e.Prompt)
	if err != nil {
		return nil, err
	}
	outputs := map[string]any{"sessionId": t.id, key: answer}
	if e.Keeps {
		outputs[MessagesKey] = value.From(t.Messages())
	}
	return outputs, nil
}

func final(code, format string, args ...any) *program.Error {
	return &program.Error{Code: code, Message: fmt.Sprintf(format, args...), Final: true}
}
