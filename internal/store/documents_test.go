package store

import (
	"bytes"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/journal"
)

type card struct {
	ID               int64
	Box, Title, Text string
}

func (c card) Place() Place { return Place{ID: c.ID, Parent: c.Box, Name: c.Title} }

const (
	cards  Collection[card] = "card"
	others Collection[card] = "other"
)

func add(d *Docs, c card) (err error) {
	if c.ID, err = cards.NextID(d); err != nil {
		return err
	}
	return cards.Put(d, &c)
}

func texts(found []*card) (all []string) {
	for _, c := range found {
		all = append(all, c.Text)
	}
	return all
}

func TestDocuments(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	edit := func(change func(*Docs) error) { t.Helper(); wantError(t, "edit", s.Edit(change), nil) }
	for _, c := range []card{{Box: "private box", Title: "private title", Text: "private text"}, {Box: "b", Text: "two"}, {Box: "b", Text: "three"}} {
		edit(func(d *Docs) error { return add(d, c) })
	}
	d := open(t, dir).Docs(t.Context())
	wantIDs(t, "all", texts(must(cards.All(d))), "private text", "two", "three")
	wantIDs(t, "under", texts(must(cards.Under(d, "b"))), "two", "three")
	wantIDs(t, "oldest", texts(must(cards.Oldest(d, "b", 1))), "two")
	wantIDs(t, "newest", texts(must(cards.Newest(d, "b", 1))), "three")
	wantIDs(t, "another kind", texts(must(others.All(d))))
	if must(cards.Count(d, "b")) != 2 || must(cards.Named(d, "private title")).ID != 1 || must(cards.Named(d, "")) != nil || must(cards.Get(d, 9)) != nil {
		t.Error("a document was not found as it should be")
	}
	if s.Edit(func(d *Docs) error { return add(d, card{Title: "private title"}) }) == nil {
		t.Error("a name was given twice")
	}
	if bytes.Contains(onDisk(t, dir), []byte("private")) {
		t.Error("a document is readable on disk")
	}

	edit(func(d *Docs) error { return cards.Put(d, &card{ID: 2, Box: "c", Text: "moved"}) })
	edit(func(d *Docs) error {
		return errors.Join(cards.Clear(d, "b"), cards.Delete(d, 1), add(d, card{Text: "four"}))
	})
	wantIDs(t, "at the end", texts(must(cards.All(d))), "moved", "four")
	wantIDs(t, "a fresh id", []string{must(cards.Get(d, 4)).Text}, "four")
}

func TestAnEditThatFailsLeavesNothing(t *testing.T) {
	s, refused := open(t, t.TempDir()), errors.New("refused")
	var editors sync.WaitGroup
	for i := range 30 { // enough to share transactions
		editors.Go(func() {
			err := s.Edit(func(d *Docs) error {
				if err := add(d, card{Text: strings.Repeat("x", i%3)}); err != nil || i%3 == 0 {
					return err
				} else if i%3 == 1 {
					return refused
				}
				panic("a mistake")
			})
			if (err == nil) != (i%3 == 0) || errors.Is(err, refused) != (i%3 == 1) {
				t.Errorf("edit %d: got %v", i, err)
			}
		})
	}
	editors.Wait()
	wantIDs(t, "cards", texts(must(cards.All(s.Docs(t.Context())))), make([]string, 10)...)
}

func TestARunStandsOrFallsWithItsEdit(t *testing.T) {
	s, refused := open(t, t.TempDir()), errors.New("refused")
	start := func(text string, outcome error) (string, error) {
		run := NewRun{ID: NewID(), Key: "k", Pin: Pin{Source: []byte("the source")}, With: func(d *Docs, _ string) error {
			return errors.Join(add(d, card{Text: text}), outcome)
		}}
		_, err := s.Create(run)
		return run.ID, err
	}
	_, err := start("lost", refused)
	wantError(t, "a refused edit", err, refused)
	id := must(start("kept", nil))
	_, err = start("repeated", nil)
	if repeat, ok := errors.AsType[*RepeatError](err); !ok || repeat.Run != id || must(s.Keyed(t.Context(), "k")) != id {
		t.Errorf("a repeat got %v", err)
	}
	wantIDs(t, "cards", texts(must(cards.All(s.Docs(t.Context())))), "kept")
	wantIDs(t, "runs", paged(t, s, Filter{Limit: 9}), id)
}

func TestSpending(t *testing.T) {
	dir := t.TempDir()
	s, doomed := open(t, dir), open(t, dir)
	call := func(seq, second int64) []journal.Record {
		usage := journal.Usage{Calls: 1, InputTokens: 100, CacheReadTokens: 20, OutputTokens: 10, Unpriced: 3, Cost: 7}
		return []journal.Record{{Seq: seq, Kind: journal.Part, Time: time.Unix(second, 5e8), Body: journal.Body{Usage: usage, Meters: []string{"team"}}}}
	}
	first, second := create(s), create(doomed)
	wantError(t, "append", errors.Join(first.Append(call(1, 100))(), first.Append(call(2, 200))(), second.Append(call(1, 200))()), nil)

	// What is not stored is not counted.
	if first.Append(append(call(3, 300), call(3, 300)...))() == nil {
		t.Fatal("a record was stored twice")
	}
	wantError(t, "die", doomed.owner.close(), nil)
	must(s.Claim(t.Context(), second.id))
	wantError(t, "a fenced write", second.Append(call(2, 300))(), ErrFenced)

	for _, c := range []struct {
		meter        string
		since, calls int64
	}{{"team", 0, 3}, {"team", 200, 2}, {"team", 201, 0}, {journal.RunMeter(first.id), 0, 2}, {"nobody", 0, 0}} {
		want := journal.Usage{InputTokens: 120 * c.calls, OutputTokens: 10 * c.calls, Unpriced: 3 * c.calls, Cost: journal.Money(7 * c.calls)}
		if got := must(s.Spent(t.Context(), c.meter, time.Unix(c.since, 0))); got != want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
