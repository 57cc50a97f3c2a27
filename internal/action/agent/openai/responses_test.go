package openai

import (
	"reflect"
	"strings"
	"testing"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/toolbox"
)

const (
	reasoning = `{"id":"rs_1","type":"reasoning","summary":[],"encrypted_content":"c2VjcmV0"}`
	said      = `{"id":"msg_1","type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"One moment.","annotations":[]}]}`
	called    = `{"id":"fc_1","type":"function_call","call_id":"a","name":"f","arguments":"{\"x\":1}"}`
)

func done(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }

func ended(status, keys string) string {
	return `{"type":"response.` + status + `","response":{` + keys + `"status":"` + status +
		`","usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cached_tokens":70,"cache_write_tokens":20}}}}`
}

// sentBack checks the items that stand for a reply in the next request.
func sentBack(t *testing.T, x exchange, items string) {
	t.Helper()
	call(t, ConnectResponses, talk(x.Message, agent.Message{Text: "Go on."})).
		sent(t, `[{"role":"user","content":"Weather?"},`+items+`,{"role":"user","content":"Go on."}]`, "input")
}

func TestAResponseGoesBackIntact(t *testing.T) {
	const items = reasoning + "," + said + "," + called
	final := ended("completed", `"output":[`+items+`],`)
	for name, events := range map[string][]string{
		"only whole": {final},
		"streamed": {
			`{"type":"response.created","response":{"status":"in_progress","error":null}}`,
			`{"type":"response.output_item.added","item":{"id":"rs_1","type":"reasoning","encrypted_content":"c2"}}`,
			`{"type":"response.reasoning_summary_text.delta","delta":"Let me see."}`, done(reasoning),
			`{"type":"response.output_text.delta","delta":"One "}`, `{"type":"response.output_text.delta","delta":"moment."}`, done(said),
			`{"type":"response.function_call_arguments.delta","item_id":"fc_1","delta":"{\"x\":1}"}`, done(called), final,
		},
	} {
		t.Run(name, func(t *testing.T) {
			x := call(t, ConnectResponses, talk(), events...)
			same(t, x.err, nil)
			same(t, x.Reply, agent.Reply{
				Message: agent.Message{Text: "One moment.", Raw: "[" + items + "]", Calls: []agent.Call{{ID: "a", Name: "f", Arguments: `{"x":1}`}}},
				End:     agent.Finished, Usage: wantUsage,
			})
			same(t, len(x.heard), len(events))
			same(t, strings.Join(x.heard, ""), x.Text)
			sentBack(t, x, items)
		})
	}
}

func TestOddResponsesCanBeSentBack(t *testing.T) {
	for name, c := range map[string]struct{ output, want string }{
		"nothing":           {"", `{"role":"assistant","content":"(no reply)"}`},
		"only reasoning":    {reasoning, `{"role":"assistant","content":"(no reply)"}`},
		"reasoning at last": {said + "," + reasoning, said},
		"stored reasoning":  {`{"id":"rs_1","type":"reasoning","summary":[]},` + called, `{"type":"function_call","call_id":"a","name":"f","arguments":"{\"x\":1}"}`},
		"a bare call": {
			`{"id":"fc_1","type":"function_call","name":"f","arguments":""}`,
			`{"id":"fc_1","type":"function_call","call_id":"call_baton_1_0","name":"f","arguments":"{}"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			sentBack(t, call(t, ConnectResponses, talk(), ended("completed", `"output":[`+c.output+`],`)), c.want)
		})
	}
}

func TestResponsesRequest(t *testing.T) {
	request := talk(agent.Message{Text: "Hm.", Calls: []agent.Call{{ID: "a", Name: "f", Arguments: "{}"}}}, agent.Message{Results: results, Text: "Hurry."})
	request.System, request.Tools, request.CacheKey = "Be brief.", []toolbox.Tool{weather}, "key"
	x := call(t, ConnectResponses, request)
	x.sent(t, `{"model":"small","stream":true,"store":false,"instructions":"Be brief.","prompt_cache_key":"key",
		"tools":[{"type":"function","name":"sky_weather","description":"Looks up.","strict":false,"parameters":`+weather.Schema+`}],
		"input":[
			{"role":"user","content":"Weather?"}, {"role":"assistant","content":"Hm."},
			{"type":"function_call","call_id":"a","name":"f","arguments":"{}"},
			{"type":"function_call_output","call_id":"a","output":"Snow"},
			{"type":"function_call_output","call_id":"b","output":"(no output)"},
			{"type":"function_call_output","call_id":"c","output":"Error: (no output)"},
			{"type":"function_call_output","call_id":"d","output":[{"type":"input_image","image_url":"data:image/png;base64,AAAA"}]},
			{"role":"user","content":"Hurry."}]}`)
	if !strings.Contains(x.body, weather.Schema) {
		t.Errorf("the schema has changed: %s", x.body)
	}
	same(t, call(t, ConnectResponses, request).body, x.body)

	request.CacheKey = strings.Repeat("k", 100)
	same(t, len(responseParams(request).PromptCacheKey.Value), maxCacheKey)
}

func TestResponseEnds(t *testing.T) {
	for reason, want := range map[string]agent.End{"max_output_tokens": agent.Truncated, "content_filter": agent.Refused, "other": "other"} {
		same(t, call(t, ConnectResponses, talk(), ended("incomplete", `"incomplete_details":{"reason":"`+reason+`"},`)).End, want)
	}
	same(t, call(t, ConnectResponses, talk(), `{"type":"response.refusal.delta","delta":"No."}`, ended("completed", "")).End, agent.Refused)
	same(t, call(t, ConnectResponses, talk(), done(called)).End, "")
}

func TestAFailedResponseIsAnErrorWithUsage(t *testing.T) {
	const failure = `{"code":"rate_limit_exceeded","message":"Try again in 3s."}`
	x := call(t, ConnectResponses, talk(), ended("failed", `"error":`+failure+`,`))
	if !reflect.DeepEqual(x.err, agent.BrokeOff(failure)) || x.Usage != wantUsage || len(x.heard) != 1 {
		t.Errorf("got %+v", x)
	}
}
