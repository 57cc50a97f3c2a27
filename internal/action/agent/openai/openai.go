// Package openai speaks OpenAI's Responses API, and the Chat Completions API
// that many other servers offer too.
package openai

import (
	"errors"
	"io"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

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

func apiError(err error) error {
	refusal, ok := errors.AsType[*sdk.Error](err)
	if !ok {
		return err
	}
	// The SDK's own copy holds only what has OpenAI's shape.
	body, _ := io.ReadAll(refusal.Response.Body)
	return &agent.APIError{Status: refusal.StatusCode, Body: string(body)}
}

// usage takes the cached tokens out of the input, in which these APIs count them.
func usage(input, output, cacheRead, cacheWrite int64) journal.Usage {
	return journal.Usage{
		InputTokens: max(0, input-cacheRead-cacheWrite), OutputTokens: output,
		CacheReadTokens: cacheRead, CacheWriteTokens: cacheWrite,
	}
}
