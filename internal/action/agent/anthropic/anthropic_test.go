package anthropic

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/journal"
)

const begin = `{"type":"message_start","message":{"role":"assistant","content":[],"usage":{"input_tokens":10,"output_tokens":1,"cache_read_input_tokens":70,"cache_creation_input_tokens":20}}}`

// stream has the events of a message. Each block is its start, then its deltas.
func stream(reason string, blocks ...[]string) []string {
	events := []string{begin, `{"type":"ping"}`}
	for i, block := range blocks {
		events = append(events, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block[0]))
		for _, delta := range block[1:] {
			events = append(events, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, i, delta))
		}
		events = append(events, fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, i))
	}
	return append(events, `{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`)
}

func use(id string, pieces ...string) []string {
	block := []string{`{"type":"tool_use","id":"` + id + `","name":"f","input":{}}`}
	for _, piece := range pieces {
		block = append(block, fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, piece))
	}
	return block
}

var thought = []string{
	`{"type":"thinking","thinking":"","signature":""}`, `{"type":"thinking_delta","thinking":"a < "}`,
	`{"type":"thinking_delta","thinking":"b\n"}`, `{"type":"signature_delta","signature":"c2ln"}`,
}

func TestAReplyGoesBackIntact(t *testing.T) {
	events := stream("tool_use", thought, []string{`{"type":"redacted_thinking","data":"ZGF0YQ"}`},
		[]string{`{"type":"text","text":"One "}`, `{"type":"text_delta","text":"moment."}`},
		use("a", "", `{"z":9007199254740993,`, `"a":1}`), use("b"))
	x := call(t, talk(), events...)
	same(t, x.err, nil)
	same(t, x.Reply, agent.Reply{
		Message: agent.Message{Text: "One moment.", Raw: x.Raw, Calls: []agent.Call{
			{ID: "a", Name: "f", Arguments: `{"z":9007199254740993,"a":1}`}, {ID: "b", Name: "f", Arguments: "{}"},
		}},
		End: agent.Finished, Usage: journal.Usage{InputTokens: 10, OutputTokens: 5, CacheReadTokens: 70, CacheWriteTokens: 20},
	})
	same(t, len(x.heard), len(events))
	same(t, strings.Join(x.heard, ""), x.Text)

	call(t, talk(x.Message, agent.Message{Text: "Go on."})).sent(t, `{"role":"assistant","content":[
		{"type":"thinking","thinking":"a < b\n","signature":"c2ln"}, {"type":"redacted_thinking","data":"ZGF0YQ"},
		{"type":"text","text":"One moment."},
		{"type":"tool_use","id":"a","name":"f","input":{"z":9007199254740993,"a":1}}, {"type":"tool_use","id":"b","name":"f","input":{}}]}`, "messages", "1")
}

func TestOddCalls(t *testing.T) {
	request := talk(agent.Message{Calls: []agent.Call{{ID: "old", Name: "f", Arguments: "{}"}}}, agent.Message{Text: "Go on."})
	x := call(t, request, stream("end_turn", use("", `{"a":1}`), use("old"), use("c", `{"a":`), use("d", "[1]"),
		[]string{`{"type":"tool_use","id":"e","name":"f","input":{"whole":true}}`})...)
	same(t, x.Calls, []agent.Call{
		{ID: "toolu_baton_3_0", Name: "f", Arguments: `{"a":1}`}, {ID: "toolu_baton_3_1", Name: "f", Arguments: "{}"},
		{ID: "c", Name: "f", Arguments: `{"a":`}, {ID: "d", Name: "f", Arguments: "[1]"}, {ID: "e", Name: "f", Arguments: `{"whole":true}`},
	})
	call(t, talk(x.Message, agent.Message{Text: "Go on."})).sent(t, `[
		{"type":"tool_use","id":"toolu_baton_3_0","name":"f","input":{"a":1}}, {"type":"tool_use","id":"toolu_baton_3_1","name":"f","input":{}},
		{"type":"tool_use","id":"c","name":"f","input":{}}, {"type":"tool_use","id":"d","name":"f","input":{}},
		{"type":"tool_use","id":"e","name":"f","input":{"whole":true}}]`, "messages", "1", "content")
}

