package catalog

import (
	"cmp"
	"time"

	"github.com/google/uuid"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
)

// Document returns a workflow as a run compiles it, and the id of each of the
// document's agents. A step whose agent is gone keeps its position and has no
// agent. The default role is left nil, and the schedule out.
func Document(d *store.Docs, w *Workflow) (doc *pipeline.Document, agentIDs []int64, err error) {
	role, err := inlineRole(d, w.RoleID)
	if err != nil {
		return nil, nil, err
	}
	steps := make([]pipeline.Step, len(w.Steps))
	doc = &pipeline.Document{Workflow: &pipeline.Workflow{WorkflowOptions: w.WorkflowOptions, Role: role, Steps: steps}}
	indexes := map[int64]int{}
	for i, step := range w.Steps {
		steps[i].StepOptions = step.StepOptions
		if index, seen := indexes[step.AgentID]; seen {
			steps[i].Agent = &index
			continue
		}
		a, err := agents.Get(d, step.AgentID)
		if a != nil {
			indexes[a.ID] = len(agentIDs)
			steps[i].Agent, agentIDs = new(len(agentIDs)), append(agentIDs, a.ID)
			err = addAgent(d, doc, a)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return doc, agentIDs, nil
}

// AgentDocument is [Document] for an agent alone.
func AgentDocument(d *store.Docs, a *Agent) (*pipeline.Document, error) {
	doc := &pipeline.Document{}
	return doc, addAgent(d, doc, a)
}

func addAgent(d *store.Docs, doc *pipeline.Document, a *Agent) error {
	role, err := inlineRole(d, a.RoleID)
	doc.Agents = append(doc.Agents, pipeline.Agent{AgentOptions: a.AgentOptions, Role: role})
	return err
}

func inlineRole(d *store.Docs, id int64) (*pipeline.Role, error) {
	r, err := roles.Get(d, id)
	if r == nil || id == DefaultRoleID {
		return nil, err
	}
	return &pipeline.Role{Name: r.Name, SystemPrompt: r.SystemPrompt}, nil
}

// ExportWorkflow returns a workflow as it travels. It needs an edit, since the first
// export gives the workflow and its reusable agents their export ids.
func ExportWorkflow(d *store.Docs, id int64) (*pipeline.Document, error) {
	w, err := GetWorkflow(d, id)
	if err != nil {
		return nil, err
	}
	for i, step := range w.Steps {
		if step.Kind == pipeline.Approval {
			continue
		}
		if step.AgentID == 0 {
			return nil, refuse(Conflict, "", "The agent of step %d (%s) was deleted: give the step another, or remove it, before you export",
				i, cmp.Or(step.Name, string(step.Kind)))
		}
		if _, err := identifiedAgent(d, step.AgentID); err != nil {
			return nil, err
		}
	}
	if w.ExportID == "" {
		w.ExportID = uuid.NewString()
		if err := workflows.Put(d, w); err != nil {
			return nil, err
		}
	}
	doc, _, err := Document(d, w)
	if err != nil {
		return nil, err
	}
	if len(w.Schedule.Rules) > 0 {
		doc.Workflow.Schedule, doc.Workflow.MoreSchedules = &w.Schedule.Rules[0], append([]pipeline.Schedule(nil), w.Schedule.Rules[1:]...)
	}
	return doc, checkPortable(doc)
}

// ExportAgent is [ExportWorkflow] for a reusable agent.
func ExportAgent(d *store.Docs, id int64) (*pipeline.Document, error) {
	a, err := identifiedAgent(d, id)
	if err != nil {
		return nil, err
	}
	if a.Inline {
		return nil, refuse(Invalid, "", "Agent %d is private to a step: export its workflow", id)
	}
	doc, err := AgentDocument(d, a)
	if err != nil {
		return nil, err
	}
	return doc, checkPortable(doc)
}

// checkPortable refuses a document that would not import again. Each field was held
// to its limit when it was saved, but together they may be too much for one file.
func checkPortable(doc *pipeline.Document) error {
	var problems diag.List
	pipeline.Parse("export", pipeline.Write(doc, time.Time{}), program.DefaultLimits(), &problems)
	for _, problem := range problems {
		if problem.Severity == diag.Error {
			return refuse(Conflict, "", "The export could not be imported again: %s", problem.Message)
		}
	}
	return nil
}

// identifiedAgent returns an agent, having given it an export id if it is reusable and has none.
func identifiedAgent(d *store.Docs, id int64) (*Agent, error) {
	a, err := GetAgent(d, id)
	if err != nil || a.Inline || a.ExportID != "" {
		return a, err
	}
	a.ExportID = uuid.NewString()
	return a, agents.Put(d, a)
}
