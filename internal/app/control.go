package app

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/journal"
)

// Pause lets the steps in flight finish, and starts no more.
func (a *App) Pause(ctx context.Context, id, who string, w Watcher) error {
	return a.deliver(ctx, id, journal.Message{Request: journal.Pause, Who: who}, w)
}

// Cancel ends a run. It returns when the run has ended, whoever owns it.
func (a *App) Cancel(ctx context.Context, id, who string, w Watcher) error {
	return a.deliver(ctx, id, journal.Message{Request: journal.Cancel, Who: who}, w)
}

// Resume continues a run that is interrupted, paused or waiting. One that has
// ended is left as it is.
func (a *App) Resume(ctx context.Context, id, who string, w Watcher) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	messages, err := s.Messages(ctx, id, 0)
	if err != nil {
		return err
	}
	paused := false
	for _, m := range messages {
		paused = m.Request == journal.Pause || paused && m.Request != journal.Unpause
	}
	if row, err := s.Run(ctx, id); err != nil || row.Status.Ended() {
		return err
	}
	if paused {
		return a.deliver(ctx, id, journal.Message{Request: journal.Unpause, Who: who}, w)
	}
	return a.Continue(ctx, id, w)
}

// Continue takes a run from where it stands, without lifting a pause. It fails
// with a [*store.OwnedError] if another process is advancing the run.
func (a *App) Continue(ctx context.Context, id string, w Watcher) error {
	run, err := a.reload(ctx, id)
	if err != nil {
		return err
	}
	return a.claim(ctx, run, w)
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
