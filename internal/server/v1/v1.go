// Package v1 is Baton's own HTTP API, for workflows and runs of every format.
package v1

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
)

// storedPrefix goes before the id of a workflow in the catalog.
const storedPrefix = "stored:"

type handlers struct {
	app   *app.App
	desk  *pipelines.Desk
	store *store.Store
	// files holds the file of each workflow that has one, by name.
	files map[string]*app.Loaded
}

// Register declares the operations. It refuses files whose workflows share a name.
func Register(api rest.API, a *app.App, desk *pipelines.Desk, s *store.Store, files []*app.Loaded) error {
	h := &handlers{app: a, desk: desk, store: s, files: map[string]*app.Loaded{}}
	for _, file := range files {
		for name := range file.Program.Entries {
			if h.files[name] != nil || strings.HasPrefix(name, storedPrefix) {
				return fmt.Errorf("two workflows would be named %q", name)
			}
			h.files[name] = file
		}
	}
	api.Tag = "workflows"
	rest.Answer(api, rest.Op{Route: "GET /api/v1/workflows", ID: "list-workflows", Summary: "List the workflows that can be started"}, h.listWorkflows)
	rest.Answer(api, rest.Op{Route: "GET /api/v1/workflows/{id}", ID: "get-workflow", Summary: "Get a workflow"}, h.getWorkflow)
	api.Tag = "runs"
	h.registerRuns(api)
	h.registerControls(api)
	api.Tag = "memory"
	h.registerMemory(api)
	return nil
}

// A Workflow is something that can be started.
type Workflow struct {
	ID          string  `json:"id" doc:"Its name or, for a stored pipeline, stored: and its number."`
	Name        string  `json:"name"`
	Format      string  `json:"format" enum:"baton,pipeline,workflow.md,stages"`
	Description string  `json:"description"`
	Inputs      []Input `json:"inputs" nullable:"false"`
}

// An Input is a parameter of a workflow.
type Input struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Required    bool   `json:"required"`
	Description string `json:"description"`
	Default     any    `json:"default"`
}

// A WorkflowPage lists workflows by id.
type WorkflowPage struct {
	Workflows []Workflow `json:"workflows" nullable:"false"`
	Next      *string    `json:"next" doc:"The cursor of the next page, or null."`
}

// Paging asks for one page of a list.
type Paging struct {
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"500"`
	Cursor string `query:"cursor" doc:"The next of the page before."`
}

// page cuts a list that was fetched with one item to spare.
func page[T any](items []T, limit int, cursor func(T) string) (kept []T, next *string) {
	if len(items) <= limit {
		return items, nil
	}
	return items[:limit], new(cursor(items[limit-1]))
}

func (h *handlers) listWorkflows(ctx context.Context, in *Paging) (WorkflowPage, error) {
	all := []Workflow{}
	for name := range h.files {
		all = append(all, h.fromFile(name))
	}
	stored, err := catalog.Workflows(h.desk.Docs(ctx))
	for _, w := range stored {
		if w.Archived.IsZero() {
			all = append(all, fromCatalog(w))
		}
	}
	all = slices.DeleteFunc(all, func(w Workflow) bool { return w.ID <= in.Cursor })
	slices.SortFunc(all, func(a, b Workflow) int { return cmp.Compare(a.ID, b.ID) })
	kept, next := page(all, in.Limit, func(w Workflow) string { return w.ID })
	return WorkflowPage{kept, next}, err
}

func (h *handlers) getWorkflow(ctx context.Context, in *struct {
	ID string `path:"id"`
},
) (Workflow, error) {
	if h.files[in.ID] != nil {
		return h.fromFile(in.ID), nil
	}
	w, err := h.stored(ctx, in.ID)
	if err != nil {
		return Workflow{}, err
	}
	return fromCatalog(w), nil
}

func (h *handlers) stored(ctx context.Context, id string) (*catalog.Workflow, error) {
	digits, isStored := strings.CutPrefix(id, storedPrefix)
	if n, err := strconv.ParseInt(digits, 10, 64); isStored && err == nil {
		return catalog.GetWorkflow(h.desk.Docs(ctx), n)
	}
	hint := diag.Suggestion(id[:min(len(id), 200)], slices.Collect(maps.Keys(h.files)))
	return nil, rest.Refuse(http.StatusNotFound, "%s", strings.TrimSuffix(fmt.Sprintf("no workflow has the id %.200q: %s", id, hint), ": "))
}

func (h *handlers) fromFile(name string) Workflow {
	file := h.files[name]
	w := file.Program.Entries[name]
	shown := Workflow{ID: name, Name: name, Format: "baton", Description: file.Secrets.Text(w.Description), Inputs: []Input{}}
	switch {
	case file.Pipeline != nil:
		shown.Format = "pipeline"
	case file.Flow != nil && file.Flow.Stages != nil:
		shown.Format = "stages"
	case file.Flow != nil:
		shown.Format = "workflow.md"
	}
	for _, in := range w.Inputs {
		fallback, _ := file.Secrets.Value(in.Default)
		shown.Inputs = append(shown.Inputs, Input{in.Name, string(in.Type), in.Required, file.Secrets.Text(in.Description), fallback})
	}
	return shown
}

func fromCatalog(w *catalog.Workflow) Workflow {
	return Workflow{ID: fmt.Sprint(storedPrefix, w.ID), Name: w.Name, Format: "pipeline", Description: w.Description, Inputs: []Input{}}
}
