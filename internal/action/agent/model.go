package agent

import (
	"context"

	"github.com/baton/baton/internal/journal"
)

// A Model is a model API. It makes one streamed call and never retries.
type Model interface {
	// Complete calls heard for each event of the stream, with any new text.
	// With an error, the reply holds the usage that was reported before it.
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
	Schema *Schema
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
