package engine

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A debt is the compensation of a finished step.
type debt struct {
	seq   int64 // of the step's result
	path  journal.Path
	node  *program.Node
	frame frame
}

// debts collects the compensations owed inside something at which a failure
// stops: a workflow, an attempt, a hook, or a step that continues on error.
// Replay collects them again, so they need no record of their own.
type debts struct {
	mu   sync.Mutex
	owed map[journal.Path]debt // by path, since a branch can be walked many times
}

func (d *debts) owe(owed debt) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owed == nil {
		d.owed = map[journal.Path]debt{}
	}
	d.owed[owed.path] = owed
}

// adopt takes over the debts of an inner part.
func (d *debts) adopt(inner *debts) {
	if d == inner {
		return
	}
	for _, owed := range inner.newestFirst() {
		d.owe(owed)
	}
}

func (d *debts) newestFirst() []debt {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.owed) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(d.owed), func(a, b debt) int { return cmp.Compare(b.seq, a.seq) })
}

// undo runs the compensations owed in f, in the reverse of the order in which
// their steps finished.
func (r *run) undo(f frame) error {
	if f.replaying {
		return nil
	}
	for _, owed := range f.debts.newestFirst() {
		owed.frame.replaying = false
		if err := r.aside(r.work, owed.frame, owed.node, owed.path.Aside("compensate")); err != nil {
			return err
		}
	}
	return nil
}
