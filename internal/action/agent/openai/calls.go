package openai

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/agent"
)

// Some servers refuse an empty message, so these stand in for one.
const (
	noReply  = "(no reply)"
	noOutput = "(no output)"
)

// complete fills in what a compatible server left out of a call. An id that is
// missing, or that the conversation already has, gives way to one made of the
// call's place.
func complete(call agent.Call, request agent.Request, before []agent.Call) agent.Call {
	has := func(calls []agent.Call) bool {
		return slices.ContainsFunc(calls, func(c agent.Call) bool { return c.ID == call.ID })
	}
	if call.ID == "" || has(before) || slices.ContainsFunc(request.Messages, func(m agent.Message) bool { return has(m.Calls) }) {
		call.ID = fmt.Sprintf("call_baton_%d_%d", len(request.Messages), len(before))
	}
	if isBlank(call.Arguments) {
		call.Arguments = "{}"
	}
	return call
}

// arguments are JSON text in a string. Some servers send the object itself.
type arguments string

func (a *arguments) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(a)) != nil {
		*a = arguments(data)
	}
	return nil
}

// sendable leaves out garbled arguments, since a server that parses its history
// would refuse every later request.
func sendable(arguments string) string {
	if strings.HasPrefix(strings.TrimSpace(arguments), "{") && json.Valid([]byte(arguments)) {
		return arguments
	}
	return "{}"
}

// resultText marks a failure in words, for want of a field.
func resultText(result agent.Result) string {
	if isBlank(result.Text) {
		result.Text = ""
	}
	if result.Failed {
		return "Error: " + cmp.Or(result.Text, noOutput)
	}
	if len(result.Images) > 0 {
		return result.Text
	}
	return cmp.Or(result.Text, noOutput)
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// encode is for this package's own types, which always have a JSON form.
func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}
