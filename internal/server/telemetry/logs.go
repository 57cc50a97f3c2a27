package telemetry

import (
	"log/slog"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
)

// Logs tells of how each run is left, and of what keeps one from going on. It is
// an [app.Observer].
type Logs struct{ *slog.Logger }

// Taken implements [app.Observer].
func (l Logs) Taken(run *app.Carried) {
	l.Debug("run taken up", "run", run.ID, "workflow", run.Workflow)
}

// Recorded implements [app.Observer].
func (l Logs) Recorded(run *app.Carried, rec journal.Record) {
	if rec.Kind == journal.Wait && journal.IsHold(rec.Name) && rec.Name != journal.ForInput {
		l.Warn("step held", "run", run.ID, "step", rec.Path, "for", rec.Name, "reason", rec.Text)
	}
}

// Left implements [app.Observer].
func (l Logs) Left(run *app.Carried, state journal.State) {
	if state.Status == journal.Failed {
		l.Warn("run failed", "run", run.ID, "workflow", run.Workflow, "error", state.Error)
	} else {
		l.Info("run "+string(state.Status), "run", run.ID, "workflow", run.Workflow)
	}
}
