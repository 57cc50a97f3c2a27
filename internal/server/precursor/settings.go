package precursor

import (
	"context"
	"net/http"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
)

// A Role opens an agent's system text.
type Role struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	SystemPrompt string `json:"system_prompt"`
	IsDefault    bool   `json:"is_default"`
	CreatedAt    Time   `json:"created_at"`
	UpdatedAt    Time   `json:"updated_at"`
}

func roleOf(r *catalog.Role, err error) (Role, error) {
	if err != nil {
		return Role{}, err
	}
	return Role{r.ID, r.Name, r.SystemPrompt, r.ID == catalog.DefaultRoleID, at(r.Created), at(r.Updated)}, nil
}

type rolePatchInput struct {
	ByID
	Body catalog.RolePatch
}

func (h *handlers) registerRoles(api rest.API) {
	rest.Answer(api, op("GET /api/roles", "list-roles", "List roles"), func(ctx context.Context, _ *rest.None) ([]Role, error) {
		all, err := catalog.Roles(h.store.Docs(ctx))
		roles := make([]Role, len(all))
		for i, role := range all {
			roles[i], _ = roleOf(role, nil)
		}
		return roles, err
	})
	rest.Answer(api, withStatus(http.StatusCreated, op("POST /api/roles", "create-role", "Create a role")),
		func(_ context.Context, in *struct{ Body catalog.RoleInput }) (Role, error) {
			return roleOf(store.Edit(h.store, func(d *store.Docs) (*catalog.Role, error) { return catalog.CreateRole(d, in.Body) }))
		})
	rest.Answer(api, op("GET /api/roles/{id}", "get-role", "Get a role"), func(ctx context.Context, in *ByID) (Role, error) {
		return roleOf(catalog.GetRole(h.store.Docs(ctx), in.ID))
	})
	rest.Answer(api, op("PATCH /api/roles/{id}", "patch-role", "Change a role"), func(_ context.Context, in *rolePatchInput) (Role, error) {
		return roleOf(store.Edit(h.store, func(d *store.Docs) (*catalog.Role, error) { return catalog.PatchRole(d, in.ID, in.Body) }))
	})
	rest.Do(api, op("DELETE /api/roles/{id}", "delete-role", "Delete a role"), func(_ context.Context, in *ByID) error {
		return h.store.Edit(func(d *store.Docs) error { return catalog.DeleteRole(d, in.ID) })
	})
}

func (h *handlers) registerSettings(api rest.API) {
	rest.Answer(api, op("GET /api/settings", "get-settings", "Get the settings"), func(ctx context.Context, _ *rest.None) (catalog.Settings, error) {
		return catalog.GetSettings(h.store.Docs(ctx))
	})
	rest.Answer(api, op("PUT /api/settings", "set-settings", "Change some of the settings"),
		func(_ context.Context, in *struct{ Body catalog.SettingsPatch }) (catalog.Settings, error) {
			return store.Edit(h.store, func(d *store.Docs) (catalog.Settings, error) { return catalog.PatchSettings(d, in.Body) })
		})
}
