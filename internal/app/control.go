package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
)

// The operations in this file leave a message in a run's inbox. If no live
// process owns the run they then carry it forward themselves; otherwise they
// return once its owner has read the message.

const (
	// pollEvery is how often another process's progress is looked at.
	pollEvery  = 25 * time.Millisecond
	slowRounds = 120
)

// A Decision answers an approval.
type Decision struct {
	Approve bool
	// Step says which approval, if several are open. STEP@N holds the decision to
	// round N, so that it is refused once the work has been redone.
	Step string
	Who  string
	Note string
}

// Decide answers an approval, and carries the run on.
func (a *App) Decide(ctx context.Context, id string, d Decision, w Watcher) error {
	message, err := a.decision(ctx, id, d)
	if err != nil {
		return err
	}
	return a.deliver(ctx, id, message, w)
}

// Answer only leaves a decision, for a caller that is carrying the run already.
func (a *App) Answer(ctx context.Context, id string, d Decision) error {
	message, err := a.decision(ctx, id, d)
	if err == nil {
		_, err = a.post(ctx, id, message)
	}
	return err
}

func (a *App) decision(ctx context.Context, id string, d Decision) (journal.Message, error) {
	report, err := a.Report(ctx, id)
	if err != nil {
		return journal.Message{}, err
	}
	if report.Status.Ended() {
		return journal.Message{}, endedError(id, report.Status)
	}
	wait, err := report.approval(d.Step)
	if err != nil {
		return journal.Message{}, err
	}
	if !wait.Until.IsZero() && time.Now().After(wait.Until) {
		return journal.Message{}, fmt.Errorf("the time for deciding %s ran out at %s; baton resume %s carries the run on", wait.Path, wait.Until.Format(time.RFC3339), id)
	}
	message := journal.Message{Request: journal.Reject, Wait: wait.Path, Who: d.Who, Note: d.Note}
	if d.Approve {
		message.Request = journal.Approve
	}
	return message, nil
}

// approval returns the one open approval that step can mean.
func (r *Report) approval(step string) (Wait, error) {
	var matches []Wait
	var open []string
	for _, wait := range r.Waits {
		if wait.Kind != journal.ForApproval {
			continue
		}
		if step == string(wait.Path) || step == wait.Round {
			return wait, nil
		}
		if open = append(open, wait.Round); step == "" || wait.Path.Matches(step) || wait.Path.Waiter().Matches(step) {
			matches = append(matches, wait)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(open) == 0:
		return Wait{}, fmt.Errorf("run %s is not waiting for an approval", r.ID)
	case len(matches) == 0:
		return Wait{}, fmt.Errorf("%s is not an open approval of run %s; those are: %s", step, r.ID, diag.Some(open))
	}
	return Wait{}, fmt.Errorf("run %s has several open approvals; name one with --step: %s", r.ID, diag.Some(open))
}

// Signal sends an event to a run, which keeps it until a step awaits it.
func (a *App) Signal(ctx context.Context, id, event string, payload any, w Watcher) error {
	run, err := a.reload(ctx, id)
	if err != nil {
		return err
	}
	var awaited []string
	run.Program.Reach(func(n *program.Node) {
		if await, ok := n.Body.(*program.Await); ok {
			awaited = append(awaited, await.Name)
		}
	}, run.Workflow)
	switch {
	case len(awaited) == 0:
		return fmt.Errorf("no step of %s awaits an event", run.Workflow.Name)
	case !slices.Contains(awaited, event) && !slices.Contains(awaited, ""):
		return fmt.Errorf("no step of %s awaits %q: %s", run.Workflow.Name, event, run.Secrets.Text(diag.Suggestion(event, awaited)))
	}
	return a.deliver(ctx, id, journal.Message{Request: journal.Signal, Event: event, Payload: payload}, w)
}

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

// reload compiles a stored run again, from its pin.
func (a *App) reload(ctx context.Context, id string) (engine.Run, error) {
	p, given, err := a.pinned(ctx, id)
	if err != nil {
		return engine.Run{}, err
	}
	l, err := a.compile(p)
	if err != nil {
		return engine.Run{}, err
	}
	return l.run(id, given), nil
}

func (a *App) claim(ctx context.Context, run engine.Run, w Watcher) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	lease, err := s.Claim(ctx, run.ID)
	if errors.Is(err, store.ErrEnded) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = a.carry(ctx, run, lease, w)
	return err
}

func (a *App) post(ctx context.Context, id string, message journal.Message) (int64, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return 0, err
	}
	seq, err := s.Post(id, message)
	if errors.Is(err, store.ErrEnded) {
		row, _ := s.Run(ctx, id) // only for the wording
		return 0, endedError(id, row.Status)
	}
	return seq, err
}

func (a *App) deliver(ctx context.Context, id string, message journal.Message, w Watcher) error {
	run, err := a.reload(ctx, id)
	if err != nil {
		return err
	}
	seq, err := a.post(ctx, id, message)
	if err != nil {
		return err
	}
	for after, round := int64(0), 0; ; round++ {
		// The owner may die at any moment, so each round tries to take its place.
		err := a.claim(ctx, run, w)
		if _, owned := errors.AsType[*store.OwnedError](err); !owned {
			return err
		}
		if round == slowRounds && w.Stalls != nil {
			w.Stalls(err)
		}
		if message.Request != journal.Cancel {
			var read bool
			if read, after, err = a.hasRead(ctx, id, seq, after); read || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil // the message stands
		case <-time.After(pollEvery):
		}
	}
}

// hasRead looks through the records that follow after for the receipt of a message.
func (a *App) hasRead(ctx context.Context, id string, seq, after int64) (read bool, last int64, err error) {
	s, err := a.Store(ctx)
	if err != nil {
		return false, after, err
	}
	records, err := s.Records(ctx, id, after)
	for _, rec := range records {
		read, after = read || rec.Kind == journal.Mail && rec.Message >= seq, rec.Seq
	}
	return read, after, err
}

func endedError(id string, status journal.Status) error {
	return fmt.Errorf("run %s has already ended: it is %s", id, status)
}