func TestRequest(t *testing.T) {
	request := talk(agent.Message{Text: "Hm.", Calls: []agent.Call{{ID: "a", Name: "f", Arguments: `{"x":1}`}}}, agent.Message{Results: results, Text: "Hurry."})
	request.System, request.Tools = "Be brief.", []toolbox.Tool{weather}
	x := call(t, request)
	x.sent(t, `{"model":"small","max_tokens":16384,"stream":true,"system":[{"type":"text","text":"Be brief."}],
		"tools":[{"name":"sky_weather","description":"Looks up.","input_schema":`+weather.Schema+`}],
		"messages":[
			{"role":"user","content":[{"type":"text","text":"Weather?"}]},
			{"role":"assistant","content":[{"type":"text","text":"Hm."},{"type":"tool_use","id":"a","name":"f","input":{"x":1}}]},
			{"role":"user","content":[
				{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"Snow"}]},
				{"type":"tool_result","tool_use_id":"b","content":[{"type":"text","text":"(no output)"}]},
				{"type":"tool_result","tool_use_id":"c","is_error":true,"content":[{"type":"text","text":"(no output)"}]},
				{"type":"tool_result","tool_use_id":"d","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]},
				{"type":"text","text":"Hurry."}]}]}`)
	if !strings.Contains(x.body, weather.Schema) {
		t.Errorf("the schema has changed: %s", x.body)
	}
	same(t, call(t, request).body, x.body)
}

func TestCacheMarksFollowTheHistory(t *testing.T) {
	turn := []agent.Message{{Calls: []agent.Call{{ID: "a", Name: "f"}}}, {Results: results[:1]}}
	request := talk(slices.Concat(turn, turn, turn)...)
	request.System, request.Tools = "Be brief.", []toolbox.Tool{weather, weather}
	plain := call(t, request).body
	request.CacheKey = "key"
	x := call(t, request)
	for _, path := range []string{"tools 1", "system 0", "messages 4 content 0", "messages 6 content 0"} {
		x.sent(t, `{"type":"ephemeral"}`, strings.Fields(path+" cache_control")...)
	}
	const mark = `,"cache_control":{"type":"ephemeral"}`
	same(t, strings.Count(x.body, "cache_control"), 4)
	same(t, strings.ReplaceAll(x.body, mark, ""), plain)
}

func TestEmptyRepliesCanBeSentBack(t *testing.T) {
	const standIn = `{"type":"text","text":"(no reply)"}`
	for want, blocks := range map[string][][]string{
		standIn:       nil,
		standIn + " ": {{`{"type":"text","text":""}`, `{"type":"text_delta","text":"\n"}`}},
		`{"type":"thinking","thinking":"a < b\n","signature":"c2ln"},` + standIn: {thought},
		`{"type":"tool_use","id":"a","name":"f","input":{}}`:                     {{`{"type":"text","text":""}`}, use("a")},
	} {
		reply := call(t, talk(), stream("end_turn", blocks...)...)
		call(t, talk(reply.Message, agent.Message{Text: "Go on."})).sent(t, "["+want+"]", "messages", "1", "content")
	}
}

func TestEnds(t *testing.T) {
	for reason, want := range map[string]agent.End{
		"end_turn": agent.Finished, "stop_sequence": agent.Finished, "max_tokens": agent.Truncated,
		"model_context_window_exceeded": agent.Truncated, "refusal": agent.Refused, "pause_turn": "pause_turn",
		"tool_use": "tool_use", // with no call
	} {
		same(t, call(t, talk(), stream(reason)...).End, want)
	}
	same(t, call(t, talk(), begin).End, "")
}

func TestUsageComesWithEveryError(t *testing.T) {
	for event, want := range map[string]string{
		`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`:       "broke off: Overloaded",
		`{"type":"content_block_delta","index":3,"delta":{"type":"text_delta","text":"x"}}`: "index 3",
		`{"type":"content_block_delta",`:                                                    "JSON",
	} {
		x := call(t, talk(), begin, event)
		if x.err == nil || !strings.Contains(x.err.Error(), want) || x.Usage.Tokens() != 101 || len(x.heard) != 2 {
			t.Errorf("%s: got %+v", event, x)
		}
	}
}
