package toolbox

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func answer(status int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

// intercept gives fault the requests that hold word, and a real server the rest.
func intercept(word string, fault http.HandlerFunc) http.HandlerFunc {
	healthy := httpHandler(mcp.StreamableHTTPOptions{})
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(word)) {
			fault(w, r)
		} else {
			healthy.ServeHTTP(w, r)
		}
	}
}

func TestRemoteThatDoesNotStart(t *testing.T) {
	for reason, test := range map[string]struct {
		handler http.HandlerFunc
		change  func(*Server)
	}{
		"is signed out: it answered 401 Unauthorized":  {handler: answer(401, "text/plain", "bad token hush")},
		"did not start: it answered 404 Not Found":     {handler: http.NotFound},
		"did not start: its answer broke off, or was":  {handler: answer(200, "text/html", "hush")},
		"did not start: it answered with MCP error -1": {handler: intercept(`"initialize"`, answer(200, "application/json", `{"jsonrpc":"2.0","id":2,"error":{"code":-1,"message":"hush"}}`))},
		"did not answer within 50ms":                   {hang, func(s *Server) { s.StartTimeout = 50 * time.Millisecond }},
		"did not start: its URL is not":                {hang, func(s *Server) { s.URL = "hush" }},
		"did not start: one of its headers":            {hang, func(s *Server) { s.Headers["Key: hush"] = "" }},
	} {
		t.Run(reason, func(t *testing.T) {
			host := newHost(t)
			server, _ := listen(t, test.handler)
			if test.change != nil {
				test.change(&server)
			}
			_, err := Attach(t.Context(), []Server{server}, host)
			wantDown(t, err, reason, true)
		})
	}
}

func TestFailedCallIsSentOnce(t *testing.T) {
	const noSession = `{"jsonrpc":"2.0","id":6,"error":{"code":-32000,"message":"no session hush"}}`
	for name, test := range map[string]struct {
		fault   http.HandlerFunc
		reason  string
		refused bool
	}{
		"401":       {answer(401, "text/plain", ""), "is signed out: it answered 401", true},
		"403":       {answer(403, "text/plain", ""), "is signed out: it answered 403", true},
		"404":       {answer(404, "application/json", noSession), "has dropped the session", true},
		"400":       {answer(400, "application/json", noSession), "was lost in mid-call: it answered 400", false},
		"502":       {answer(502, "text/plain", ""), "was lost in mid-call: it answered 502", false},
		"303":       {http.RedirectHandler("/mcp?hush", http.StatusSeeOther).ServeHTTP, "was lost in mid-call: it redirects", false},
		"reset":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "was lost in mid-call", false},
		"cut off":   {answer(200, "text/event-stream", ": wait\n\n"), "was lost in mid-call", false},
		"resumable": {answer(200, "text/event-stream", "id: x\nretry: 1\ndata:\n\n"), "was lost in mid-call", false},
		"junk":      {answer(200, "application/json", "hush"), "was lost in mid-call", false},
	} {
		t.Run(name, func(t *testing.T) {
			host := newHost(t)
			var calls atomic.Int32
			server, _ := listen(t, intercept("tools/call", func(w http.ResponseWriter, r *http.Request) {
				calls.Add(1)
				test.fault(w, r)
			}))
			wantDown(t, try(t, attach(t, host, server), "echo"), test.reason, test.refused)
			if calls.Load() != 1 {
				t.Errorf("the call was sent %d times", calls.Load())
			}
		})
	}
}

func TestRequestForInputIsNotAnswered(t *testing.T) {
	host, log := newHost(t), &diary{}
	server, _ := listen(t, intercept("tools/call", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(log, "call")
		answer(200, "application/json", `{"jsonrpc":"2.0","id":6,"result":{"resultType":"input_required","inputRequests":{}}}`)(w, r)
	}))
	if got := use(t, attach(t, host, server), "echo", nil); !got.Failed || len(log.read()) != 1 {
		t.Errorf("got %+v after %v", got, log.read())
	}
}

func TestRemoteGoesAway(t *testing.T) {
	host := newHost(t)
	server, web := listen(t, httpHandler(mcp.StreamableHTTPOptions{Stateless: true}))
	box := attach(t, host, server)
	web.Close()
	wantDown(t, try(t, box, "echo"), "cannot be reached: dial tcp", true)
	if box.Alive(t.Context()) {
		t.Error("still alive")
	}
}

func TestHeadersStayWithinTheOrigin(t *testing.T) {
	host, log := newHost(t), &diary{}
	healthy := httpHandler(mcp.StreamableHTTPOptions{})
	server, web := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r, "/mcp/", http.StatusTemporaryRedirect)
			return
		}
		if r.Header.Get(sessionHeader) != "" {
			fmt.Fprint(log, r.Method, " ", r.Header.Get("Authorization"), " ", r.Header.Get(revisionHeader))
		}
		healthy.ServeHTTP(w, r)
	}))
	attach(t, host, server).Close()
	if got := slices.Compact(log.read()); !slices.Equal(got, []string{"POST Bearer hush 2025-11-25", "DELETE Bearer hush 2025-11-25"}) {
		t.Errorf("the server saw %q", got)
	}

	elsewhere, _ := listen(t, http.RedirectHandler(web.URL+"/mcp/?hush", http.StatusTemporaryRedirect))
	_, err := Attach(t.Context(), []Server{elsewhere}, host)
	wantDown(t, err, "did not start: it redirects", true)
}
