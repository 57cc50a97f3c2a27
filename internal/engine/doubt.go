package engine

import (
	"errors"

	"github.com/baton/baton/internal/journal"
)

// An attempt is in doubt once it has launched a part that did not finish. A new
// attempt would know nothing of that, so however this one then fails, the failure
// is final: for its own step, and for every step around it.

// doubts counts the launched parts that have not finished, by the path of their attempt.
type doubts map[journal.Path]int

func (d doubts) add(rec *journal.Record) {
	switch {
	case rec.Kind == journal.Launch && rec.Text != "":
		d[rec.Path]++
	case rec.Kind == journal.Part && rec.Launched:
		d[rec.Path.Attempt(rec.Attempt)]--
	}
}

func (h *history) inDoubt(work journal.Path) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.doubts[work] > 0
}

func isFinal(exit error) bool {
	if e, ok := errors.AsType[*expiry](exit); ok {
		return e.final
	}
	failure, ok := errors.AsType[*journal.Failure](exit)
	return ok && failure.Final
}

// madeFinal returns a failure or an expiry as one that no retry may answer, and any
// other exit as it is.
func madeFinal(exit error) error {
	const why = "; work that was cut off may have had its effect, so no attempt follows unasked"
	if isFinal(exit) {
		return exit
	}
	if e, ok := errors.AsType[*expiry](exit); ok {
		return &expiry{clock: e.clock, message: e.message + why, cancels: e.cancels, final: true}
	}
	if failure, ok := errors.AsType[*journal.Failure](exit); ok {
		final := *failure
		final.Message, final.Final = failure.Message+why, true
		return &final
	}
	return exit
}
