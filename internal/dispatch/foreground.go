// Package dispatch decides who advances a run, and when.
package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// Foreground advances a run in the calling process. It sits through timers, and
// gives the run up once it needs something else.
type Foreground struct {
	// Attended keeps the run while it waits for a decision or an event too.
	Attended bool
}

// Carry advances the leased run until it ends or is given up.
func (f Foreground) Carry(ctx context.Context, run engine.Run, lease *store.Lease) (journal.State, error) {
	for was := lease.Was(); ; was = journal.Waiting {
		state, err := engine.Advance(ctx, run, held{lease, f}, was)
		if err != nil || !f.stays(state) {
			return state, err
		}
		// The engine may have heard the bell for a message that it had no time to read.
		unread, err := lease.Messages(context.WithoutCancel(ctx), state.Read)
		if err != nil {
			return state, err
		}
		if len(unread) == 0 && !sit(ctx, state, lease) && !state.OnTimer {
			// Only a person was awaited, so leaving interrupts nothing.
			if err := lease.Settle(state, false); !errors.Is(err, journal.ErrUnread) {
				return state, err
			}
		}
		if ctx.Err() == nil {
			if err := lease.Settle(journal.State{Status: journal.Running}, true); err != nil {
				return state, err
			}
		}
	}
}

func (f Foreground) stays(state journal.State) bool {
	return state.Status == journal.Waiting && (state.OnTimer || f.Attended && state.OnAnswer)
}

// sit waits until the run may be able to go on. It reports false if ctx ends first.
func sit(ctx context.Context, state journal.State, lease *store.Lease) bool {
	// Timers stand still while a laptop sleeps, so the wall clock is read often.
	const longestNap = time.Minute
	for state.WakeAt.IsZero() || time.Now().Before(state.WakeAt) {
		nap := longestNap
		if !state.WakeAt.IsZero() {
			nap = min(nap, time.Until(state.WakeAt))
		}
		select {
		case <-ctx.Done():
			return false
		case <-lease.Bell():
			return true
		case <-time.After(nap):
		}
	}
	return true
}

// held is a lease that is kept for as long as the foreground stays with the run.
type held struct {
	*store.Lease
	foreground Foreground
}

func (h held) Settle(state journal.State) error {
	return h.Lease.Settle(state, h.foreground.stays(state))
}
