package anthropic

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// weather has a schema whose keys are out of order, and a number that a float would change.
var weather = toolbox.Tool{
	Name: "weather", Alias: "sky_weather", Description: "Looks up.",
	Schema: `{"type":"object","properties":{"city":{"$ref":"#/$defs/name"},"at":{"maximum":9007199254740993}},"$defs":{"name":{"type":"string"}}}`,
}

// An exchange is one call, as both ends saw it.
type exchange struct {
	agent.Reply
	err   error
	body  string
	heard []string
}

// call makes a request of a server that answers with the given events.
func call(t *testing.T, request agent.Request, events ...string) (x exchange) {
	t.Helper()
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			if rest, typed := strings.CutPrefix(event, `{"type":"`); typed {
				name, _, _ := strings.Cut(rest, `"`)
				_, _ = io.WriteString(w, "event: "+name+"\n")
			}
			_, _ = io.WriteString(w, "data: "+event+"\n\n")
		}
	}))
	defer server.Close()
	model := Connect(agent.Endpoint{BaseURL: server.URL + "/v1", Key: "made-up"})
	x.Reply, x.err = model.Complete(t.Context(), request, func(text string) { x.heard = append(x.heard, text) })
	if len(bodies) == 0 {
		t.Fatalf("no request came: %v", x.err)
	}
	x.body = string(<-bodies)
	return x
}

// sent compares a part of the request with some JSON.
func (x exchange) sent(t *testing.T, want string, path ...string) {
	t.Helper()
	got, _ := value.Parse(x.body)
	wanted, err := value.Parse(want)
	if err != nil {
		t.Fatal(err)
	}
	same(t, value.Get(got, path...), wanted)
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func talk(messages ...agent.Message) agent.Request {
	return agent.Request{Model: "small", Messages: append([]agent.Message{{Text: "Weather?"}}, messages...)}
}

// results has one of each kind.
var results = []agent.Result{
	{ID: "a", Result: toolbox.Result{Text: "Snow"}},
	{ID: "b", Result: toolbox.Result{Text: " "}},
	{ID: "c", Result: toolbox.Result{Failed: true}},
	{ID: "d", Result: toolbox.Result{Images: []toolbox.Image{{MediaType: "image/png", Base64: "AAAA"}}}},
}

func TestAToolRoundAgainstAimock(t *testing.T) {
	endpoint := agent.Endpoint{BaseURL: testkit.Aimock(t, "testdata/aimock.json", "made-up") + "/v1", Key: "made-up"}
	model, request := Connect(endpoint), talk()
	request.System, request.Tools, request.CacheKey = "Be brief.", []toolbox.Tool{weather}, "key"
	reply, err := model.Complete(t.Context(), request, func(string) {})
	if err != nil || reply.End != agent.Finished || len(reply.Calls) != 1 {
		t.Fatalf("got %+v, %v", reply, err)
	}
	id := reply.Calls[0].ID
	same(t, reply.Calls[0], agent.Call{ID: id, Name: weather.Alias, Arguments: `{"city":"Oslo"}`})

	request.Messages = append(request.Messages, reply.Message, agent.Message{Results: []agent.Result{{ID: id, Result: toolbox.Result{Text: "Snow"}}}})
	reply, err = model.Complete(t.Context(), request, func(string) {})
	if err != nil || reply.End != agent.Finished || reply.Text != "It snows in Oslo." || len(reply.Calls) > 0 {
		t.Errorf("got %+v, %v", reply, err)
	}
}
