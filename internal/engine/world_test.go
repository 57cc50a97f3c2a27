package engine_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// A world is one run, its journal, and all that its effects have done. Tests
// make one inside a synctest bubble, where time costs nothing.
//
// Its workflows have one verb, t.do, whose options are:
//
//	say    what it notes in the world, and gives as said
//	fails  how many of its first attempts fail
//	takes  how long it works
//	panic  that it panics
//	block  that it is blocked until the world is set up
type world struct {
	t       tester
	run     engine.Run
	journal *journal.Memory
	state   journal.State

	mu    sync.Mutex
	said  []string
	tasks []program.Identity
	// recorded counts, for each task, the effects that were on record when it began.
	recorded []int
	working  int
	peak     int
	setUp    bool
}

func newWorld(t tester, yaml string) *world {
	t.Helper()
	w := &world{t: t, journal: &journal.Memory{}, state: journal.State{Status: journal.Running}}
	files := &source.Set{Main: "flow.yaml", Limits: program.DefaultLimits(), Files: map[string][]byte{"flow.yaml": []byte(yaml)}}
	result, err := batonyaml.Compile(files, batonyaml.Options{Verbs: map[string]batonyaml.Verb{
		"t.do": func(options program.Expr[map[string]any]) program.Action { return action{w, options} },
	}})
	if err != nil {
		t.Fatalf("%v\n%s", err, yaml)
	}
	w.run = engine.Run{
		ID: "run1", Program: result.Program, Workflow: result.Program.Main,
		Digest: func(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) },
	}
	return w
}

// advance goes on until the run ends or has nothing to do.
func (w *world) advance(ctx context.Context) journal.State {
	state, err := engine.Advance(ctx, w.run, w.journal, w.state.Status)
	if err != nil {
		w.t.Errorf("advance: %v", err)
	}
	w.state = state
	return state
}

// finish advances the run, and sits through every timer and deadline.
func (w *world) finish() journal.State {
	for w.advance(context.Background()).Status == journal.Waiting && !w.state.WakeAt.IsZero() {
		time.Sleep(time.Until(w.state.WakeAt))
	}
	return w.state
}

func (w *world) post(m journal.Message) {
	if err := w.journal.Post(context.Background(), m); err != nil {
		w.t.Errorf("post %v: %v", m, err)
	}
}

func (w *world) records() []journal.Record {
	records, _ := w.journal.Records(context.Background())
	return records
}

func (w *world) heard() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.said)
}

func (w *world) expect(status journal.Status, said ...string) {
	w.t.Helper()
	if w.state.Status != status || !slices.Equal(w.heard(), said) {
		w.t.Fatalf("the run is %s (%s) and said %q\nwant %s and %q", w.state.Status, w.state.Error, w.heard(), status, said)
	}
}

type action struct {
	world   *world
	options program.Expr[map[string]any]
}

func (action) Label() string { return "t.do" }

func (a action) Resolve(s program.Scope) (program.Effect, error) {
	options, err := a.options(s)
	return &effect{a.world, options}, err
}

type effect struct {
	world   *world
	Options map[string]any
}

func (e *effect) Rehearse() (string, map[string]any) { return "do", map[string]any{"said": ""} }

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	w, id := e.world, task.Identity()
	if e.Options["block"] == true && !w.setUp {
		return nil, &program.Blocked{Reason: "set it up"}
	}
	recorded := 0
	for _, rec := range w.records() {
		if rec.Digest != "" {
			recorded++
		}
		if rec.Path == id.Path && (rec.Kind == journal.Result || rec.Kind == journal.Retry && rec.Attempt == id.Attempt) {
			w.t.Errorf("%s ran again, though attempt %d is recorded", id.Path, id.Attempt)
		}
	}
	w.mu.Lock()
	w.said, w.tasks = append(w.said, value.Text(e.Options["say"])), append(w.tasks, id)
	w.recorded = append(w.recorded, recorded)
	w.working++
	w.peak = max(w.peak, w.working)
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.working--
	}()

	if e.Options["panic"] == true {
		panic("oops")
	}
	if takes, err := time.ParseDuration(value.Text(e.Options["takes"])); err == nil {
		select {
		case <-time.After(takes):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	if fails, _ := strconv.Atoi(value.Text(e.Options["fails"])); id.Attempt <= fails {
		return nil, errors.New("no luck")
	}
	return map[string]any{"said": e.Options["say"], "attempt": value.Int(id.Attempt)}, nil
}
