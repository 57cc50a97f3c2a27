package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// A Report is a run as people and programs see it. It holds no secret.
type Report struct {
	ID       string         `json:"id"`
	Workflow string         `json:"workflow"`
	Status   journal.Status `json:"status"`
	Outputs  any            `json:"outputs"`
	Error    *string        `json:"error"`
	Usage    Usage          `json:"usage"`
	Steps    []Step         `json:"steps"`
	Waits    []Wait         `json:"waits"`
	Created  time.Time      `json:"created_at,omitzero"`
	Ended    time.Time      `json:"ended_at,omitzero"`
	RetryOf  string         `json:"retry_of,omitempty"`
	// Pausing is set from a pause until a resume, though steps may still be in flight.
	Pausing bool `json:"pausing,omitempty"`
	DryRun  bool `json:"dry_run,omitempty"`
	// Failure has the step and the code of a run that has failed.
	Failure journal.Failure `json:"-"`
}

func newReport(run store.Run, records []journal.Record) *Report {
	var trace Trace
	for _, rec := range records {
		trace.Add(rec.Public())
	}
	r := &Report{
		ID: run.ID, Workflow: run.Workflow, Status: run.Status, Outputs: run.Outputs, Usage: usageOf(trace.usage),
		Steps: trace.Steps(run.Status), Waits: []Wait{}, Created: run.Created, Ended: run.Ended, RetryOf: run.RetryOf,
	}
	if r.Outputs == nil && run.Status != journal.Completed {
		r.Outputs = map[string]any{}
	}
	if run.Error != "" {
		r.Error = &run.Error
	}
	if run.Status == journal.Failed {
		if r.Failure = trace.failure; r.Failure.TimedOut {
			r.Failure.Code = "timeout"
		}
	}
	if !run.Status.Ended() {
		r.Waits = trace.Waits()
	}
	return r
}

// Report returns a run with its steps and what it waits for.
func (a *App) Report(ctx context.Context, id string) (*Report, error) {
	report, _, err := a.History(ctx, id)
	return report, err
}

// History is [App.Report] with the records that it was made from, masked.
func (a *App) History(ctx context.Context, id string) (*Report, []journal.Record, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, nil, err
	}
	// The row is read first, so the records are at least as new as its status.
	run, err := s.Run(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	records, err := s.Records(ctx, id, 0)
	report := newReport(run, records)
	if err != nil || run.Status.Ended() {
		return report, records, err
	}
	// A question is closed once it is answered, though the run may not know yet.
	messages, err := s.Messages(ctx, id, 0)
	decided := map[journal.Path]bool{}
	for _, m := range messages {
		decided[m.Wait] = true
		report.Pausing = m.Request == journal.Pause || report.Pausing && m.Request != journal.Unpause
	}
	report.Waits = slices.DeleteFunc(report.Waits, func(w Wait) bool { return decided[w.Path] })
	return report, records, err
}

// Runs returns the newest runs, newest first, without their steps and waits.
func (a *App) Runs(ctx context.Context, limit int) ([]*Report, error) {
	runs, err := a.newest(ctx, "", limit)
	reports := make([]*Report, len(runs))
	for i, run := range runs {
		reports[i] = newReport(run, nil)
	}
	return reports, err
}

// newest does not create a data directory only to find it empty.
func (a *App) newest(ctx context.Context, prefix string, limit int) ([]store.Run, error) {
	if home, err := a.home(); err != nil || !store.Exists(home) {
		return nil, err
	}
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	return s.Runs(ctx, prefix, limit)
}

// Find returns the id of the run that name means: an id, the start of just one
// id, or "last".
func (a *App) Find(ctx context.Context, name string) (string, error) {
	prefix, limit := strings.ToLower(stages.RunID(name)), 2
	if name == "last" {
		prefix, limit = "", 1
	}
	switch runs, err := a.newest(ctx, prefix, limit); {
	case err != nil:
		return "", err
	case len(runs) == 0 || name == "":
		return "", refuse(Missing, "no run is named %q; baton runs lists them", name)
	case len(runs) > 1:
		return "", refuse(Invalid, "several runs start with %q; give more of the id", name)
	default:
		return runs[0].ID, nil
	}
}
