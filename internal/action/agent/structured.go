package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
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
	schema, hints := c.action.Schema, c.action.Services.Hints
	hint := fmt.Sprintf("no structured output: %s %s %s", c.action.Runtime.API, c.action.Runtime.BaseURL, c.Model)

	native, err := c.task.Once("native", func() (any, journal.Usage, error) { return c.tryNative(ctx, hint) })
	if err != nil {
		return nil, err
	}
	skipped := value.Get(native, "skipped")
	if skipped == nil {
		text, err := textOf(native)
		if err != nil {
			return nil, err
		}
		if answer, err := schema.Answer(text); err == nil {
			return answer, nil
		}
	}

	turns := []string{c.Prompt + "\n\nAnswer with one JSON object and nothing else. It must satisfy this JSON Schema:\n" + value.JSON(c.Schema)}
	text, err := c.turn(ctx, "prompted", Request{Turns: turns})
	if err != nil {
		return nil, err
	}
	// Only now is it clear that the schema, and not the prompt, was the trouble.
	if skipped != "remembered" {
		_ = hints.SetHint(hint, rememberFor) // a lost hint costs one call
	}
	answer, miss := schema.Answer(text)
	if miss == nil {
		return answer, nil
	}

	if text == "" {
		text = "(nothing)" // the APIs refuse an empty turn
	}
	turns = append(turns, text, fmt.Sprintf("That answer cannot be used: %v\nAnswer again with only the corrected JSON object.", miss))
	if text, err = c.turn(ctx, "corrected", Request{Turns: turns}); err != nil {
		return nil, err
	}
	if answer, miss = schema.Answer(text); miss != nil {
		return nil, fmt.Errorf("the reply does not fit output_schema, even after a correction: %w", miss)
	}
	return answer, nil
}

func (c *conversation) tryNative(ctx context.Context, hint string) (any, journal.Usage, error) {
	if known, _ := c.action.Services.Hints.HasHint(ctx, hint); known {
		return map[string]any{"skipped": "remembered"}, journal.Usage{}, nil
	}
	part, usage, err := c.call(ctx, Request{Turns: []string{c.Prompt}, Schema: c.action.Schema.native})
	if refusal, ok := errors.AsType[*APIError](err); ok {
		switch refusal.Status {
		case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusNotImplemented:
			return map[string]any{"skipped": refusal.Error()}, journal.Usage{}, nil
		}
	}
	return part, usage, err
}
