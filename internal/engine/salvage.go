package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A Plan says what a retry takes over from the run before it.
type Plan struct {
	// Records are the start of the new run's journal.
	Records []journal.Record
	// Kept lists the effects that will not run again.
	Kept []journal.Path
	// Next lists the steps at which work begins.
	Next []journal.Path
	// Repeated lists the effects that are not kept, though they finished and were
	// not undone, or must not repeat unasked and may have finished.
	Repeated []journal.Path
}

// Salvage plans a new run that goes on from the records of an old one, whose
// workflow may have been edited since. from, if set, names a step that must
// run again.
//
// It walks the new run with the old results in place of effects. An effect that
// has none, or whose inputs have changed, suspends its branch, so nothing that
// follows it in sequence is kept, while its parallel siblings still are.
func Salvage(ctx context.Context, spec Run, old []journal.Record, from string) (Plan, error) {
	if from != "" && !slices.ContainsFunc(old, func(rec journal.Record) bool { return rec.Path.Matches(from) }) {
		return Plan{}, fmt.Errorf("the run never came to a step %q", from)
	}
	spec.Observe, spec.Reap, spec.Secrets = nil, nil, spec.Secrets.With(secretsIn(old))
	past := newPast(old)
	unfit := map[journal.Path]bool{}
	for {
		s := &salvage{past: past, from: from, unfit: unfit, deadEnds: map[journal.Path]bool{}}
		plan, state, err := s.walk(ctx, spec)
		if err != nil {
			return Plan{}, err
		}
		// A step that was compensated can be kept only along with its compensation,
		// and only a walk shows whether that is so.
		if lost := s.keptThoughUndone(plan); len(lost)+len(s.deadEnds) > 0 {
			maps.Copy(unfit, lost)
			maps.Copy(unfit, s.deadEnds)
			continue
		}
		if !s.hasWork && state.Status != journal.Completed {
			return Plan{}, errors.New("a retry would keep every effect and end in the same way: say what to change with --from or --file")
		}
		plan.Repeated = past.whole.repeated(plan.Kept)
		return plan, nil
	}
}

// A salvage is one walk in the planning of a retry.
type salvage struct {
	*past
	from string
	// unfit holds the results that earlier walks have shown cannot be kept.
	unfit map[journal.Path]bool

	mu       sync.Mutex
	deadEnds map[journal.Path]bool
	next     []journal.Path
	hasWork  bool // something will be done that could end differently
}

func (s *salvage) walk(ctx context.Context, spec Run) (Plan, journal.State, error) {
	var j journal.Memory
	r, err := open(ctx, spec, &j)
	if err != nil {
		return Plan{}, journal.State{}, err
	}
	defer r.close()
	r.salvage = s
	state := r.walk()
	for _, path := range slices.Sorted(maps.Keys(s.unsure)) {
		r.log.note(journal.Key, path, 0, journal.Body{Key: s.unsure[path].Key, Digest: s.unsure[path].Digest})
	}
	if err := r.log.settle(state); err != nil {
		return Plan{}, state, err
	}
	walked, err := j.Records(ctx)
	plan := Plan{Next: slices.Compact(slices.Sorted(slices.Values(s.next)))}
	for _, rec := range walked {
		if _, next := slices.BinarySearch(plan.Next, rec.Path); !next || rec.Kind == journal.Key {
			plan.Records = append(plan.Records, rec)
		}
		if rec.Kept {
			plan.Kept = append(plan.Kept, rec.Path)
		}
	}
	return plan, state, cmp.Or(err, ctx.Err())
}

func (s *salvage) keptThoughUndone(plan Plan) map[journal.Path]bool {
	ended := map[journal.Path]bool{}
	for _, rec := range plan.Records {
		ended[rec.Path] = ended[rec.Path] || rec.Kind == journal.Result
	}
	lost := map[journal.Path]bool{}
	for _, path := range plan.Kept {
		if undoing := s.undoing(path); undoing != nil && !ended[undoing.Path] {
			lost[path] = true
		}
	}
	return lost
}

func (s *salvage) restartsAt(path journal.Path) bool { return s.from != "" && path.Matches(s.from) }

// vet leaves a step to the new run, unless it may end this way in that one's journal.
func (s *salvage) vet(v visit, status journal.Status) error {
	var was journal.Status
	if old, ok := s.results[v.path]; ok {
		was = old.Status
	}
	switch {
	case status != journal.Completed && (was != journal.Failed || !s.tolerated(v.path)):
		return s.stuckAt(v.path)
	case status == journal.Completed && v.node.Consent != nil && was != journal.Completed:
		return s.stopAt(v.path) // or it would pass with nobody's consent
	}
	return nil
}

// deadEnd is told of a step whose result has ended its block, or the run. If that
// was an answer, or the lack of one, the retry asks again.
func (s *salvage) deadEnd(v visit) {
	switch v.node.Body.(type) {
	case *program.Approval, *program.Await:
		if !slices.ContainsFunc(v.path.Enclosing(), s.tolerated) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.deadEnds[v.path] = true
		}
	}
}

func (s *salvage) recall(path journal.Path, digest string) (yield, error) {
	if old, ok := s.results[path]; ok && old.Digest == digest && !s.unfit[path] {
		y := yield{outputs: old.Outputs, digest: digest, kept: true}
		if old.Status == journal.Completed {
			return y, nil
		}
		if old.Failure != nil && old.Expired == "" && s.tolerated(path) {
			return y, old.Failure
		}
	}
	return yield{}, s.stopAt(path)
}

// stopAt leaves the step at path, and what follows it, to the new run.
func (s *salvage) stopAt(path journal.Path) error {
	s.mu.Lock()
	s.hasWork = true
	s.mu.Unlock()
	return s.stuckAt(path)
}

// stuckAt is stopAt for a step that fails on the results that are kept.
func (s *salvage) stuckAt(path journal.Path) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next = append(s.next, path)
	return &suspension{}
}
