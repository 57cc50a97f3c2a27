package e2e

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// metrics returns each series by its name and labels, as they are written.
func (d *daemon) metrics(t *testing.T) map[string]float64 {
	t.Helper()
	series := map[string]float64{}
	for line := range strings.Lines(d.call(t, http.StatusOK, "GET /metrics", "").text) {
		if space := strings.LastIndex(line, " "); !strings.HasPrefix(line, "#") {
			n, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
			if series[line[:space]] = n; err != nil {
				t.Fatalf("%q: %v", line, err)
			}
		}
	}
	return series
}

func TestServeCounts(t *testing.T) {
	t.Parallel()
	u, _ := servingUser(t, func(r testkit.Request) testkit.Reply {
		reply := inOrder(toolCalls("post a"))(r)
		reply.In, reply.Out = 100_000, 10_000
		return reply
	})
	u.write("tools.yaml", fortyCents+ledgerFlow("permissions: autonomous"))
	d := u.serve("tools.yaml")
	for _, run := range [][2]string{{"echo", "completed"}, {"echo", "completed"}, {"flaky", "failed"}, {"paid", "waiting"}, {"tools", "completed"}} {
		d.beginAndAwait(t, run[0], run[1])
	}
	d.call(t, http.StatusUnauthorized, "GET "+runsPath, "", "Authorization", "")
	testkit.Eventually(t, "no run is active", func() bool { return d.metrics(t)["baton_runs_active"] == 0 })
	held := d.begin(t, "held")
	u.awaitLines("pids", 1)
	series := d.metrics(t)
	for name, want := range map[string]float64{
		`baton_runs_active`: 1, `baton_runs_parked{status="waiting"}`: 1, `baton_runs_parked{status="paused"}`: 0,
		`baton_runs_total{status="completed",workflow="echo"}`: 2, `baton_runs_total{status="failed",workflow="flaky"}`: 1,
		`baton_steps_total{status="completed"}`: 4, `baton_steps_total{status="failed"}`: 1,
		`baton_model_calls_total`: 2, `baton_model_cost_usd_total`: 0.8, `baton_model_unpriced_tokens_total`: 0,
		`baton_model_tokens_total{kind="input"}`: 200_000, `baton_model_tokens_total{kind="output"}`: 20_000,
		`baton_tool_calls_total{server="ledger",status="completed"}`:        1,
		`baton_http_requests_total{route="POST /api/v1/runs",status="201"}`: 6, `baton_http_requests_total{route="none",status="401"}`: 1,
		`baton_http_request_duration_seconds_count{route="POST /api/v1/runs"}`: 6,
	} {
		if got, ok := series[name]; !ok || got != want {
			t.Errorf("%s is %v (%v), want %v", name, got, ok, want)
		}
	}
	d.tell(t, http.StatusOK, held, "cancel", "")
}

func TestServeLogs(t *testing.T) {
	t.Parallel()
	u, _ := servingUser(t, costsFortyCents)
	u.replaceIn("baton.yaml", "pricing:", "update: {}\npricing:") // which draws a warning
	log := func(args ...string) (id, text string) {
		d := u.serve(args...)
		id = d.beginAndAwait(t, "ask", "completed")
		d.beginAndAwait(t, "flaky", "failed")
		d.signal(syscall.SIGTERM)
		return id, d.expect(0).stderr.String()
	}
	id, text := log()
	if !strings.Contains(text, `level=INFO msg="run completed" run=`+id+" workflow=ask\n") || strings.Contains(text, "DEBUG") {
		t.Errorf("the log is %s", text)
	}

	id, text = log("-o", "json", "-v")
	var told []string
	for line := range strings.Lines(text) {
		entry, err := value.Parse(line)
		if err != nil || strings.Contains(line, "Private words") {
			t.Errorf("the log has %q", line)
		}
		for _, key := range []string{"run", "workflow", "route", "file"} {
			told = append(told, value.Text(value.Get(entry, "level"))+" "+value.Text(value.Get(entry, key)))
		}
	}
	for _, want := range []string{"INFO " + id, "WARN flaky", "WARN baton.yaml", "DEBUG GET /api/v1/runs/{id}"} {
		if !slices.Contains(told, want) {
			t.Errorf("the log lacks %q: %s", want, text)
		}
	}
}

