package engine_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A run that is stopped anywhere, any number of times, ends as one that never was.
func TestReplayEqualsOneRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		yaml := randomWorkflow(t)
		t.Log(yaml)
		guarded := rapid.Uint().Draw(t, "guarded")
		fresh := func(t *rapid.T) *world { return newWorld(t, yaml).guard(guarded) }
		rapid.SyncTest(t, func(t *rapid.T) {
			whole := fresh(t)
			play(whole, nil)
			n := len(whole.records())

			// Every point of a short run, and a spread of points in a long one.
			const most = 12
			for i := range min(n, most) {
				at := i*n/min(n, most) + rapid.IntRange(0, (n-1)/most).Draw(t, "offset")
				compare(t, whole, fresh(t), []stop{{at, rapid.Bool().Draw(t, "clean")}})
			}
			stops := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) stop {
				return stop{rapid.IntRange(0, n/2).Draw(t, "after"), rapid.Bool().Draw(t, "clean")}
			}), 2, 8).Draw(t, "stops")
			compare(t, whole, fresh(t), stops)
		})
	})
}

func compare(t *rapid.T, whole, broken *world, stops []stop) {
	play(broken, stops)
	if diff := cmp.Diff(outcome(whole), outcome(broken)); diff != "" {
		t.Fatalf("after the stops %v (-whole +broken):\n%s", stops, diff)
	}
}

// outcome is all that must not depend on stops: the end, each step's result, and
// each effect with its key. An effect caught in flight may have begun twice.
func outcome(w *world) []string {
	lines := []string{fmt.Sprint(w.state.Status, w.state.Error, value.JSON(w.state.Outputs))}
	for _, rec := range w.records() {
		if rec.Kind == journal.Result {
			lines = append(lines, fmt.Sprint(rec.Path, " ", rec.Attempt, rec.Status, rec.Failure, value.JSON(rec.Outputs)))
		}
	}
	effects := map[string]bool{}
	for i, task := range w.tasks {
		effects[fmt.Sprint(task, w.said[i])] = true
	}
	return slices.Sorted(slices.Values(slices.AppendSeq(lines, maps.Keys(effects))))
}

// A stop ends one Advance after so many records: by a shutdown if clean, and
// else by losing everything that was not yet written.
type stop struct {
	after int
	clean bool
}

var errCrash = errors.New("crash")

// play takes a run to its end through the given stops.
func play(w *world, stops []stop) {
	people := &people{world: w, answered: map[journal.Path]bool{}}
	defer people.tasks.Wait()
	for !w.state.Status.Ended() {
		ctx, shutDown := context.WithCancel(context.Background())
		j := &fragile{Memory: w.journal, people: people, shutDown: shutDown, stop: stop{after: -1}}
		if len(stops) > 0 {
			j.stop = stops[0]
		}
		state, err := engine.Advance(ctx, w.run, j, w.state.Status)
		if shutDown(); len(stops) > 0 {
			if stops[0] = j.stop; j.struck {
				stops = stops[1:]
			}
		}
		if w.state = state; err != nil {
			w.state.Status = journal.Interrupted
		}
		if unread, _ := w.journal.Messages(ctx, state.Read); w.state.Status == journal.Waiting && len(unread) == 0 {
			var due <-chan time.Time
			if !state.WakeAt.IsZero() {
				due = time.After(time.Until(state.WakeAt))
			}
			select {
			case <-due:
			case <-w.journal.Bell():
			}
		}
	}
}

type fragile struct {
	*journal.Memory
	people   *people
	shutDown func()

	mu     sync.Mutex
	stop   stop
	struck bool
}

func (f *fragile) Append(records []journal.Record) (wait func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, rec := range records {
		if f.stop.after == 0 {
			if f.struck = true; !f.stop.clean {
				return func() error { return errCrash }
			}
			f.shutDown()
		}
		f.stop.after--
		f.Memory.Append([]journal.Record{rec})
		f.people.see(rec)
	}
	return func() error { return nil }
}

func (f *fragile) Settle(state journal.State) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.struck && !f.stop.clean {
		return errCrash
	}
	return f.Memory.Settle(state)
}

// people answer each wait a little after it is recorded. They reject the first
// round of an approval that asks them to, and refuse consent likewise.
type people struct {
	world    *world
	answered map[journal.Path]bool
	tasks    sync.WaitGroup
}

func (p *people) see(rec journal.Record) {
	if rec.Kind != journal.Wait || rec.Name == journal.ForTimer || p.answered[rec.Path] {
		return
	}
	p.answered[rec.Path] = true
	m := journal.Message{Request: journal.Approve, Wait: rec.Path, Who: "ada", Note: string(rec.Path)}
	if rec.Name == journal.ForEvent {
		m = journal.Message{Request: journal.Signal, Event: rec.Text, Payload: rec.Text}
	} else if rec.Text == "refuse" || rec.Text == "reject" && strings.HasSuffix(string(rec.Path), rec.Path.ID()) {
		m.Request = journal.Reject
	}
	p.tasks.Go(func() {
		time.Sleep(3 * time.Second)
		p.world.post(m)
	})
}
