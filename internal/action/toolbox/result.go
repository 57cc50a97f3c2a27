package toolbox

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxImage bounds an image in base64, the form in which a model API gets it.
const maxImage = 5 << 20

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// A part is one piece of a result's content, or the resource inside one. The
// SDK's types would refuse a whole result for one part that they do not know.
type part struct {
	Type      string  `json:"type"`
	Text      *string `json:"text"`
	Data      string  `json:"data"`
	MediaType string  `json:"mimeType"`
	URI       string  `json:"uri"`
	Name      string  `json:"name"`
	Resource  *part   `json:"resource"`
}

func failure(text string) Result {
	return Result{Text: strings.ToValidUTF8(text, "\uFFFD"), Failed: true}
}

func objection(err *jsonrpc.Error) Result {
	text := fmt.Sprintf("MCP error %d: %s", err.Code, err.Message)
	if present(err.Data) {
		text += "\n" + jsonText(err.Data)
	}
	return failure(text)
}

// readResult turns the result of tools/call into what a model can read.
func readResult(raw json.RawMessage) Result {
	var answer struct {
		Kind       string          `json:"resultType"`
		Content    []part          `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}
	// Decoding also replaces invalid UTF-8.
	if !present(raw) || json.Unmarshal(raw, &answer) != nil {
		return failure("The tool may have run, but its result is malformed.")
	}
	if answer.Kind == "input_required" {
		return failure("The tool did not finish: its server is busy, or wants input that cannot be given here.")
	}
	result := Result{Failed: answer.IsError}
	var lines []string
	if present(answer.Structured) && !slices.ContainsFunc(answer.Content, part.isText) {
		lines = append(lines, jsonText(answer.Structured))
	}
	for _, p := range answer.Content {
		if image, ok := p.image(); ok {
			result.Images = append(result.Images, image)
		} else if text := p.text(); text != "" {
			lines = append(lines, text)
		}
	}
	result.Text = strings.Join(lines, "\n")
	return result
}

func present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

func (p part) isText() bool { return p.Type == "text" && p.text() != "" }

// image goes by the bytes and not the label, since a model API refuses a whole
// conversation for one picture that is not what it claims to be.
func (p part) image() (Image, bool) {
	if p.Type != "image" || len(p.Data) > maxImage {
		return Image{}, false
	}
	data, err := base64.StdEncoding.DecodeString(p.Data)
	mediaType := http.DetectContentType(data)
	if err != nil || !slices.Contains(imageTypes, mediaType) {
		return Image{}, false
	}
	return Image{MediaType: mediaType, Base64: base64.StdEncoding.EncodeToString(data)}, true
}

// text returns the part's text, or a note in place of what cannot be shown.
func (p part) text() string {
	switch {
	case p.Type == "text":
		return *cmp.Or(p.Text, new(""))
	case p.Type == "resource_link":
		return note("link:", p.Name, p.URI)
	case p.Resource != nil && p.Resource.Text != nil:
		return note("resource:", p.Resource.URI) + "\n" + *p.Resource.Text
	case p.Resource != nil:
		return note("binary resource not shown:", p.Resource.URI, p.Resource.MediaType)
	case p.Type == "image" && len(p.Data) > maxImage:
		return note("image not shown:", p.MediaType, "over 5 MB")
	}
	return note(cmp.Or(p.Type, "content"), "not shown:", p.MediaType)
}

func note(words ...string) string {
	line := strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	return "[" + strings.TrimSuffix(line, ":") + "]"
}
