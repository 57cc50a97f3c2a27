package pipelines

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// A control that does not fit the workflow's status does nothing, and is no error.

// Who stands in the audit log for whoever holds the API's token.
const Who = "api"

// Patience bounds how long a request waits for a run to act on it.
const Patience = 10 * time.Second

// patiently sends a run a message, which stands even if the run is slow to read it.
func patiently(ctx context.Context, send func(context.Context) error) error {
	ctx, stop := context.WithTimeout(ctx, Patience)
	defer stop()
	return send(ctx)
}

// control is patiently for a message that is dropped if the run has moved on meanwhile.
func control(ctx context.Context, send func(context.Context) error) error {
	err := patiently(ctx, send)
	refusal, refused := errors.AsType[*app.Refusal](err)
	if _, owned := errors.AsType[*store.OwnedError](err); owned || refused && refusal.Kind == app.Conflict {
		return nil
	}
	return err
}

// Pause lets the step in flight finish, and starts no more.
func (k *Desk) Pause(ctx context.Context, s *Standing) error {
	if s.Status != Running {
		return nil
	}
	return control(ctx, func(ctx context.Context) error { return k.app.Pause(ctx, s.Run.Engine, Who, app.Watcher{}) })
}

// Resume lifts a pause, or answers what blocked a step.
func (k *Desk) Resume(ctx context.Context, s *Standing, input string) error {
	if s.Status != Paused {
		return nil
	}
	resumption := app.Resumption{Who: Who, Note: strings.TrimSpace(input)}
	return control(ctx, func(ctx context.Context) error { return k.app.Resume(ctx, s.Run.Engine, resumption, app.Watcher{}) })
}

// Cancel ends the run in flight, and any replay.
func (k *Desk) Cancel(ctx context.Context, s *Standing) error {
	last, err := replays.Get(k.Docs(ctx), s.ID)
	if last != nil {
		err = k.cancel(ctx, last.Engine)
	}
	if err != nil || !s.Status.InFlight() {
		return err
	}
	return k.cancel(ctx, s.Run.Engine)
}

func (k *Desk) cancel(ctx context.Context, engine string) error {
	return control(ctx, func(ctx context.Context) error { return k.app.Cancel(ctx, engine, Who, app.Watcher{}) })
}

// Decide answers the approval that the workflow is waiting for.
func (k *Desk) Decide(ctx context.Context, s *Standing, approve bool, note string, choice journal.Choice) error {
	open := s.Run.Newest(func(a *Attempt) bool { return a.Status == AwaitingApproval })
	if s.Status != AwaitingApproval || open == nil {
		return nil
	}
	// The round is named, so that a call which is slow to arrive decides no later one.
	round := string(open.path)
	if !strings.Contains(round, "@") {
		round += "@1"
	}
	decision := app.Decision{Approve: approve, Step: round, Who: Who, Note: strings.TrimSpace(note), Choice: choice}
	return control(ctx, func(ctx context.Context) error { return k.app.Decide(ctx, open.engine, decision, app.Watcher{}) })
}

// Permit answers a request to use a tool. It refuses if that is no longer open.
func (k *Desk) Permit(ctx context.Context, s *Standing, request string, allow bool, choice journal.Choice) error {
	closed := refuse(catalog.Conflict, "That permission request is no longer open")
	engine, path, _ := strings.Cut(request, "/")
	run, err := k.runOf(ctx, engine)
	if run == nil || run.WorkflowID != s.ID {
		return cmp.Or(err, closed)
	}
	if run.Newest(func(a *Attempt) bool { return a.Permission != nil && a.Permission.ID == request }) == nil {
		return closed
	}
	decision := app.Decision{Approve: allow, Step: path, Who: Who, Choice: choice}
	return patiently(ctx, func(ctx context.Context) error { return k.app.Decide(ctx, engine, decision, app.Watcher{}) })
}
