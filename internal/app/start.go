package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/dispatch"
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
}

// A Watcher follows a run while this process carries it. The zero value watches nothing.
type Watcher struct {
	// Begin is called when the run is in this process's hands.
	Begin func(id, workflow string)
	// Record is given each new record, masked, once it is durable.
	Record func(journal.Record)
	// Stalls is called once if another process has the run, and is slow to answer.
	Stalls func(owner error)
	// Attended keeps the run here while it waits for a decision or an event.
	Attended bool
}

// Start stores a run and carries it as far as it can go. It returns the run's id
// and the state in which it was left.
func (a *App) Start(ctx context.Context, l *Loaded, request Request, w Watcher) (string, journal.State, error) {
	run, given, err := l.prepare(request)
	if err == nil {
		err = l.checkReady(ctx, run)
	}
	if err != nil {
		return "", journal.State{}, err
	}
	lease, err := a.create(ctx, l, given, store.NewRun{ID: run.ID})
	if err != nil {
		return "", journal.State{}, err
	}
	state, err := a.carry(ctx, run, lease, w)
	return run.ID, state, err
}

// Rehearse walks a run without storing it or changing anything outside.
func (a *App) Rehearse(ctx context.Context, l *Loaded, request Request, w Watcher) (*Report, error) {
	run, _, err := l.prepare(request)
	if err != nil {
		return nil, err
	}
	if run.ID, run.Observe = "dry-run", w.Record; w.Begin != nil {
		w.Begin(run.ID, run.Workflow.Name)
	}
	rehearsal, err := engine.Rehearse(ctx, run)
	if err != nil {
		return nil, err
	}
	state := rehearsal.State
	report := newReport(store.Run{ID: run.ID, Workflow: run.Workflow.Name, Status: state.Status, Outputs: state.Outputs, Error: state.Error}, rehearsal.Records)
	report.DryRun = true
	return report, nil
}

func (l *Loaded) prepare(request Request) (engine.Run, params, error) {
	w, err := l.Entry(request.Name)
	if err != nil {
		return engine.Run{}, params{}, err
	}
	inputs, err := w.Bind(request.Inputs)
	if err != nil {
		return engine.Run{}, params{}, errors.New(l.Secrets.Text(err.Error()))
	}
	given := params{Entry: w.Name, Inputs: inputs, Brief: request.Brief}
	return l.run(store.NewID(), given), given, nil
}

func (l *Loaded) run(id string, given params) engine.Run {
	return engine.Run{
		ID: id, Program: l.Program, Workflow: l.Program.Entries[given.Entry],
		Inputs: given.Inputs, Brief: given.Brief, HasAgent: l.HasAgent, Secrets: l.Secrets,
	}
}

// checkReady refuses a run that is sure to reach a step that cannot work.
func (l *Loaded) checkReady(ctx context.Context, run engine.Run) error {
	if !l.unready {
		return nil
	}
	rehearsal, err := engine.Rehearse(ctx, run)
	for _, sure := range rehearsal.Sure {
		if err := check(sure.Action); err != nil {
			return fmt.Errorf("step %s: %w", sure.Path, err)
		}
	}
	return err
}

func (a *App) create(ctx context.Context, l *Loaded, given params, run store.NewRun) (*store.Lease, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	run.Workflow = l.Secrets.Text(given.Entry)
	if run.Pin.Source, err = l.encoded(); err != nil {
		return nil, err
	}
	if run.Pin.Params, err = value.Encode(given); err != nil {
		return nil, err
	}
	return s.Create(run)
}

func (a *App) carry(ctx context.Context, run engine.Run, lease *store.Lease, w Watcher) (journal.State, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return journal.State{}, err
	}
	run.Digest, run.Observe = s.Digest, w.Record
	run.Reap = func(spare func(journal.Path) bool) { command.Reap(run.ID, spare) }
	if w.Begin != nil {
		w.Begin(run.ID, run.Secrets.Text(run.Workflow.Name))
	}
	state, err := dispatch.Foreground{Attended: w.Attended}.Carry(ctx, run, lease)
	if err != nil {
		return state, &StorageError{Run: run.ID, Err: err}
	}
	return state, nil
}
