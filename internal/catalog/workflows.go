package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

// A Workflow is a stored list of steps.
type Workflow struct {
	ID int64 `json:"id"`
	pipeline.WorkflowOptions
	RoleID       int64     `json:"role_id,omitempty"`
	Steps        []Step    `json:"steps"`
	Schedule     Schedule  `json:"schedule"`
	WebhookToken string    `json:"webhook_token,omitempty"`
	Archived     time.Time `json:"archived,omitzero"`
	Created      time.Time `json:"created"`
	Updated      time.Time `json:"updated"`
}

// Scope names the workflow in package state.
func (w Workflow) Scope() string { return fmt.Sprint("workflow ", w.ID) }

// Place implements [store.Document].
func (w Workflow) Place() store.Place {
	place := store.Place{ID: w.ID, Name: w.WebhookToken}
	if w.willFire() {
		place.Parent = scheduled
	}
	return place
}

const workflows store.Collection[Workflow] = "workflow"

// A WorkflowInput asks for a new workflow.
type WorkflowInput struct {
	Name               string      `json:"name" minLength:"1" maxLength:"200"`
	Description        string      `json:"description,omitempty" nullable:"true"`
	Icon               string      `json:"icon,omitempty" nullable:"true" maxLength:"40"`
	Color              string      `json:"color,omitempty" nullable:"true" maxLength:"24"`
	ClearArtifacts     *bool       `json:"clear_artifacts,omitempty" nullable:"true" doc:"Whether each run starts with an empty board. True by default."`
	MaxLoops           *int        `json:"max_loops,omitempty" nullable:"true" minimum:"1" maximum:"25" doc:"How often one gate or approval may send work back. 3 by default."`
	StepTimeoutSeconds *int        `json:"step_timeout_seconds,omitempty" nullable:"true" minimum:"0" maximum:"86400" doc:"At least 30, or 0 for no limit. The default is in the settings."`
	RoleID             int64       `json:"role_id,omitempty" nullable:"true" doc:"A role that stands in for each agent's own."`
	ApprovalPolicy     Policy      `json:"approval_policy,omitempty" doc:"A policy that stands in for each agent's own."`
	Steps              []StepInput `json:"steps,omitempty" nullable:"true" maxItems:"10000"`
}

// A WorkflowPatch changes a workflow. Null changes nothing, unless a field says so.
type WorkflowPatch struct {
	Name               *string          `json:"name,omitempty" nullable:"true" minLength:"1" maxLength:"200"`
	Description        *string          `json:"description,omitempty" nullable:"true"`
	Icon               Nullable[string] `json:"icon,omitzero" maxLength:"40" doc:"Null clears it."`
	Color              *string          `json:"color,omitempty" nullable:"true" maxLength:"24"`
	ClearArtifacts     *bool            `json:"clear_artifacts,omitempty" nullable:"true"`
	MaxLoops           *int             `json:"max_loops,omitempty" nullable:"true" minimum:"1" maximum:"25"`
	StepTimeoutSeconds *int             `json:"step_timeout_seconds,omitempty" nullable:"true" minimum:"0" maximum:"86400" doc:"At least 30, or 0 for no limit."`
	RoleID             *int64           `json:"role_id,omitempty" nullable:"true" doc:"0 clears it."`
	ApprovalPolicy     Nullable[Policy] `json:"approval_policy,omitzero" doc:"Null clears it."`
	Steps              []StepInput      `json:"steps,omitzero" nullable:"true" maxItems:"10000" doc:"Replaces all the steps."`
}

// Workflows returns every workflow, archived or not, the last to change first.
func Workflows(d *store.Docs) ([]*Workflow, error) {
	list, err := workflows.All(d)
	slices.SortFunc(list, func(a, b *Workflow) int {
		return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(b.ID, a.ID))
	})
	return list, err
}

// GetWorkflow returns a workflow, or refuses as [Missing].
func GetWorkflow(d *store.Docs, id int64) (*Workflow, error) {
	return get(d, workflows, id, "Workflow not found")
}

