package v1

import (
	"context"
	"net/http"

	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

// A NewNote is something for agents to keep in mind.
type NewNote struct {
	_    struct{} `additionalProperties:"false"`
	Text string   `json:"text" minLength:"1" maxLength:"4000"`
	Kind string   `json:"kind,omitempty" doc:"One word. fact by default."`
}

type notePath struct {
	ID int64 `path:"id"`
}

func (h *handlers) registerMemory(api rest.API) {
	rest.Answer(api, rest.Op{Route: "GET /api/v1/memory", ID: "list-notes", Summary: "List the notes that agents with memory are told"},
		func(ctx context.Context, _ *rest.None) ([]*state.Note, error) { return state.Notes(h.store.Docs(ctx)) })
	rest.Answer(api, rest.Op{Route: "POST /api/v1/memory", ID: "add-note", Summary: "Add a note", Status: http.StatusCreated},
		func(_ context.Context, in *struct{ Body NewNote }) (*state.Note, error) {
			return store.Edit(h.store, func(d *store.Docs) (*state.Note, error) { return state.Remember(d, in.Body.Kind, in.Body.Text) })
		})
	rest.Do(api, rest.Op{Route: "DELETE /api/v1/memory/{id}", ID: "delete-note", Summary: "Remove a note"}, func(_ context.Context, in *notePath) error {
		found, err := store.Edit(h.store, func(d *store.Docs) (bool, error) { return state.Forget(d, in.ID) })
		if err == nil && !found {
			return rest.Refuse(http.StatusNotFound, "there is no such note")
		}
		return err
	})
}
