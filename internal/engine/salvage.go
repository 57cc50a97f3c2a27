package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/journal"
)

// A Plan says what a retry takes over from the run before it.
type Plan struct {
	// Records are the start of the new run's journal.
	Records []journal.Record
	// Kept lists the effects that will not run again.
	Kept []journal.Path
	// Next lists the steps at which work begins.
	Next []journal.Path
	// Repeated lists the effects that finished, were not undone, and are not kept.
	Repeated []journal.Path
}

// Salvage plans a new run that goes on from the records of an old one, whose
// workflow may have been edited since. from, if set, names a step that must
// run again.
//
// It walks the new run with the old results in place of effects. An effect that
// has none, or whose inputs have changed, suspends its branch, so nothing that
// follows it in sequence is kept, while its parallel siblings still are.
func Salvage(ctx context.Context, spec Run, oldRun string, old []journal.Record, from string) (Plan, error) {
	if from != "" && !slices.ContainsFunc(old, func(rec journal.Record) bool { return rec.Path.Matches(from) }) {
		return Plan{}, fmt.Errorf("run %s never came to a step %q", oldRun, from)
	}
	var j journal.Memory
	spec.Observe, spec.Reap = nil, nil
	r, err := open(ctx, spec, &j)
	if err != nil {
		return Plan{}, err
	}
	defer r.close()
	r.salvage = newSalvage(r.log, oldRun, old, from)
	if err := r.log.settle(r.walk()); err != nil {
		return Plan{}, err
	}
	records, err := j.Records(ctx)
	if err != nil {
		return Plan{}, err
	}
	return r.salvage.plan(old, records), ctx.Err()
}

type salvage struct {
	log     *history
	oldRun  string
	from    string
	results map[journal.Path]*journal.Record
	keys    map[journal.Path]string // those that the old run inherited in its turn
	// undone holds the steps that were compensated because the run was failing.
	undone map[journal.Path]*journal.Record

	mu   sync.Mutex
	next []journal.Path
}

func newSalvage(log *history, oldRun string, old []journal.Record, from string) *salvage {
	s := &salvage{
		log: log, oldRun: oldRun, from: from, keys: map[journal.Path]string{},
		results: map[journal.Path]*journal.Record{}, undone: map[journal.Path]*journal.Record{},
	}
	for i := range old {
		if rec := &old[i]; rec.Kind == journal.Result {
			s.results[rec.Path] = rec
		} else if rec.Kind == journal.Key {
			s.keys[rec.Path] = rec.Name
		}
	}
	// A compensation that a later effect followed belongs to a failure that the
	// run went past, and replaying that failure accounts for it.
	failing, lastEffect := int64(math.MaxInt64), int64(0)
	for _, rec := range s.results {
		if rec.Status == journal.Failed && !s.tolerated(rec.Path) {
			failing = min(failing, rec.Seq)
		}
		if isEffect(rec) && !rec.Path.IsAside() {
			lastEffect = max(lastEffect, rec.Seq)
		}
	}
	for path, rec := range s.results {
		step, ok := strings.CutSuffix(string(path), ":compensate")
		if ok && rec.Status != journal.Skipped && rec.Seq > min(failing, lastEffect) {
			s.undone[journal.Path(step)] = rec
		}
	}
	return s
}

// tolerated reports whether the old run went on past a failure at path.
func (s *salvage) tolerated(path journal.Path) bool {
	return path.IsAside() || slices.ContainsFunc(append(path.Enclosing(), path), func(p journal.Path) bool {
		rec, ok := s.results[p]
		return ok && (rec.Continued || rec.Status == journal.Completed)
	})
}

// undoing returns the compensation of the step at path, or of one around it.
func (s *salvage) undoing(path journal.Path) *journal.Record {
	for _, p := range append(path.Enclosing(), path) {
		if rec, ok := s.undone[p]; ok {
			return rec
		}
	}
	return nil
}

func (s *salvage) restartsAt(path journal.Path) bool { return s.from != "" && path.Matches(s.from) }

// accepts reports whether a step may end this way in the new run's journal.
func (s *salvage) accepts(path journal.Path, status journal.Status) bool {
	old, ok := s.results[path]
	return status == journal.Completed || ok && old.Status == journal.Failed && s.tolerated(path)
}

func (s *salvage) recall(v visit, digest string) (yield, error) {
	old, ok := s.results[v.path]
	if !ok || old.Digest != digest || s.undoing(v.path) != nil {
		return yield{}, s.stopAt(v.path)
	}
	y := yield{outputs: old.Outputs, digest: digest, kept: true}
	switch {
	case old.Status == journal.Completed:
		return y, nil
	case old.Failure != nil && old.Expired == "" && s.tolerated(v.path):
		return y, old.Failure
	}
	// The effect may have half happened, so the service must see the same key.
	key, inherited := s.keys[v.path]
	if !inherited {
		key = idempotencyKey(s.oldRun, v.path)
	}
	s.log.once(journal.Key, v.path, 0, journal.Body{Name: key})
	return yield{}, s.stopAt(v.path)
}

func (s *salvage) stopAt(path journal.Path) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next = append(s.next, path)
	return &suspension{}
}

func (s *salvage) plan(old, walked []journal.Record) Plan {
	plan := Plan{Next: slices.Compact(slices.Sorted(slices.Values(s.next)))}
	kept := map[journal.Path]bool{}
	for _, rec := range walked {
		if _, next := slices.BinarySearch(plan.Next, rec.Path); next && rec.Kind != journal.Key {
			continue
		}
		plan.Records = append(plan.Records, rec)
		if rec.Kept {
			plan.Kept, kept[rec.Path] = append(plan.Kept, rec.Path), true
		}
	}
	waits := map[journal.Path]bool{} // waiting again does no harm
	for _, rec := range old {
		if rec.Kind == journal.Wait && rec.Name != journal.ForSetup {
			waits[rec.Path] = true
		}
		finished := rec.Kind == journal.Result && rec.Status == journal.Completed && isEffect(&rec)
		if !finished || kept[rec.Path] || waits[rec.Path] || rec.Path.IsAside() {
			continue
		}
		if undo := s.undoing(rec.Path); undo == nil || undo.Status != journal.Completed {
			plan.Repeated = append(plan.Repeated, rec.Path)
		}
	}
	return plan
}
