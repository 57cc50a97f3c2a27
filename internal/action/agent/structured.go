package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// rememberFor is how long a model is taken to lack structured output. Servers
// gain it, so it is tried again now and then.
const rememberFor = 30 * 24 * time.Hour

const remembered = "remembered"

// A fallback records that the API's own structured output was given up.
type fallback struct {
	Reason string `json:"reason"`
	// Replay skips all that came before, and numbers what follows from here.
	tally
}

// structured gets an answer that fits the schema: from the API's own structured
// output, or else with the schema in the prompt and one chance to correct it.
func (c *Conversation) structured(ctx context.Context, prompt string, schema *Schema) (map[string]any, error) {
	if err := c.Ready(ctx); err != nil {
		return nil, err
	}
	// Many servers that hold a reply to a schema then let it call no tool.
	if len(c.setup.Tools) > 0 {
		return c.prompted(ctx, prompt, schema)
	}
	var reason string
	if !c.has(FallbackPart) {
		var answer map[string]any
		var err error
		if answer, reason, err = c.native(ctx, prompt, schema); reason == "" {
			return answer, err
		}
	}
	why, err := program.Record(c.task, FallbackPart, func() (fallback, error) { return fallback{reason, c.tally}, nil })
	if err != nil {
		return nil, err
	}
	c.messages, c.tally = nil, why.tally
	for n := range why.Calls {
		if name := guidancePart(n + 1); c.has(name) {
			prompt = Join("\n\n", prompt, c.task.Guidance(name))
		}
	}
	answer, err := c.prompted(ctx, prompt, schema)
	// Only an answer shows that structured output, and not the task, was the trouble.
	if err == nil && why.Reason != remembered {
		c.remember(ctx, schema)
	}
	return answer, err
}

// native gives a reason if the schema must go in the prompt instead.
func (c *Conversation) native(ctx context.Context, prompt string, schema *Schema) (answer map[string]any, reason string, err error) {
	if !c.has(modelPart(1)) && c.remembers(ctx, schema) {
		return nil, remembered, nil
	}
	text, err := c.say(ctx, prompt, schema)
	refusals := []int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusNotImplemented}
	if refusal, ok := errors.AsType[*statusError](err); ok && slices.Contains(refusals, refusal.status) {
		return nil, refusal.Error(), nil
	} else if err != nil {
		return nil, "", err
	}
	answer, miss := schema.Answer(text)
	if miss != nil {
		reason = "the reply does not fit: " + miss.Error()
	}
	return answer, reason, nil
}

func (c *Conversation) prompted(ctx context.Context, prompt string, schema *Schema) (map[string]any, error) {
	text, err := c.Say(ctx, prompt+"\n\nAnswer with one JSON object and nothing else. It must satisfy this JSON Schema:\n"+value.JSON(schema.Document))
	if err != nil {
		return nil, err
	}
	answer, miss := schema.Answer(text)
	if miss == nil {
		return answer, nil
	}
	if text, err = c.Say(ctx, fmt.Sprintf("That answer cannot be used: %v\nAnswer again with only the corrected JSON object.", miss)); err != nil {
		return nil, err
	}
	if answer, miss = schema.Answer(text); miss != nil {
		return nil, fmt.Errorf("the reply does not fit output_schema, even after a correction: %w", miss)
	}
	return answer, nil
}

// hints names what can be remembered: that the model keeps to no schema, or
// just not to this one, whose rarer keywords must not count against the others.
// A hint that cannot be read or written costs one call.
func (c *Conversation) hints(schema *Schema) (forModel, forSchema string) {
	forModel = fmt.Sprintf("no structured output: %s %s %s", c.Runtime.API, c.Runtime.BaseURL, c.model)
	return forModel, forModel + " " + value.JSON(schema.Document)
}

func (c *Conversation) remembers(ctx context.Context, schema *Schema) bool {
	s, err := c.Services.Store(ctx)
	forModel, forSchema := c.hints(schema)
	return err == nil && slices.ContainsFunc([]string{forModel, forSchema}, func(hint string) bool {
		until, _ := s.Hint(ctx, hint)
		return !until.IsZero()
	})
}

func (c *Conversation) remember(ctx context.Context, schema *Schema) {
	hint, forSchema := c.hints(schema)
	if !schema.Native().basic {
		hint = forSchema
	}
	if s, err := c.Services.Store(ctx); err == nil {
		_ = s.SetHint(hint, rememberFor)
	}
}
