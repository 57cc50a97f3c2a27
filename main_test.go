package baton_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

type (
	steps = []baton.Step
	data  = map[string]any
)

var (
	echo    = baton.DefineTool("echo", func(_ context.Context, v any) (any, error) { return v, nil })
	anyone  = []baton.Approver{{Role: "staff"}}
	awaitGo = baton.Step{ID: "wait", Kind: baton.Suspend{Events: []string{"go"}}}
	ada     = baton.Decision{Who: "ada"}
)

func call(id, tool string, inputs any) baton.Step {
	return baton.Step{ID: id, Kind: baton.ToolCall{Tool: tool}, Inputs: inputs}
}

func asking(id string) baton.Step {
	return baton.Step{ID: id, Kind: baton.Approval{Prompt: "Go on?", Approvers: anyone}}
}

func define(s ...baton.Step) baton.Builder {
	return baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", Steps: s})
}

func commit(t testing.TB, b baton.Builder, uses ...baton.Dependency) *baton.Workflow {
	t.Helper()
	w, err := b.Commit(uses...)
	must(t, err)
	return w
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, workflows ...*baton.Workflow) *baton.Engine {
	t.Helper()
	return openWith(t, baton.Config{DataDir: dir, Workflows: workflows, Env: []string{}})
}

func openWith(t testing.TB, config baton.Config) *baton.Engine {
	t.Helper()
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	}
	e, err := baton.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close(context.WithoutCancel(t.Context()))) })
	return e
}

func start(t testing.TB, e *baton.Engine, w *baton.Workflow, input any) string {
	t.Helper()
	id, err := e.Start(t.Context(), w, input, nil)
	must(t, err)
	return id
}

func idle(t testing.TB, e *baton.Engine, id string) *baton.Run {
	t.Helper()
	run, err := e.WaitIdle(t.Context(), id)
	must(t, err)
	return run
}

// expect waits for a run, and compares its output as JSON text.
func expect(t testing.TB, e *baton.Engine, id, want string) {
	t.Helper()
	var got json.RawMessage
	if must(t, e.Wait(t.Context(), id, &got)); string(got) != want {
		t.Errorf("the output is %s, want %s", got, want)
	}
}
