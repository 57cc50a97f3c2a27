package tools

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/baton/baton/internal/value"
)

// A site is a server on loopback that remembers what it was sent.
type site struct {
	url, host string
	mu        sync.Mutex
	headers   []http.Header
	// lines have the method, the target and the body of each request.
	lines []string
}

func (b *bench) site(answer http.HandlerFunc) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.headers, s.lines = append(s.headers, r.Header), append(s.lines, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body)))
		s.mu.Unlock()
		answer(w, r)
	}))
	b.Cleanup(server.Close)
	s.url, s.host = server.URL, server.Listener.Addr().String()
	return s
}

func (s *site) got(t *testing.T, want ...string) []http.Header {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.lines, want) {
		t.Fatalf("the server got\n%q\nwant\n%q", s.lines, want)
	}
	return s.headers
}

func saying(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// web binds the tool "job" to a site, with leave to reach that and the others.
func (b *bench) web(to *site, metadata string, others ...string) *Binding {
	b.Helper()
	b.Env["KEY"] = "made-up-key"
	b.tool("job")
	b.driver("web", "kind: http", "base_url: "+to.url+"/v1/", "auth: {state: {env: [KEY]}}", implements("http", metadata),
		"default_headers: {X-Key: '${secrets.KEY}', x-mode: usual}", "network: {egress: "+value.JSON(value.Strings(append(others, to.host)))+"}")
	return b.bind(job())
}

func TestARequestIsFilledIn(t *testing.T) {
	b := newBench(t)
	s := b.site(saying(`{"data": [{"k": "a", "n": 12345678901234567890}, {"k": "b", "n": 2}]}`))
	bound := b.web(s, `method: PUT, endpoint: '/é/${input.id}?v=${input.id}', query_template: {tag: '${input.tags}', no: '${input.no}'},
  headers: {X-Mode: '${input.mode}'}, idempotency_key_header: Idempotency-Key, response_extract: "$.data[?(@.k=='a')].n",
  body_template: {tags: '${input.tags}', no: '${input.no}', text: 'id ${input.id}', list: ['${input.no}', 1, "1"]}`)
	const input = `{"id": "a/b?c #", "tags": ["x&y", 2], "mode": "own"}`
	b.gives(bound, input, `[12345678901234567890]`)
	b.gives(bound, input, `[12345678901234567890]`)
	if _, err := b.perform(t.Context(), bound, input, "key-2"); err != nil {
		t.Fatal(err)
	}
	b.fails(bound, `{"id": "../x"}`, `final input_invalid: cannot have the segment ".."`)
	b.fails(bound, `{}`, "final input_invalid: ${input.id} has no value")
	b.fails(bound, `{"id": 1, "mode": "a\r\nX-More: b"}`, "final input_invalid: line break")

	const want = `PUT /v1/%C3%A9/a%2Fb%3Fc%20%23?v=a%2Fb%3Fc%20%23&tag=x%26y&tag=2 {"list":[null,1,"1"],"tags":["x&y",2],"text":"id a/b?c #"}`
	headers := s.got(t, want, want, want)
	if h := headers[0]; h.Get("X-Key") != "made-up-key" || !slices.Equal(h["X-Mode"], []string{"own"}) || h.Get("Content-Type") != "application/json" {
		t.Errorf("the headers are %v", h)
	}
	key := func(i int) string { return headers[i].Get("Idempotency-Key") }
	if uuid.Validate(key(0)) != nil || key(0) != key(1) || key(0) == key(2) {
		t.Errorf("the keys are %s, %s and %s", key(0), key(1), key(2))
	}
}

func TestBodies(t *testing.T) {
	for metadata, want := range map[string]string{
		``:                                 `POST /v1/ {"a":"x y"}`,
		`method: GET`:                      `GET /v1/`,
		`bodyTemplate: '${input.a}'`:       `POST /v1/ "x y"`,
		`body_template: '${input | json}'`: `POST /v1/ {"a":"x y"}`,

		`headers: {content-type: application/x-www-form-urlencoded}`:          `POST /v1/ a=x+y`,
		`headers: {Content-Type: text/plain}, body_template: 'a: ${input.a}'`: `POST /v1/ a: x y`,
	} {
		t.Run(metadata, func(t *testing.T) {
			b := newBench(t)
			s := b.site(saying("42"))
			b.gives(b.web(s, metadata), `{"a": "x y"}`, `"42"`)
			s.got(t, want)
		})
	}
}

func TestAValueStaysDataInMarkupAndInABaseURL(t *testing.T) {
	b := newBench(t)
	s := b.site(saying("42"))
	b.Env["KEY"] = "made#up&key"
	b.tool("job")
	b.driver("web", "kind: http", "base_url: '"+s.url+"/bot${secrets.KEY}?key=${secrets.KEY}'", "auth: {state: {env: [KEY]}}", "network: {egress: [127.0.0.1]}",
		implements("http", "endpoint: /c, headers: {Content-Type: text/xml}, body_template: '<a>${input.a}</a>'"))
	b.gives(b.bind(job()), `{"a": "</a>&"}`, `"42"`)
	s.got(t, "POST /botmade%23up%26key/c?key=made%23up%26key <a>&lt;/a&gt;&amp;</a>")
}

func TestAnswersAreReadInTheirEncoding(t *testing.T) {
	b := newBench(t)
	s := b.site(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.FormValue("type"))
		fmt.Fprint(w, map[string]string{"text/plain; charset=ISO-8859-1": "caf\xe9", "application/json": "\xef\xbb\xbf\"café\""}[r.FormValue("type")])
	})
	bound := b.web(s, "query_template: {type: '${input.type}'}")
	b.gives(bound, `{"type": "text/plain; charset=ISO-8859-1"}`, `"café"`)
	b.gives(bound, `{"type": "application/json"}`, `"café"`)
}

