package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// rememberFor is how long a model is taken to lack structured output. Servers
// gain it, so it is tried again now and then.
const rememberFor = 30 * 24 * time.Hour

// structured gets an answer that fits the schema: from the API's own structured
// output, or else with the schema in the prompt and one chance to correct it.
func (c *conversation) structured(ctx context.Context) (map[string]any, error) {
	native, err := c.task.Once("native", func() (any, journal.Usage, error) { return c.tryNative(ctx) })
	if err != nil {
		return nil, err
	}
	skipped := value.Get(native, "skipped")
	if skipped == nil {
		text, err := textOf(native)
		if err != nil {
			return nil, err
		}
		if answer, err := c.action.Schema.Answer(text); err == nil {
			return answer, nil
		}
	}

	answer, err := c.prompted(ctx)
	// Only an answer shows that structured output, and not the task, was the trouble.
	if err == nil && skipped != "remembered" {
		hint, forSchema := c.hints()
		if !c.action.Schema.Native().basic {
			hint = forSchema
		}
		_ = c.action.Services.Hints.SetHint(hint, rememberFor) // a lost hint costs one call
	}
	return answer, err
}

// hints names what can be remembered: that the model keeps to no schema, or
// just not to this one, whose rarer keywords must not count against the others.
func (c *conversation) hints() (forModel, forSchema string) {
	forModel = fmt.Sprintf("no structured output: %s %s %s", c.action.Runtime.API, c.action.Runtime.BaseURL, c.Model)
	return forModel, forModel + " " + value.JSON(c.Schema)
}

func (c *conversation) prompted(ctx context.Context) (map[string]any, error) {
	schema := c.action.Schema
	turns := []Message{{Text: c.Prompt + "\n\nAnswer with one JSON object and nothing else. It must satisfy this JSON Schema:\n" + value.JSON(c.Schema)}}
	text, err := c.turn(ctx, "prompted", Request{Messages: turns})
	if err != nil {
		return nil, err
	}
	answer, miss := schema.Answer(text)
	if miss == nil {
		return answer, nil
	}

	if strings.TrimSpace(text) == "" {
		text = "(nothing)" // the APIs refuse an empty turn
	}
	turns = append(turns, Message{Text: text}, Message{Text: fmt.Sprintf("That answer cannot be used: %v\nAnswer again with only the corrected JSON object.", miss)})
	if text, err = c.turn(ctx, "corrected", Request{Messages: turns}); err != nil {
		return nil, err
	}
	if answer, miss = schema.Answer(text); miss != nil {
		return nil, fmt.Errorf("the reply does not fit output_schema, even after a correction: %w", miss)
	}
	return answer, nil
}

func (c *conversation) tryNative(ctx context.Context) (any, journal.Usage, error) {
	forModel, forSchema := c.hints()
	for _, hint := range []string{forModel, forSchema} {
		if known, _ := c.action.Services.Hints.HasHint(ctx, hint); known {
			return map[string]any{"skipped": "remembered"}, journal.Usage{}, nil
		}
	}
	part, usage, err := c.call(ctx, Request{Messages: []Message{{Text: c.Prompt}}, Schema: c.action.Schema})
	if refusal, ok := errors.AsType[*statusError](err); ok {
		switch refusal.status {
		case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusNotImplemented:
			return map[string]any{"skipped": refusal.Error()}, journal.Usage{}, nil
		}
	}
	return part, usage, err
}
