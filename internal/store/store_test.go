package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/journal"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// open stands for one more process on the data directory.
func open(t *testing.T, dir string) *Store {
	t.Helper()
	s := must(Open(t.Context(), dir, filepath.Join(dir, "key")))
	t.Cleanup(func() { _ = s.Close() }) // a test may have closed it, to play a crash
	return s
}

func create(s *Store) *Lease {
	return must(s.Create(NewRun{ID: NewID(), Workflow: "w", Pin: Pin{Source: []byte("the source"), Params: []byte("the params")}}))
}

func result(seq int64, outputs any) []journal.Record {
	return []journal.Record{{
		Seq: seq, Kind: journal.Result, Path: "a", Attempt: 1, Time: time.UnixMicro(seq).UTC(),
		Body: journal.Body{Status: journal.Completed, Outputs: outputs},
	}}
}

func onDisk(t *testing.T, dir string) []byte {
	t.Helper()
	var all []byte
	wantError(t, "walk", filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all = append(all, must(os.ReadFile(path))...)
			if mode := must(entry.Info()).Mode(); mode&0o077 != 0 {
				t.Errorf("%s has the mode %s", path, mode)
			}
		}
		return err
	}), nil)
	return all
}

func TestRecordsComeBackAsWritten(t *testing.T) {
	s := open(t, filepath.Join(t.TempDir(), "a folder? with #odd %20 characters"))
	l := create(s)
	var want []journal.Record
	for i, outputs := range []any{
		nil, "007", "<&>\x00\u2028 日本語", json.Number("1.10"), json.Number("12345678901234567890123"), false,
		[]any{}, map[string]any{"large": strings.Repeat("é", largeValue)},
		strings.Repeat(" ", largeValue), "\n\u00a0" + strings.Repeat("x", largeValue) + "\r\n",
		[]any{nil, map[string]any{"": []any{strings.Repeat("y", largeValue)}}, slices.Repeat([]any{"many"}, largeValue)},
	} {
		want = append(want, result(int64(i+1), outputs)...)
	}
	wantError(t, "append", l.Append(slices.Clone(want))(), nil)
	if diff := cmp.Diff(want, must(s.Unsealed(t.Context(), l.id))); diff != "" {
		t.Error(diff)
	}
}

func TestSecretsAreSealed(t *testing.T) {
	const secret = "made-up-secret"
	dir := t.TempDir()
	s := open(t, dir)
	l := create(s)
	for i, padding := range []string{"", strings.Repeat("x", largeValue)} {
		records := result(int64(i+1), secret+padding)
		records[0].Masked = &journal.Body{Outputs: "mask" + padding}
		wantError(t, "append", l.Append(records)(), nil)
		shown, replayed := must(s.Records(t.Context(), l.id, int64(i)))[0], must(s.Unsealed(t.Context(), l.id))[i]
		if shown.Outputs != "mask"+padding || replayed.Outputs != secret+padding {
			t.Errorf("people see %.20q, and replay %.20q", shown.Outputs, replayed.Outputs)
		}
	}
	must(s.Post(l.id, journal.Message{Request: journal.Signal, Payload: secret}))
	if pin := must(s.Pin(t.Context(), l.id)); string(pin.Source) != "the source" || string(pin.Params) != "the params" {
		t.Errorf("the pin is %q", pin)
	}
	for _, text := range []string{secret, "the source", "the params"} {
		if bytes.Contains(onDisk(t, dir), []byte(text)) {
			t.Errorf("%q is on the disk", text)
		}
	}
}

func TestALargeValueIsStoredOnce(t *testing.T) {
	dir, large := t.TempDir(), strings.Repeat("x", 1<<20)
	s := open(t, dir)
	for i := range 20 {
		outputs := map[string]any{"stdout": large + "\n", "text": large, "run": fmt.Sprint(i), "items": []any{large}}
		wantError(t, "append", create(s).Append(result(1, outputs))(), nil)
	}
	wantError(t, "close", s.Close(), nil)
	if size := len(onDisk(t, dir)); size > 2<<20 {
		t.Errorf("sixty copies of 1 MiB take %d bytes", size)
	}
}

func TestOneOwnerAtATime(t *testing.T) {
	dir := t.TempDir()
	first, second := open(t, dir), open(t, dir)
	stale := create(first)
	if _, err := second.Claim(t.Context(), stale.id); !errors.As(err, new(*OwnedError)) {
		t.Fatalf("a claim on a live owner's run gave %v", err)
	}

	// The first loses its lock, but goes on writing.
	wantError(t, "unlock", os.Remove(first.owner.lock.Name()), nil)
	if status := must(second.Run(t.Context(), stale.id)).Status; status != journal.Interrupted {
		t.Fatalf("without its owner the run is %s", status)
	}
	heir := must(second.Claim(t.Context(), stale.id))
	other := create(first)
	refused, accepted := stale.Append(result(1, "stale")), other.Append(result(1, "other"))
	wantError(t, "a stale append", refused(), ErrFenced)
	wantError(t, "its neighbour in the transaction", accepted(), nil)
	wantError(t, "a stale settle", stale.Settle(journal.State{Status: journal.Completed}, false), ErrFenced)
	if records := must(heir.Records(t.Context())); len(records) > 0 || heir.Was() != journal.Interrupted {
		t.Errorf("the heir finds %v in a run that was %s", records, heir.Was())
	}
}

