// Package telemetry makes logs, metrics and traces of the records of runs. It
// passes on names and numbers, and never a prompt or an output.
package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// Metrics count what this process has done. It is an [app.Observer].
type Metrics struct {
	registry *prometheus.Registry

	requests                   *prometheus.CounterVec
	latency                    *prometheus.HistogramVec
	active                     prometheus.Gauge
	runs, steps, tokens, tools *prometheus.CounterVec
	calls, cost, unpriced      prometheus.Counter
}

// NewMetrics returns metrics that also count the parked runs in a store.
func NewMetrics(s *store.Store) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), census{s})
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry: registry,
		requests: counters("baton_http_requests_total", "Requests answered.", "route", "status"),
		latency:  with.NewHistogramVec(prometheus.HistogramOpts{Name: "baton_http_request_duration_seconds", Help: "Time to answer a request."}, []string{"route"}),
		active:   with.NewGauge(prometheus.GaugeOpts{Name: "baton_runs_active", Help: "Runs that this process is advancing."}),
		runs:     counters("baton_runs_total", "Runs that have ended.", "workflow", "status"),
		steps:    counters("baton_steps_total", "Steps that have ended.", "status"),
		tokens:   counters("baton_model_tokens_total", "Tokens of model calls.", "kind"),
		tools:    counters("baton_tool_calls_total", "Tool calls answered.", "server", "status"),
		calls:    counters("baton_model_calls_total", "Model calls paid for.").WithLabelValues(),
		cost:     counters("baton_model_cost_usd_total", "Cost of the model calls whose price is known.").WithLabelValues(),
		unpriced: counters("baton_model_unpriced_tokens_total", "Tokens of the model calls whose price is not known.").WithLabelValues(),
	}
}

// Handler serves the metrics to Prometheus.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Request counts an answered request.
func (m *Metrics) Request(route string, status int, took time.Duration) {
	route = cmp.Or(route, "none")
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
	m.latency.WithLabelValues(route).Observe(took.Seconds())
}

// Taken implements [app.Observer].
func (m *Metrics) Taken(*app.Carried) { m.active.Inc() }

// Recorded implements [app.Observer].
func (m *Metrics) Recorded(_ *app.Carried, rec journal.Record) {
	switch u := rec.Usage; {
	case rec.Kind == journal.Result:
		m.steps.WithLabelValues(string(rec.Status)).Inc()
	case u.Calls > 0:
		m.calls.Add(float64(u.Calls))
		m.cost.Add(max(0, u.Cost.Float()))
		m.unpriced.Add(float64(max(0, u.Unpriced)))
		for kind, n := range map[string]int64{"input": u.InputTokens, "output": u.OutputTokens, "cache_read": u.CacheReadTokens, "cache_write": u.CacheWriteTokens} {
			m.tokens.WithLabelValues(kind).Add(float64(max(0, n)))
		}
	case isToolCall(rec):
		status := journal.Completed
		if value.Get(rec.Outputs, "failed") == true {
			status = journal.Failed
		}
		m.tools.WithLabelValues(value.Text(value.Get(rec.Outputs, "server")), string(status)).Inc()
	}
}

func isToolCall(rec journal.Record) bool {
	return rec.Kind == journal.Part && strings.HasPrefix(rec.Name, agent.ToolPart)
}

// Left implements [app.Observer].
func (m *Metrics) Left(run *app.Carried, state journal.State) {
	if m.active.Dec(); state.Status.Ended() {
		m.runs.WithLabelValues(strings.ToValidUTF8(run.Workflow, "?"), string(state.Status)).Inc()
	}
}

// census asks the store at each scrape, since a parked run is in no process.
type census struct{ store *store.Store }

var parkedRuns = prometheus.NewDesc("baton_runs_parked", "Runs in the data directory that are waiting or paused.", []string{"status"}, nil)

func (census) Describe(descs chan<- *prometheus.Desc) { descs <- parkedRuns }

func (c census) Collect(metrics chan<- prometheus.Metric) {
	waiting, paused, err := c.store.Census(context.Background())
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(parkedRuns, err)
		return
	}
	metrics <- prometheus.MustNewConstMetric(parkedRuns, prometheus.GaugeValue, float64(waiting), string(journal.Waiting))
	metrics <- prometheus.MustNewConstMetric(parkedRuns, prometheus.GaugeValue, float64(paused), string(journal.Paused))
}
