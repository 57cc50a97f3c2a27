package dispatch

import (
	"context"
	"errors"
	"log/slog"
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
	sweepEvery = 5 * time.Second
	// courtesy is how long a run that a command started is left to whoever has just
	// answered it, in whose environment it belongs.
	courtesy = 2 * time.Second
	// coolOff is how long a run is left alone after it could not be loaded or stored.
	coolOff = 30 * time.Second
)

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

	mu      sync.Mutex // orders jobs.Go before jobs.Wait
	stopped bool
	jobs    sync.WaitGroup

	shunned map[string]time.Time // only the watching goroutine uses it
}

// StartDaemon takes up every run that is interrupted, and from then on each that
// falls due. The daemon must be stopped.
func StartDaemon(s *store.Store, load func(context.Context, string) (Job, error), log *slog.Logger) (*Daemon, error) {
	if err := s.Serve(); err != nil {
		return nil, err
	}
	d := &Daemon{store: s, load: load, log: log, draining: make(chan struct{}), shunned: map[string]time.Time{}}
	d.work, d.interrupt = context.WithCancel(context.Background())
	d.jobs.Go(d.watch)
	return d, nil
}

// Stop lets the effects in flight finish until ctx ends, and begins no more. The
// runs are left interrupted, for the next daemon.
func (d *Daemon) Stop(ctx context.Context) {
	d.mu.Lock()
	d.stopped = true
	close(d.draining)
	d.mu.Unlock()
	defer context.AfterFunc(ctx, d.interrupt)()
	d.jobs.Wait()
	d.interrupt()
}

// Carry advances a leased run until it ends or parks, and returns at once.
func (d *Daemon) Carry(job Job, lease *store.Lease) {
	job.Draining = d.draining
	advance := func() {
		job.Begin()
		state, err := engine.Advance(d.work, job.Run, parked{lease}, lease.Was())
		if job.End(state, err); err != nil {
			d.abandon(lease)
		}
	}
	d.mu.Lock()
	stopped := d.stopped
	if !stopped {
		d.jobs.Go(advance)
	}
	d.mu.Unlock()
	if stopped {
		advance() // which finds that it may begin nothing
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
		case <-sweep.C:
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
		select {
		case <-d.draining:
			return
		default:
		}
		if time.Now().Before(d.shunned[id]) {
			continue
		}
		delete(d.shunned, id)
		if err := d.take(id); err != nil {
			d.log.Error("cannot take up a run", "run", id, "error", err)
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
