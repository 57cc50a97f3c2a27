package openai

import (
	"context"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"

	"github.com/baton/baton/internal/action/agent"
)

// ConnectChat is the [agent.Connector] for Chat Completions.
func ConnectChat(e agent.Endpoint) agent.Model {
	return &chat{sdk.NewChatCompletionService(options(e)...)}
}

type chat struct {
	completions sdk.ChatCompletionService
}

func (c *chat) Complete(ctx context.Context, request agent.Request, heard func(string)) (agent.Reply, error) {
	stream := c.completions.NewStreaming(ctx, chatParams(request))
	defer stream.Close()
	var reply agent.Reply
	var text strings.Builder
	refused := false
	for stream.Next() {
		chunk, added := stream.Current(), ""
		if u := chunk.Usage; u.PromptTokens+u.CompletionTokens > 0 {
			reply.Usage = usage(u.PromptTokens, u.CompletionTokens, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens)
		}
		if len(chunk.Choices) > 0 {
			choice := chunk.Choices[0]
			added, refused = choice.Delta.Content+choice.Delta.Refusal, refused || choice.Delta.Refusal != ""
			if choice.FinishReason != "" {
				reply.End = chatEnd(choice.FinishReason)
			}
		}
		text.WriteString(added)
		heard(added)
	}
	if reply.Text = text.String(); refused {
		reply.End = agent.Refused
	}
	return reply, streamError(stream.Err())
}

func chatParams(request agent.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{Model: request.Model}
	p.StreamOptions.IncludeUsage = sdk.Bool(true)
	for i, turn := range request.Messages {
		if i%2 == 0 {
			p.Messages = append(p.Messages, sdk.UserMessage(turn.Text))
		} else {
			p.Messages = append(p.Messages, sdk.AssistantMessage(turn.Text))
		}
	}
	if request.MaxTokens > 0 {
		p.MaxTokens = sdk.Int(int64(request.MaxTokens)) // the spelling that every compatible server knows
	}
	if request.Schema != nil {
		s := request.Schema.Native()
		p.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: schemaName, Schema: s.Document, Strict: sdk.Bool(s.Strict)},
		}
	}
	return p
}

func chatEnd(reason string) agent.End {
	switch reason {
	case "stop":
		return agent.Finished
	case "length":
		return agent.Truncated
	case "content_filter":
		return agent.Refused
	}
	return agent.End(reason)
}
