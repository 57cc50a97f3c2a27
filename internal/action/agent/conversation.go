package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
)

// The names of a conversation's parts. The first three are followed by a number.
const (
	ModelPart    = "model_call"      // a [ModelCall]
	ToolPart     = "tool_call"       // a [ToolCall]
	GuidancePart = "guidance"        // text
	FallbackPart = "schema_fallback" // why the schema went in the prompt, as {reason}
	setupPart    = "setup"
)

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
	// These count what has happened so far, and so name the next of each.
	calls, uses, questions int
	tokens                 int64
	permits

	box *toolbox.Box // nil until something is about to be done for real
	// waits is set once the step is known to wait for something other than its servers.
	waits bool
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

// Ready makes sure that the conversation can begin, and spends nothing.
func (c *Conversation) Ready(ctx context.Context) error {
	if c.setup != nil {
		return nil
	}
	if _, done := c.task.Recall(setupPart); !done {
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

func (c *Conversation) systemText(ctx context.Context) (string, error) {
	sections := []string{c.System, describeSkills(c.Skills)}
	if c.Memory {
		s, err := c.Services.Store(ctx)
		if err != nil {
			return "", err
		}
		notes, err := state.Notes(s.Docs(ctx))
		if err != nil {
			return "", err
		}
		sections = append(sections, describeNotes(notes))
	}
	return Join("\n\n", sections...), nil
}

func describeNotes(notes []*state.Note) string {
	if len(notes) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("Keep these notes in mind:")
	for _, note := range notes {
		fmt.Fprintf(&text, "\n- [%s] %s", strings.ToUpper(note.Kind), note.Text)
	}
	return text.String()
}

// Join joins the texts that are not blank.
func Join(separator string, texts ...string) string {
	var kept []string
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, separator)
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
		if _, wentOn := c.task.Recall(fmt.Sprint(ToolPart, " ", c.uses+1)); !wentOn {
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
	answer, err := c.ask(ctx, program.Question{For: journal.ForInput, Prompt: question})
	return answer.Note, err
}

func (c *Conversation) ask(ctx context.Context, q program.Question) (journal.Message, error) {
	c.questions++
	answer, err := c.task.Ask(ctx, c.questions, q)
	c.waits = err != nil && ctx.Err() == nil
	return answer, err
}

// Tokens counts what the recorded calls so far have used.
func (c *Conversation) Tokens() int64 { return c.tokens }
