package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// A Resolution chooses the action for one collision. One that fits none is ignored.
type Resolution struct {
	Kind   Subject `json:"kind,omitempty" doc:"agent by default."`
	Index  *int    `json:"index,omitempty" nullable:"true" doc:"The agent's place in the file. Null for the workflow."`
	Action Action  `json:"action" enum:"replace,create,link"`
}

// A Subject is what a resolution is about.
type Subject string

// Schema implements [huma.SchemaProvider].
func (Subject) Schema(huma.Registry) *huma.Schema { return optionalChoice(anAgent, aWorkflow) }

func (r Resolution) settles(c Collision) bool {
	return cmp.Or(string(r.Kind), anAgent) == c.Kind && (c.Index == nil || r.Index != nil && *r.Index == *c.Index)
}

// A TransferResult says what an import did. Private agents are in none of its lists.
type TransferResult struct {
	Kind       string    `json:"kind" enum:"workflow,agent"`
	WorkflowID *int64    `json:"workflow_id"`
	AgentID    *int64    `json:"agent_id" doc:"Set only for an agent document."`
	Name       string    `json:"name"`
	Created    []int64   `json:"created_agent_ids" nullable:"false"`
	Replaced   []int64   `json:"replaced_agent_ids" nullable:"false"`
	Linked     []int64   `json:"linked_agent_ids" nullable:"false"`
	Warnings   []Warning `json:"warnings" nullable:"false"`
}

// A decision is what to do with one thing in a file. It is zero if nothing collides.
type decision struct {
	action   Action
	existing int64
}

type importer struct {
	*plan
	docs   *store.Docs
	local  Local
	result TransferResult
}

// Import stores a document from [pipeline.Parse]. A collision without a resolution
// takes the default that [Preview] shows.
func Import(d *store.Docs, doc *pipeline.Document, resolutions []Resolution, local Local) (*TransferResult, error) {
	p, err := newPlan(d, doc)
	if err != nil {
		return nil, err
	}
	forAgents, forWorkflow, err := p.decide(resolutions)
	if err != nil {
		return nil, err
	}
	im := importer{p, d, local, TransferResult{Created: []int64{}, Replaced: []int64{}, Linked: []int64{}, Warnings: warnings(doc, local)}}
	stored := make([]*Agent, len(p.agents))
	for i, a := range p.agents {
		if a.Inline && !slices.ContainsFunc(doc.Workflow.Steps, func(s pipeline.Step) bool { return s.Agent != nil && *s.Agent == i }) {
			continue // nothing could ever reach it, or delete it
		}
		if stored[i], err = im.agent(a, forAgents[i]); err != nil {
			return nil, err
		}
	}
	if doc.Workflow == nil {
		im.result.Kind, im.result.AgentID, im.result.Name = anAgent, &stored[0].ID, stored[0].Title
		return &im.result, nil
	}
	w, err := im.workflow(doc.Workflow, forWorkflow, stored)
	if err != nil {
		return nil, err
	}
	im.result.Kind, im.result.WorkflowID, im.result.Name = aWorkflow, &w.ID, w.Name
	return &im.result, nil
}

func (p *plan) decide(resolutions []Resolution) (forAgents []decision, forWorkflow decision, err error) {
	forAgents = make([]decision, len(p.agents))
	for _, c := range p.collisions {
		chosen := decision{c.Default, c.ExistingID}
		for i, r := range resolutions {
			if !r.settles(c) {
				continue
			}
			if chosen.action = r.Action; !slices.Contains(c.Allowed, r.Action) {
				return nil, chosen, refuse(Invalid, fmt.Sprintf("resolutions[%d].action", i),
					"The action %q is not allowed for the %s %q: choose from %s", r.Action, c.Kind, c.Name, diag.Some(c.Allowed))
			}
		}
		if c.Index == nil {
			forWorkflow = chosen
		} else {
			forAgents[*c.Index] = chosen
		}
	}
	return forAgents, forWorkflow, nil
}

func (im *importer) agent(file pipeline.Agent, do decision) (a *Agent, err error) {
	a, list := &Agent{}, &im.result.Created
	switch do.action {
	case Link:
		if !slices.Contains(im.result.Linked, do.existing) {
			im.result.Linked = append(im.result.Linked, do.existing)
		}
		return GetAgent(im.docs, do.existing)
	case Replace:
		if a, err = GetAgent(im.docs, do.existing); err != nil {
			return nil, err
		}
		file.ExportID, list = cmp.Or(a.ExportID, file.ExportID), &im.result.Replaced
	case Create:
		file.ExportID, file.Title = "", copyName(file.Title, im.titles)
	}
	a.AgentOptions = file.AgentOptions
	if a.RoleID, err = im.role(file.Role); err != nil {
		return nil, err
	}
	if err = a.save(im.docs); !a.Inline {
		*list, im.titles[fold(a.Title)] = append(*list, a.ID), true
	}
	return a, err
}

func (im *importer) workflow(file *pipeline.Workflow, do decision, stored []*Agent) (w *Workflow, err error) {
	w, options := &Workflow{}, file.WorkflowOptions
	switch do.action {
	case Replace:
		if w, err = im.replaceable(do.existing); err != nil {
			return nil, err
		}
		options.ExportID = cmp.Or(w.ExportID, options.ExportID)
	case Create:
		options.ExportID, options.Name = "", copyName(options.Name, im.names)
	default:
	}
	w.WorkflowOptions = options
	if w.RoleID, err = im.role(file.Role); err != nil {
		return nil, err
	}
	if file.Schedule != nil {
		w.Schedule = Schedule{Rules: append([]pipeline.Schedule{*file.Schedule}, file.MoreSchedules...)}
	}
	steps := make([]Step, len(file.Steps))
	for i, step := range file.Steps {
		steps[i].StepOptions = step.StepOptions
		steps[i].MCPServers = tidyServers(step.MCPServers)
		if step.Agent != nil {
			steps[i].AgentID = stored[*step.Agent].ID
		}
	}
	if err := w.replaceSteps(im.docs, steps); err != nil {
		return nil, err
	}
	return w, w.save(im.docs)
}

func (im *importer) replaceable(id int64) (*Workflow, error) {
	if running, err := im.local.Running(id); running || err != nil {
		return nil, cmp.Or(err, refuse(Conflict, "", "Workflow %d has a run under way, so it cannot be replaced", id))
	}
	return GetWorkflow(im.docs, id)
}

// role returns the id of the role with that name, which is added if it is not here.
func (im *importer) role(file *pipeline.Role) (int64, error) {
	if file == nil || fold(file.Name) == "" {
		return 0, nil
	}
	if fold(file.Name) == defaultRoleName {
		return DefaultRoleID, nil
	}
	r, err := roles.Named(im.docs, fold(file.Name))
	if r == nil && err == nil {
		r, err = CreateRole(im.docs, RoleInput(*file))
	}
	if err != nil {
		return 0, err
	}
	return r.ID, nil
}

// copyName returns the first of "name (2)", "name (3)" and so on that is not taken.
func copyName(name string, taken map[string]bool) string {
	for n := 2; ; n++ {
		suffix := fmt.Sprintf(" (%d)", n)
		if numbered := shorten(name, maxName-len(suffix)) + suffix; !taken[fold(numbered)] {
			return numbered
		}
	}
}
