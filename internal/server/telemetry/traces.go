package telemetry

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// Traces sends a trace for each run, over OTLP/HTTP. It is an [app.Observer].
//
// A run may outlive the process, so no span is kept open. Each is made whole from
// the record of its end, with ids that follow from the run and the path.
type Traces struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	store    *store.Store

	mu    sync.Mutex
	steps map[*app.Carried]begun
}

// NewTraces sets up the exporter from OpenTelemetry's own variables.
func NewTraces(ctx context.Context, s *store.Store, version string, log *slog.Logger) (*Traces, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("cannot send traces", "error", err) }))
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("traces: %w", err)
	}
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "baton"), attribute.String("service.version", version)), resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("traces: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service), sdk.WithIDGenerator(derived{}), sdk.WithSampler(sdk.AlwaysSample()))
	return &Traces{provider: provider, tracer: provider.Tracer("baton"), store: s, steps: map[*app.Carried]begun{}}, nil
}

// Close sends what is left, if that is quick.
func (t *Traces) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // the error handler has heard
}

// A place names a span: a run, a step of it, or a part of that.
type place struct {
	run  string
	path journal.Path
	part string
}

func (p place) ids() (trace.TraceID, trace.SpanID) {
	ofRun, own := sha256.Sum256([]byte(p.run)), sha256.Sum256(fmt.Appendln(nil, p.run, p.path, p.part))
	return trace.TraceID(ofRun[:16]), trace.SpanID(own[:8])
}

// begun is the set of a run's steps that have begun. Only the journal tells them
// from the other parts of a path, such as branches, which get no span.
type begun map[journal.Path]bool

func (b begun) add(rec journal.Record) {
	if rec.Kind == journal.Start {
		b[rec.Path] = true
	}
}

// around returns the innermost step that holds a path, or "" for the run itself.
func (b begun) around(path journal.Path) journal.Path {
	for _, outer := range slices.Backward(path.Enclosing()) {
		if b[outer] {
			return outer
		}
	}
	return ""
}

// derived takes a span's ids from the place in its context.
type derived struct{}

func (derived) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	at, _ := ctx.Value(derived{}).(place)
	return at.ids()
}

func (d derived) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, id := d.NewIDs(ctx)
	return id
}

// send makes a span, as a child of that of the step at outer.
func (t *Traces) send(at place, outer journal.Path, name string, from, to time.Time, failed bool, attributes ...attribute.KeyValue) {
	ctx := context.WithValue(context.Background(), derived{}, at)
	if at.path != "" {
		traceID, parent := place{run: at.run, path: outer}.ids()
		ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID, SpanID: parent, TraceFlags: trace.FlagsSampled}))
	}
	_, span := t.tracer.Start(ctx, name, trace.WithTimestamp(from), trace.WithAttributes(attributes...), trace.WithAttributes(attribute.String("baton.run.id", at.run)))
	if failed {
		span.SetStatus(codes.Error, "")
	}
	span.End(trace.WithTimestamp(to))
}

// Taken implements [app.Observer].
func (t *Traces) Taken(run *app.Carried) {
	steps := begun{}
	records, _ := t.store.Records(context.Background(), run.ID, 0) // if this fails, so does the run
	for _, rec := range records {
		steps.add(rec)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps[run] = steps
}

// Recorded implements [app.Observer].
func (t *Traces) Recorded(run *app.Carried, rec journal.Record) {
	t.mu.Lock()
	steps := t.steps[run]
	t.mu.Unlock()
	steps.add(rec)

	step, from := place{run: run.ID, path: rec.Path}, rec.Time.Add(-rec.Span)
	part := place{run.ID, rec.Path, fmt.Sprint(rec.Seq)}
	field := func(key string) string { return value.Text(value.Get(rec.Outputs, key)) }
	switch u := rec.Usage; {
	case rec.Kind == journal.Result && rec.Status != journal.Skipped:
		t.send(step, steps.around(rec.Path), "step "+rec.Path.ID(), from, rec.Time, rec.Status == journal.Failed,
			attribute.String("baton.step.path", string(rec.Path)), attribute.String("baton.status", string(rec.Status)))
	case u.Calls > 0:
		t.send(part, rec.Path, "chat "+field("model"), from, rec.Time, rec.Kind == journal.Spend,
			attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.request.model", field("model")),
			attribute.Int64("gen_ai.usage.input_tokens", u.Sent()), attribute.Int64("gen_ai.usage.output_tokens", u.OutputTokens))
	case isToolCall(rec):
		t.send(part, rec.Path, "execute_tool "+field("tool"), from, rec.Time, field("failed") == "true",
			attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", field("tool")))
	}
}

// Left implements [app.Observer].
func (t *Traces) Left(run *app.Carried, state journal.State) {
	t.mu.Lock()
	delete(t.steps, run)
	t.mu.Unlock()
	if !state.Status.Ended() {
		return
	}
	if row, err := t.store.Run(context.Background(), run.ID); err == nil {
		t.send(place{run: run.ID}, "", "run "+run.Workflow, row.Created, row.Ended, state.Status == journal.Failed,
			attribute.String("baton.status", string(state.Status)))
	}
}
