package models_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/models"
)

type verdict struct {
	Urgent bool `json:"urgent"`
}

// triage opens an engine on a workflow of two turns in one session.
func triage(t *testing.T, adapter string, config baton.Config) (*baton.Engine, *baton.Workflow) {
	t.Helper()
	w, err := baton.DefineWorkflow(baton.Definition{ID: "triage", Version: "1.0.0", Result: "$steps.judge.output"}).Step(
		baton.DefineAgent("read", baton.Agent{Adapter: adapter, Prompt: "Read: {{input.report}}", Escalate: time.Hour}),
		baton.DefineAgent("judge", baton.Agent{SessionRef: "read", Prompt: "Is it urgent?", OutputSchema: baton.SchemaFor[verdict]()}),
	).Commit()
	must(t, err)
	config.DataDir, config.Workflows = t.TempDir(), []*baton.Workflow{w}
	e, err := baton.Open(t.Context(), config)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close(context.WithoutCancel(t.Context()))) })
	return e, w
}

func newModel(t *testing.T) *testkit.Model {
	return testkit.NewModel(t, func(testkit.Request) testkit.Reply { return testkit.Reply{Text: `{"urgent": true}`} })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAgentsNeedTheModels(t *testing.T) {
	t.Parallel()
	model := newModel(t)
	config := baton.Config{Model: "openai/small", Env: []string{"OPENAI_BASE_URL=" + model.URL}}
	e, w := triage(t, "openai", config)
	if _, err := e.Start(t.Context(), w, nil, nil); !errors.Is(err, baton.ErrConflict) || !strings.Contains(err.Error(), "built without") {
		t.Errorf("without the models, Start gave %v", err)
	}

	if config.Models = models.All(); len(config.Models.APIs()) != 3 {
		t.Errorf("the APIs are %v", config.Models.APIs())
	}
	e, w = triage(t, "openai", config)
	id, err := e.Start(t.Context(), w, map[string]string{"report": "the site is down"}, nil)
	must(t, err)
	var got verdict
	must(t, e.Wait(t.Context(), id, &got))
	if calls := model.Requests(); !got.Urgent || len(calls) != 2 || calls[1].Model != "small" || calls[1].Prompt != "Read: the site is down" {
		t.Errorf("got %+v after %+v", got, calls)
	}
}

func TestARunWaitsAtItsBudgetUntilItIsResumed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "baton.yaml")
	text := "runtimes: { local: { use: openai, base_url: '" + newModel(t).URL + "', models: { default: small } } }\n" +
		"pricing: { default: { input: 10000, output: 0 } }\n"
	must(t, os.WriteFile(file, []byte(text), 0o600))
	e, w := triage(t, "local", baton.Config{Models: models.All(), ConfigFile: file, Env: []string{}})
	id, err := e.Start(t.Context(), w, nil, &baton.StartOptions{BudgetUSD: 0.5})
	must(t, err)
	run, err := e.WaitIdle(t.Context(), id)
	if must(t, err); len(run.Waits) != 1 || run.Waits[0].For != baton.ForBudget || run.CostUSD != 1 {
		t.Fatalf("got %+v", run)
	}
	must(t, e.Resume(t.Context(), id, &baton.ResumeOptions{BudgetUSD: 100}))
	must(t, e.Wait(t.Context(), id, nil))
}
