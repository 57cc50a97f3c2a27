// Package openai speaks OpenAI's Responses API, and the Chat Completions API
// that many other servers offer too.
package openai

import (
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/journal"
)

// schemaName is required by both APIs, and means nothing to Baton.
const schemaName = "answer"

// options take nothing from the environment.
func options(e agent.Endpoint) []option.RequestOption {
	options := []option.RequestOption{option.WithBaseURL(e.BaseURL), option.WithHTTPClient(agent.HTTPClient()), option.WithMaxRetries(0)}
	if e.Key != "" {
		options = append(options, option.WithAPIKey(e.Key))
	}
	return options
}

// A function describes a tool. The SDK's own types hold the schema as a map,
// which would lose the order of its properties.
type function struct {
	Type        string          `json:"type,omitempty"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      *bool           `json:"strict,omitempty"`
}

// streamError turns what the SDK made of an error event back into one.
func streamError(err error, heard func(string)) error {
	if failed, ok := errors.AsType[*ssestream.StreamError](err); ok {
		heard("")
		return agent.BrokeOff(string(failed.Event.Data))
	}
	return err
}

// usage takes the cached tokens out of the input, in which these APIs count them.
func usage(input, output, cacheRead, cacheWrite int64) journal.Usage {
	return journal.Usage{
		InputTokens: max(0, input-cacheRead-cacheWrite), OutputTokens: output,
		CacheReadTokens: cacheRead, CacheWriteTokens: cacheWrite,
	}
}
