package engine

import (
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
	// anyWait takes every wait for a hold, the pause between attempts too.
	anyWait bool
	all     []*hold                // in the order in which they began
	open    map[journal.Path]*hold // by the path of the step
}

func (hs *holds) begins(rec *journal.Record) bool {
	if hs.anyWait {
		return rec.Kind == journal.Wait || rec.Kind == journal.Retry && rec.Span > 0
	}
	return rec.Kind == journal.Wait && journal.IsHold(rec.Name)
}

// ends reports whether a record of the held step ends the hold.
func (hs *holds) ends(held *hold, rec *journal.Record) bool {
	switch rec.Kind {
	case journal.Wait, journal.Release, journal.Retry, journal.Result:
		return true
	case journal.Mail:
		return rec.Path == held.wait.Path
	default:
		return rec.Kind == journal.Start && held.wait.Kind == journal.Retry
	}
}

func (hs *holds) add(rec *journal.Record) {
	begins := hs.begins(rec)
	if !begins && len(hs.open) == 0 {
		return
	}
	step := rec.Path.Waiter()
	if old := hs.open[step]; old != nil && hs.ends(old, rec) {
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
