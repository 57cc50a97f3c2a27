package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Model is a Chat Completions server on loopback, whose answers a test decides.
type Model struct {
	URL string

	mu       sync.Mutex
	requests []Request
}

// A Request is one call to a [Model].
type Request struct {
	// N counts the calls from zero.
	N      int
	Model  string
	System string
	// Prompt is the first message of the user, and Last the last message of all.
	Prompt, Last string
	Tools        []string
	// Results are those of all the tool calls so far, and Replies counts the
	// model's messages so far.
	Results []string
	Replies int
	// Gone is closed if the caller hangs up.
	Gone <-chan struct{}
}

// A Reply is what a [Model] answers.
type Reply struct {
	Text  string
	Calls []Call
	// In and Out are the tokens that it reports: by default, 100 and 10.
	In, Out int
	// Status, if set, is answered instead, with Text as the error's message.
	Status     int
	RetryAfter string
}

// A Call asks for a tool, with arguments in JSON.
type Call struct{ Tool, Arguments string }

// NewModel starts a model. answer may be called concurrently, and may block.
func NewModel(t testing.TB, answer func(Request) Reply) *Model {
	m := &Model{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := readRequest(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		m.mu.Lock()
		request.N = len(m.requests)
		m.requests = append(m.requests, request)
		m.mu.Unlock()
		answer(request).write(w, request.N)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	m.URL = server.URL + "/v1"
	return m
}

// Requests returns the calls so far.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func readRequest(r *http.Request) (Request, error) {
	var body struct {
		Model    string
		Messages []struct{ Role, Content string }
		Tools    []struct{ Function struct{ Name string } }
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	request := Request{Model: body.Model, Gone: r.Context().Done()}
	for _, tool := range body.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	for _, message := range body.Messages {
		switch request.Last = message.Content; message.Role {
		case "system":
			request.System = message.Content
		case "user":
			request.Prompt = cmp.Or(request.Prompt, message.Content)
		case "tool":
			request.Results = append(request.Results, message.Content)
		default:
			request.Replies++
		}
	}
	return request, err
}

func (reply Reply) write(w http.ResponseWriter, n int) {
	type object = map[string]any
	if reply.Status != 0 {
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		w.WriteHeader(reply.Status)
		_ = json.NewEncoder(w).Encode(object{"error": object{"message": reply.Text}})
		return
	}
	calls, end := []object{}, "stop"
	for i, call := range reply.Calls {
		function := object{"name": call.Tool, "arguments": call.Arguments}
		calls, end = append(calls, object{"index": i, "id": fmt.Sprintf("call_%d_%d", n, i), "type": "function", "function": function}), "tool_calls"
	}
	chunk, _ := json.Marshal(object{
		"choices": []object{{"delta": object{"content": reply.Text, "tool_calls": calls}, "finish_reason": end}},
		"usage":   object{"prompt_tokens": cmp.Or(reply.In, 100), "completion_tokens": cmp.Or(reply.Out, 10)},
	})
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}
