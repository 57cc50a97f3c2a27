package spend

import (
	"context"
	"fmt"
	"sort"
	"sync"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
)

// A Treasury admits the model calls of one process.
//
// What has been spent is in the store. What a call in flight will cost is not
// known, so it reserves the most that it may, and a call begins only while the
// spent and the reserved together are under each ceiling. A ceiling is then
// passed by the last call alone.
type Treasury struct {
	open store.Opener

	mu      sync.Mutex
	meters  map[string]*meter // those with a call in flight or in line
	settled chan struct{}     // closed when a call ends
}

type meter struct {
	users   int
	flights map[*Claim]bool
	// largest is the most that a call was seen to use, by each measure.
	largest journal.Usage
}

// NewTreasury returns a treasury over the store.
func NewTreasury(open store.Opener) *Treasury {
	return &Treasury{open: open, meters: map[string]*meter{}, settled: make(chan struct{})}
}

// A Claim is a call that is about to be made.
type Claim struct {
	Budgets []Budget
	// Expected is the most that it should use, going by its size. An API may count
	// otherwise, so Blind is reserved too until some call has been measured.
	Expected, Blind journal.Usage
}

// Admit waits until calls in flight leave room for one more. Its error is a
// [*program.Blocked] if a budget is spent. settle must be called when the call's
// usage is in the store.
func (t *Treasury) Admit(ctx context.Context, c *Claim) (settle func(journal.Usage), err error) {
	s, err := t.open(ctx)
	if err != nil {
		return nil, err
	}
	t.join(c)
	for {
		var again <-chan struct{}
		if again, err = t.try(ctx, s, c); err == nil && again == nil {
			return func(used journal.Usage) { t.leave(c, used) }, nil
		}
		if err == nil {
			select {
			case <-again:
				continue
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		}
		t.leave(c, journal.Usage{})
		return nil, err
	}
}

func (t *Treasury) join(c *Claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range c.Budgets {
		if t.meters[b.Meter] == nil {
			t.meters[b.Meter] = &meter{flights: map[*Claim]bool{}}
		}
		t.meters[b.Meter].users++
	}
}

// try admits the call, or returns a channel that says when to try again. The lock
// covers the reading of the store too, or a call could end between the two
// counts and be in neither.
func (t *Treasury) try(ctx context.Context, s *store.Store, c *Claim) (again <-chan struct{}, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range c.Budgets {
		used, err := check(ctx, s, b)
		if err != nil {
			return nil, err
		}
		if used.Add(t.meters[b.Meter].reserved()); b.reached(used) != "" {
			again = t.settled
		}
	}
	for i := 0; i < len(c.Budgets) && again == nil; i++ {
		t.meters[c.Budgets[i].Meter].flights[c] = true
	}
	return again, nil
}

func (m *meter) reserved() (total journal.Usage) {
	for c := range m.flights {
		if m.largest.Calls == 0 {
			total.Add(larger(c.Expected, c.Blind))
		} else {
			total.Add(larger(c.Expected, m.largest))
		}
	}
	return total
}

func larger(a, b journal.Usage) journal.Usage {
	return journal.Usage{
		Calls: max(a.Calls, b.Calls), InputTokens: max(a.Tokens(), b.Tokens()),
		Cost: max(a.Cost, b.Cost), Unpriced: max(a.Unpriced, b.Unpriced),
	}
}

func (t *Treasury) leave(c *Claim, used journal.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	flew := false
	for _, b := range c.Budgets {
		m := t.meters[b.Meter]
		flew, m.largest = flew || m.flights[c], larger(m.largest, used)
		delete(m.flights, c)
		if m.users--; m.users == 0 {
			delete(t.meters, b.Meter)
		}
	}
	if flew {
		close(t.settled)
		t.settled = make(chan struct{})
	}
}

// Check gives a [*program.Blocked] if one of the budgets is spent.
func (t *Treasury) Check(ctx context.Context, budgets ...Budget) error {
	s, err := t.open(ctx)
	for i := 0; i < len(budgets) && err == nil; i++ {
		_, err = check(ctx, s, budgets[i])
	}
	return err
}

func check(ctx context.Context, s *store.Store, b Budget) (journal.Usage, error) {
	if !b.limits() {
		return journal.Usage{}, nil
	}
	now := time.Now()
	used, err := s.Spent(ctx, b.Meter, b.since(now))
	ceiling := b.reached(used)
	if err != nil || ceiling == "" {
		return used, err
	}
	blocked := &program.Blocked{For: journal.ForBudget, Reason: fmt.Sprintf("%s is spent (%s): %s", b.Name, ceiling, b.Remedy)}
	if b.Window > 0 {
		// The window has room again at the first second by which enough has left it.
		at := func(seconds int) time.Time {
			return now.Truncate(time.Second).Add(time.Duration(seconds) * time.Second)
		}
		blocked.Until = at(1 + sort.Search(int(b.Window/time.Second)+1, func(i int) bool {
			left, err := s.Spent(ctx, b.Meter, b.since(at(1+i)))
			return err != nil || b.reached(left) == ""
		}))
	}
	return used, blocked
}