// CreateWorkflow adds a workflow, with the agents that its steps describe.
func CreateWorkflow(d *store.Docs, in WorkflowInput) (*Workflow, []Warning, error) {
	settings, err := GetSettings(d)
	if err != nil {
		return nil, nil, err
	}
	w := &Workflow{Steps: []Step{}, WorkflowOptions: pipeline.WorkflowOptions{
		Icon: in.Icon, Color: in.Color, ApprovalPolicy: string(in.ApprovalPolicy),
		ClearArtifacts: true, MaxLoops: 3, StepTimeoutSeconds: settings.StepTimeoutSeconds,
	}}
	return w.patch(d, WorkflowPatch{
		Name: &in.Name, Description: &in.Description, ClearArtifacts: in.ClearArtifacts, MaxLoops: in.MaxLoops,
		StepTimeoutSeconds: in.StepTimeoutSeconds, RoleID: &in.RoleID, Steps: in.Steps,
	})
}

// PatchWorkflow changes a workflow. Steps that are sent all get new ids.
func PatchWorkflow(d *store.Docs, id int64, p WorkflowPatch) (*Workflow, []Warning, error) {
	w, err := GetWorkflow(d, id)
	if err != nil {
		return nil, nil, err
	}
	return w.patch(d, p)
}

func (w *Workflow) patch(d *store.Docs, p WorkflowPatch) (_ *Workflow, warnings []Warning, err error) {
	set(&w.Description, p.Description)
	set(&w.Color, p.Color)
	set(&w.ClearArtifacts, p.ClearArtifacts)
	set(&w.MaxLoops, p.MaxLoops)
	w.Icon = p.Icon.or(w.Icon)
	w.ApprovalPolicy = string(p.ApprovalPolicy.or(Policy(w.ApprovalPolicy)))
	err = cmp.Or(
		setText(&w.Name, p.Name, "name"),
		setTimeout(&w.StepTimeoutSeconds, p.StepTimeoutSeconds, "step_timeout_seconds"),
		setRole(d, &w.RoleID, p.RoleID),
	)
	if err == nil && p.Steps != nil {
		warnings, err = w.authorSteps(d, p.Steps)
	}
	if err != nil {
		return nil, nil, err
	}
	return w, warnings, w.save(d)
}

func setTimeout(dst, sent *int, field string) error {
	const shortest = 30
	if set(dst, sent); *dst != 0 && *dst < shortest {
		return refuse(OutOfRange, field, "%s must be at least %d, or 0 for no limit", field, shortest)
	}
	return nil
}

// number gives a new workflow its id.
func (w *Workflow) number(d *store.Docs) (err error) {
	if w.ID == 0 {
		w.ID, err = workflows.NextID(d)
	}
	return err
}

// save stores the workflow as changed just now.
func (w *Workflow) save(d *store.Docs) error {
	if w.Updated = time.Now().UTC(); w.Created.IsZero() {
		w.Created = w.Updated
	}
	if err := w.number(d); err != nil {
		return err
	}
	return workflows.Put(d, w)
}

func changeWorkflow(d *store.Docs, id int64, change func(*Workflow)) (*Workflow, error) {
	w, err := GetWorkflow(d, id)
	if err != nil {
		return nil, err
	}
	change(w)
	return w, w.save(d)
}

// Archive puts a workflow away, which holds its schedule, or brings it back.
func Archive(d *store.Docs, id int64, archived bool) (*Workflow, error) {
	return changeWorkflow(d, id, func(w *Workflow) {
		if !archived {
			w.Archived = time.Time{}
		} else if w.Archived.IsZero() {
			w.Archived = time.Now().UTC()
		}
	})
}

// DeleteWorkflow removes a workflow with its private agents, state and board.
func DeleteWorkflow(d *store.Docs, id int64) error {
	w, err := GetWorkflow(d, id)
	if err != nil {
		return err
	}
	return cmp.Or(w.replaceSteps(d, nil), state.Clear(d, w.Scope()), state.Wipe(d, w.Scope(), ""), workflows.Delete(d, id))
}
