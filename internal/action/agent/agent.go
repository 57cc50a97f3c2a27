// Package agent is the step that asks a model. The APIs' own SDKs are in its
// subpackages, so that a program links only those that it hands in.
package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// DefaultIdle is how long a model may stay silent before the attempt fails.
const DefaultIdle = 15 * time.Minute

// ErrNoModel is the error of a step for which the user has named nobody to pay.
var ErrNoModel = errors.New("no model is named for this agent step: pass --model PROVIDER/NAME " +
	"(anthropic, openai or ollama), set BATON_MODEL, or give the file a default under runtimes")

// Services are what all agent steps share.
type Services struct {
	Connectors map[API]Connector
	Hints      Hints
}

// Hints remembers across runs which models cannot be held to a schema.
type Hints interface {
	HasHint(ctx context.Context, name string) (bool, error)
	SetHint(name string, keep time.Duration) error
}

// An Action sends one prompt, and takes the reply as the step's outputs.
type Action struct {
	Services Services
	// Runtime is nil if the user has named none.
	Runtime *Runtime
	// Model gives "" for the runtime's own.
	Model     program.Expr[string]
	Prompt    program.Expr[string]
	Schema    *Schema
	MaxTokens int
	Idle      time.Duration
	Limit     program.Limit
	// Role is the workflow's own word for this agent, or "".
	Role string
}

// Label implements [program.Action].
func (a *Action) Label() string { return strings.TrimSpace("agent " + a.Role) }

// Check implements [program.Checker].
func (a *Action) Check() error {
	switch {
	case a.Runtime == nil:
		return ErrNoModel
	case !IsBaseURL(a.Runtime.BaseURL):
		return fmt.Errorf("the model's base URL %q must start with http:// or https://", a.Runtime.BaseURL)
	case a.Runtime.Lacks != "":
		return &program.Blocked{Reason: "the model needs a key: " + a.Runtime.Lacks}
	}
	return nil
}

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	e := &effect{action: a}
	var err error
	if e.Prompt, err = a.Prompt(s); err != nil {
		return nil, err
	}
	if e.Model, err = a.Model(s); e.Model == "" && a.Runtime != nil {
		e.Model = a.Runtime.Model
	}
	if a.Schema != nil {
		e.Schema = a.Schema.document
	}
	return e, err
}

type effect struct {
	Model  string         `json:"model"`
	Prompt string         `json:"prompt"`
	Schema map[string]any `json:"schema"`

	action *Action
}

func (e *effect) Rehearse() (string, map[string]any) {
	result := map[string]any{"text": ""}
	if schema := e.action.Schema; schema != nil {
		object, _ := example(schema.validator).(map[string]any)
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
	if err := e.action.Check(); err != nil {
		return nil, err
	}
	if strings.TrimSpace(e.Prompt) == "" {
		return nil, errors.New("the prompt is empty")
	}
	if e.Model == "" {
		return nil, errors.New("model is empty, and the runtime has no default model")
	}
	connect, ok := e.action.Services.Connectors[e.action.Runtime.API]
	if !ok {
		return nil, fmt.Errorf("this program was built without the %s API", e.action.Runtime.API)
	}
	c := &conversation{effect: e, task: task, model: connect(e.action.Runtime.Endpoint), log: task.Output("reply")}
	answer := c.plain
	if e.Schema != nil {
		answer = c.structured
	}
	result, err := answer(ctx)
	if err != nil {
		return nil, err
	}
	if _, taken := result["agent_id"]; !taken {
		result["agent_id"] = task.Identity().Key
	}
	return result, nil
}

// A conversation is one attempt at an agent step. Each of its calls is recorded
// under a name, so that an interrupted attempt never pays for one twice.
type conversation struct {
	*effect
	task  program.Task
	model Model
	log   io.Writer
}

func (c *conversation) plain(ctx context.Context) (map[string]any, error) {
	text, err := c.turn(ctx, "reply", Request{Messages: []Message{{Text: c.Prompt}}})
	if err != nil || strings.TrimSpace(text) == "" {
		return map[string]any{}, err
	}
	return value.FromReply(text), nil
}

// turn returns the text of a finished reply.
func (c *conversation) turn(ctx context.Context, name string, request Request) (string, error) {
	part, err := c.task.Once(name, func() (any, journal.Usage, error) { return c.call(ctx, request) })
	if err != nil {
		return "", err
	}
	return textOf(part)
}

// call gives the reply in the form in which it is recorded. A stream that began
// is paid for, so one that fails is recorded too, unless the step is being stopped.
func (c *conversation) call(step context.Context, request Request) (any, journal.Usage, error) {
	ctx, abort := context.WithCancelCause(step)
	defer abort(nil)
	idle := time.AfterFunc(c.action.Idle, func() { abort(fmt.Errorf("the model was silent for %s (idle_timeout)", c.action.Idle)) })
	defer idle.Stop()

	request.Model, request.MaxTokens = c.Model, c.action.MaxTokens
	size, began := 0, false
	reply, err := c.model.Complete(ctx, request, func(text string) {
		began = true
		idle.Reset(c.action.Idle)
		if size += len(text); size > c.action.Limit.Max {
			abort(fmt.Errorf("the reply in bytes is over %s", c.action.Limit))
		}
		_, _ = io.WriteString(c.log, text) // the log takes everything
	})
	if size > 0 && !strings.HasSuffix(reply.Text, "\n") {
		_, _ = io.WriteString(c.log, "\n")
	}
	reply.Usage.Calls = 1
	switch {
	case ctx.Err() != nil && (err != nil || reply.End == "" || size > c.action.Limit.Max):
		err = context.Cause(ctx)
	case err != nil:
		err = plainly(err, began)
	case !began:
		err = errors.New("the server's answer is not a stream of this API's events: check the base URL")
	default:
		return map[string]any{"text": strings.ToValidUTF8(reply.Text, "\uFFFD"), "end": string(reply.End)}, reply.Usage, nil
	}
	if !began || step.Err() != nil {
		return nil, journal.Usage{}, err
	}
	return map[string]any{"error": err.Error()}, reply.Usage, nil
}

// plainly says what went wrong with a call, without the wrapping of the SDKs.
func plainly(err error, began bool) error {
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal
	}
	if event, ok := errors.AsType[*eventError](err); ok {
		return event
	}
	if failed, ok := errors.AsType[*url.Error](err); ok && !began {
		return fmt.Errorf("the model API cannot be reached: %w", failed)
	}
	return fmt.Errorf("the stream ended before the reply did: %w", err)
}

// textOf refuses a recorded reply that the model did not finish.
func textOf(part any) (string, error) {
	if message, failed := value.Get(part, "error").(string); failed {
		return "", errors.New(message)
	}
	text := value.Text(value.Get(part, "text"))
	switch end := End(value.Text(value.Get(part, "end"))); end {
	case Finished:
		return text, nil
	case Truncated:
		return "", errors.New("the reply was cut off at the token limit: raise max_tokens, or ask for less")
	case Refused:
		return "", errors.New(strings.TrimSuffix("the model refused: "+text, ": "))
	case "":
		return "", errors.New("the stream ended before the reply did")
	default:
		return "", fmt.Errorf("the reply ended early: %s", end)
	}
}
