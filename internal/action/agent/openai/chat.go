package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/journal"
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
	var d chatDraft
	for stream.Next() {
		added, err := d.add(stream.Current())
		heard(added)
		if err != nil {
			return d.reply(request), err
		}
	}
	return d.reply(request), streamError(stream.Err(), heard)
}

// A chatDraft is a reply as far as it has come.
type chatDraft struct {
	text, reasoning strings.Builder
	extra           json.RawMessage
	calls           []*callDraft
	refused         bool
	reason          string
	usage           journal.Usage
}

// A delta has what the SDK's type lacks: the fields of other vendors, and
// whether an index was given.
type delta struct {
	ReasoningContent string          `json:"reasoning_content"`
	ExtraContent     json.RawMessage `json:"extra_content"`
	ToolCalls        []struct {
		Index *int `json:"index"`
		chatCall
	} `json:"tool_calls"`
}

// add takes in a chunk, and returns the text that it adds to the reply.
func (d *chatDraft) add(chunk sdk.ChatCompletionChunk) (string, error) {
	if u := chunk.Usage; u.PromptTokens+u.CompletionTokens > 0 {
		output := max(u.CompletionTokens, u.TotalTokens-u.PromptTokens) // some count thinking only in the total
		d.usage = usage(u.PromptTokens, output, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens)
	}
	if len(chunk.Choices) == 0 {
		return "", nil
	}
	choice := chunk.Choices[0]
	added := choice.Delta.Content + choice.Delta.Refusal
	d.text.WriteString(added)
	d.refused = d.refused || choice.Delta.Refusal != ""
	d.reason = cmp.Or(choice.FinishReason, d.reason)

	var more delta
	if err := json.Unmarshal([]byte(cmp.Or(choice.Delta.RawJSON(), "{}")), &more); err != nil {
		return added, err
	}
	d.reasoning.WriteString(more.ReasoningContent)
	d.extra = latest(d.extra, more.ExtraContent)
	for _, piece := range more.ToolCalls {
		d.callFor(piece.Index, piece.chatCall).add(piece.chatCall)
	}
	return added, nil
}

// callFor finds the call that a piece goes on with, or starts one. Some servers
// give no index, and some give every call the same.
func (d *chatDraft) callFor(index *int, piece chatCall) *callDraft {
	for _, call := range slices.Backward(d.calls) {
		if index != nil && *index != call.index || index == nil && piece.ID != "" && piece.ID != call.id {
			continue
		}
		if !call.isFollowedBy(piece) {
			return call
		}
		break
	}
	call := &callDraft{index: len(d.calls)}
	if index != nil {
		call.index = *index
	}
	d.calls = append(d.calls, call)
	return call
}

type callDraft struct {
	index     int
	id, name  string
	arguments []byte
	extra     json.RawMessage
}

// isFollowedBy tells the start of another call from a piece that repeats this one's name.
func (c *callDraft) isFollowedBy(piece chatCall) bool {
	f := piece.Function
	if f.Name == "" || c.name == "" {
		return false
	}
	return f.Name != c.name || piece.ID != "" && piece.ID != c.id ||
		strings.HasPrefix(string(f.Arguments), "{") && json.Valid(c.arguments)
}

func (c *callDraft) add(piece chatCall) {
	c.id, c.name = cmp.Or(c.id, piece.ID), cmp.Or(c.name, piece.Function.Name)
	c.arguments = append(c.arguments, piece.Function.Arguments...)
	c.extra = latest(c.extra, piece.ExtraContent)
}

func latest(old, given json.RawMessage) json.RawMessage {
	if len(given) == 0 || string(given) == "null" {
		return old
	}
	return given
}

func (d *chatDraft) reply(request agent.Request) agent.Reply {
	reply := agent.Reply{Message: agent.Message{Text: d.text.String()}, End: d.end(), Usage: d.usage}
	for _, c := range d.calls {
		call := agent.Call{ID: c.id, Name: c.name, Arguments: string(c.arguments)}
		reply.Calls = append(reply.Calls, complete(call, request, reply.Calls))
	}
	message := chatMessageOf(reply.Message)
	message.ReasoningContent, message.ExtraContent = d.reasoning.String(), d.extra
	for i, c := range d.calls {
		message.ToolCalls[i].ExtraContent = c.extra
	}
	reply.Raw = string(encode(message))
	return reply
}

func (d *chatDraft) end() agent.End {
	switch {
	case d.refused, d.reason == "content_filter":
		return agent.Refused
	case d.reason == "stop", d.reason == "tool_calls" && len(d.calls) > 0:
		return agent.Finished
	case d.reason == "length":
		return agent.Truncated
	}
	return agent.End(d.reason)
}
