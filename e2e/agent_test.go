package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

const (
	basicSchema = "output_schema: { required: [score], properties: { score: { type: integer } } }"
	boundSchema = "output_schema: { required: [score], properties: { score: { type: integer, minimum: 1 } } }"
	goodScore   = `{"score":7}`
)

var refusesSchema = answersStatus(http.StatusBadRequest, `{"error":{"message":"no schemas here"}}`)

func agentOutput(r *app.Report, key string) string {
	return value.Text(value.Get(r.Steps[len(r.Steps)-1].Outputs, key))
}

// tokensOf leaves out what is said of cost.
func tokensOf(u app.Usage) journal.Usage {
	return journal.Usage{Calls: u.Calls, InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, CacheReadTokens: u.CacheReadTokens, CacheWriteTokens: u.CacheWriteTokens}
}

func agentDataDir(u *user) string {
	const name = "BATON_HOME="
	return u.env[slices.IndexFunc(u.env, func(v string) bool { return strings.HasPrefix(v, name) })][len(name):]
}

func TestAgentReply(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api modelAPI) {
		s := api.serve(t, api.says("Quite good.\n"), api.says(goodScore))
		u := s.user(t, "max_tokens: 77, guidance: Be brief.")
		r := u.run(0, "run", "w.yaml")
		if agentOutput(r, "text") != "Quite good." || agentOutput(r, "agent_id") == "" || tokensOf(r.Usage) != callUsage || tokensOf(r.Steps[0].Usage) != callUsage {
			t.Errorf("got %+v", r)
		}
		call := s.received()[0]
		if call.key() != modelKey || call.at("model") != "small" || call.at("stream") != true || call.at(api.limitAt) != value.Int(77) ||
			!strings.Contains(value.JSON(call.at(api.turnsAt)), `"Rate it.\n\nBe brief."`) || call.at(api.schemaAt) != nil {
			t.Errorf("the request was %+v", call)
		}
		if r := u.run(0, "run", "w.yaml"); agentOutput(r, "score") != "7" {
			t.Errorf("a reply in JSON gave %+v", r.Steps)
		}
	})
}

// Every reply here holds a good answer, which must not be taken. The server
// counts requests, so neither a retry nor a fallback goes unseen.
func TestAgentFailures(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api modelAPI) {
		elsewhere := api.serve(t)
		drop := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
		for _, c := range []struct {
			name, keys string
			reply      http.HandlerFunc
			want       string
			calls      int64
		}{
			{"truncated", "", api.sends(goodScore, api.truncated), "cut off at the token limit", 1},
			{"refused", "", api.sends(goodScore, api.refused), "the model refused", 1},
			{"stream stops", "", api.sends(goodScore, ""), "the stream ended before the reply did", 1},
			{"connection drops", "", inTurn(api.sends(goodScore, ""), drop), "the stream ended before the reply did", 1},
			{"error event", "", api.breaksOff(goodScore, "Oops"), "the model API broke off: Oops", 1},
			{"too long", "", api.says(goodScore + strings.Repeat(" ", 4000)), "BATON_MAX_OUTPUT_BYTES", 1},
			{"silent", "idle_timeout: 1s", staysSilent, "silent for 1s", 0},
			{"falls silent", "idle_timeout: 1s", inTurn(api.sends(goodScore, ""), staysSilent), "silent for 1s", 1},
			{"no answer", "", drop, "the model API cannot be reached", 0},
			{"401", "", answersStatus(401, `{"error":{"message":"bad key"}}`), "answered 401 Unauthorized: bad key", 0},
			{"429 for good", "", answersStatus(429, `{"error":"request too large"}`), "answered 429 Too Many Requests: request too large", 0},
			{"500", "", answersStatus(500, ""), "answered 500 Internal Server Error", 0},
			{"502 page", "", answersStatus(502, "<h1>\nOops\n</h1>"+strings.Repeat(" filler", 9999)), "answered 502 Bad Gateway: <h1> Oops </h1>", 0},
			{"200 page", "", answersStatus(200, goodScore), "not a stream", 0},
			{"redirect", "", http.RedirectHandler(strings.TrimSuffix(elsewhere.url, "/v1")+api.path, http.StatusTemporaryRedirect).ServeHTTP, "307 Temporary Redirect: redirects are not followed", 0},
		} {
			t.Run(c.name, func(t *testing.T) {
				t.Parallel()
				u := api.serve(t, c.reply).user(t, basicSchema+", "+c.keys)
				u.env = append(u.env, "BATON_MAX_OUTPUT_BYTES=3000")
				r := u.run(1, "run", "w.yaml")
				if !strings.Contains(*r.Error, c.want) || len(*r.Error) > 600 || r.Usage.Calls != c.calls || agentOutput(r, "score") != "" {
					t.Errorf("got %q with %+v and %v; want %q and %d calls", *r.Error, r.Usage, r.Steps[0].Outputs, c.want, c.calls)
				}
			})
		}
	})
}

