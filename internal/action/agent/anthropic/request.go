package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/toolbox"
)

// defaultMaxTokens is needed because this API has no default of its own.
const defaultMaxTokens = 16384

// The API refuses blank text, so these stand in for it.
const (
	noReply  = "(no reply)"
	noOutput = "(no output)"
)

// lacking are the keywords of JSON Schema that this API does not take.
var lacking = strings.Fields(`minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength
	maxItems uniqueItems minProperties maxProperties`)

func params(request agent.Request) sdk.MessageNewParams {
	p := sdk.MessageNewParams{Model: request.Model, MaxTokens: int64(cmp.Or(request.MaxTokens, defaultMaxTokens))}
	if !isBlank(request.System) {
		p.System = []sdk.TextBlockParam{{Text: request.System}}
	}
	for _, t := range request.Tools {
		p.Tools = append(p.Tools, tool(t))
	}
	for i, message := range request.Messages {
		if i%2 == 0 {
			p.Messages = append(p.Messages, userMessage(message))
		} else {
			p.Messages = append(p.Messages, assistantMessage(message))
		}
	}
	if request.Schema != nil {
		p.OutputConfig.Format = sdk.JSONOutputFormatParam{Schema: request.Schema.Native(lacking...).Document}
	}
	if request.CacheKey != "" {
		markForCache(&p)
	}
	return p
}

// markForCache spends the four marks that a request may have. They go on blocks,
// since not every compatible server knows the top-level form, and are no part of
// what is cached. The API looks only 20 blocks back from a mark, so the place
// where the previous request ended keeps one.
func markForCache(p *sdk.MessageNewParams) {
	mark := sdk.NewCacheControlEphemeralParam()
	if len(p.Tools) > 0 {
		p.Tools[len(p.Tools)-1].OfTool.CacheControl = mark
	}
	if len(p.System) > 0 {
		p.System[0].CacheControl = mark
	}
	for i, message := range p.Messages {
		if user := message.OfUser; user != nil && i >= len(p.Messages)-3 {
			*user.Content[len(user.Content)-1].GetCacheControl() = mark
		}
	}
}

func tool(t toolbox.Tool) sdk.ToolUnionParam {
	p := sdk.ToolParam{Name: t.Alias, InputSchema: param.Override[sdk.ToolInputSchemaParam](json.RawMessage(t.Schema))}
	if t.Description != "" {
		p.Description = sdk.String(t.Description)
	}
	return sdk.ToolUnionParam{OfTool: &p}
}

func userMessage(message agent.Message) sdk.MessageParam {
	var blocks []sdk.ContentBlockParamUnion
	for _, result := range message.Results {
		blocks = append(blocks, toolResult(result))
	}
	if !isBlank(message.Text) || len(blocks) == 0 {
		blocks = append(blocks, sdk.NewTextBlock(message.Text))
	}
	return sdk.NewUserMessage(blocks...)
}

func toolResult(result agent.Result) sdk.ContentBlockParamUnion {
	block := sdk.ToolResultBlockParam{ToolUseID: result.ID}
	if result.Failed {
		block.IsError = sdk.Bool(true)
	}
	if isBlank(result.Text) && len(result.Images) == 0 {
		result.Text = noOutput
	}
	if !isBlank(result.Text) {
		block.Content = append(block.Content, sdk.ToolResultBlockParamContentUnion{OfText: &sdk.TextBlockParam{Text: result.Text}})
	}
	for _, image := range result.Images {
		block.Content = append(block.Content, sdk.ToolResultBlockParamContentUnion{OfImage: sdk.NewImageBlockBase64(image.MediaType, image.Base64).OfImage})
	}
	return sdk.ContentBlockParamUnion{OfToolResult: &block}
}

// assistantMessage sends back what the model said. The API writes messages that
// it does not take back: empty ones, and ones that end in thinking.
func assistantMessage(message agent.Message) sdk.MessageParam {
	blocks := blocksIn(message.Raw)
	if len(blocks) == 0 {
		blocks = append(blocks, textBlock(message.Text))
		for _, call := range message.Calls {
			blocks = append(blocks, block{raw: []byte(toolUse(call))})
		}
	}
	blocks = slices.DeleteFunc(blocks, func(b block) bool { return b.Type == "text" && isBlank(b.Text) })
	if len(blocks) == 0 || strings.HasSuffix(blocks[len(blocks)-1].Type, "thinking") {
		blocks = append(blocks, textBlock(noReply))
	}
	var content []sdk.ContentBlockParamUnion
	for _, b := range blocks {
		content = append(content, param.Override[sdk.ContentBlockParamUnion](b.raw))
	}
	return sdk.NewAssistantMessage(content...)
}

// A block is one part of the model's message, with the little that is read of it.
type block struct {
	Type, Text string
	raw        json.RawMessage
}

func textBlock(text string) block {
	return block{"text", text, []byte(`{"type":"text","text":` + string(quote(text)) + `}`)}
}

// blocksIn finds none in a message that another API wrote.
func blocksIn(raw string) []block {
	var message struct{ Content []json.RawMessage }
	if json.Unmarshal([]byte(raw), &message) != nil {
		return nil
	}
	blocks := make([]block, len(message.Content))
	for i, content := range message.Content {
		if json.Unmarshal(content, &blocks[i]) != nil {
			return nil
		}
		blocks[i].raw = content
	}
	return blocks
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
