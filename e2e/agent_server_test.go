package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

const modelKey = "made-up-key-7f3a9c"

// A modelAPI is one wire protocol, as a server speaks it.
type modelAPI struct {
	name, path string
	// runtime chooses this API in an entry under runtimes.
	runtime string
	// turnsAt and schemaAt are paths into a request, and limitAt a key of it.
	turnsAt, schemaAt, limitAt string
	// The rest are events. %s stands for a JSON string.
	begin, text, failure string
	finished, truncated  string
	refused              string
}

// callUsage is what each whole reply reports, in its API's own way.
var callUsage = journal.Usage{Calls: 1, InputTokens: 10, OutputTokens: 5, CacheReadTokens: 70, CacheWriteTokens: 20}

var modelAPIs = []modelAPI{messagesAPI(), chatAPI(), responsesAPI()}

// sse frames events, each named by its type if it has one.
func sse(events ...string) string {
	var stream strings.Builder
	for _, event := range events {
		if rest, typed := strings.CutPrefix(event, `{"type":"`); typed {
			name, _, _ := strings.Cut(rest, `"`)
			stream.WriteString("event: " + name + "\n")
		}
		stream.WriteString("data: " + event + "\n\n")
	}
	return stream.String()
}

func messagesAPI() modelAPI {
	end := func(reason string) string {
		return sse(`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`)
	}
	return modelAPI{
		name: "messages", path: "/v1/messages", runtime: "use: anthropic",
		turnsAt: "messages", schemaAt: "output_config.format.schema", limitAt: "max_tokens",
		begin: sse(`{"type":"message_start","message":{"content":[],"usage":{"input_tokens":10,"cache_read_input_tokens":70,"cache_creation_input_tokens":20}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`),
		text:     sse(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":%s}}`),
		failure:  sse(`{"type":"error","error":{"type":"api_error","message":%s}}`),
		finished: end("end_turn"), truncated: end("max_tokens"), refused: end("refusal"),
	}
}

func chatAPI() modelAPI {
	end := func(delta, reason string) string {
		return sse(`{"choices":[{"delta":{`+delta+`},"finish_reason":"`+reason+`"}]}`,
			`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":70,"cache_write_tokens":20}}}`, "[DONE]")
	}
	return modelAPI{
		name: "chat", path: "/v1/chat/completions", runtime: "use: openai",
		turnsAt: "messages", schemaAt: "response_format.json_schema.schema", limitAt: "max_tokens",
		begin:    sse(`{"choices":[{"delta":{"role":"assistant"}}]}`),
		text:     sse(`{"choices":[{"delta":{"content":%s}}]}`),
		failure:  sse(`{"error":{"message":%s}}`),
		finished: end("", "stop"), truncated: end("", "length"), refused: end(`"refusal":"No."`, "stop"),
	}
}

func responsesAPI() modelAPI {
	end := func(status, details string) string {
		return sse(`{"type":"response.` + status + `","response":{"status":"` + status + `","error":null,"incomplete_details":` + details +
			`,"usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cached_tokens":70,"cache_write_tokens":20}}}}`)
	}
	return modelAPI{
		name: "responses", path: "/v1/responses", runtime: "use: openai, api: responses",
		turnsAt: "input", schemaAt: "text.format.schema", limitAt: "max_output_tokens",
		begin:    sse(`{"type":"response.created","response":{"status":"in_progress"}}`),
		text:     sse(`{"type":"response.output_text.delta","delta":%s}`),
		failure:  sse(`{"type":"error","message":%s}`),
		finished: end("completed", "null"), truncated: end("incomplete", `{"reason":"max_output_tokens"}`),
		refused: sse(`{"type":"response.refusal.delta","delta":"No."}`) + end("completed", "null"),
	}
}

func forEachAPI(t *testing.T, test func(*testing.T, modelAPI)) {
	t.Parallel()
	for _, api := range modelAPIs {
		t.Run(api.name, func(t *testing.T) {
			t.Parallel()
			test(t, api)
		})
	}
}

// sends streams text in two pieces, and then the given end.
func (api modelAPI) sends(text, end string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		half := len(text) / 2
		_, _ = io.WriteString(w, api.begin+fmt.Sprintf(api.text+api.text, value.JSON(text[:half]), value.JSON(text[half:]))+end)
		_ = http.NewResponseController(w).Flush()
	}
}

func (api modelAPI) says(text string) http.HandlerFunc { return api.sends(text, api.finished) }

func (api modelAPI) breaksOff(text, message string) http.HandlerFunc {
	return api.sends(text, fmt.Sprintf(api.failure, value.JSON(message)))
}

func answersStatus(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0") // an SDK that retries does so at once
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func staysSilent(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func inTurn(handlers ...http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, handler := range handlers {
			handler(w, r)
		}
	}
}

// A modelServer answers each request with the next handler of its script.
type modelServer struct {
	api modelAPI
	url string

	mu    sync.Mutex
	calls []modelCall
}

type modelCall struct {
	header http.Header
	body   any
}

func (c modelCall) at(path string) any { return value.Get(c.body, strings.Split(path, ".")...) }

func (c modelCall) key() string {
	return cmp.Or(c.header.Get("X-Api-Key"), strings.TrimPrefix(c.header.Get("Authorization"), "Bearer "))
}

// serve starts a server, which by the end of the test must have been asked for
// its whole script and no more.
func (api modelAPI) serve(t *testing.T, script ...http.HandlerFunc) *modelServer {
	s := &modelServer{api: api}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		body, err := value.Parse(string(text))
		if err != nil || r.URL.Path != api.path {
			t.Errorf("unexpected request for %s: %s", r.URL, text)
		}
		s.mu.Lock()
		n := len(s.calls)
		s.calls = append(s.calls, modelCall{r.Header, body})
		s.mu.Unlock()
		if n < len(script) {
			script[n](w, r)
		}
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if got := len(s.received()); got != len(script) {
			t.Errorf("the server had %d requests, want %d", got, len(script))
		}
	})
	s.url = server.URL + "/v1"
	return s
}

func (s *modelServer) received() []modelCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// stages names each request by how it asks for the schema.
func (s *modelServer) stages() string {
	var stages []string
	for _, call := range s.received() {
		turns, _ := call.at(s.api.turnsAt).([]any)
		native, prompted := call.at(s.api.schemaAt) != nil, strings.Contains(value.JSON(turns), "JSON Schema")
		switch {
		case native && !prompted && len(turns) == 1:
			stages = append(stages, "native")
		case !native && prompted && len(turns) == 1:
			stages = append(stages, "prompted")
		case !native && prompted && len(turns) == 3 && value.Get(turns[1], "role") == "assistant":
			stages = append(stages, "corrected")
		default:
			stages = append(stages, value.JSON(call.body))
		}
	}
	return strings.Join(stages, " ")
}

// workflow returns a file whose one step, with these further keys, asks the server.
func (s *modelServer) workflow(keys string) string {
	return fmt.Sprintf(`
runtimes:
  test: { %s, base_url: %q, api_key: "${MODEL_KEY}", models: { default: small } }
steps:
  - { id: ask, type: agent, prompt: Rate it., %s }
`, s.api.runtime, s.url, keys)
}

// user returns a user who has that workflow as w.yaml.
func (s *modelServer) user(t *testing.T, keys string) *user {
	u := newUser(t)
	u.env = append(u.env, "MODEL_KEY="+modelKey)
	u.write("w.yaml", s.workflow(keys))
	return u
}
