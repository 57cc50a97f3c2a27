package catalog

import (
	"slices"

	"github.com/baton/baton/internal/store"
)

// mostSteps bounds a workflow, since every other write waits while one is saved.
const mostSteps = 10_000

// A use leads from an agent to a step that has it. It shares the step's id.
type use struct {
	ID         int64 `json:"id"`
	AgentID    int64 `json:"agent_id"`
	WorkflowID int64 `json:"workflow_id"`
}

func (u use) Place() store.Place { return store.Place{ID: u.ID, Parent: AgentKey(u.AgentID)} }

const uses store.Collection[use] = "step"

// UsersOf returns the ids of the workflows that use an agent, archived or not, oldest first.
func UsersOf(d *store.Docs, agentID int64) ([]int64, error) {
	all, err := uses.Under(d, AgentKey(agentID))
	ids := make([]int64, len(all))
	for i, u := range all {
		ids[i] = u.WorkflowID
	}
	slices.Sort(ids)
	return slices.Compact(ids), err
}

func agentsOf(steps []Step) map[int64]bool {
	ids := map[int64]bool{}
	for _, step := range steps {
		ids[step.AgentID] = true
	}
	return ids
}

// replaceSteps numbers the new steps, and deletes the private agents that they leave behind.
func (w *Workflow) replaceSteps(d *store.Docs, steps []Step) error {
	kept := agentsOf(steps)
	for _, step := range w.Steps {
		if err := step.remove(d, kept); err != nil {
			return err
		}
	}
	w.Steps = steps
	err := w.number(d)
	for i := 0; i < len(steps) && err == nil; i++ {
		if steps[i].ID, err = uses.NextID(d); err == nil && steps[i].AgentID != 0 {
			err = uses.Put(d, &use{steps[i].ID, steps[i].AgentID, w.ID})
		}
	}
	return err
}

func (s Step) remove(d *store.Docs, keptAgents map[int64]bool) error {
	if err := uses.Delete(d, s.ID); err != nil || keptAgents[s.AgentID] {
		return err
	}
	a, err := agents.Get(d, s.AgentID)
	if a == nil || !a.Inline {
		return err
	}
	return agents.Delete(d, a.ID)
}
