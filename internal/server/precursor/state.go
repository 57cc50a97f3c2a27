package precursor

import (
	"context"
	"net/http"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

// An Entry is one value of a workflow's state.
type Entry struct {
	ID         int64  `json:"id"`
	WorkflowID int64  `json:"workflow_id"`
	Key        string `json:"key"`
	Value      string `json:"value"`
	CreatedAt  Time   `json:"created_at"`
	UpdatedAt  Time   `json:"updated_at"`
}

func entryOf(workflow int64, e *state.Entry) Entry {
	return Entry{e.ID, workflow, e.Key, e.Value.Public(), at(e.Created), at(e.Updated)}
}

// An EntryInput sets a value.
type EntryInput struct {
	Key   string `json:"key" doc:"Trimmed and put in lower case. At most 120 letters, digits, dots, _ and -."`
	Value string `json:"value,omitempty" maxLength:"100000"`
}

type setInput struct {
	ByID
	Body EntryInput
}

type keyInput struct {
	ByID
	Key string `path:"key"`
}

// inScope makes an edit to the state of a workflow that exists.
func (h *handlers) inScope(id int64, edit func(d *store.Docs, scope string) error) error {
	return h.store.Edit(func(d *store.Docs) error {
		w, err := catalog.GetWorkflow(d, id)
		if err != nil {
			return err
		}
		return edit(d, w.Scope())
	})
}

func (h *handlers) registerState(api rest.API) {
	rest.Answer(api, op("GET /api/workflows/{id}/state", "list-state", "List a workflow's state, by key"), h.listState)
	rest.Answer(api, op("PUT /api/workflows/{id}/state", "set-state", "Set a value"), func(_ context.Context, in *setInput) (shown Entry, err error) {
		err = h.inScope(in.ID, func(d *store.Docs, scope string) error {
			entry, _, err := state.Set(d, scope, in.Body.Key, state.NewText(in.Body.Value, h.desk.Mask))
			if err == nil {
				shown = entryOf(in.ID, entry)
			}
			return err
		})
		return shown, err
	})
	rest.Do(api, op("DELETE /api/workflows/{id}/state", "clear-state", "Remove every value"), func(_ context.Context, in *ByID) error {
		return h.inScope(in.ID, state.Clear)
	})
	rest.Do(api, op("DELETE /api/workflows/{id}/state/{key}", "delete-state", "Remove a value"), func(_ context.Context, in *keyInput) error {
		return h.inScope(in.ID, func(d *store.Docs, scope string) error {
			found, err := state.Delete(d, scope, in.Key)
			if !found && (err == nil || state.IsRefusal(err)) {
				return rest.Refuse(http.StatusNotFound, "State key not found")
			}
			return err
		})
	})
}

func (h *handlers) listState(ctx context.Context, in *ByID) ([]Entry, error) {
	w, err := catalog.GetWorkflow(h.store.Docs(ctx), in.ID)
	if err != nil {
		return nil, err
	}
	entries, err := state.List(h.store.Docs(ctx), w.Scope())
	shown := make([]Entry, len(entries))
	for i, entry := range entries {
		shown[i] = entryOf(w.ID, entry)
	}
	return shown, err
}
