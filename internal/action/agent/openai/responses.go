package openai

import (
	"cmp"
	"context"
	"strings"

	sdk "github.com/openai/openai-go/v3"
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
	var reply agent.Reply
	var text strings.Builder
	refused := false
	for stream.Next() {
		event, added := stream.Current(), ""
		switch event.Type {
		case "response.output_text.delta":
			added = event.Delta
		case "response.refusal.delta":
			added, refused = event.Delta, true
		case "response.completed", "response.incomplete", "response.failed":
			u := event.Response.Usage
			reply.End = responseEnd(&event.Response)
			reply.Usage = usage(u.InputTokens, u.OutputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens)
		case "error":
			return reply, agent.BrokeOff(event.RawJSON())
		}
		text.WriteString(added)
		heard(added)
	}
	if reply.Text = text.String(); refused {
		reply.End = agent.Refused
	}
	return reply, streamError(stream.Err())
}

func responseParams(request agent.Request) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: request.Model, Store: sdk.Bool(false)} // the journal is the record
	for i, turn := range request.Messages {
		role := responses.EasyInputMessageRoleUser
		if i%2 == 1 {
			role = responses.EasyInputMessageRoleAssistant
		}
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, responses.ResponseInputItemParamOfMessage(turn.Text, role))
	}
	if request.MaxTokens > 0 {
		p.MaxOutputTokens = sdk.Int(int64(request.MaxTokens))
	}
	if request.Schema != nil {
		s := request.Schema.Native()
		p.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{Name: schemaName, Schema: s.Document, Strict: sdk.Bool(s.Strict)}
	}
	return p
}

func responseEnd(response *responses.Response) agent.End {
	reason := response.IncompleteDetails.Reason
	switch {
	case reason == "max_output_tokens":
		return agent.Truncated
	case reason == "content_filter":
		return agent.Refused
	case response.Status == responses.ResponseStatusCompleted:
		return agent.Finished
	}
	return agent.End(cmp.Or(response.Error.Message, reason, string(response.Status)))
}