func TestARedirectDoesNotLoseAWrite(t *testing.T) {
	b := newBench(t)
	s := b.site(http.RedirectHandler("/moved", http.StatusMovedPermanently).ServeHTTP)
	b.fails(b.web(s, "body_template: ''"), `{}`, "final upstream_error: turn the POST into a GET")
	s.got(t, "POST /v1/")
}

func TestHTTPSettingsUnderMetadata(t *testing.T) {
	b := newBench(t)
	s := b.site(saying(`{"ok": true}`))
	b.tool("job")
	b.driver("web", "kind: http", "network: {egress: [127.0.0.1]}", "metadata: {http: {baseUrl: '"+s.url+"', defaultMethod: GET}}",
		implements("http", "endpoint: status, responseExtract: $.ok"))
	b.gives(b.bind(job()), `{}`, `true`)
	s.got(t, "GET /status")
}

func TestStatusesBecomeCodes(t *testing.T) {
	b := newBench(t)
	b.files.Limits.OutputBytes.Max = 1000
	s := b.site(func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.FormValue("status"))
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, r.FormValue("body"))
	})
	bound := b.web(s, "query_template: {status: '${input.status}', body: '${input.body}'}")
	b.gives(bound, `{"status": 204}`, `null`)
	for input, want := range map[string]string{
		`401`:                  "final auth_required: 401 Unauthorized",
		`403`:                  "final auth_required: 403",
		`404, "body": "gone"`:  "final upstream_error: 404 Not Found: gone",
		`429`:                  "retry rate_limited: 429",
		`503`:                  "retry upstream_error: 503",
		`200, "body": "{oops"`: "final upstream_error: is not the JSON",

		`200, "body": "` + strings.Repeat("1", 1001) + `"`:           "final upstream_error: is over",
		`500, "body": "` + strings.Repeat("x", 495) + `made-up-key"`: "retry upstream_error: x***",
	} {
		b.fails(bound, `{"status": `+input+`}`, want)
	}
}

func TestARequestThatIsCutOffIsSentOnce(t *testing.T) {
	b := newBench(t)
	s := b.site(func(_ http.ResponseWriter, r *http.Request) {
		if r.FormValue("cut") != "" {
			panic(http.ErrAbortHandler)
		}
	})
	bound := b.web(s, "query_template: {cut: '${input.cut}'}, idempotency_key_header: Idempotency-Key")
	b.gives(bound, `{}`, `null`) // this would leave a connection to be used again
	b.fails(bound, `{"cut": 1}`, "retry upstream_error: gave no answer: EOF")
	s.got(t, "POST /v1/ {}", `POST /v1/?cut=1 {"cut":1}`)
}

func redirecting(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/" {
			http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		}
	}
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	t.Run("to a host that is not listed", func(t *testing.T) {
		b := newBench(t)
		other := b.site(saying("hello"))
		b.fails(b.web(b.site(redirecting(other.url)), ""), `{}`, "final unauthorised: "+other.host+" is not in")
		other.got(t)
	})
	t.Run("to another origin", func(t *testing.T) {
		b := newBench(t)
		other := b.site(saying("hello"))
		metadata := "query_template: {k: '${secrets.KEY}'}, headers: {Authorization: 'Bearer ${secrets.KEY}'}"
		b.gives(b.web(b.site(redirecting(other.url)), metadata, other.host), `{}`, `"hello"`)
		if headers := other.got(t, "POST / {}"); strings.Contains(fmt.Sprint(headers), "made-up") {
			t.Errorf("it got %v", headers)
		}
	})
	t.Run("with a secret in the body", func(t *testing.T) {
		b := newBench(t)
		other := b.site(saying("hello"))
		b.fails(b.web(b.site(redirecting(other.url)), "body_template: {k: ['${secrets.KEY}']}", other.host), `{}`, "final unauthorised: holds a secret")
		other.got(t)
	})
	t.Run("within the origin", func(t *testing.T) {
		b := newBench(t)
		s := b.site(redirecting("/v2"))
		b.gives(b.web(s, ""), `{}`, `null`)
		if headers := s.got(t, "POST /v1/ {}", "POST /v2 {}"); headers[1].Get("X-Key") != "made-up-key" {
			t.Errorf("it got %v", headers[1])
		}
	})
	t.Run("without end", func(t *testing.T) {
		b := newBench(t)
		b.fails(b.web(b.site(redirecting("/v1/")), ""), `{}`, "final upstream_error: more than 5 times")
	})
}

func TestAnAddressFromAVariableIsHeldToEgress(t *testing.T) {
	b := newBench(t)
	listed, other := b.site(saying("hello")), b.site(saying("hello"))
	b.Env["BASE"] = listed.url
	b.tool("job")
	b.driver("web", "kind: http", "base_url: ${secrets.BASE}", "auth: {state: {env: [BASE]}}", "network: {egress: ['"+listed.host+"']}")
	bound := b.bind(job())
	b.gives(bound, `{}`, `"hello"`)
	b.Env["BASE"] = other.url
	b.fails(bound, `{}`, "final unauthorised: network.egress")
	other.got(t)
}
