package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3/responses"

	"github.com/baton/baton/internal/action/agent"
)

// ConnectResponses is the [agent.Connector] for the Responses API.
func ConnectResponses(e agent.Endpoint) agent.Model {
	return &responder{responses.NewResponseService(options(e)...)}
}

type responder struct {
	service responses.ResponseService
}

func (r *responder) Complete(ctx context.Context, request agent.Request, heard func(string)) (agent.Reply, error) {
	stream := r.service.NewStreaming(ctx, responseParams(request))
	defer stream.Close()
	var d responseDraft
	for stream.Next() {
		added, err := d.add(stream.Current())
		d.text.WriteString(added)
		heard(added)
		if err != nil {
			return d.reply(request), err
		}
	}
	return d.reply(request), streamError(stream.Err(), heard)
}

// A responseDraft is a reply as far as it has come.
type responseDraft struct {
	text    strings.Builder
	refused bool
	// items are taken when each is done: before that, its encrypted content may be partial.
	items []item
	final responses.Response
}

// An item is one part of the model's message, with the little that is read of it.
type item struct {
	Type      string    `json:"type"`
	CallID    string    `json:"call_id"`
	Name      string    `json:"name"`
	Arguments arguments `json:"arguments"`
	Encrypted string    `json:"encrypted_content"`
	Content   []struct {
		Text    string `json:"text"`
		Refusal string `json:"refusal"`
	} `json:"content"`
	raw json.RawMessage
}

// add takes in an event, and returns the text that it adds to the reply.
func (d *responseDraft) add(event responses.ResponseStreamEventUnion) (string, error) {
	switch event.Type {
	case "response.output_text.delta":
		return event.Delta, nil
	case "response.refusal.delta":
		d.refused = true
		return event.Delta, nil
	case "response.output_item.done":
		return "", d.addItem(event.Item.RawJSON())
	case "response.completed", "response.incomplete":
		d.final = event.Response
		for _, output := range d.final.Output[min(len(d.items), len(d.final.Output)):] {
			if err := d.addItem(output.RawJSON()); err != nil {
				return "", err
			}
		}
		return d.unstreamedText(), nil
	case "response.failed":
		d.final = event.Response
		if d.final.Error.Message == "" && d.final.Error.Code == "" {
			return "", agent.BrokeOff("the response failed")
		}
		return "", agent.BrokeOff(d.final.Error.RawJSON())
	case "error":
		return "", agent.BrokeOff(event.RawJSON())
	}
	return "", nil
}

func (d *responseDraft) addItem(raw string) error {
	it := item{raw: json.RawMessage(raw)}
	if err := json.Unmarshal(it.raw, &it); err != nil {
		return err
	}
	d.items = append(d.items, it)
	return nil
}

// unstreamedText is the reply of a server that sent its messages only whole.
func (d *responseDraft) unstreamedText() string {
	var text strings.Builder
	for _, it := range d.items {
		if it.Type != "message" || d.text.Len() > 0 {
			continue
		}
		for _, part := range it.Content {
			text.WriteString(part.Text + part.Refusal)
			d.refused = d.refused || part.Refusal != ""
		}
	}
	return text.String()
}

func (d *responseDraft) reply(request agent.Request) agent.Reply {
	u := d.final.Usage
	reply := agent.Reply{
		Message: agent.Message{Text: d.text.String()}, End: d.end(),
		Usage: usage(u.InputTokens, u.OutputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens),
	}
	for i, it := range d.items {
		if it.Type != "function_call" {
			continue
		}
		call := complete(agent.Call{ID: it.CallID, Name: it.Name, Arguments: string(it.Arguments)}, request, reply.Calls)
		if call.ID != it.CallID || sendable(call.Arguments) != string(it.Arguments) {
			d.items[i].raw = amended(it.raw, call)
		}
		reply.Calls = append(reply.Calls, call)
	}
	reply.Raw = rawOf(d.items)
	return reply
}

// amended keeps the item's own id, which ties it to the reasoning before it.
func amended(raw json.RawMessage, call agent.Call) json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // it has been read as an object before
	fields["call_id"], fields["arguments"] = encode(call.ID), encode(sendable(call.Arguments))
	return encode(fields)
}

// rawOf keeps the items that the API will take back. It refuses reasoning that
// nothing follows. It also looks up reasoning that has no content, in vain since
// nothing is stored, and misses it if the other items come with their ids: so
// then there is no raw form.
func rawOf(items []item) string {
	for len(items) > 0 && items[len(items)-1].Type == "reasoning" {
		items = items[:len(items)-1]
	}
	var list []string
	for _, it := range items {
		if it.Type == "reasoning" && it.Encrypted == "" && len(it.Content) == 0 {
			return ""
		}
		list = append(list, string(it.raw))
	}
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ",") + "]"
}

func (d *responseDraft) end() agent.End {
	reason := d.final.IncompleteDetails.Reason
	switch {
	case d.refused, reason == "content_filter":
		return agent.Refused
	case reason == "max_output_tokens":
		return agent.Truncated
	case d.final.Status == responses.ResponseStatusCompleted:
		return agent.Finished
	}
	return agent.End(cmp.Or(reason, string(d.final.Status)))
}
