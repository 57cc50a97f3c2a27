package catalog

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

// noon is on a Wednesday.
var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// local has one model and one server, and nothing running.
var local = Local{
	HasModel:  func(name string) bool { return name == "small" },
	HasServer: func(name string) bool { return name == "fetch" },
	Running:   func(int64) (bool, error) { return false, nil },
}

func open(t *testing.T) *store.Store {
	dir := t.TempDir()
	s := must(store.Open(t.Context(), dir, filepath.Join(dir, "key")))
	t.Cleanup(func() { s.Close() })
	return s
}

type reporter interface {
	Helper()
	Errorf(format string, args ...any)
}

// scratch runs a test in an edit that is then undone, so that the store stays fresh.
func scratch(t reporter, s *store.Store, test func(d *store.Docs)) {
	t.Helper()
	undo, ran := errors.New("undo"), false
	err := s.Edit(func(d *store.Docs) error {
		if !ran {
			ran = true
			test(d)
		}
		return undo
	})
	if !errors.Is(err, undo) {
		t.Errorf("%v", err)
	}
}

// each runs the tests, each as on an empty store.
func each(t *testing.T, tests map[string]func(t *testing.T, d *store.Docs)) {
	s := open(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) { scratch(t, s, func(d *store.Docs) { test(t, d) }) })
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func saved(w *Workflow, _ []Warning, err error) *Workflow { return must(w, err) }

func failure[T any](_ T, err error) error { return err }

func unsaved(_ *Workflow, _ []Warning, err error) error { return err }

func body[T any](text string) (request T) {
	check(json.Unmarshal([]byte(text), &request))
	return request
}

// create adds a workflow named Digest.
func create(d *store.Docs, steps ...StepInput) *Workflow {
	return saved(CreateWorkflow(d, WorkflowInput{Name: "Digest", Steps: steps}))
}

func patch(d *store.Docs, id int64, text string) *Workflow {
	return saved(PatchWorkflow(d, id, body[WorkflowPatch](text)))
}

func agentOf(d *store.Docs, w *Workflow, position int) *Agent {
	return must(GetAgent(d, w.Steps[position].AgentID))
}

func parse(text string) *pipeline.Document {
	var problems diag.List
	doc := pipeline.Parse("test.yaml", []byte(text), program.DefaultLimits(), &problems)
	if doc == nil {
		panic(problems)
	}
	return doc
}

func equal[T any](t reporter, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