func TestOneOfManyClaimsWins(t *testing.T) {
	dir := t.TempDir()
	stores := make([]*Store, 6)
	var group sync.WaitGroup
	for i := range stores { // they also race to create the database and the key
		group.Go(func() { stores[i] = open(t, dir) })
	}
	group.Wait()
	l := create(stores[0])
	wantError(t, "park", l.Settle(journal.State{Status: journal.Waiting}, false), nil)
	errs := make([]error, len(stores))
	for i, s := range stores {
		group.Go(func() {
			must(s.Pin(t.Context(), l.id))
			_, errs[i] = s.Claim(t.Context(), l.id)
		})
	}
	group.Wait()
	if losers := slices.DeleteFunc(errs, func(err error) bool { return err == nil }); len(losers) != len(stores)-1 {
		t.Errorf("%d of %d claims lost: %v", len(losers), len(stores), losers)
	}
}

func TestInbox(t *testing.T) {
	dir := t.TempDir()
	owner, sender := open(t, dir), open(t, dir)
	l := create(owner)
	must(sender.Post(l.id, journal.Message{Request: journal.Approve, Wait: "sign"}))
	<-l.Bell()
	_, err := sender.Post(l.id, journal.Message{Request: journal.Reject, Wait: "sign"})
	wantError(t, "a second decision", err, journal.ErrDecided)

	wantError(t, "parking with unread mail", l.Settle(journal.State{Status: journal.Waiting}, false), journal.ErrUnread)
	wantError(t, "parking", l.Settle(journal.State{Status: journal.Waiting, Read: 1}, false), nil)
	wantError(t, "ending", must(sender.Claim(t.Context(), l.id)).Settle(journal.State{Status: journal.Completed}, false), nil)
	_, err = sender.Post(l.id, journal.Message{Request: journal.Cancel})
	wantError(t, "mail for an ended run", err, ErrEnded)
	_, err = owner.Claim(t.Context(), l.id)
	wantError(t, "a claim on an ended run", err, ErrEnded)
}

func TestAFullDiskLeavesNoHoleAndSparesOtherRuns(t *testing.T) {
	s := open(t, t.TempDir())
	big, small := create(s), create(s)
	var pages int
	wantError(t, "limit", s.writer.tx.get(`PRAGMA max_page_count = 40`, nil, &pages), nil)

	lost, later, neighbour := big.Append(result(1, strings.Repeat("x", 1<<20))), big.Append(result(2, "later")), small.Append(result(1, "fits"))
	if err := lost(); err == nil || !strings.Contains(err.Error(), "full") {
		t.Fatalf("a write that does not fit gave %v", err)
	}
	wantError(t, "the neighbour", neighbour(), nil)
	if later() == nil || big.Settle(journal.State{Status: journal.Completed}, false) == nil {
		t.Error("a run wrote on after losing a record")
	}
	if records := must(s.Records(t.Context(), big.id, 0)); len(records) > 0 {
		t.Errorf("the journal has a hole before %v", records)
	}
}

func TestQueuedWritesShareACommit(t *testing.T) {
	s := open(t, t.TempDir())
	var waits []func() error
	leases := []*Lease{create(s), create(s), create(s)}
	before := s.Commits()
	for _, l := range leases {
		waits = append(waits, l.Append(result(1, "x")))
	}
	for _, wait := range waits {
		wantError(t, "append", wait(), nil)
	}
	var synchronous int
	wantError(t, "pragma", s.writer.tx.get(`PRAGMA synchronous`, nil, &synchronous), nil)
	if n := s.Commits() - before; n != 1 || synchronous != 2 {
		t.Errorf("%d commits at synchronous=%d, want 1 at FULL (2)", n, synchronous)
	}
}

func TestOpenRefuses(t *testing.T) {
	for want, spoil := range map[string]func(s *Store, dir string) error{
		"the key that seals the stored runs is missing": func(_ *Store, dir string) error { return os.Remove(filepath.Join(dir, "key")) },
		"from a newer Baton": func(s *Store, _ string) error {
			_, err := s.db.Exec(`INSERT INTO schema_versions (version_id, is_applied) VALUES (9999, true)`)
			return err
		},
	} {
		dir := t.TempDir()
		s := open(t, dir)
		create(s)
		wantError(t, "spoil", errors.Join(spoil(s, dir), s.Close()), nil)
		if _, err := Open(t.Context(), dir, filepath.Join(dir, "key")); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRunsAreListedNewestFirst(t *testing.T) {
	s := open(t, t.TempDir())
	var want, got []string
	for range 5 {
		want = slices.Insert(want, 0, create(s).id)
	}
	for _, run := range must(s.Runs(t.Context(), "", 3)) {
		got = append(got, run.ID)
	}
	if !slices.Equal(got, want[:3]) {
		t.Errorf("got %v, want %v", got, want[:3])
	}
}

func TestOfTwoSimultaneousRetriesOneIsStored(t *testing.T) {
	s := open(t, t.TempDir())
	old := create(s).id
	first := must(s.Create(NewRun{ID: NewID(), RetryOf: old}))
	_, err := s.Create(NewRun{ID: NewID(), RetryOf: old})
	wantError(t, "a retry that knew of no other", err, ErrRetried)
	must(s.Create(NewRun{ID: NewID(), RetryOf: old, LastRetry: first.id}))
}
