package openai

import (
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"github.com/baton/baton/internal/action/agent"
)

// chatParams says nothing of caching: servers that cache do so unasked, and the
// others may refuse a field that they do not know.
func chatParams(request agent.Request) sdk.ChatCompletionNewParams {
	p := sdk.ChatCompletionNewParams{Model: request.Model}
	p.StreamOptions.IncludeUsage = sdk.Bool(true)
	for _, t := range request.Tools {
		definition := function{Name: t.Alias, Description: t.Description, Parameters: json.RawMessage(t.Schema)}
		p.Tools = append(p.Tools, sdk.ChatCompletionFunctionTool(param.Override[shared.FunctionDefinitionParam](definition)))
	}
	if !isBlank(request.System) {
		p.Messages = append(p.Messages, sdk.SystemMessage(request.System))
	}
	for i, message := range request.Messages {
		if i%2 == 0 {
			p.Messages = append(p.Messages, chatUserMessages(message)...)
		} else {
			p.Messages = append(p.Messages, chatAssistantMessage(message))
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

func chatUserMessages(message agent.Message) (messages []sdk.ChatCompletionMessageParamUnion) {
	for _, result := range message.Results {
		text := resultText(result)
		if n := len(result.Images); n > 0 {
			text = strings.TrimPrefix(fmt.Sprintf("%s\n(Images left out, since this API takes none from a tool: %d)", text, n), "\n")
		}
		messages = append(messages, sdk.ToolMessage(text, result.ID))
	}
	if !isBlank(message.Text) || len(messages) == 0 {
		messages = append(messages, sdk.UserMessage(message.Text))
	}
	return messages
}

// A chatMessage is the model's. DeepSeek and others want their reasoning back,
// and Gemini the signatures in its extra content.
type chatMessage struct {
	Role             string          `json:"role"`
	Content          *string         `json:"content"`
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	ToolCalls        []chatCall      `json:"tool_calls,omitempty"`
	ExtraContent     json.RawMessage `json:"extra_content,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

func chatMessageOf(message agent.Message) chatMessage {
	m := chatMessage{Role: "assistant"}
	if !isBlank(message.Text) {
		m.Content = &message.Text
	}
	for _, call := range message.Calls {
		c := chatCall{ID: call.ID, Type: "function"}
		c.Function.Name, c.Function.Arguments = call.Name, arguments(sendable(call.Arguments))
		m.ToolCalls = append(m.ToolCalls, c)
	}
	return m
}

func chatAssistantMessage(message agent.Message) sdk.ChatCompletionMessageParamUnion {
	var m chatMessage
	if json.Unmarshal([]byte(message.Raw), &m) != nil { // there is none, or another API wrote it
		m = chatMessageOf(message)
	}
	if m.Content == nil && len(m.ToolCalls) == 0 {
		m.Content = new(noReply)
	}
	return param.Override[sdk.ChatCompletionMessageParamUnion](encode(m))
}
