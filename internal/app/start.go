package app

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// A Request asks for a run.
type Request struct {
	// Name picks a workflow or a manual trigger, if the file has several.
	Name   string
	Inputs map[string]any
	Brief  string
	// Budget, if set, is the most that the run may spend.
	Budget journal.Money
	// Key, if set, lets the request be repeated without making a second run.
	Key string
	// Unasked is set if nobody is there to be told that the run cannot work. It is
	// then made all the same, and shows that itself.
	Unasked bool
	// With, if set, is an edit that happens with the making of the run, or else
	// neither does.
	With func(d *store.Docs, run string) error
}

// A Started is the answer to a request.
type Started struct {
	ID string
	// State is the one in which the run was left.
	journal.State
	// Earlier is set, and State is not, if a request with the same key made the run.
	Earlier bool
}

// Start stores a run, and carries it.
func (a *App) Start(ctx context.Context, l *Loaded, request Request, w Watcher) (Started, error) {
	request.Budget = cmp.Or(request.Budget, a.serving.Budget)
	j, err := l.prepare(request)
	if err == nil && !request.Unasked {
		err = l.checkReady(ctx, j.Run)
	}
	if err != nil {
		return Started{}, err
	}
	run := store.NewRun{Key: request.Key, With: request.With}
	lease, err := a.create(ctx, j, &run)
	if repeat, ok := errors.AsType[*store.RepeatError](err); ok {
		return Started{ID: repeat.Run, Earlier: true}, a.checkRepeat(ctx, repeat.Run, run.Pin.Params)
	} else if err != nil {
		return Started{}, err
	}
	state, err := a.carry(ctx, j, lease, w)
	return Started{ID: j.ID, State: state}, err
}

func (a *App) checkRepeat(ctx context.Context, id string, given []byte) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	first, err := s.Pin(ctx, id)
	if err == nil && !bytes.Equal(first.Params, given) {
		return refuse(Invalid, "the idempotency key was used for a different request, which made run %s", id)
	}
	return err
}

// Rehearse walks a run without storing it or changing anything outside.
func (a *App) Rehearse(ctx context.Context, l *Loaded, request Request, w Watcher) (*Report, error) {
	j, err := l.prepare(request)
	if err != nil {
		return nil, err
	}
	if j.ID, j.Observe = "dry-run", w.Record; w.Begin != nil {
		w.Begin(j.ID, j.Workflow.Name)
	}
	rehearsal, err := engine.Rehearse(ctx, j.Run)
	if err != nil {
		return nil, err
	}
	state := rehearsal.State
	report := newReport(store.Run{ID: j.ID, Workflow: j.Workflow.Name, Status: state.Status, Outputs: state.Outputs, Error: state.Error}, rehearsal.Records)
	report.DryRun = true
	return report, nil
}

func (l *Loaded) prepare(request Request) (job, error) {
	w, err := l.Entry(request.Name)
	if err != nil {
		return job{}, err
	}
	if len(w.Steps.Steps) == 0 {
		return job{}, refuse(Conflict, "%s has no step to run", w.Name)
	}
	inputs, err := w.Bind(request.Inputs)
	if err != nil {
		return job{}, refuse(Invalid, "%s", l.Secrets.Text(err.Error()))
	}
	return l.job(store.NewID(), params{Entry: w.Name, Inputs: inputs, Brief: request.Brief, Budget: request.Budget}), nil
}

// checkReady refuses a run that is sure to reach a step that cannot work.
func (l *Loaded) checkReady(ctx context.Context, run engine.Run) error {
	if !l.unready {
		return nil
	}
	rehearsal, err := engine.Rehearse(ctx, run)
	for _, sure := range rehearsal.Sure {
		if err := check(sure.Action); err != nil {
			return refuse(Conflict, "step %s: %w", sure.Path, err)
		}
	}
	return err
}

// create completes the description of a run, and stores it.
func (a *App) create(ctx context.Context, j job, run *store.NewRun) (*store.Lease, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	if j.Program.DryRun {
		return nil, refuse(Conflict, "the config sets dry_run, so no run is stored")
	}
	run.ID, run.Workflow = j.ID, j.Secrets.Text(j.given.Entry)
	run.Served = run.Served || a.daemon != nil
	if run.Pin.Source, err = j.loaded.encoded(); err != nil {
		return nil, err
	}
	if run.Pin.Params, err = value.Encode(j.given); err != nil {
		return nil, err
	}
	return s.Create(*run)
}