func TestAgentSendsNothingEmpty(t *testing.T) {
	t.Parallel()
	s := chatAPI().serve(t)
	for keys, want := range map[string]string{`prompt: "{{.inputs.blank}}", model: small`: "the prompt is empty", `prompt: Hi, model: "{{.inputs.blank}}"`: "model is empty"} {
		u := newUser(t)
		u.write("w.yaml", fmt.Sprintf(`
inputs: { blank: { type: string, default: "" } }
runtimes: { openai: { base_url: %q } }
steps: [ { type: agent, %s } ]`, s.url, keys))
		if r := u.run(1, "run", "w.yaml"); !strings.Contains(*r.Error, want) {
			t.Errorf("got %q, want %q", *r.Error, want)
		}
	}
}

func TestAgentRetryCountsEveryAttempt(t *testing.T) {
	t.Parallel()
	api := messagesAPI()
	s := api.serve(t, answersStatus(500, ""), api.breaksOff("Hm", "Oops"), api.says("Good."))
	r := s.user(t, "retry: { max: 2, backoff: 1ms }").run(0, "run", "w.yaml")
	want := journal.Usage{Calls: 2, InputTokens: 20, OutputTokens: 5, CacheReadTokens: 140, CacheWriteTokens: 40}
	if agentOutput(r, "text") != "Good." || r.Steps[0].Attempt != 3 || tokensOf(r.Usage) != want {
		t.Errorf("got %+v", r)
	}
}

func TestAgentTakesNothingElseFromTheEnvironment(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api modelAPI) {
		s, elsewhere := api.serve(t, api.says("Good.")), api.serve(t)
		u := newUser(t)
		u.write("w.yaml", strings.Replace(s.workflow(""), `api_key: "${MODEL_KEY}",`, "", 1))
		u.env = append(u.env, "OPENAI_BASE_URL="+elsewhere.url, "ANTHROPIC_BASE_URL="+elsewhere.url,
			"OPENAI_CUSTOM_HEADERS=X-Extra: stray", "ANTHROPIC_CUSTOM_HEADERS=X-Extra: stray")
		for name := range strings.FieldsSeq("OPENAI_API_KEY OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN") {
			u.env = append(u.env, name+"=stray-setting")
		}
		u.run(0, "run", "w.yaml")
		if call := s.received()[0]; strings.Contains(fmt.Sprint(call), "stray") || call.key() != "" {
			t.Errorf("the request was %+v", call)
		}
	})
}

func TestAgentSchemaOnTheWire(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api modelAPI) {
		s := api.serve(t, api.says(`{"scores":[7]}`))
		s.user(t, "output_schema: { required: [scores], properties: { scores: { type: array, minItems: 1, maxItems: 2 } } }").run(0, "run", "w.yaml")
		limit := `"maxItems":2`
		if api.name == "messages" {
			limit = `"description":"(maxItems: 2)"`
		}
		want := `{"additionalProperties":false,"properties":{"scores":{` + limit + `,"minItems":1,"type":"array"}},"required":["scores"],"type":"object"}`
		if got := value.JSON(s.received()[0].at(api.schemaAt)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestAgentSchemaOrder(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api modelAPI) {
		good, low := api.says(goodScore), api.says(`{"score":0}`)
		for _, c := range []struct {
			name, stages string
			script       []http.HandlerFunc
			calls        int64
			failure      string
		}{
			{"refused", "native prompted", []http.HandlerFunc{refusesSchema, api.says("Here: " + goodScore + ".")}, 1, ""},
			{"ignored", "native prompted corrected", []http.HandlerFunc{api.says("Seven."), low, good}, 3, ""},
			{"never fits", "native prompted corrected", []http.HandlerFunc{low, low, low}, 3, "even after a correction: at '/score': minimum"},
		} {
			t.Run(c.name, func(t *testing.T) {
				s := api.serve(t, c.script...)
				u := s.user(t, boundSchema)
				var r *app.Report
				if c.failure == "" {
					if r = u.run(0, "run", "w.yaml"); agentOutput(r, "score") != "7" {
						t.Errorf("got %+v", r.Steps)
					}
				} else if r = u.run(1, "run", "w.yaml"); !strings.Contains(*r.Error, c.failure) {
					t.Errorf("got %q, want %q", *r.Error, c.failure)
				}
				if s.stages() != c.stages || r.Usage.Calls != c.calls || r.Usage.OutputTokens != 5*c.calls {
					t.Fatalf("got %q and %+v; want %q and %d calls", s.stages(), r.Usage, c.stages, c.calls)
				}
				if calls := s.received(); len(calls) == 3 && !strings.Contains(value.JSON(calls[2].body), "at '/score': minimum") {
					t.Errorf("the correction does not say what is wrong: %s", value.JSON(calls[2].body))
				}
			})
		}
	})
}

