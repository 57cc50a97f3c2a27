package agent

import (
	"context"

	"github.com/baton/baton/internal/action/toolbox"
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

// A Request asks for the next message of a conversation. Each request begins as
// the one before it did, byte for byte, so that the API can cache that part.
type Request struct {
	Model  string
	System string
	// Tools go by their [toolbox.Tool.Alias].
	Tools []toolbox.Tool
	// Messages alternate between the user and the model, and start with the user.
	Messages []Message
	// Schema, if set, is given to the API's own structured output.
	Schema *Schema
	// MaxTokens bounds the reply. Zero leaves it to the API.
	MaxTokens int
	// CacheKey is set if more requests are likely to begin as this one does, and
	// is the same for all of them.
	CacheKey string
}

// A Message is what one side said. Its JSON form is stored in the journal.
type Message struct {
	Text string `json:"text"`
	// Calls are the model's. Raw is its whole message in the API's own JSON, which
	// must go back unchanged: it may hold signed reasoning.
	Calls []Call `json:"calls,omitempty"`
	Raw   string `json:"raw,omitempty"`
	// Results are the user's answers to the calls in the message before, in their
	// order. They come before Text.
	Results []Result `json:"results,omitempty"`
}

// A Call is the model's wish to use a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments are as the model wrote them, which need not be valid JSON.
	Arguments string `json:"arguments"`
}

// A Result answers the [Call] with that id.
type Result struct {
	ID string `json:"id"`
	toolbox.Result
}

// A Reply is one message of the model.
type Reply struct {
	Message
	End   End
	Usage journal.Usage
}

// An End says why a reply ended. It is empty if the stream just stopped.
type End string

// The ends. An API's other reasons are passed on in its own words.
const (
	Finished  End = "finished" // with calls or without
	Truncated End = "truncated"
	Refused   End = "refused"
)
