// Package engine is the interpreter. It knows no format, service or database.
//
// A run has no state but its journal. To advance a run, the engine walks the
// program from the top. A step that has a result in the journal gives that
// result at once; the first that has none does its work, and records the result
// before anything can depend on it. Records are keyed by the step's path, so it
// does not matter in what order parallel branches reach them.
//
// A step that must wait does not block. It returns a suspension, which unwinds
// its branch. If other branches are still working, the fan-out that started
// them walks the suspended one again when a message arrives or its time comes.
// Once every branch is suspended the run is parked, and holds nothing. So there
// is one way to go on, after a wait as after a crash, and it is always in use.
package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/secret"
)

// A Journal holds the records and the inbox of one run, for the run's owner.
type Journal interface {
	Records(ctx context.Context) ([]journal.Record, error)
	// Append queues records behind all earlier ones; wait returns once they are
	// durable. After a failure, nothing more may be written.
	Append(records []journal.Record) (wait func() error)
	// Messages returns the messages that follow the one numbered after.
	Messages(ctx context.Context, after int64) ([]journal.Message, error)
	Post(ctx context.Context, message journal.Message) error
	// Bell receives when there may be a new message.
	Bell() <-chan struct{}
	// Settle makes the state, and all that was appended, durable. It refuses to
	// park a run with [journal.ErrUnread] if a message has come since state.Read.
	Settle(state journal.State) error
}

// A Run is one execution of a workflow. All up to Digest must be the same each
// time that the run is advanced.
type Run struct {
	ID       string
	Program  *program.Program
	Workflow *program.Workflow
	// Inputs have been through [program.Workflow.Bind].
	Inputs   map[string]any
	Brief    string
	HasAgent bool
	// Budget is the most that it may spend, until a message sets another.
	Budget  journal.Money
	Secrets *secret.Masker
	// Digest names an effect's inputs without revealing them.
	Digest func(data []byte) string
	// Reap, if set, ends the processes that the run's steps have left behind,
	// but for those of the steps that spare accepts.
	Reap func(spare func(journal.Path) bool)
	// Draining, once closed, interrupts the run before its next step or part.
	Draining <-chan struct{}
	// Observe, if set, is given each new record, masked, in order, once it is
	// durable. It is never called concurrently.
	Observe func(journal.Record)
}

// run is a Run while it is being advanced.
type run struct {
	Run
	log   *history
	inbox *inbox
	// Three contexts nest here. work ends when the run is told to stop, and
	// cleanup, under which stop hooks run, when it is told twice. alive ends
	// when this process must let go of the run.
	alive, cleanup, work context.Context
	letGo, force, stop   context.CancelCauseFunc

	rehearsal *rehearsal // set in a dry run
	salvage   *salvage   // set while planning a retry
}

// Advance takes a run as far as it can go now, and settles its state. was is
// the status in which the run's last owner left it.
//
// If ctx ends, the run is interrupted: effects are stopped, no hook fires, and
// a later Advance goes on from there. An error means that the journal failed.
func Advance(ctx context.Context, spec Run, j Journal, was journal.Status) (journal.State, error) {
	r, err := open(ctx, spec, j)
	if err != nil {
		return journal.State{}, err
	}
	defer r.close()
	r.takeUp(was)

	var watcher sync.WaitGroup
	watcher.Go(r.watchInbox)
	defer watcher.Wait()
	defer r.letGo(nil)

	for {
		state := r.walk()
		if err := r.log.settle(state); !errors.Is(err, journal.ErrUnread) {
			return state, err
		}
		r.readInbox()
	}
}

func open(ctx context.Context, spec Run, j Journal) (*run, error) {
	records, err := j.Records(context.WithoutCancel(ctx))
	if err != nil {
		return nil, err
	}
	spec.Secrets = spec.Secrets.With(secretsIn(records))
	r := &run{Run: spec}
	// The cause of ctx could be any error, and must not be taken for a step's.
	r.alive, r.letGo = context.WithCancelCause(context.WithoutCancel(ctx))
	r.cleanup, r.force = context.WithCancelCause(r.alive)
	r.work, r.stop = context.WithCancelCause(r.cleanup)
	r.log = newHistory(j, records, spec.Secrets, spec.Observe, func() { r.letGo(errInterrupted) })
	r.inbox = newInbox(j, records)

	if rec, ok := r.log.find(journal.Halt, "", 0); ok {
		r.stop(&halt{status: rec.Status, reason: rec.Text})
	}
	r.readInbox()
	if ctx.Err() != nil {
		r.letGo(errInterrupted)
	}
	unhook := context.AfterFunc(ctx, func() { r.letGo(errInterrupted) })
	context.AfterFunc(r.alive, func() { unhook() })
	return r, nil
}

func secretsIn(records []journal.Record) []string {
	var secrets []string
	for i := range records {
		secrets = append(secrets, records[i].Secrets...)
	}
	return secrets
}

func (r *run) close() {
	r.letGo(nil)
	r.log.close()
}

// takeUp accounts for the time in which nobody was advancing the run.
func (r *run) takeUp(was journal.Status) {
	if was != journal.Interrupted && was != journal.Paused {
		return
	}
	if was == journal.Interrupted && r.Reap != nil {
		r.Reap(func(path journal.Path) bool { return r.log.has(journal.Result, path, 0) })
	}
	r.log.noteStatus(was) // a killed owner could not
	r.log.note(journal.Resume, "", 0, journal.Body{Status: was, Span: r.log.idleFor()})
}

// walk runs the workflow from the top until it ends or has nothing to do.
func (r *run) walk() journal.State {
	for {
		changed, read := r.inbox.watch()
		outputs, err := r.workflow(r.work, r.root(), r.Workflow, "", r.Inputs)
		if _, waits := errors.AsType[*suspension](err); !waits || !isClosed(changed) {
			state := r.stateAfter(outputs, err)
			state.Read = read
			return state
		}
	}
}

func (r *run) stateAfter(outputs any, err error) journal.State {
	if err == nil {
		outputs, _ = r.Secrets.Value(outputs)
		return journal.State{Status: journal.Completed, Outputs: outputs}
	}
	if failure, ok := errors.AsType[*journal.Failure](err); ok {
		if r.salvage == nil {
			r.log.once(journal.Fail, "", 0, journal.Body{Failure: failure})
		}
		return journal.State{Status: journal.Failed, Error: failure.Error()}
	}
	if h, ok := errors.AsType[*halt](err); ok {
		if r.Reap != nil {
			r.Reap(func(journal.Path) bool { return false })
		}
		return journal.State{Status: h.status, Error: h.reason}
	}
	s, ok := errors.AsType[*suspension](err)
	switch {
	case !ok:
		return journal.State{Status: journal.Interrupted}
	case r.inbox.isPaused():
		return journal.State{Status: journal.Paused}
	}
	return journal.State{Status: journal.Waiting, WakeAt: s.wakeAt, OnTimer: s.onTimer, OnAnswer: s.onAnswer}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// earlier returns the earlier of two times, where the zero time is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
