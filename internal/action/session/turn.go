package session

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/notify"
	"github.com/baton/baton/internal/action/objective/directive"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// MayAsk is for the system text of an agent whose questions get an answer. A model
// API has no other way to stop and ask.
const MayAsk = "If you cannot go on without an answer from a person, end your reply with a line that starts with NEED_INPUT: and holds your question."

// mostReplies bounds the questions that get the same stock reply.
const mostReplies = 10

type turn struct {
	Action *Action
	*agent.Conversation
	id string
}

// take returns the answer, and the name of the output that it is.
func (t *turn) take(ctx context.Context, prompt string) (key string, answer any, err error) {
	schema := t.Action.Schema
	if schema == nil {
		text, err := t.converse(ctx, prompt)
		return "text", text, err
	}
	prompt += "\n\nAnswer with JSON in a json code fence. It must satisfy this JSON Schema:\n" + value.JSON(schema.Document)
	for corrections := 0; ; corrections++ {
		text, err := t.converse(ctx, prompt)
		if err != nil {
			return "", nil, err
		}
		answer, miss := value.Parse(fenced(text))
		if miss == nil {
			miss = schema.Validate(answer)
		}
		if miss == nil {
			return "output", answer, nil
		} else if corrections == t.Action.Corrections {
			return "", nil, final("missing-output", "the reply does not fit outputSchema: %v", miss)
		}
		prompt = fmt.Sprintf("That answer cannot be used: %v\nAnswer again with only the corrected JSON, in a json code fence.", miss)
	}
}

var fence = regexp.MustCompile("(?ms)^[ \t]*```[ \t]*(\\w*)[ \t\r]*\n(.*?)```[ \t\r]*$")

// fenced returns the last json fence of a reply, or else its last fence, or else all of it.
func fenced(reply string) string {
	var json, other string
	for _, match := range fence.FindAllStringSubmatch(reply, -1) {
		if other = match[2]; strings.EqualFold(match[1], "json") {
			json = match[2]
		}
	}
	return cmp.Or(json, other, reply)
}

// converse goes on until the agent gives a reply that is no question.
func (t *turn) converse(ctx context.Context, prompt string) (string, error) {
	for asked := 0; ; asked++ {
		text, err := t.Say(ctx, prompt)
		if err != nil {
			return "", err
		} else if text = strings.TrimSpace(text); text == "" {
			return "", final("empty-turn", "the agent said nothing")
		}
		question := directive.Parse(text).Question
		switch asking := t.Action.Asking; {
		case question == "":
			return text, nil
		case asking.Escalate > 0:
			if prompt, err = t.escalate(ctx, question); err != nil {
				return "", err
			}
		case asking.Reply != "" && asked < mostReplies:
			prompt = asking.Reply
		default:
			return "", final("awaiting-input", "the agent stopped to ask: %s", question)
		}
	}
}

func (t *turn) escalate(ctx context.Context, question string) (string, error) {
	asking := t.Action.Asking
	q := program.Question{For: journal.ForInput, Prompt: question, Timeout: asking.Escalate}
	if asking.Webhook != "" {
		q.Announce = func() {
			_ = notify.Post(ctx, asking.Webhook, map[string]any{"type": "workflow:awaiting-input", "sessionId": t.id})
		}
	}
	answer, err := t.Ask(ctx, q)
	if err == nil && answer.Request == journal.Lapse {
		err = final("timeout", "nobody answered within %s: %s", asking.Escalate, question)
	}
	return cmp.Or(answer.Note, "Use your own judgement, and go on."), err
}
