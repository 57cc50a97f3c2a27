package toolbox

import (
	"context"
	"encoding/json"

	"github.com/baton/baton/internal/value"
)

// Fetch is [Box.Call] for a program. It also gives the answer as a value: its structured
// content, or else its first item. Of text, that is the JSON that it holds or else the text.
func (b *Box) Fetch(ctx context.Context, tool Tool, arguments map[string]any) (Result, any, error) {
	result, raw, err := b.call(ctx, tool, arguments, nil)
	if err != nil || result.Failed {
		return result, nil, err
	}
	return result, readData(raw), nil
}

func readData(raw json.RawMessage) any {
	var answer any
	_ = value.Decode(raw, &answer) // readResult has accepted it
	if structured := value.Get(answer, "structuredContent"); structured != nil {
		return structured
	}
	first := value.Get(answer, "content", "0")
	if value.Get(first, "type") != "text" {
		return first
	}
	text := value.Text(value.Get(first, "text"))
	if parsed, err := value.Parse(text); err == nil {
		return parsed
	}
	return text
}