func TestAgentRemembersTheFallback(t *testing.T) {
	t.Parallel()
	api := chatAPI()
	good, prose := api.says(goodScore), api.says("Seven.")
	for _, c := range []struct {
		name, first string
		script      []http.HandlerFunc
		status      int
		second      string
		want        string
	}{
		{"for the model", basicSchema, []http.HandlerFunc{refusesSchema, good}, 0, boundSchema, "prompted"},
		{"when the schema is ignored", basicSchema, []http.HandlerFunc{prose, prose, good}, 0, basicSchema, "prompted"},
		{"for a rarer schema", boundSchema, []http.HandlerFunc{refusesSchema, good}, 0, boundSchema, "prompted"},
		{"not beyond a rarer schema", boundSchema, []http.HandlerFunc{refusesSchema, good}, 0, basicSchema, "native"},
		{"not for another model", basicSchema, []http.HandlerFunc{refusesSchema, good}, 0, basicSchema + ", model: large", "native"},
		{"not if it is refused too", basicSchema, []http.HandlerFunc{refusesSchema, refusesSchema}, 1, basicSchema, "native"},
		{"not if it never fits", basicSchema, []http.HandlerFunc{refusesSchema, prose, prose}, 1, basicSchema, "native"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := api.serve(t, append(c.script, good)...)
			u := s.user(t, c.first)
			u.run(c.status, "run", "w.yaml")
			u.write("w.yaml", s.workflow(c.second))
			if u.run(0, "run", "w.yaml"); !strings.HasSuffix(s.stages(), " "+c.want) {
				t.Errorf("got %q, want it to end with %q", s.stages(), c.want)
			}
		})
	}
}

func TestAgentResumeRepeatsNoFinishedCall(t *testing.T) {
	t.Parallel()
	api := chatAPI()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			s := api.serve(t, api.says("Seven."), api.says("I said seven."), inTurn(api.sends("{", ""), staysSilent), api.says(goodScore))
			u := s.user(t, basicSchema)
			p := u.start("run", "w.yaml")
			testkit.Eventually(t, "the third call is in flight", func() bool { return len(s.received()) == 3 })
			p.signal(signal)

			r := u.run(0, "resume", "last")
			if got := s.stages(); got != "native prompted corrected corrected" || agentOutput(r, "score") != "7" || r.Usage.Calls-r.Usage.EstimatedCalls != 3 {
				t.Fatalf("got %q and %+v", got, r)
			}
			if calls := s.received(); value.JSON(calls[2].body) != value.JSON(calls[3].body) {
				t.Errorf("the call in flight was %v, and its repeat %v", calls[2].body, calls[3].body)
			}
		})
	}
}

func TestAgentKeyStaysHidden(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api modelAPI) {
		echo := "your key is " + modelKey
		// The last is long enough to be cut in the middle of the key.
		s := api.serve(t, api.says(modelKey), api.breaksOff(echo, echo), answersStatus(400, echo), answersStatus(401, strings.Repeat("x", 485)+" "+modelKey))
		u := s.user(t, basicSchema+", retry: { max: 1, backoff: 1ms }")
		if api.name != "responses" { // which only a file can ask of another server
			provider := strings.TrimPrefix(api.runtime, "use: ")
			prefix := strings.ToUpper(provider)
			u.env = append(u.env, "BATON_MODEL="+provider+"/small", prefix+"_BASE_URL="+s.url, prefix+"_API_KEY="+modelKey)
			_, steps, _ := strings.Cut(strings.Join(u.lines("w.yaml"), "\n"), "steps:")
			u.write("w.yaml", "steps:"+steps)
		}
		var shown bytes.Buffer
		for _, p := range []*process{u.start("run", "w.yaml").expect(1), u.start("logs", "last").expect(0), u.start("runs", "last", "-o", "json").expect(0)} {
			shown.WriteString(p.stdout.String() + p.stderr.String())
		}
		part := []byte(modelKey[:9])
		if s.received()[0].key() != modelKey || bytes.Contains(shown.Bytes(), part) || !strings.Contains(shown.String(), "your key is «redacted»") {
			t.Errorf("the output was:\n%s", &shown)
		}
		err := filepath.WalkDir(agentDataDir(u), func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); bytes.Contains(data, part) {
				t.Errorf("%s holds the key", path)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	})
}
