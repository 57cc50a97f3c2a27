// Package anthropic speaks the Anthropic Messages API.
package anthropic

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/baton/baton/internal/action/agent"
)

// Connect is an [agent.Connector]. It takes nothing from the environment.
func Connect(e agent.Endpoint) agent.Model {
	options := []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(e.BaseURL, "/v1")), // the path has it
		option.WithHTTPClient(agent.HTTPClient()),
		option.WithMaxRetries(0),
	}
	if e.Key != "" {
		options = append(options, option.WithAPIKey(e.Key))
	}
	return &model{sdk.Client{Options: options}}
}

type model struct {
	client sdk.Client
}

// Complete reads the events itself. The SDK's stream hides pings, which may be
// the only sign of life while a model thinks.
func (m *model) Complete(ctx context.Context, request agent.Request, heard func(string)) (agent.Reply, error) {
	var response *http.Response
	if err := m.client.Post(ctx, "v1/messages", params(request), &response, option.WithJSONSet("stream", true)); err != nil {
		return agent.Reply{}, err
	}
	events := ssestream.NewDecoder(response)
	defer events.Close()
	var d draft
	err := d.read(events, heard)
	return d.reply(request), err
}

// A draft is a reply as far as it has come.
type draft struct {
	message sdk.Message
	// arguments are by block. The SDK empties those that are not JSON, which would
	// turn a garbled call into one without arguments.
	arguments map[int64][]byte
}

func (d *draft) read(events ssestream.Decoder, heard func(string)) error {
	d.arguments = map[int64][]byte{}
	for events.Next() {
		kind, data := events.Event().Type, bytes.TrimSpace(events.Event().Data)
		if kind == "error" {
			heard("")
			return agent.BrokeOff(string(data))
		}
		if kind == "" {
			continue
		}
		added, err := d.add(data)
		heard(added)
		if err != nil {
			return err
		}
	}
	return events.Err()
}

// add takes in an event, and returns the text that it adds to the reply.
func (d *draft) add(data []byte) (string, error) {
	if len(data) == 0 {
		return "", nil
	}
	var event sdk.MessageStreamEventUnion
	if err := json.Unmarshal(data, &event); err != nil {
		return "", err
	}
	if event.Delta.Type == "input_json_delta" {
		d.arguments[event.Index] = append(d.arguments[event.Index], event.Delta.PartialJSON...)
	}
	return event.ContentBlock.Text + event.Delta.Text, d.message.Accumulate(event)
}
