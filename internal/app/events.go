package app

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/baton/baton/internal/action/agent"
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
	Usage Usage         `json:"usage,omitzero"`
	// Seq orders the events that come from records.
	Seq int64 `json:"-"`
	// Audit marks what was decided, passed over, undone or cut short.
	Audit bool `json:"audit,omitempty"`
}

// EventOf returns what a record means to a reader, if anything.
func EventOf(run string, rec journal.Record) (Event, bool) {
	e := Event{Time: rec.Time, Run: run, Path: rec.Path, Attempt: rec.Attempt, Text: rec.Text, Seq: rec.Seq}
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
		if e.Type, e.Audit = rec.Name+"_wait", journal.IsDecision(rec.Name); rec.Name == journal.ForTimer {
			e.Text = "until " + rec.Until.Format(time.RFC3339)
		}
	case journal.Part, journal.Spend:
		return partEvent(e, rec)
	case journal.Log:
		if e.Type = "log"; rec.Name == "choice" {
			e.Type, e.Audit = "workflow_choice", true
		} else if rec.Name == journal.Warning {
			e.Type = journal.Warning
		}
	case journal.Output:
		e.Type = rec.Name
	case journal.Mail:
		e.Type, e.Audit, e.Who = rec.Name, true, value.Text(value.Get(rec.Outputs, "who"))
		e.Text = value.Text(value.Get(rec.Outputs, "note")) + value.Text(value.Get(rec.Outputs, "event"))
		e.Text = agent.Join("; ", e.Text, value.Text(value.Get(rec.Outputs, "choice")), value.Text(value.Get(rec.Outputs, "budget")))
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

func partEvent(e Event, rec journal.Record) (Event, bool) {
	field := func(name string) string { return value.Text(value.Get(rec.Outputs, name)) }
	e.Type, _, _ = strings.Cut(rec.Name, " ")
	switch e.Took, e.Usage = rec.Span, usageOf(rec.Usage); e.Type {
	case agent.ModelPart:
		e.Text = cmp.Or(field("model"), "cut short")
	case agent.ToolPart:
		e.Text = agent.Join(": ", field("server"), field("tool")) + " " + field("arguments")
		if e.Audit = true; value.Get(rec.Outputs, "failed") == true {
			e.Text += "\nfailed: " + field("text")
		}
	case agent.FallbackPart:
		e.Text = field("reason")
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

// Logs gives to emit each event of a run that follows the one numbered after. With
// follow, it returns only when the run or ctx has ended.
func (a *App) Logs(ctx context.Context, id string, after int64, follow bool, emit func(Event)) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	read := context.WithoutCancel(ctx)
	for first := after == 0; ; first = false {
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
