package agent

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A Model is a model API. It makes one streamed call and never retries.
type Model interface {
	// Complete calls heard for each event of the stream, with any new text.
	Complete(ctx context.Context, request Request, heard func(text string)) (Reply, error)
}

// A Connector returns the [Model] behind an endpoint.
type Connector func(Endpoint) Model

// A Request asks for the next turn of a conversation.
type Request struct {
	Model string
	// Turns alternate between the user and the model, and start with the user.
	Turns []string
	// Schema, if set, is given to the API's own structured output.
	Schema *NativeSchema
	// MaxTokens bounds the reply. Zero leaves it to the API.
	MaxTokens int
}

// A Reply is one turn of the model.
type Reply struct {
	Text  string
	End   End
	Usage journal.Usage
}

// An End says why a reply ended. It is empty if the stream just stopped.
type End string

// The ends. An API's other reasons are passed on in its own words.
const (
	Finished  End = "finished"
	Truncated End = "truncated"
	Refused   End = "refused"
)

// An APIError is a request that the API answered with an error status.
type APIError struct {
	Status int
	Body   string
}

func (e *APIError) Error() string {
	return fmt.Sprintf("the model API answered %d %s: %s", e.Status, http.StatusText(e.Status), messageIn(e.Body))
}

// HTTPClient returns the client for model APIs. It follows no redirect, which
// could carry the key to another host.
func HTTPClient() *http.Client {
	return &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// messageIn finds the sentence in an error's JSON, where the APIs put it.
func messageIn(body string) string {
	parsed, _ := value.Parse(body)
	for _, path := range [][]string{{"error", "message"}, {"message"}, {"error"}} {
		if message, ok := value.Get(parsed, path...).(string); ok {
			return message
		}
	}
	return strings.TrimSpace(body)
}
