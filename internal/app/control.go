package app

import (
	"context"
	"errors"
	"slices"
	"time"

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
	var messages []journal.Message
	for _, wait := range report.Waits {
		if wait.Kind == journal.ForInput {
			messages = append(messages, journal.Message{Request: journal.Answer, Wait: wait.Path, Who: r.Who, Note: r.Note})
		}
	}
	if len(messages) > 0 {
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
