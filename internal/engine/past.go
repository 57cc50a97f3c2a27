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
	p.unsure = whole.unsure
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
	harmless := map[journal.Path]bool{}
	for _, path := range kept {
		harmless[path] = true
	}
	launched := map[journal.Path]bool{}
	var repeated []journal.Path
	for i := range p.records {
		switch rec := &p.records[i]; {
		case rec.Kind == journal.Launch:
			launched[rec.Path.Waiter()] = true
		case rec.Kind == journal.Wait && rec.Name != journal.ForSetup:
			harmless[rec.Path] = true // as is waiting again
		case rec.Kind != journal.Result || !isEffect(rec) || harmless[rec.Path]:
		case rec.Path.IsAside() && !strings.Contains(string(rec.Path), ":done/"):
		case rec.Status == journal.Completed:
			if undo := p.undoing(rec.Path); undo == nil || undo.Status != journal.Completed {
				repeated = append(repeated, rec.Path)
			}
		case launched[rec.Path] && (rec.Failure == nil || rec.Failure.Final || rec.Failure.TimedOut):
			repeated = append(repeated, rec.Path)
		}
	}
	return repeated
}
