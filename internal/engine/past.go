package engine

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/journal"
)

// A past is the journal of an ended run, as a retry of it needs to see it.
type past struct {
	records []journal.Record
	results map[journal.Path]*journal.Record
	unsure  unsure
	// whole still has the attempts that the retry takes nothing from.
	whole *past
}

func newPast(records []journal.Record) *past {
	whole := indexPast(records)
	var last []journal.Record
	for _, rec := range records {
		if path, ok := whole.inLastAttempts(rec.Path); ok {
			rec.Path = path
			last = append(last, rec)
		}
	}
	p := indexPast(last)
	p.unsure, p.whole = whole.unsure, whole
	return p
}

func indexPast(records []journal.Record) *past {
	p := &past{records: records, results: map[journal.Path]*journal.Record{}, unsure: unsure{}}
	for i := range records {
		if p.unsure.add(&records[i]); records[i].Kind == journal.Result {
			p.results[records[i].Path] = &records[i]
		}
	}
	return p
}

// inLastAttempts moves a path from the last attempt at each block that the run
// ended in to the first, where the retry begins. The world is as the last one
// left it, so a path in an earlier attempt has no place.
func (p *past) inLastAttempts(path journal.Path) (moved journal.Path, ok bool) {
	for _, outer := range slices.Backward(path.Enclosing()) {
		rec := p.results[outer]
		if rec == nil || rec.Attempt < 2 || path[len(outer)] == ':' || p.tolerated(outer) {
			continue
		}
		last := outer.Attempt(rec.Attempt)
		if !slices.Contains(append(path.Enclosing(), path), last) {
			return "", false
		}
		path = outer + path[len(last):]
	}
	return path, true
}

// tolerated reports whether the run went on past a failure at path.
func (p *past) tolerated(path journal.Path) bool {
	return path.IsAside() || slices.ContainsFunc(append(path.Enclosing(), path), func(outer journal.Path) bool {
		rec, ok := p.results[outer]
		return ok && (rec.Continued || rec.Status == journal.Completed)
	})
}

// undoing returns the compensation of the step at path, or of one around it.
func (p *past) undoing(path journal.Path) *journal.Record {
	for _, outer := range append(path.Enclosing(), path) {
		undo := outer.Aside("compensate")
		if rec, ok := p.results[undo]; ok && rec.Status != journal.Skipped && !strings.HasPrefix(string(path), string(undo)) {
			return rec
		}
	}
	return nil
}

// repeated works out [Plan.Repeated].
func (p *past) repeated(kept []journal.Path) []journal.Path {
	listed := map[journal.Path]bool{} // by the path in the new run
	for _, path := range kept {
		listed[path] = true
	}
	launched, waited := map[journal.Path]*journal.Record{}, map[journal.Path]bool{}
	var repeated []journal.Path
	for i := range p.records {
		rec := &p.records[i]
		if rec.Kind == journal.Launch {
			launched[rec.Path.Waiter()] = rec
		} else if rec.Kind == journal.Wait && !journal.IsHold(rec.Name) {
			waited[rec.Path] = true // and waiting again does no harm
		}
		if rec.Kind != journal.Result || waited[rec.Path] || !p.mayHaveHappened(rec, launched[rec.Path]) {
			continue
		}
		path, inLast := p.inLastAttempts(rec.Path)
		if !inLast {
			path = rec.Path.FirstAttempt()
		}
		if !listed[path] {
			listed[path], repeated = true, append(repeated, path)
		}
	}
	return repeated
}

// mayHaveHappened reports whether running a step again could double its effect.
// Of the hooks, only done hooks are not meant to fire again.
func (p *past) mayHaveHappened(result, launch *journal.Record) bool {
	switch failure := result.Failure; {
	case !isEffect(result), result.Path.IsAside() && !strings.Contains(string(result.Path), ":done/"):
		return false
	case result.Status == journal.Completed:
		undo := p.undoing(result.Path)
		return undo == nil || undo.Status != journal.Completed
	case launch == nil:
		return false
	default: // a launch with a text is that of a piece, which a later failure does not undo
		return launch.Text != "" || failure == nil || failure.Final || failure.TimedOut
	}
}
