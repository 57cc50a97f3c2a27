package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A ModelCall is a reply as it is recorded.
type ModelCall struct {
	Message
	End    End    `json:"end"`
	Model  string `json:"model"`
	Tokens int64  `json:"tokens"`
}

// mendAfter are the pauses before a call is made again when its API fails after
// tools have been used. A new attempt at the step would use them all again.
var mendAfter = []time.Duration{time.Second, 5 * time.Second, 20 * time.Second}

var errCutShort = errors.New("the stream ended before the reply did")

// call adds a message to the conversation, and then the model's finished reply.
func (c *Conversation) call(ctx context.Context, next Message, schema *Schema) (Message, error) {
	name, guidance := modelPart(c.Calls+1), guidancePart(c.Calls+1)
	recorded, done := c.task.Recall(name)
	if !done {
		if err := c.clear(ctx); err != nil {
			return Message{}, err
		}
	}
	if !done || c.has(guidance) {
		next.Text = Join("\n\n", next.Text, c.task.Guidance(guidance))
	}
	c.messages = append(c.messages, next)
	if !done {
		var err error
		if recorded, err = c.persist(ctx, name, schema); err != nil {
			return Message{}, err
		}
	}
	reply, err := value.As[ModelCall](recorded)
	if err != nil {
		return Message{}, err
	}
	c.messages, c.model = append(c.messages, reply.Message), reply.Model
	c.Calls, c.tokens = c.Calls+1, c.tokens+reply.Tokens
	return reply.Message, reply.unfinished()
}

func (reply ModelCall) unfinished() error {
	switch reply.End {
	case Finished:
		return nil
	case Truncated:
		return errors.New("the reply was cut off at the token limit: ask for less or, in Baton YAML, raise max_tokens")
	case Refused:
		return errors.New(strings.TrimSuffix("the model refused: "+reply.Text, ": "))
	default:
		return fmt.Errorf("the reply ended early: %s", reply.End)
	}
}

// persist makes a call, and answers the errors that need not fail the attempt.
func (c *Conversation) persist(ctx context.Context, name string, schema *Schema) (any, error) {
	for mends := 0; ; {
		recorded, err := c.pay(ctx, name, c.request(schema))
		failed, isAPIs := errors.AsType[apiError](err)
		if !isAPIs {
			return recorded, c.waiting(err)
		}
		switch {
		case c.FallsBack && c.Runtime.Model != "" && c.model != c.Runtime.Model && isUnknownModel(failed.error):
			_, _ = fmt.Fprintf(c.task.Output("log"), "the model %s is not available, so %s stands in\n", c.model, c.Runtime.Model)
			c.model = c.Runtime.Model
		case c.Uses == 0 || mends == len(mendAfter) || !mayPass(failed.error):
			return nil, failed.error
		default:
			select {
			case <-time.After(mendAfter[mends]):
				mends++
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
	}
}

// An apiError is the API's doing, and not Baton's or the user's.
type apiError struct{ error }

func mayPass(err error) bool {
	refusal, answered := errors.AsType[*statusError](err)
	return !answered || refusal.status >= http.StatusInternalServerError || refusal.status == http.StatusRequestTimeout
}

func (c *Conversation) request(schema *Schema) Request {
	request := Request{Model: c.model, System: c.setup.System, Tools: c.setup.Tools, Messages: c.messages, Schema: schema, MaxTokens: c.MaxTokens}
	// Writing to a cache costs extra, which a lone call would not earn back.
	if c.Lasting || len(request.Tools) > 0 {
		request.CacheKey = c.task.Identity().Key
	}
	return request
}

// stream makes one call. One that began is paid for, however it ends.
func (c *Conversation) stream(ctx context.Context, request Request) (ModelCall, journal.Usage, error) {
	ctx, silence := watchSilence(ctx, c.Idle, "the model")
	defer silence.stop()
	size, began := 0, false
	reply, err := c.Services.connectors[c.Runtime.API](c.Runtime.Endpoint).Complete(ctx, request, func(text string) {
		began = true
		silence.heard()
		if size += len(text); size > c.Limit.Max {
			silence.abort(fmt.Errorf("the reply in bytes is over %s", c.Limit))
		}
		_, _ = io.WriteString(c.log, text) // the log takes everything
	})
	if size > 0 && !strings.HasSuffix(reply.Text, "\n") {
		_, _ = io.WriteString(c.log, "\n")
	}
	switch {
	case ctx.Err() != nil && (err != nil || reply.End == "" || size > c.Limit.Max):
		err = context.Cause(ctx)
	case err != nil:
		err = apiError{plainly(err, began)}
	case !began:
		err = errors.New("the server's answer is not a stream of this API's events: check the base URL")
	case reply.End == "":
		err = apiError{errCutShort}
	}
	if !began {
		return ModelCall{}, journal.Usage{}, err
	}
	usage := c.priced(measure(request, reply, size))
	return ModelCall{Message: reply.Message, End: reply.End, Model: c.model, Tokens: usage.Tokens()}, usage, err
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
	return fmt.Errorf("%w: %w", errCutShort, err)
}
