package spend_test

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/spend"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

// A bank is a treasury over a real store, with one run to record calls in.
type bank struct {
	*spend.Treasury
	t     *testing.T
	store *store.Store
	lease *store.Lease
	seq   atomic.Int64
}

func newBank(t *testing.T) *bank {
	dir := t.TempDir()
	s, err := store.Open(t.Context(), dir, filepath.Join(dir, "key"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	lease, err := s.Create(store.NewRun{ID: store.NewID(), Workflow: "w", Pin: store.Pin{Source: []byte("s"), Params: []byte("p")}})
	if err != nil {
		t.Fatal(err)
	}
	return &bank{Treasury: spend.NewTreasury(func(context.Context) (*store.Store, error) { return s, nil }), t: t, store: s, lease: lease}
}

func (b *bank) record(meter string, at time.Time, u journal.Usage) {
	u.Calls = 1
	rec := journal.Record{Seq: b.seq.Add(1), Kind: journal.Spend, Time: at, Body: journal.Body{Usage: u, Meters: []string{meter}}}
	if err := b.lease.Append([]journal.Record{rec})(); err != nil {
		b.t.Error(err)
	}
}

func dollars(n int) journal.Usage {
	return journal.Usage{Calls: 1, Cost: journal.Money(n) * journal.Dollar}
}

func TestCeilings(t *testing.T) {
	b := newBank(t)
	for name, c := range map[string]struct {
		budget spend.Budget
		used   journal.Usage
		want   string
	}{
		"under":           {spend.Budget{MaxCost: 2 * journal.Dollar}, dollars(1), ""},
		"at":              {spend.Budget{MaxCost: 2 * journal.Dollar}, dollars(2), "$2.00 used of $2.00"},
		"no maximum":      {spend.Budget{}, dollars(99), ""},
		"cached tokens":   {spend.Budget{MaxTokens: 10}, journal.Usage{InputTokens: 1, OutputTokens: 2, CacheReadTokens: 3, CacheWriteTokens: 4}, "10 tokens used of 10"},
		"unpriced, under": {spend.ForRun("", 0), journal.Usage{Unpriced: 19_999_999}, ""},
		"unpriced, at":    {spend.ForRun("", 0), journal.Usage{Unpriced: 20_000_000}, "of unknown price"},
	} {
		c.budget.Meter = name
		b.record(name, time.Now(), c.used)
		if err := b.Check(t.Context(), c.budget); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAWindowOpensWhenEnoughHasLeftIt(t *testing.T) {
	b, now := newBank(t), time.Now().Truncate(time.Second)
	for _, minutesAgo := range []time.Duration{90, 50, 30, 10} {
		b.record("m", now.Add(-minutesAgo*time.Minute), dollars(1))
	}
	for most, opensIn := range map[int]time.Duration{1: 50 * time.Minute, 2: 30 * time.Minute, 3: 10 * time.Minute, 4: 0} {
		err := b.Check(t.Context(), spend.Budget{Meter: "m", Window: time.Hour, MaxCost: dollars(most).Cost})
		blocked, _ := errors.AsType[*program.Blocked](err)
		if opensIn == 0 && err != nil || opensIn != 0 && (blocked == nil || !blocked.Until.Equal(now.Add(opensIn+time.Second))) {
			t.Errorf("with $%d at %s: got %#v, want a wait of %s", most, now, err, opensIn)
		}
	}
}

func TestConcurrentCallsOvershootByOneAtMost(t *testing.T) {
	b := newBank(t)
	rapid.Check(t, func(rt *rapid.T) {
		budget := spend.Budget{Meter: store.NewID(), MaxCost: dollars(rapid.IntRange(1, 30).Draw(rt, "most")).Cost}
		costs := rapid.SliceOfN(rapid.IntRange(0, 5), 1, 20).Draw(rt, "costs")
		slack := rapid.IntRange(0, 5).Draw(rt, "slack")
		var calls sync.WaitGroup
		var refused atomic.Bool
		for _, cost := range costs {
			calls.Go(func() {
				settle, err := b.Admit(t.Context(), &spend.Claim{Budgets: []spend.Budget{budget}, Expected: dollars(cost + slack)})
				if err != nil {
					refused.Store(true)
					return
				}
				runtime.Gosched()
				b.record(budget.Meter, time.Now(), dollars(cost))
				settle(dollars(cost))
			})
		}
		calls.Wait()
		used, err := b.store.Spent(t.Context(), budget.Meter, time.Time{})
		if err != nil || used.Cost >= budget.MaxCost+dollars(5).Cost || refused.Load() && used.Cost < budget.MaxCost {
			rt.Fatalf("%s used of %s; refused: %t; %v", used.Cost, budget.MaxCost, refused.Load(), err)
		}
	})
}

func TestACallInLineLeavesWithItsContext(t *testing.T) {
	b := newBank(t)
	claim := func() *spend.Claim {
		return &spend.Claim{Budgets: []spend.Budget{{Meter: "m", MaxCost: journal.Dollar}}, Blind: dollars(1)}
	}
	settle, err := b.Admit(t.Context(), claim())
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := b.Admit(ctx, claim()); err == nil {
		t.Error("a second call was admitted beside one that may use the whole budget")
	}
	settle(journal.Usage{})
	if _, err := b.Admit(t.Context(), claim()); err != nil {
		t.Error(err)
	}
}

func TestAQuotaHoldsOneAccountForItsLongestWait(t *testing.T) {
	b := newBank(t)
	for _, wait := range []time.Duration{time.Hour, time.Minute} {
		if _, ok := errors.AsType[*program.Blocked](b.Defer(t.Context(), "ours", wait, "slow down")); !ok {
			t.Fatal("the call that was turned away does not wait")
		}
	}
	blocked, _ := errors.AsType[*program.Blocked](b.CheckQuota(t.Context(), "ours"))
	if blocked == nil || blocked.For != journal.ForQuota || time.Until(blocked.Until) < 30*time.Minute {
		t.Errorf("got %+v", blocked)
	}
	if err := b.CheckQuota(t.Context(), "theirs"); err != nil {
		t.Error(err)
	}
}
