// Package anthropic speaks the Anthropic Messages API.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/journal"
)

// defaultMaxTokens is needed because this API has no default of its own.
const defaultMaxTokens = 16384

// lacking are the keywords of JSON Schema that this API does not take.
var lacking = strings.Fields(`minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
	maxItems uniqueItems minProperties maxProperties`)

// Connect is an [agent.Connector]. It takes nothing from the environment.
func Connect(e agent.Endpoint) agent.Model {
	options := []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(e.BaseURL, "/v1")), // the SDK adds it
		option.WithHTTPClient(agent.HTTPClient()),
		option.WithMaxRetries(0),
	}
	if e.Key != "" {
		options = append(options, option.WithAPIKey(e.Key))
	}
	return &model{sdk.NewMessageService(options...)}
}

type model struct {
	messages sdk.MessageService
}

func (m *model) Complete(ctx context.Context, request agent.Request, heard func(string)) (agent.Reply, error) {
	stream := m.messages.NewStreaming(ctx, params(request))
	defer stream.Close()
	var message sdk.Message
	var text strings.Builder
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return agent.Reply{}, err
		}
		added := event.Delta.Text
		if event.Type == "content_block_start" {
			added = event.ContentBlock.Text
		}
		text.WriteString(added)
		heard(added)
	}
	err := stream.Err()
	if event, ok := errors.AsType[*sdk.Error](err); ok {
		err = agent.BrokeOff(event.RawJSON())
	}
	usage := message.Usage
	return agent.Reply{Message: agent.Message{Text: text.String()}, End: end(message.StopReason), Usage: journal.Usage{
		InputTokens: usage.InputTokens, OutputTokens: usage.OutputTokens,
		CacheReadTokens: usage.CacheReadInputTokens, CacheWriteTokens: usage.CacheCreationInputTokens,
	}}, err
}

func params(request agent.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{Model: request.Model, MaxTokens: int64(cmp.Or(request.MaxTokens, defaultMaxTokens))}
	for i, turn := range request.Messages {
		message := sdk.NewUserMessage
		if i%2 == 1 {
			message = sdk.NewAssistantMessage
		}
		p.Messages = append(p.Messages, message(sdk.NewTextBlock(turn.Text)))
	}
	if request.Schema != nil {
		p.OutputConfig.Format = sdk.JSONOutputFormatParam{Schema: request.Schema.Native(lacking...).Document}
	}
	return p
}

func end(reason sdk.StopReason) agent.End {
	switch reason {
	case "end_turn", "stop_sequence":
		return agent.Finished
	case "max_tokens", "model_context_window_exceeded":
		return agent.Truncated
	case "refusal":
		return agent.Refused
	default:
		return agent.End(reason)
	}
}
