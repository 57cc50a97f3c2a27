package agent

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// The names of a conversation's parts. The first three are followed by a number.
const (
	ModelPart    = "model_call"      // a [ModelCall]
	ToolPart     = "tool_call"       // a [ToolCall]
	GuidancePart = "guidance"        // text
	FallbackPart = "schema_fallback" // why the schema went in the prompt, as {reason}
	setupPart    = "setup"
)

func modelPart(n int) string    { return fmt.Sprint(ModelPart, " ", n) }
func toolPart(n int) string     { return fmt.Sprint(ToolPart, " ", n) }
func guidancePart(n int) string { return fmt.Sprint(GuidancePart, " ", n) }

// A Conversation is one attempt at a step. Only one goroutine may use it.
type Conversation struct {
	*Agent
	// Lasting tells of more turns to come, so that the first is worth caching.
	Lasting bool

	task    program.Task
	model   string
	log     io.Writer
	builtIn []toolbox.Server

	setup    *setup
	messages []Message
	tokens   int64
	tally
	permits

	box *toolbox.Box // nil until something is about to be done for real
	// waits is set once the step is known to wait for something other than its servers.
	waits bool
}

// A tally counts what has happened so far, and so names the next of each.
type tally struct {
	Calls     int `json:"calls"`
	Uses      int `json:"uses,omitempty"`
	Questions int `json:"questions,omitempty"`
}

// A setup is how each request begins. It is recorded, because notes and tools
// may change while a step waits, and a conversation's beginning must not.
type setup struct {
	System string         `json:"system,omitempty"`
	Tools  []toolbox.Tool `json:"tools,omitempty"`
}

// Begin returns the conversation of a task, which must be ended.
func (a *Agent) Begin(task program.Task, model string, builtIn ...toolbox.Server) *Conversation {
	return &Conversation{
		Agent: a, task: task, model: model, log: task.Output("reply"), builtIn: builtIn,
		permits: permits{always: map[string]bool{}, doubts: map[string]*doubt{}},
	}
}

func (c *Conversation) has(part string) bool {
	_, finished := c.task.Recall(part)
	return finished
}

// Ready makes sure that the conversation can begin, and spends nothing.
func (c *Conversation) Ready(ctx context.Context) error {
	if c.setup != nil {
		return nil
	}
	if !c.has(setupPart) {
		if err := c.clear(ctx); err != nil {
			return err
		}
	}
	var err error
	c.setup, err = program.Record(c.task, setupPart, func() (*setup, error) {
		system, err := c.systemText(ctx)
		s := &setup{System: system}
		if c.box != nil {
			s.Tools = c.box.Tools()
		}
		return s, err
	})
	return err
}

// clear checks all that must hold before a model call, cheapest first.
func (c *Conversation) clear(ctx context.Context) error {
	if err := c.Check(); err != nil {
		return err
	}
	if c.model == "" {
		return errors.New("model is empty, and the runtime has no default model")
	}
	treasury := c.Services.treasury
	err := treasury.CheckQuota(ctx, c.account())
	if err == nil {
		err = treasury.Check(ctx, c.budgets()...)
	}
	if err != nil {
		return c.waiting(err)
	}
	return c.attach(ctx)
}

// waiting passes on an error, and notes whether it has the step wait.
func (c *Conversation) waiting(err error) error {
	_, c.waits = errors.AsType[*program.Blocked](err)
	return err
}

// Say takes one turn: the model uses tools until it answers.
func (c *Conversation) Say(ctx context.Context, text string) (string, error) {
	return c.say(ctx, text, nil)
}

func (c *Conversation) say(ctx context.Context, text string, schema *Schema) (string, error) {
	if err := c.Ready(ctx); err != nil {
		return "", err
	}
	for next, calls := (Message{Text: text}), 1; ; calls++ {
		reply, err := c.call(ctx, next, schema)
		if err != nil || len(reply.Calls) == 0 {
			return reply.Text, err
		}
		if !c.has(toolPart(c.Uses + 1)) {
			if err := c.CheckAllowance(ctx); err != nil {
				return "", err
			}
		}
		next = Message{}
		if calls%c.MaxCalls == 0 {
			question := fmt.Sprintf("The agent has made %d model calls without an answer (max_steps). Resuming allows %d more.", calls, c.MaxCalls)
			if next.Text, err = c.Input(ctx, question); err != nil {
				return "", err
			}
		}
		for _, call := range reply.Calls {
			result, err := c.use(ctx, call)
			if err != nil {
				return "", err
			}
			next.Results = append(next.Results, Result{call.ID, result})
		}
	}
}

// Input has the step wait until a person resumes it, and returns their note.
func (c *Conversation) Input(ctx context.Context, question string) (string, error) {
	answer, err := c.Ask(ctx, program.Question{For: journal.ForInput, Prompt: question})
	return answer.Note, err
}

// Ask returns the answer to a question, or has the step wait for it.
func (c *Conversation) Ask(ctx context.Context, q program.Question) (journal.Message, error) {
	c.Questions++
	answer, err := c.task.Ask(ctx, c.Questions, q)
	c.waits = err != nil && ctx.Err() == nil
	return answer, err
}

// Tokens counts what the recorded calls so far have used.
func (c *Conversation) Tokens() int64 { return c.tokens }

// Messages returns all that has been said, which another conversation can follow.
func (c *Conversation) Messages() []Message { return c.messages }

// Follow has the conversation go on from the messages of another. It comes before
// the first turn.
func (c *Conversation) Follow(messages []Message) { c.messages = messages }
