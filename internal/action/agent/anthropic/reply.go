package anthropic

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/journal"
)

func (d *draft) reply(request agent.Request) agent.Reply {
	u := d.message.Usage
	reply := agent.Reply{Usage: journal.Usage{
		InputTokens: u.InputTokens, OutputTokens: u.OutputTokens,
		CacheReadTokens: u.CacheReadInputTokens, CacheWriteTokens: u.CacheCreationInputTokens,
	}}
	var blocks []string
	for i, block := range d.message.Content {
		raw := block.RawJSON()
		switch block.Type {
		case "text":
			reply.Text += block.Text
		case "tool_use":
			call := agent.Call{ID: callID(block.ID, request, reply.Calls), Name: block.Name, Arguments: d.argumentsOf(i)}
			if call.ID != block.ID || !isObject(string(block.Input)) {
				raw = toolUse(call)
			}
			reply.Calls = append(reply.Calls, call)
		}
		blocks = append(blocks, raw)
	}
	if len(blocks) > 0 {
		reply.Raw = `{"role":"assistant","content":[` + strings.Join(blocks, ",") + `]}`
	}
	reply.End = end(d.message.StopReason, len(reply.Calls) > 0)
	return reply
}

// argumentsOf allows for servers that send a call whole in the start of its block.
func (d *draft) argumentsOf(block int) string {
	text := cmp.Or(string(bytes.TrimSpace(d.arguments[int64(block)])), string(d.message.Content[block].Input))
	if text == "" || text == "null" {
		return "{}"
	}
	return text
}

// callID replaces an id that is missing, or that the conversation already has,
// with one made of the call's place.
func callID(id string, request agent.Request, before []agent.Call) string {
	has := func(calls []agent.Call) bool {
		return slices.ContainsFunc(calls, func(c agent.Call) bool { return c.ID == id })
	}
	if id == "" || has(before) || slices.ContainsFunc(request.Messages, func(m agent.Message) bool { return has(m.Calls) }) {
		return fmt.Sprintf("toolu_baton_%d_%d", len(request.Messages), len(before))
	}
	return id
}

// toolUse writes the block for a call. The API takes only an object as its input.
func toolUse(call agent.Call) string {
	if !isObject(call.Arguments) {
		call.Arguments = "{}"
	}
	return fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":%s}`, quote(call.ID), quote(call.Name), call.Arguments)
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // cannot fail
	return quoted
}

func end(reason sdk.StopReason, hasCalls bool) agent.End {
	switch {
	case reason == "end_turn", reason == "stop_sequence", reason == "tool_use" && hasCalls:
		return agent.Finished
	case reason == "max_tokens", reason == "model_context_window_exceeded":
		return agent.Truncated
	case reason == "refusal":
		return agent.Refused
	}
	return agent.End(reason)
}
