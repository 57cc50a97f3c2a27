package engine

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/journal"
)

// A hold is a wait that is no fault of the step's: for a quota, for money, or for
// a person to unblock it. No timeout counts the time that it takes.
type hold struct {
	wait *journal.Record
	end  time.Time // zero while it lasts
}

type holds struct {
	// anyWait takes every wait for a hold. An answer then ends one too.
	anyWait bool
	all     []*hold                // in the order in which they began
	open    map[journal.Path]*hold // by the path of the step
}

func (hs *holds) add(rec *journal.Record) {
	begins := rec.Kind == journal.Wait && (hs.anyWait || journal.IsHold(rec.Name))
	if !begins && len(hs.open) == 0 {
		return
	}
	step := rec.Path.Waiter()
	ends := slices.Contains([]journal.Kind{journal.Wait, journal.Release, journal.Retry, journal.Result}, rec.Kind)
	if old := hs.open[step]; old != nil && (ends || rec.Kind == journal.Mail && hs.anyWait && rec.Path == old.wait.Path) {
		old.end = rec.Time
		delete(hs.open, step)
	}
	if begins {
		if hs.open == nil {
			hs.open = map[journal.Path]*hold{}
		}
		hs.open[step] = &hold{wait: rec}
		hs.all = append(hs.all, hs.open[step])
	}
}

// holdOn returns the wait that the step at path is held by, if any.
func (h *history) holdOn(path journal.Path) (*journal.Record, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held, ok := h.holds.open[path]; ok {
		return held.wait, true
	}
	return nil, false
}

// heldIn returns for how long some step in or at path has been held, and whether
// one still is.
func (h *history) heldIn(path journal.Path, anyWait bool) (total time.Duration, still bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var counted time.Time // holds in parallel branches overlap
	all := h.holds.all
	if anyWait {
		all = h.waits.all
	}
	for _, held := range all {
		if !held.wait.Path.Within(path) {
			continue
		}
		end := held.end
		if end.IsZero() {
			end, still = now(), true
		}
		if end.After(counted) {
			total += min(end.Sub(counted), end.Sub(held.wait.Time))
			counted = end
		}
	}
	return total, still
}
