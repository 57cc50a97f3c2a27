package app

import (
	"context"
	"errors"
	"log/slog"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/dispatch"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// An operation that gives a run something to do then carries it: in the caller's
// goroutine as far as it can go or, once the app serves, in the background.

// A Watcher follows a run that is carried for its caller. The zero value watches nothing.
type Watcher struct {
	// Begin is called when the run is in this process's hands.
	Begin func(id, workflow string)
	// Record is given each new record, masked, once it is durable.
	Record func(journal.Record)
	// Notice is told of what is amiss, but stops nothing.
	Notice func(text string)
	// Attended keeps the run here while it waits for a decision or an event.
	Attended bool
}

func (w Watcher) notice(text string) {
	if w.Notice != nil {
		w.Notice(text)
	}
}

// Serving says how an app carries runs in the background.
type Serving struct {
	Host      Host
	Log       *slog.Logger
	Observers []Observer
	// Budget, if set, is that of a run whose request has none.
	Budget journal.Money
}

// An Observer follows every run that is carried in the background. It is called
// from the runs' own goroutines, and must not keep them waiting.
type Observer interface {
	// Taken and Left enclose one stretch of work on a run.
	Taken(run *Carried)
	// Recorded is given each new record, masked, once it is durable.
	Recorded(run *Carried, rec journal.Record)
	Left(run *Carried, state journal.State)
}

// A Carried is a run that is being carried.
type Carried struct {
	ID, Workflow string
	// Stored is set if it is of a pipeline from the catalog.
	Stored *pipeline.Pipeline
}

// Serve has the app carry runs in the background: those that it starts or answers,
// and those that are interrupted or fall due. It must be called before any other
// operation on a run. stop gives the effects in flight until its context ends.
func (a *App) Serve(ctx context.Context, serving Serving) (stop func(context.Context), err error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	if serving.Host == Daemon {
		if err := s.Serve(); err != nil {
			return nil, err
		}
	}
	a.serving = serving
	a.daemon = dispatch.NewDaemon(s, func(ctx context.Context, id string) (dispatch.Job, error) {
		j, err := a.takeUp(ctx, id)
		if err != nil {
			return dispatch.Job{}, err
		}
		return a.background(s, j), nil
	}, serving.Log)
	a.daemon.Start()
	return a.daemon.Stop, nil
}

func (j *job) equip(s *store.Store) {
	id := j.ID
	j.Digest = s.Digest
	j.Reap = func(spare func(journal.Path) bool) { command.Reap(id, spare) }
}

func (j *job) staleNotice() string {
	return "the run keeps the MCP servers and budgets that it began with, since today's cannot be read: " + j.stale.Error()
}

func (a *App) background(s *store.Store, j job) dispatch.Job {
	run := &Carried{ID: j.ID, Workflow: j.Secrets.Text(j.Workflow.Name), Stored: j.loaded.pin.Stored}
	if j.equip(s); j.stale != nil {
		a.serving.Log.Warn(j.staleNotice(), "run", j.ID)
	}
	j.Observe = func(rec journal.Record) {
		for _, o := range a.serving.Observers {
			o.Recorded(run, rec)
		}
	}
	begin := func() {
		for _, o := range a.serving.Observers {
			o.Taken(run)
		}
	}
	return dispatch.Job{Run: j.Run, Begin: begin, End: func(state journal.State, err error) {
		if err != nil {
			a.serving.Log.Error("cannot store a run's progress", "run", run.ID, "error", err)
			state = journal.State{Status: journal.Interrupted}
		} else if state.Status.Ended() {
			a.agents.Release(run.ID)
		}
		for _, o := range a.serving.Observers {
			o.Left(run, state)
		}
	}}
}

func (a *App) carry(ctx context.Context, j job, lease *store.Lease, w Watcher) (journal.State, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return journal.State{}, err
	}
	if w.Begin != nil {
		w.Begin(j.ID, j.Secrets.Text(j.Workflow.Name))
	}
	if a.daemon != nil {
		a.daemon.Carry(a.background(s, j), lease)
		return journal.State{Status: journal.Running}, nil
	}
	if j.equip(s); j.stale != nil {
		w.notice(j.staleNotice())
	}
	j.Observe = w.Record
	state, err := dispatch.Foreground{Attended: w.Attended}.Carry(ctx, j.Run, lease)
	if err != nil {
		return state, &StorageError{Run: j.ID, Err: err}
	}
	return state, nil
}

// isDaemons reports whether a run is for a daemon in another process to carry. That
// has the environment which the run was started in.
func (a *App) isDaemons(s *store.Store, run store.Run) bool {
	return run.Served && a.daemon == nil && s.IsServed()
}

// Continue takes a run from where it stands, without lifting a pause or answering
// anything. It fails with a [*store.OwnedError] if the run is in other hands.
func (a *App) Continue(ctx context.Context, id string, w Watcher) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	// A caller that gives up must not leave the run half taken.
	taking := context.WithoutCancel(ctx)
	run, err := s.Run(taking, id)
	switch {
	case err != nil || run.Status.Ended():
		return err
	case run.Owned:
		return run.InOtherHands()
	case a.daemon != nil && a.daemon.IsStopping():
		return nil // it is left for the next
	}
	j, err := a.takeUp(taking, id)
	if isForeign(err) && a.serving.Host == Assistant && (!run.Served || !s.IsServed()) {
		j, err = a.reload(taking, id) // it seeks out no such run, but like a command carries one that it answers
	}
	if !isForeign(err) && a.isDaemons(s, run) {
		return run.InOtherHands()
	} else if err != nil {
		return err
	}
	lease, err := s.Claim(taking, id)
	if errors.Is(err, store.ErrEnded) {
		return nil
	} else if err == nil {
		_, err = a.carry(ctx, j, lease, w)
	}
	return err
}
