package openai

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/baton/baton/internal/action/agent"
)

const maxCacheKey = 64

type inputItem = responses.ResponseInputItemUnionParam

func responseParams(request agent.Request) responses.ResponseNewParams {
	p := responses.ResponseNewParams{Model: request.Model, Store: sdk.Bool(false)} // the journal is the record
	if !isBlank(request.System) {
		p.Instructions = sdk.String(request.System)
	}
	for _, t := range request.Tools {
		p.Tools = append(p.Tools, param.Override[responses.ToolUnionParam](function{
			Type: "function", Name: t.Alias, Description: t.Description, Parameters: json.RawMessage(t.Schema),
			Strict: new(false), // unsaid, this API would make every argument required
		}))
	}
	for i, message := range request.Messages {
		items := userItems
		if i%2 == 1 {
			items = assistantItems
		}
		p.Input.OfInputItemList = append(p.Input.OfInputItemList, items(message)...)
	}
	if request.MaxTokens > 0 {
		p.MaxOutputTokens = sdk.Int(int64(request.MaxTokens))
	}
	if request.Schema != nil {
		s := request.Schema.Native()
		p.Text.Format.OfJSONSchema = &responses.ResponseFormatTextJSONSchemaConfigParam{Name: schemaName, Schema: s.Document, Strict: sdk.Bool(s.Strict)}
	}
	if key := request.CacheKey; len(key) > maxCacheKey {
		p.PromptCacheKey = sdk.String(fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	} else if key != "" {
		p.PromptCacheKey = sdk.String(key)
	}
	return p
}

func userItems(message agent.Message) (items []inputItem) {
	for _, result := range message.Results {
		items = append(items, callOutput(result))
	}
	if !isBlank(message.Text) || len(items) == 0 {
		items = append(items, responses.ResponseInputItemParamOfMessage(message.Text, responses.EasyInputMessageRoleUser))
	}
	return items
}

func callOutput(result agent.Result) inputItem {
	p := responses.ResponseInputItemFunctionCallOutputParam{CallID: sdk.String(result.ID)}
	text := resultText(result)
	if len(result.Images) == 0 {
		p.Output.OfString = sdk.String(text)
		return inputItem{OfFunctionCallOutput: &p}
	}
	var parts responses.ResponseFunctionCallOutputItemListParam
	if text != "" {
		parts = append(parts, responses.ResponseFunctionCallOutputItemParamOfInputText(text))
	}
	for _, image := range result.Images {
		url := sdk.String("data:" + image.MediaType + ";base64," + image.Base64)
		parts = append(parts, responses.ResponseFunctionCallOutputItemUnionParam{OfInputImage: &responses.ResponseInputImageContentParam{ImageURL: url}})
	}
	p.Output.OfResponseFunctionCallOutputItemArray = parts
	return inputItem{OfFunctionCallOutput: &p}
}

func assistantItems(message agent.Message) (items []inputItem) {
	var raw []json.RawMessage
	silent := isBlank(message.Text) && len(message.Calls) == 0
	if !silent && json.Unmarshal([]byte(message.Raw), &raw) == nil { // else there is none, or another API wrote it
		for _, it := range raw {
			items = append(items, param.Override[inputItem](it))
		}
		return items
	}
	if silent {
		message.Text = noReply
	}
	if !isBlank(message.Text) {
		items = append(items, responses.ResponseInputItemParamOfMessage(message.Text, responses.EasyInputMessageRoleAssistant))
	}
	for _, call := range message.Calls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(sendable(call.Arguments), call.ID, call.Name))
	}
	return items
}
