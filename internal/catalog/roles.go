package catalog

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/store"
)

// DefaultRoleID is the role of an agent that has no other. It is always there,
// and is stored only once its prompt has been changed.
const DefaultRoleID = 1

const defaultRoleName = "default"

// A Role opens an agent's system text.
type Role struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	SystemPrompt string `json:"system_prompt"`
	// The default role dates from the Unix epoch.
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Place implements [store.Document].
func (r Role) Place() store.Place { return store.Place{ID: r.ID, Name: fold(r.Name)} }

const roles store.Collection[Role] = "role"

// A RoleInput asks for a new role.
type RoleInput struct {
	Name         string `json:"name" minLength:"1" maxLength:"64" doc:"Unique, whatever its case."`
	SystemPrompt string `json:"system_prompt,omitempty" nullable:"true" maxLength:"20000"`
}

// A RolePatch changes a role. Null changes nothing.
type RolePatch struct {
	Name         *string `json:"name,omitempty" nullable:"true" minLength:"1" maxLength:"64"`
	SystemPrompt *string `json:"system_prompt,omitempty" nullable:"true" maxLength:"20000"`
}

func defaultRole() *Role {
	epoch := time.Unix(0, 0).UTC()
	return &Role{ID: DefaultRoleID, Name: defaultRoleName, Created: epoch, Updated: epoch}
}

// Roles returns every role: the default, then the others, oldest first.
func Roles(d *store.Docs) ([]*Role, error) {
	list, err := roles.All(d)
	if len(list) == 0 || list[0].ID != DefaultRoleID {
		list = slices.Insert(list, 0, defaultRole())
	}
	return list, err
}

// GetRole returns a role, or refuses as [Missing].
func GetRole(d *store.Docs, id int64) (*Role, error) {
	r, err := roles.Get(d, id)
	switch {
	case r != nil || err != nil:
		return r, err
	case id == DefaultRoleID:
		return defaultRole(), nil
	}
	return nil, refuse(Missing, "", "Role not found")
}

// CreateRole adds a role.
func CreateRole(d *store.Docs, in RoleInput) (*Role, error) {
	return new(Role).patch(d, RolePatch{&in.Name, &in.SystemPrompt})
}

// PatchRole changes a role. The default keeps its name.
func PatchRole(d *store.Docs, id int64, p RolePatch) (*Role, error) {
	r, err := GetRole(d, id)
	if err != nil {
		return nil, err
	}
	return r.patch(d, p)
}

func (r *Role) patch(d *store.Docs, p RolePatch) (*Role, error) {
	set(&r.SystemPrompt, p.SystemPrompt)
	if err := setText(&r.Name, p.Name, "name"); err != nil {
		return nil, err
	}
	namesake, err := roles.Named(d, fold(r.Name))
	switch {
	case err != nil:
		return nil, err
	case r.ID == DefaultRoleID && r.Name != defaultRoleName:
		return nil, refuse(Invalid, "name", "The default role cannot be renamed")
	case r.ID != DefaultRoleID && fold(r.Name) == defaultRoleName:
		return nil, refuse(Invalid, "name", "The name %q is kept for the built-in role", defaultRoleName)
	case namesake != nil && namesake.ID != r.ID:
		return nil, refuse(Conflict, "name", "A role named %q already exists", namesake.Name)
	}
	r.Updated = time.Now().UTC()
	if r.ID == 0 {
		n, err := roles.NextID(d)
		if err != nil {
			return nil, err
		}
		r.ID, r.Created = DefaultRoleID+n, r.Updated
	}
	return r, roles.Put(d, r)
}

// DeleteRole removes a role, and takes it from the workflows and agents that had it.
func DeleteRole(d *store.Docs, id int64) error {
	if id == DefaultRoleID {
		return refuse(Invalid, "", "The default role cannot be deleted")
	}
	if _, err := GetRole(d, id); err != nil {
		return err
	}
	if err := dropRole(d, workflows, id, func(w *Workflow) *int64 { return &w.RoleID }); err != nil {
		return err
	}
	if err := dropRole(d, agents, id, func(a *Agent) *int64 { return &a.RoleID }); err != nil {
		return err
	}
	return roles.Delete(d, id)
}

func dropRole[T store.Document](d *store.Docs, c store.Collection[T], id int64, roleOf func(*T) *int64) error {
	all, err := c.All(d)
	for i := 0; i < len(all) && err == nil; i++ {
		if role := roleOf(all[i]); *role == id {
			*role = 0
			err = c.Put(d, all[i])
		}
	}
	return err
}

// setRole stores the id of a role that exists, or zero, if either was sent.
func setRole(d *store.Docs, dst, sent *int64) (err error) {
	if set(dst, sent); *dst != 0 {
		_, err = GetRole(d, *dst)
	}
	return err
}