// A traceReceiver is an OTLP/HTTP collector.
type traceReceiver struct {
	url string

	mu    sync.Mutex
	raw   []byte
	spans []*otlp.Span
}

func newTraceReceiver(t *testing.T) *traceReceiver {
	r := &traceReceiver{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || request.URL.Path != "/v1/traces" {
			t.Errorf("the collector was sent %s: %v", request.URL, err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.raw = append(r.raw, body...)
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				r.spans = append(r.spans, scope.GetSpans()...)
			}
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// traces returns each trace as the sorted lines "root > child > ..." of its spans.
func (r *traceReceiver) traces(t *testing.T) (traces []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byID, lines := map[string]*otlp.Span{}, map[string][]string{}
	for _, span := range r.spans {
		byID[string(span.TraceId)+string(span.SpanId)] = span
	}
	if len(byID) != len(r.spans) {
		t.Errorf("%d spans have %d ids", len(r.spans), len(byID))
	}
	for _, span := range r.spans {
		line := span.Name
		if span.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR {
			line += " (failed)"
		}
		for outer := span; len(outer.GetParentSpanId()) > 0; line = outer.GetName() + " > " + line {
			outer = byID[string(outer.TraceId)+string(outer.ParentSpanId)]
		}
		lines[string(span.TraceId)] = append(lines[string(span.TraceId)], line)
	}
	for trace := range maps.Values(lines) {
		traces = append(traces, strings.Join(slices.Sorted(slices.Values(trace)), "\n"))
	}
	return slices.Sorted(slices.Values(traces))
}

const tracedFlow = `
workflows:
  inner: { steps: [{ id: note, log: Private words. }], hooks: [{ id: bye, at: done, log: bye }] }
hooks: [{ id: hello, at: start, log: hello }]
steps:
  - { id: work, type: agent, prompt: Private words., mcp: [ledger], permissions: autonomous }
  - { id: sign, approval: Private words. }
  - { id: each, for_each: [a, b], call: inner }
  - id: both
    parallel: [[{ id: left, log: a }], [{ id: right, if: "false", log: b }]]
  - id: twice
    retry: { max: 1, backoff: 1ms }
    steps: [{ id: try, command: [sh, -c, "test -e tried || ! touch tried"] }]
    hooks: [{ id: after, at: done, log: done }]
`

func TestServeTraces(t *testing.T) {
	t.Parallel()
	receiver := newTraceReceiver(t)
	u, _ := servingUser(t, inOrder(toolCalls("post Private words.")))
	u.write("traced.yaml", "mcp_servers: { "+ledgerEntry("ledger", "")+" }"+tracedFlow)
	u = u.with("OTEL_EXPORTER_OTLP_ENDPOINT=" + receiver.url)
	d := u.serve("traced.yaml")
	id := d.beginAndAwait(t, "traced", "waiting")
	d.beginAndAwait(t, "flaky", "failed")
	d.signal(syscall.SIGTERM)
	d = u.serve()
	d.tell(t, http.StatusOK, id, "approve", "")
	d.awaitStatus(t, id, "completed")
	d.signal(syscall.SIGTERM)

	d = u.with("OTEL_SDK_DISABLED=true").serve()
	d.beginAndAwait(t, "echo", "completed")
	d.signal(syscall.SIGTERM)

	want := []string{`run flaky (failed)
run flaky > step build
run flaky > step check (failed)`, `run traced
run traced > step both
run traced > step both > step left
run traced > step each
run traced > step each > step each
run traced > step each > step each
run traced > step each > step each > step bye
run traced > step each > step each > step bye
run traced > step each > step each > step note
run traced > step each > step each > step note
run traced > step hello
run traced > step sign
run traced > step twice
run traced > step twice > step after
run traced > step twice > step try
run traced > step twice > step try (failed)
run traced > step work
run traced > step work > chat small
run traced > step work > chat small
run traced > step work > execute_tool post`}
	if got := receiver.traces(t); !slices.Equal(got, want) {
		t.Errorf("the traces are\n%s", strings.Join(got, "\n\n"))
	}
	if bytes.Contains(receiver.raw, []byte("Private")) {
		t.Error("a trace has a run's text")
	}
}
