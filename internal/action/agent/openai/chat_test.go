package openai

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/journal"
)

const chatUsage = `{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"total_tokens":105,"prompt_tokens_details":{"cached_tokens":70,"cache_write_tokens":20}}}`

var wantUsage = journal.Usage{InputTokens: 10, OutputTokens: 5, CacheReadTokens: 70, CacheWriteTokens: 20}

func chunks(reason string, deltas ...string) (events []string) {
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"index":0,"delta":`+delta+`,"finish_reason":null}]}`)
	}
	return append(events, `{"choices":[{"index":0,"delta":{},"finish_reason":"`+reason+`"}]}`, chatUsage, "[DONE]")
}

func piece(keys, name, arguments string) string {
	return fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, keys, name, arguments)
}

func TestAChatReplyGoesBackIntact(t *testing.T) {
	const signed = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	events := chunks("tool_calls", `{"role":"assistant","content":null,"reasoning_content":"Let me "}`, `{"reasoning_content":"see."}`,
		`{"content":"One ","tool_calls":null,"reasoning_content":null}`, `{"content":"moment.",`+signed+`}`,
		piece(`"index":0,"id":"a",`+signed+`,`, "f", `{"x":`), piece(`"index":0,"extra_content":null,`, "", "1}"))
	x := call(t, ConnectChat, talk(), events...)
	same(t, x.err, nil)
	same(t, x.Reply, agent.Reply{
		Message: agent.Message{Text: "One moment.", Raw: x.Raw, Calls: []agent.Call{{ID: "a", Name: "f", Arguments: `{"x":1}`}}},
		End:     agent.Finished, Usage: wantUsage,
	})
	same(t, len(x.heard), len(events)-1)
	same(t, strings.Join(x.heard, ""), x.Text)

	call(t, ConnectChat, talk(x.Message, agent.Message{Text: "Go on."})).sent(t, `{"role":"assistant","content":"One moment.",
		"reasoning_content":"Let me see.",`+signed+`,
		"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{\"x\":1}"},`+signed+`}]}`, "messages", "1")
}

func TestChatCallsOfCompatibleServers(t *testing.T) {
	request := talk(agent.Message{Calls: []agent.Call{{ID: "old", Name: "f"}}}, agent.Message{Text: "Go on."})
	for _, c := range []struct {
		name   string
		deltas []string
		want   string
	}{
		{"interleaved", []string{
			piece(`"index":0,"id":"a",`, "f", ""), piece(`"index":1,"id":"b",`, "f", `{"y"`), piece(`"index":0,`, "", `{"x":1}`), piece(`"index":1,`, "", ":2}"),
		}, `[{a f {"x":1}} {b f {"y":2}}]`},
		{"no index", []string{piece(`"id":"a",`, "f", `{"x"`), piece("", "", ":1}"), piece(`"id":"b",`, "f", "")}, `[{a f {"x":1}} {b f {}}]`},
		{"no index or id", []string{piece("", "f", `{"x":1}`), piece("", "f", `{"x":2}`)}, `[{call_baton_3_0 f {"x":1}} {call_baton_3_1 f {"x":2}}]`},
		{"one index for all", []string{piece(`"index":0,"id":"a",`, "f", ""), piece(`"index":0,"id":"b",`, "f", "{}")}, `[{a f {}} {b f {}}]`},
		{"name in every piece", []string{piece(`"index":0,"id":"a",`, "f", `{"x":`), piece(`"index":0,"id":"a",`, "f", "{}}")}, `[{a f {"x":{}}}]`},
		{"ids used before", []string{
			piece(`"index":0,"id":"old",`, "f", ""), piece(`"index":1,"id":"a",`, "f", ""), piece(`"index":2,"id":"a",`, "f", ""),
		}, `[{call_baton_3_0 f {}} {a f {}} {call_baton_3_2 f {}}]`},
		{"an object", []string{`{"tool_calls":[{"id":"a","function":{"name":"f","arguments":{"x":1}}}]}`}, `[{a f {"x":1}}]`},
		{"garbled", []string{piece(`"id":"a",`, "f", `{"x":`)}, `[{a f {"x":}]`},
	} {
		x := call(t, ConnectChat, request, chunks("stop", c.deltas...)...)
		if got := fmt.Sprint(x.Calls); got != c.want || x.End != agent.Finished || x.err != nil {
			t.Errorf("%s: got %s, %q, %v; want %s", c.name, got, x.End, x.err, c.want)
		}
	}
}

func TestChatRequest(t *testing.T) {
	request := talk(agent.Message{}, agent.Message{Text: "Well?"},
		agent.Message{Calls: []agent.Call{{ID: "a", Name: "f", Arguments: `{"x":`}}}, agent.Message{Results: results, Text: "Hurry."})
	request.System, request.Tools, request.CacheKey = "Be brief.", []toolbox.Tool{weather}, "key"
	x := call(t, ConnectChat, request)
	x.sent(t, `{"model":"small","stream":true,"stream_options":{"include_usage":true},
		"tools":[{"type":"function","function":{"name":"sky_weather","description":"Looks up.","parameters":`+weather.Schema+`}}],
		"messages":[
			{"role":"system","content":"Be brief."}, {"role":"user","content":"Weather?"},
			{"role":"assistant","content":"(no reply)"}, {"role":"user","content":"Well?"},
			{"role":"assistant","content":null,"tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"a","content":"Snow"},
			{"role":"tool","tool_call_id":"b","content":"(no output)"},
			{"role":"tool","tool_call_id":"c","content":"Error: (no output)"},
			{"role":"tool","tool_call_id":"d","content":"(Images left out, since this API takes none from a tool: 1)"},
			{"role":"user","content":"Hurry."}]}`)
	if !strings.Contains(x.body, weather.Schema) {
		t.Errorf("the schema has changed: %s", x.body)
	}
	same(t, call(t, ConnectChat, request).body, x.body)
}

func TestChatEnds(t *testing.T) {
	for reason, want := range map[string]agent.End{
		"stop": agent.Finished, "length": agent.Truncated, "content_filter": agent.Refused, "": "",
		"tool_calls": "tool_calls", // with no call
	} {
		same(t, call(t, ConnectChat, talk(), chunks(reason)...).End, want)
	}
	same(t, call(t, ConnectChat, talk(), chunks("stop", `{"refusal":"No."}`)...).End, agent.Refused)
}

func TestChatUsage(t *testing.T) {
	x := call(t, ConnectChat, talk(), chatUsage, `{"error":{"message":"Busy"}}`)
	if x.err == nil || !strings.Contains(x.err.Error(), "broke off: Busy") || x.Usage != wantUsage || len(x.heard) != 2 {
		t.Errorf("got %+v", x)
	}
	x = call(t, ConnectChat, talk(), `{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":315}}`)
	same(t, x.Usage, journal.Usage{InputTokens: 10, OutputTokens: 305})
}
