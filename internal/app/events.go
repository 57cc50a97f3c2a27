package app

import (
	"context"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// An Event is one line of a run's log.
type Event struct {
	Time    time.Time    `json:"time"`
	Run     string       `json:"run"`
	Type    string       `json:"event"`
	Path    journal.Path `json:"path,omitempty"`
	Attempt int          `json:"attempt,omitempty"`
	Text    string       `json:"text,omitempty"`
	Who     string       `json:"who,omitempty"`
	// Took is how long a step ran, or how long until its next attempt.
	Took  time.Duration `json:"-"`
	Usage journal.Usage `json:"usage,omitzero"`
	// Audit marks what was decided, passed over, undone or cut short.
	Audit bool `json:"audit,omitempty"`
}

// EventOf returns what a record means to a reader, if anything.
func EventOf(run string, rec journal.Record) (Event, bool) {
	e := Event{Time: rec.Time, Run: run, Path: rec.Path, Attempt: rec.Attempt, Text: rec.Text}
	if rec.Failure != nil {
		e.Text = rec.Failure.Message
	}
	switch rec.Kind {
	case journal.Start:
		e.Type = subject(rec.Path) + "_started"
	case journal.Result:
		e.Type, e.Took = subject(rec.Path)+"_"+string(rec.Status), rec.Span
		if e.Audit = rec.Status != journal.Completed || subject(rec.Path) != "step"; rec.Kept {
			e.Type, e.Audit = subject(rec.Path)+"_kept", true
		}
	case journal.Retry:
		if e.Type, e.Took = "step_retrying", rec.Span; rec.Failure == nil {
			e.Text = "not ready"
		}
	case journal.Wait:
		if e.Type, e.Audit = rec.Name+"_wait", rec.Name == journal.ForApproval; rec.Name == journal.ForTimer {
			e.Text = "until " + rec.Until.Format(time.RFC3339)
		}
	case journal.Part:
		e.Type, e.Text, e.Usage = "model_call", rec.Name, rec.Usage
		if skipped := value.Get(rec.Outputs, "skipped"); skipped != nil {
			e.Type, e.Text = "schema_fallback", value.Text(skipped)
		}
	case journal.Log:
		if e.Type = "log"; rec.Name == "choice" {
			e.Type, e.Audit = "workflow_choice", true
		}
	case journal.Output:
		e.Type = rec.Name
	case journal.Mail:
		e.Type, e.Audit, e.Who = rec.Name, true, value.Text(value.Get(rec.Outputs, "who"))
		e.Text = value.Text(value.Get(rec.Outputs, "note")) + value.Text(value.Get(rec.Outputs, "event"))
	case journal.Change:
		e.Type, e.Audit = "workflow_"+string(rec.Status), true
	case journal.Resume:
		e.Type, e.Audit = "workflow_resumed", true
		return e, rec.Status != journal.Paused // a message lifts a pause, and has its own event
	default:
		return e, false
	}
	return e, true
}

// subject says whether path is that of a hook, a compensation or a plain step.
func subject(path journal.Path) string {
	_, aside, ok := strings.Cut(string(path), ":")
	switch {
	case strings.HasSuffix(string(path), ":compensate"):
		return "compensation"
	case ok && strings.Count(aside, "/") == 1 && !strings.HasPrefix(aside, "compensate"):
		return "hook"
	}
	return "step"
}

// Logs gives each event of a run to emit. With follow, it returns only when the
// run or ctx has ended.
func (a *App) Logs(ctx context.Context, id string, follow bool, emit func(Event)) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	read := context.WithoutCancel(ctx)
	for after, first := int64(0), true; ; first = false {
		run, err := s.Run(read, id)
		if err != nil {
			return err
		}
		records, err := s.Records(read, id, after)
		if err != nil {
			return err
		}
		if first {
			emit(Event{Time: run.Created, Run: id, Type: "workflow_started", Text: run.Workflow, Audit: true})
		}
		for _, rec := range records {
			if e, ok := EventOf(id, rec); ok {
				emit(e)
			}
			after = rec.Seq
		}
		if run.Status.Ended() {
			emit(endEvent(run))
		}
		if run.Status.Ended() || !follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(4 * pollEvery):
		}
	}
}

func endEvent(run store.Run) Event {
	return Event{Time: run.Ended, Run: run.ID, Type: "workflow_" + string(run.Status), Text: run.Error, Audit: true}
}
