// Baton runs the workloads through Baton's compiler, engine and store.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/bench/workload"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
)

func main() { workload.Main(open) }

type engine struct {
	*app.App
	dir   string
	store *store.Store
}

func open(dir string) (workload.Engine, error) {
	a := app.New(app.Config{
		Dir: dir, Env: map[string]string{"BATON_HOME": dir, "PATH": os.Getenv("PATH")},
		Verbs: map[string]batonyaml.Verb{"bench.nothing": func(program.Expr[map[string]any]) program.Action { return nothing{} }},
	})
	s, err := a.Store(context.Background())
	return &engine{a, dir, s}, err
}

func (e *engine) Syncs() int64 { return e.store.Commits() }

func (e *engine) Chain(steps int) (workload.Run, error) {
	return e.prepare(strings.Repeat("- uses: bench.nothing\n", steps), journal.Completed)
}

func (e *engine) FanOut(items int) (workload.Run, error) {
	list := strings.Repeat("0, ", items)
	return e.prepare(fmt.Sprintf("- {uses: bench.nothing, parallel: true, concurrency: %d, for_each: [%s]}", items, list), journal.Completed)
}

func (e *engine) Commands(n int) (workload.Run, error) {
	return e.prepare(strings.Repeat("- command: [\"true\"]\n", n), journal.Completed)
}

func (e *engine) Waiting() (workload.Run, error) {
	return e.prepare("- uses: bench.nothing\n- await: {event: go, timeout: 1h}", journal.Waiting)
}

func (e *engine) load(text string) (*app.Loaded, error) {
	file := filepath.Join(e.dir, "flow.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		return nil, err
	}
	return e.Load(app.Source{File: file})
}

func (e *engine) prepare(steps string, want journal.Status) (workload.Run, error) {
	loaded, err := e.load("steps:\n" + steps)
	return func() error {
		state, err := e.Start(context.Background(), loaded, app.Request{}, app.Watcher{})
		if err == nil && state.Status != want {
			err = fmt.Errorf("the run is %s: %s", state.Status, state.Error)
		}
		return err
	}, err
}

// nothing is a journaled action like any other, which only returns its payload.
type nothing struct{}

func (nothing) Label() string { return "nothing" }

func (n nothing) Resolve(program.Scope) (program.Effect, error) { return n, nil }

func (nothing) Perform(context.Context, program.Task) (any, error) {
	return map[string]any{"data": workload.Padding}, nil
}

func (nothing) Rehearse() (string, map[string]any) { return "do nothing", map[string]any{} }
