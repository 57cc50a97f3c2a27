package pipelines

import (
	"log/slog"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/store"
)

// These tests have a request act on what it read before another request got in.
// The rest of the package is tested through the real binary.

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newDesk(t *testing.T, steps ...catalog.StepInput) (*Desk, *catalog.Workflow) {
	a := app.New(app.Config{Dir: t.TempDir(), Env: map[string]string{"BATON_HOME": t.TempDir()}, Catalog: Catalog{}})
	t.Cleanup(func() { a.Close() })
	k := New(a, must(a.Store(t.Context())), must(a.LoadConfig("", app.Payer{})), slog.New(slog.DiscardHandler))
	return k, must(store.Edit(k.store, func(d *store.Docs) (*catalog.Workflow, error) {
		w, _, err := catalog.CreateWorkflow(d, catalog.WorkflowInput{Name: "Notice", Steps: steps})
		return w, err
	}))
}

var newSteps = catalog.WorkflowPatch{Steps: []catalog.StepInput{{Kind: "approval", Name: "New"}}}

// The edit deletes the gate's agent, and a run of the old steps would pass over the gate.
func TestAStartTakesTheStepsThatReplacedThoseItRead(t *testing.T) {
	k, stale := newDesk(t, catalog.StepInput{Kind: "gate", Task: "Judge"}, catalog.StepInput{Kind: "approval", Name: "Old"})
	must(k.Patch(t.Context(), stale.ID, newSteps))
	must(k.Start(t.Context(), stale, Manual, app.Request{}))
	if got := must(k.Standing(t.Context(), stale.ID)).Run.Attempts[0].Step.Label; got != "New" {
		t.Errorf("the run began at %q", got)
	}
}

func TestARetryThatWasOvertakenDoesNothing(t *testing.T) {
	for name, overtake := range map[string]func(*testing.T, *Desk, *Standing){
		"by an edit": func(t *testing.T, k *Desk, s *Standing) { must(k.Patch(t.Context(), s.ID, newSteps)) },
		"by a run": func(t *testing.T, k *Desk, s *Standing) {
			must(k.Start(t.Context(), s.Workflow, Manual, app.Request{}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			k, w := newDesk(t, catalog.StepInput{Kind: "approval"})
			must(k.Start(t.Context(), w, Manual, app.Request{}))
			cancel := func() *Standing {
				if err := k.Cancel(t.Context(), must(k.Standing(t.Context(), w.ID))); err != nil {
					t.Fatal(err)
				}
				return must(k.Standing(t.Context(), w.ID))
			}
			stale := cancel()
			overtake(t, k, stale)
			want := cancel().Run.Engine
			if err := k.Retry(t.Context(), stale, nil, ""); err != nil || must(k.Standing(t.Context(), w.ID)).Run.Engine != want {
				t.Errorf("the retry was refused or made: %v", err)
			}
		})
	}
}
