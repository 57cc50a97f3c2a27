package baton_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/testkit"
)

func TestErrorsMatchTheirClass(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	w := commit(t, baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", InputSchema: baton.SchemaFor[Quote]()}).Step(awaitGo))
	e := open(t, t.TempDir(), w)
	waiting, cancelled := start(t, e, w, Quote{}), start(t, e, w, Quote{})
	must(t, e.Cancel(ctx, cancelled))
	starting := func(w *baton.Workflow, input any, options *baton.StartOptions) error {
		_, err := e.Start(ctx, w, input, options)
		return err
	}
	opening := func(config baton.Config) error {
		config.Env = []string{}
		_, err := baton.Open(ctx, config)
		return err
	}
	gone, giveUp := context.WithCancel(ctx)
	giveUp()
	for name, c := range map[string]struct{ got, want error }{
		"no data directory": {opening(baton.Config{}), baton.ErrInvalid},
		"a version twice":   {opening(baton.Config{DataDir: t.TempDir(), Workflows: []*baton.Workflow{w, w}}), baton.ErrInvalid},
		"a nil workflow":    {opening(baton.Config{DataDir: t.TempDir(), Workflows: []*baton.Workflow{nil}}), baton.ErrInvalid},
		"not registered":    {starting(commit(t, define(asking("ask"))), nil, nil), baton.ErrNotFound},
		"no workflow":       {starting(nil, nil, nil), baton.ErrNotFound},
		"input misfits":     {starting(w, data{"cents": "many"}, nil), baton.ErrInvalid},
		"input is a list":   {starting(w, []int{1}, nil), baton.ErrInvalid},
		"budget":            {starting(w, Quote{}, &baton.StartOptions{BudgetUSD: math.NaN()}), baton.ErrInvalid},
		"wait for nothing":  {e.Wait(ctx, "nothing", nil), baton.ErrNotFound},
		"signal nothing":    {e.Signal(ctx, "nothing", "go", nil), baton.ErrNotFound},
		"cancel nothing":    {e.Cancel(ctx, "nothing"), baton.ErrNotFound},
		"unknown event":     {e.Signal(ctx, waiting, "stop", nil), baton.ErrInvalid},
		"nobody decides":    {e.Approve(ctx, waiting, baton.Decision{}), baton.ErrInvalid},
		"nothing is asked":  {e.Approve(ctx, waiting, ada), baton.ErrConflict},
		"ended":             {e.Signal(ctx, cancelled, "go", nil), baton.ErrConflict},
		"cancelled":         {e.Wait(ctx, cancelled, nil), baton.ErrCancelled},
		"giving up":         {e.Wait(gone, waiting, nil), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestARejectionFailsTheRun(t *testing.T) {
	t.Parallel()
	w := commit(t, define(call("first", "echo", baton.Literal(1))).Approval("ask", baton.Approval{Prompt: "?", Approvers: []baton.Approver{{UserID: "ada"}}}), echo)
	e := open(t, t.TempDir(), w)
	id := start(t, e, w, nil)
	idle(t, e, id)
	if err := e.Reject(t.Context(), id, baton.Decision{Who: "eve"}); !errors.Is(err, baton.ErrConflict) {
		t.Errorf("somebody else's rejection gave %v", err)
	}
	must(t, e.Reject(t.Context(), id, baton.Decision{Who: "ada", Note: "too dear"}))
	run := idle(t, e, id)
	want := baton.RunError{RunID: id, Status: baton.Failed, Step: "ask", Code: "approval_rejected", Message: "step ask: approval_rejected: rejected by ada: too dear"}
	if got, ok := errors.AsType[*baton.RunError](run.Err); !ok || *got != want || string(run.Steps[0].Output) != "1" || len(run.Waits) > 0 {
		t.Errorf("got %+v", run)
	}
}

func TestAKeyMakesOneRun(t *testing.T) {
	t.Parallel()
	w := commit(t, define(call("it", "echo", "$input.n")), echo)
	e := open(t, t.TempDir(), w)
	key, ids := &baton.StartOptions{IdempotencyKey: "order-7"}, make([]string, 8)
	var group sync.WaitGroup
	for i := range ids {
		group.Go(func() { ids[i], _ = e.Start(t.Context(), w, data{"n": 1}, key) })
	}
	group.Wait()
	for _, id := range ids {
		if expect(t, e, id, "1"); id != ids[0] {
			t.Errorf("the runs are %v", ids)
		}
	}
	if id, err := e.Start(t.Context(), w, data{"n": 2}, key); !errors.Is(err, baton.ErrInvalid) || id != "" {
		t.Errorf("another request with the key gave %q, %v", id, err)
	}
}

func TestManyRunsAndWaitersLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	w := commit(t, define(awaitGo, call("it", "echo", "$input.n")), echo)
	e := open(t, t.TempDir(), w)
	var group sync.WaitGroup
	for n := range 40 {
		id := start(t, e, w, data{"n": n})
		for range 3 {
			group.Go(func() { expect(t, e, id, fmt.Sprint(n)) })
		}
		group.Go(func() { must(t, e.Signal(t.Context(), id, "go", nil)) })
	}
	group.Wait()
	testkit.Eventually(t, "no run is tracked", func() bool { return baton.Tracked(e) == 0 })
}

func TestWaitingRunsOutliveTheirEngine(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	count := baton.DefineTool("count", func(context.Context, any) (int32, error) { return calls.Add(1), nil })
	build := func() *baton.Workflow {
		return commit(t, define(call("before", "count", nil), asking("ask"), call("after", "count", nil)).
			Suspend("nap", baton.Suspend{Events: []string{"never"}, Timeout: 300 * time.Millisecond, OnTimeout: "continue"}).
			Step(call("both", "echo", data{"a": "$steps.before", "b": "$steps.after"})), count, echo)
	}
	dir, w := t.TempDir(), build()
	e := open(t, dir, w)
	id := start(t, e, w, nil)
	idle(t, e, id)
	waited := make(chan error)
	go func() { waited <- e.Wait(t.Context(), id, nil) }()
	must(t, e.Close(t.Context()))
	if _, err := e.Start(t.Context(), w, nil, nil); !errors.Is(err, baton.ErrClosed) || !errors.Is(<-waited, baton.ErrClosed) {
		t.Errorf("after Close, Start gave %v", err)
	}

	e = open(t, dir, build())
	must(t, e.Approve(t.Context(), id, ada))
	idle(t, e, id)
	must(t, e.Close(t.Context()))
	expect(t, open(t, dir, build()), id, `{"a":1,"b":2}`)
}

func TestCloseLetsAStepFinishOrCutsItOff(t *testing.T) {
	t.Parallel()
	for name, graceful := range map[string]bool{"finishes": true, "is cut off": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			keys, release := make(chan string, 2), make(chan struct{})
			slow := baton.DefineTool("slow", func(ctx context.Context, _ any) (string, error) {
				keys <- baton.CallFrom(ctx).IdempotencyKey
				select {
				case <-release:
					return "done", nil
				case <-ctx.Done():
					return "", ctx.Err()
				}
			})
			dir, w := t.TempDir(), commit(t, define(call("it", "slow", nil), call("after", "echo", "$steps.it")), slow, echo)
			e := open(t, dir, w)
			id := start(t, e, w, nil)
			key := <-keys
			if graceful {
				time.AfterFunc(50*time.Millisecond, func() { close(release) })
				must(t, e.Close(t.Context()))
			} else {
				ctx, cancel := context.WithCancel(t.Context())
				cancel()
				if err := e.Close(ctx); !errors.Is(err, context.Canceled) {
					t.Errorf("Close gave %v", err)
				}
				close(release)
			}
			expect(t, open(t, dir, w), id, `"done"`)
			if again := len(keys) > 0; again == graceful || again && <-keys != key {
				t.Errorf("called again: %v, or with another key", again)
			}
		})
	}
}

func TestOnlyTheSameVersionTakesARun(t *testing.T) {
	t.Parallel()
	version := func(v string) *baton.Workflow {
		name := baton.DefineTool("name", func(context.Context, any) (string, error) { return v, nil })
		return commit(t, baton.DefineWorkflow(baton.Definition{ID: "flow", Version: v}).
			Suspend("nap", baton.Suspend{Events: []string{"never"}, Timeout: 200 * time.Millisecond, OnTimeout: "continue"}).Step(call("it", "name", nil)), name)
	}
	dir, old, newer := t.TempDir(), version("1.0.0"), version("1.0.1")
	e := open(t, dir, old)
	id := start(t, e, old, nil)
	must(t, e.Close(t.Context()))

	// This run falls due after the old one, which the engine has by then passed over.
	other := open(t, dir, newer)
	expect(t, other, start(t, other, newer, nil), `"1.0.1"`)
	if run, err := other.Inspect(t.Context(), id); err != nil || run.Status.Ended() {
		t.Fatalf("got %+v, %v", run, err)
	}
	open(t, dir, old)
	expect(t, other, id, `"1.0.0"`)
}

func TestCancelSaysWhenItHasNotCancelled(t *testing.T) {
	t.Parallel()
	begun := make(chan struct{})
	stubborn := baton.DefineTool("stubborn", func(ctx context.Context, _ any) (string, error) {
		close(begun)
		<-ctx.Done()
		return "done all the same", nil
	})
	dir, w := t.TempDir(), commit(t, define(awaitGo, call("it", "stubborn", nil)), stubborn)
	e := open(t, dir, w)
	finishing, parked := start(t, e, w, nil), start(t, e, w, nil)
	must(t, e.Signal(t.Context(), finishing, "go", nil))
	<-begun
	if err := e.Cancel(t.Context(), finishing); !errors.Is(err, baton.ErrConflict) {
		t.Errorf("for a run that finished, got %v", err)
	}
	idle(t, e, parked)
	must(t, e.Close(t.Context()))
	if err := open(t, dir).Cancel(t.Context(), parked); !errors.Is(err, baton.ErrConflict) {
		t.Errorf("without the workflow, got %v", err)
	}
	if err := open(t, dir, w).Wait(t.Context(), parked, nil); !errors.Is(err, baton.ErrCancelled) {
		t.Errorf("with it, got %v", err)
	}
}

func BenchmarkStartAndWait(b *testing.B) {
	w := commit(b, define(call("it", "quote", "$input")), baton.DefineTool("quote", quote))
	e := open(b, b.TempDir(), w)
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			expect(b, e, start(b, e, w, Order{Quantity: 1}), `{"cents":250}`)
		}
	})
}
