package precursor

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
)

type listInput struct {
	Snake bool `query:"include_archived"`
	Camel bool `query:"includeArchived" doc:"The same as include_archived."`
}

// Resolve takes either name alone, without a value, for true.
func (in *listInput) Resolve(request huma.Context) []error {
	url := request.URL()
	for _, name := range []string{"include_archived", "includeArchived"} {
		in.Snake = in.Snake || url.Query().Has(name) && request.Query(name) == ""
	}
	return nil
}

type patchInput struct {
	ByID
	Body catalog.WorkflowPatch
}

func (h *handlers) registerWorkflows(api rest.API) {
	rest.Answer(api, op("GET /api/workflows", "list-workflows", "List workflows, the last to change first"),
		func(ctx context.Context, in *listInput) ([]*Workflow, error) {
			return h.list(ctx, func(archived bool) bool { return !archived || in.Snake || in.Camel })
		})
	rest.Answer(api, op("GET /api/workflows/archived", "list-archived", "List the archived workflows"),
		func(ctx context.Context, _ *rest.None) ([]*Workflow, error) {
			return h.list(ctx, func(archived bool) bool { return archived })
		})
	rest.Answer(api, withStatus(http.StatusCreated, op("POST /api/workflows", "create-workflow", "Create a workflow with its steps")), h.create)
	rest.Answer(api, op("GET /api/workflows/{id}", "get-workflow", "Get a workflow"),
		func(ctx context.Context, in *ByID) (*Workflow, error) { return h.get(ctx, in.ID) })
	rest.Answer(api, op("PATCH /api/workflows/{id}", "patch-workflow", "Change a workflow"),
		func(ctx context.Context, in *patchInput) (*Workflow, error) {
			warnings, err := h.desk.Patch(ctx, in.ID, in.Body)
			return h.edited(ctx, in.ID, warnings, err)
		})
	rest.Do(api, op("DELETE /api/workflows/{id}", "delete-workflow", "Delete a workflow, and end its run"), func(ctx context.Context, in *ByID) error {
		err := h.desk.Delete(ctx, in.ID)
		if err == nil {
			h.desk.Edited(ctx, in.ID)
		}
		return err
	})
	h.edit(api, op("POST /api/workflows/{id}/archive", "archive", "Hide a workflow, and hold its schedule"),
		func(d *store.Docs, id int64) (*catalog.Workflow, error) { return catalog.Archive(d, id, true) })
	h.edit(api, op("POST /api/workflows/{id}/unarchive", "unarchive", "Bring back an archived workflow"),
		func(d *store.Docs, id int64) (*catalog.Workflow, error) { return catalog.Archive(d, id, false) })
}

// edit declares an operation that has no body, and changes a workflow.
func (h *handlers) edit(api rest.API, op rest.Op, change func(*store.Docs, int64) (*catalog.Workflow, error)) {
	rest.Answer(api, op, func(ctx context.Context, in *ByID) (*Workflow, error) {
		_, err := store.Edit(h.store, func(d *store.Docs) (*catalog.Workflow, error) { return change(d, in.ID) })
		return h.edited(ctx, in.ID, nil, err)
	})
}

// edited answers an edit that ended with err.
func (h *handlers) edited(ctx context.Context, id int64, warnings []catalog.Warning, err error) (*Workflow, error) {
	if err != nil {
		return nil, err
	}
	h.desk.Edited(ctx, id)
	w, err := h.get(ctx, id)
	if err == nil {
		w.Warnings = warnings
	}
	return w, err
}

func (h *handlers) get(ctx context.Context, id int64) (*Workflow, error) {
	s, err := h.desk.Standing(ctx, id)
	if err != nil {
		return nil, err
	}
	return h.show(ctx, s)
}

func (h *handlers) list(ctx context.Context, wanted func(archived bool) bool) ([]*Workflow, error) {
	standings, err := h.desk.Standings(ctx, func(w *catalog.Workflow) bool { return wanted(!w.Archived.IsZero()) })
	list := make([]*Workflow, len(standings))
	for i := 0; i < len(list) && err == nil; i++ {
		list[i], err = h.show(ctx, standings[i])
	}
	return list, err
}

func (h *handlers) create(ctx context.Context, in *struct{ Body catalog.WorkflowInput }) (*Workflow, error) {
	var w *catalog.Workflow
	warnings, err := store.Edit(h.store, func(d *store.Docs) (warnings []catalog.Warning, err error) {
		w, warnings, err = catalog.CreateWorkflow(d, in.Body)
		return warnings, err
	})
	if err != nil {
		return nil, err
	}
	return h.edited(ctx, w.ID, warnings, nil)
}
