package baton

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A run that is not in this engine's hands may be in another's, so it is looked at
// from time to time, ever less often.
const (
	firstPoll = 50 * time.Millisecond
	lastPoll  = time.Second
)

// Wait blocks until a run has ended, through any approvals and events, and decodes its
// output into the pointer output, unless that is nil. Secrets in it are masked. If the
// run did not complete, the error is a [*RunError]. If ctx ends first, the run goes on.
func (e *Engine) Wait(ctx context.Context, id string, output any) error {
	var end journal.State
	err := e.follow(ctx, id, func(ended *journal.State) (bool, error) {
		if ended != nil {
			end = *ended
			return true, nil
		}
		row, err := e.store.Run(ctx, id)
		end = journal.State{Status: row.Status, Outputs: row.Outputs}
		return end.Status.Ended(), err
	})
	switch {
	case err != nil:
		return err
	case end.Status != journal.Completed:
		run, err := e.Inspect(ctx, id)
		if err != nil {
			return err
		}
		return run.Err
	case output == nil:
		return nil
	}
	if err := value.Decode([]byte(value.JSON(end.Outputs)), output); err != nil {
		return fmt.Errorf("decode the output of run %s: %w", id, err)
	}
	return nil
}

// WaitIdle blocks until a run can get no further by itself, and returns it. It has then
// ended, or is paused, or waits for something other than time.
func (e *Engine) WaitIdle(ctx context.Context, id string) (*Run, error) {
	var run *Run
	err := e.follow(ctx, id, func(*journal.State) (idle bool, err error) {
		if run, err = e.inspect(ctx, id); err != nil {
			return false, err
		}
		asks := slices.ContainsFunc(run.Waits, func(w Wait) bool { return w.For != ForTimer && w.For != ForQuota })
		return run.Status.Ended() || run.Status == Paused || run.Status == Waiting && asks, nil
	})
	if err != nil {
		return nil, err
	}
	return run, nil
}

// follow asks isDone whenever a run may have come to rest. If this engine has just
// ended it, isDone is told in what state.
func (e *Engine) follow(ctx context.Context, id string, isDone func(ended *journal.State) (bool, error)) error {
	var ended *journal.State
	for pause := firstPoll; ; pause = min(2*pause, lastPoll) {
		// Joining comes first, so that no end can fall between the look and the sleep.
		s, carried := e.runs.join(id)
		var done bool
		var poll <-chan time.Time
		var err error
		if !carried || ended != nil {
			err = e.use(func() (err error) { done, err = isDone(ended); return err })
			poll = time.After(pause)
		}
		if !done && err == nil {
			ended, err = e.sleep(ctx, s, poll)
		}
		if e.runs.leave(id, s); done || err != nil {
			return err
		}
	}
}

func (e *Engine) sleep(ctx context.Context, s *stretch, poll <-chan time.Time) (ended *journal.State, err error) {
	select {
	case <-s.over:
		if s.state.Status.Ended() {
			ended = &s.state
		}
		return ended, nil
	case <-poll:
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-e.life.Done():
		return nil, ErrClosed
	}
}

// A tracker is the [app.Observer] that wakes those who wait for a run. It holds only
// the runs that are being carried or waited for.
type tracker struct {
	mu   sync.Mutex
	runs map[string]*stretch
}

// A stretch lasts until this engine next lets a run go.
type stretch struct {
	carried bool
	waiters int
	// state is set before over is closed.
	over  chan struct{}
	state journal.State
}

func newTracker() *tracker { return &tracker{runs: map[string]*stretch{}} }

// current needs the lock.
func (t *tracker) current(id string) *stretch {
	if t.runs[id] == nil {
		t.runs[id] = &stretch{over: make(chan struct{})}
	}
	return t.runs[id]
}

func (t *tracker) join(id string) (s *stretch, carried bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s = t.current(id)
	s.waiters++
	return s, s.carried
}

func (t *tracker) leave(id string, s *stretch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.waiters--; s.waiters == 0 && !s.carried && t.runs[id] == s {
		delete(t.runs, id)
	}
}

// begin is called before Start returns, which spares the Wait that follows a query.
func (t *tracker) begin(id, _ string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.current(id).carried = true
}

func (t *tracker) Taken(run *app.Carried)                { t.begin(run.ID, run.Workflow) }
func (t *tracker) Recorded(*app.Carried, journal.Record) {}

func (t *tracker) Left(run *app.Carried, state journal.State) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.current(run.ID)
	s.state = state
	close(s.over)
	delete(t.runs, run.ID)
}
