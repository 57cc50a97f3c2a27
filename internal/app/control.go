package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// Pause lets the steps in flight finish, and starts no more.
func (a *App) Pause(ctx context.Context, id, who string, w Watcher) error {
	return a.deliver(ctx, id, w, journal.Message{Request: journal.Pause, Who: who})
}

// Cancel ends a run. Whoever owns it, it returns when the run or ctx has ended, or
// when a stop hook has parked the run.
func (a *App) Cancel(ctx context.Context, id, who string, w Watcher) error {
	return a.deliver(ctx, id, w, journal.Message{Request: journal.Cancel, Who: who})
}

// A Resumption is what a person gives a run to go on with.
type Resumption struct {
	Who string
	// Note answers an agent that needs input. Otherwise the next model call gets it.
	Note string
	// Step, if set, is the one agent to answer. Otherwise all that need input get Note.
	Step string
	// Budget, if set, is from now on the most that the run may spend in all.
	Budget journal.Money
}

// Resume continues a run that is interrupted, paused, blocked or waiting. One that
// has ended is left as it is.
func (a *App) Resume(ctx context.Context, id string, r Resumption, w Watcher) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	report, err := a.Report(ctx, id)
	if err != nil || report.Status.Ended() {
		return err
	}
	messages, err := r.answers(report)
	if err != nil {
		return err
	} else if slices.ContainsFunc(report.Waits, func(wait Wait) bool { return wait.Kind == journal.ForInput }) {
		r.Note = ""
	}
	run, err := s.Run(ctx, id)
	if err != nil {
		return err
	}
	blocked := slices.ContainsFunc(report.Waits, func(wait Wait) bool { return wait.Kind == journal.ForSetup || wait.Kind == journal.ForBudget })
	// Only a message reaches a run that is blocked in other hands, or is a daemon's.
	nudges := blocked && run.Owned || len(messages) == 0 && a.isDaemons(s, run)
	if report.Pausing || r.Note != "" || r.Budget != 0 || nudges {
		// This goes first, so that an answered step finds the run free to go on.
		messages = slices.Insert(messages, 0, journal.Message{Request: journal.Unpause, Who: r.Who, Note: r.Note, Budget: r.Budget})
	}
	if len(messages) > 0 {
		return a.deliver(ctx, id, w, messages...)
	}
	err = a.Continue(ctx, id, w)
	if _, owned := errors.AsType[*store.OwnedError](err); owned && a.daemon != nil {
		return nil // the caller wants it to go on, and not to carry it
	}
	return err
}

// Respond answers the agent that r names, and unlike [App.Resume] lifts no pause.
func (a *App) Respond(ctx context.Context, id string, r Resumption, w Watcher) error {
	report, err := a.Report(ctx, id)
	if err != nil {
		return err
	}
	messages, err := r.answers(report)
	if err != nil || len(messages) == 0 {
		return err
	}
	return a.deliver(ctx, id, w, messages...)
}

// answers returns a message for each question that r is meant for, and in time for.
func (r Resumption) answers(report *Report) (messages []journal.Message, err error) {
	var open []string
	for _, wait := range report.Waits {
		if wait.Kind != journal.ForInput || !wait.Until.IsZero() && time.Now().After(wait.Until) {
			continue
		}
		message := journal.Message{Request: journal.Answer, Wait: wait.Path, Who: r.Who, Note: r.Note}
		if r.Step == string(wait.Path) {
			return []journal.Message{message}, nil
		}
		open = append(open, string(wait.Path))
		if r.Step == "" || slices.ContainsFunc(wait.Path.Enclosing(), func(p journal.Path) bool { return p.Matches(r.Step) }) || wait.Path.Matches(r.Step) {
			messages = append(messages, message)
		}
	}
	switch {
	case r.Step == "" || len(messages) == 1:
		return messages, nil
	case len(open) == 0:
		return nil, refuse(Conflict, "no agent of run %s is waiting for an answer", report.ID)
	}
	return nil, refuse(Conflict, "%s does not name one open question of run %s; those are: %s", r.Step, report.ID, diag.Some(open))
}

// Stalled returns the runs that could go on, but that no process is advancing.
func (a *App) Stalled(ctx context.Context) ([]string, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := s.Unfinished(ctx)
	var ids []string
	for _, run := range runs {
		due := !run.Owned && !run.WakeAt.IsZero() && time.Now().After(run.WakeAt)
		if due || run.Status == journal.Interrupted {
			ids = append(ids, run.ID)
		}
	}
	slices.Sort(ids)
	return ids, err
}
