package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

const (
	// dueEvery bounds how late a timer fires, or a message from another process is read.
	dueEvery = 100 * time.Millisecond
	// sweepEvery is how often the runs of a daemon that has died are looked for.
	sweepEvery = time.Second
	// courtesy is how long a run that a command started is left to whoever has just
	// answered it, in whose environment it belongs.
	courtesy = 2 * time.Second
	// coolOff is how long a run is left alone after it could not be loaded or stored.
	coolOff = 30 * time.Second
)

// ErrForeign is the error of loading a run that is for some other process to carry.
var ErrForeign = errors.New("the run is for another process to carry")

// A Job is a run that is ready to be advanced.
type Job struct {
	engine.Run
	// Begin is called when the run has been taken, and End when it has been let go.
	Begin func()
	End   func(journal.State, error)
}

// A Daemon advances runs in the background. It keeps nothing of a parked run,
// which it finds in the store again when it is due.
type Daemon struct {
	store *store.Store
	load  func(ctx context.Context, id string) (Job, error)
	log   *slog.Logger

	work      context.Context
	interrupt context.CancelFunc
	draining  chan struct{}

	mu   sync.Mutex // orders jobs.Go before jobs.Wait
	jobs sync.WaitGroup

	shunned map[string]time.Time // only the watching goroutine uses it
}

// NewDaemon returns a daemon that gets the runs which it finds from load.
func NewDaemon(s *store.Store, load func(context.Context, string) (Job, error), log *slog.Logger) *Daemon {
	d := &Daemon{store: s, load: load, log: log, draining: make(chan struct{}), shunned: map[string]time.Time{}}
	d.work, d.interrupt = context.WithCancel(context.Background())
	return d
}

// Start takes up every run that is interrupted, and from then on each that falls
// due. The daemon must be stopped.
func (d *Daemon) Start() {
	d.jobs.Go(d.watch)
}

// Stop lets the effects in flight finish until ctx ends, and begins no more. The
// runs are left interrupted, for the next daemon.
func (d *Daemon) Stop(ctx context.Context) {
	d.mu.Lock()
	close(d.draining)
	d.mu.Unlock()
	defer context.AfterFunc(ctx, d.interrupt)()
	d.jobs.Wait()
	d.interrupt()
}

// IsStopping reports whether Stop has been called.
func (d *Daemon) IsStopping() bool {
	select {
	case <-d.draining:
		return true
	default:
		return false
	}
}

// Carry advances a leased run until it ends or parks, and returns at once. After
// Stop, it leaves the run for the next daemon.
func (d *Daemon) Carry(job Job, lease *store.Lease) {
	if !d.spawn(func() { d.advance(job, lease) }) {
		_ = lease.Abandon(time.Time{}) // the end of this process has the same effect
	}
}

func (d *Daemon) spawn(work func()) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.IsStopping() {
		return false
	}
	d.jobs.Go(work)
	return true
}

func (d *Daemon) advance(job Job, lease *store.Lease) {
	job.Draining = d.draining
	job.Begin()
	state, err := engine.Advance(d.work, job.Run, parked{lease}, lease.Was())
	if job.End(state, err); err != nil {
		d.abandon(lease)
	}
}

// parked is a lease that is given up as soon as the run has nothing to do.
type parked struct{ *store.Lease }

func (p parked) Settle(state journal.State) error { return p.Lease.Settle(state, false) }

// abandon lets go of a run whose journal has failed, once the store works again.
// A live owner would otherwise keep it for good.
func (d *Daemon) abandon(lease *store.Lease) {
	for lease.Abandon(time.Now().Add(coolOff)) != nil {
		select {
		case <-d.draining:
			return
		case <-time.After(sweepEvery):
		}
	}
}

func (d *Daemon) watch() {
	due, sweep := time.NewTicker(dueEvery), time.NewTicker(sweepEvery)
	defer due.Stop()
	defer sweep.Stop()
	d.takeAll(d.store.Interrupted(d.work, false))
	for {
		select {
		case <-d.draining:
			return
		case now := <-due.C:
			d.takeAll(d.store.Due(d.work, now, now.Add(-courtesy)))
		case now := <-sweep.C:
			maps.DeleteFunc(d.shunned, func(_ string, until time.Time) bool { return now.After(until) })
			// Someone who interrupts a command does not want its run to go on unseen.
			d.takeAll(d.store.Interrupted(d.work, true))
		}
	}
}

func (d *Daemon) takeAll(ids []string, err error) {
	if err != nil && d.work.Err() == nil {
		d.log.Error("cannot look for runs", "error", err)
	}
	for _, id := range ids {
		if d.IsStopping() {
			return
		}
		if _, shunned := d.shunned[id]; shunned {
			continue
		}
		if err := d.take(id); err != nil {
			if !errors.Is(err, ErrForeign) {
				d.log.Error("cannot take up a run", "run", id, "error", err)
			}
			d.shunned[id] = time.Now().Add(coolOff)
		}
	}
}

func (d *Daemon) take(id string) error {
	job, err := d.load(d.work, id)
	if err != nil {
		return err
	}
	lease, err := d.store.Claim(d.work, id)
	if _, owned := errors.AsType[*store.OwnedError](err); owned || errors.Is(err, store.ErrEnded) {
		return nil
	} else if err == nil {
		d.Carry(job, lease)
	}
	return err
}
