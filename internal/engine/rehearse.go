package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A Rehearsal is what a dry run found.
type Rehearsal struct {
	State   journal.State
	Records []journal.Record
	// Sure lists the actions that were reached without reading any stand-in. A
	// real run with the same inputs comes to them, unless it fails first.
	Sure []Reached
}

// Reached is an action, and the step at which a rehearsal came to it.
type Reached struct {
	Path   journal.Path
	Action program.Action
}

// Rehearse walks a run without changing anything outside and without waiting.
// Each effect, hooks included, gives a stand-in for its result.
func Rehearse(ctx context.Context, spec Run) (Rehearsal, error) {
	var j journal.Memory
	spec.Reap = nil
	r, err := open(ctx, spec, &j)
	if err != nil {
		return Rehearsal{}, err
	}
	defer r.close()
	r.rehearsal = &rehearsal{log: r.log, guesses: map[journal.Path]bool{}}
	state := r.walk()
	if err := r.log.settle(state); err != nil {
		return Rehearsal{}, err
	}
	records, err := j.Records(ctx)
	return Rehearsal{State: state, Records: records, Sure: r.rehearsal.sure}, err
}

type rehearsal struct {
	log *history

	mu      sync.Mutex
	guesses map[journal.Path]bool // steps with a stand-in somewhere in them
	sure    []Reached
}

func (h *rehearsal) standIn(v visit, o outside) yield {
	description, result := o.rehearse()
	h.log.note(journal.Log, v.path, v.attempt, journal.Body{Text: "would " + description})
	result["stubbed"] = true
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range append(v.path.Enclosing(), v.path) {
		h.guesses[path] = true
	}
	if do, ok := v.node.Body.(*program.Do); ok && !v.reachedByGuess {
		h.sure = append(h.sure, Reached{v.path, do.Action})
	}
	return yield{outputs: result}
}

// excuse passes over a failure that may be due only to a stand-in.
func (h *rehearsal) excuse(v visit, err error) yield {
	failure, _ := errors.AsType[*journal.Failure](err)
	h.log.note(journal.Log, v.path, 0, journal.Body{Text: "cannot tell without real outputs: " + failure.Message})
	return yield{outputs: map[string]any{"stubbed": true}}
}

// isGuess reports whether a step's outputs could differ in a real run. Outside
// a rehearsal, h is nil.
func (h *rehearsal) isGuess(v visit) bool {
	if h == nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return v.guessed() || h.guesses[v.path]
}
