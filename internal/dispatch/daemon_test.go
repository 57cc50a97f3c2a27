package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func started(t *testing.T, load func(context.Context, string) (Job, error)) *Daemon {
	dir := t.TempDir()
	s, err := store.Open(t.Context(), dir, filepath.Join(dir, "key"))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	d := NewDaemon(s, load, slog.New(slog.DiscardHandler))
	d.Start()
	return d
}

func create(t *testing.T, d *Daemon, id string) *store.Lease {
	lease, err := d.store.Create(store.NewRun{ID: id, Served: true, Pin: store.Pin{Source: []byte("the source")}})
	check(t, err)
	return lease
}

func TestARunThatComesAfterStopIsLeftForTheNextDaemon(t *testing.T) {
	d := started(t, nil)
	d.Stop(t.Context())
	d.Carry(Job{Begin: func() { t.Error("the run began") }}, create(t, d, "late"))
	if ids, err := d.store.Interrupted(t.Context(), true); len(ids) != 1 || err != nil {
		t.Errorf("got %q, %v", ids, err)
	}
}

func TestARunThatCannotBeLoadedHoldsUpNoOther(t *testing.T) {
	loads := map[string]*atomic.Int32{"first": {}, "second": {}}
	d := started(t, func(_ context.Context, id string) (Job, error) {
		loads[id].Add(1)
		return Job{}, errors.New("it does not compile")
	})
	defer d.Stop(t.Context())
	for _, id := range []string{"first", "second"} {
		check(t, create(t, d, id).Settle(journal.State{Status: journal.Waiting, WakeAt: time.Now()}, false))
		testkit.Eventually(t, id+" is tried", func() bool { return loads[id].Load() > 0 })
	}
	if n := loads["first"].Load(); n != 1 {
		t.Errorf("the first was tried %d times", n)
	}
}
