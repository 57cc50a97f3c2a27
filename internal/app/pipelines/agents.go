package pipelines

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

// A Career is an agent with what it has done.
type Career struct {
	*catalog.Agent
	Users []*Standing
	// Newest is its newest attempt, alone or in the newest run of a workflow, and
	// Engine the run of that. A run alone may not have come to its attempt yet.
	Newest *Attempt
	Engine string
	// Usage covers its whole life.
	Usage journal.Usage
}

// Career returns the agent with that id or public id.
func (k *Desk) Career(ctx context.Context, ref string) (*Career, error) {
	a, err := catalog.FindAgent(k.Docs(ctx), ref)
	if err != nil {
		return nil, err
	}
	careers, err := k.careers(ctx, a)
	if err != nil {
		return nil, err
	}
	return careers[0], nil
}

// Careers returns the reusable agents, newest first.
func (k *Desk) Careers(ctx context.Context) ([]*Career, error) {
	agents, err := catalog.Agents(k.Docs(ctx))
	if err != nil {
		return nil, err
	}
	return k.careers(ctx, agents...)
}

func (k *Desk) careers(ctx context.Context, agents ...*catalog.Agent) ([]*Career, error) {
	users, err := catalog.Users(k.Docs(ctx))
	if err != nil {
		return nil, err
	}
	standings := map[int64]*Standing{}
	careers := make([]*Career, len(agents))
	for i, a := range agents {
		c := &Career{Agent: a}
		alone, err := k.newestRun(ctx, a.Key())
		if err != nil {
			return nil, err
		} else if c.consider(alone); alone != nil {
			c.Engine = alone.Engine
		}
		for _, w := range users[a.ID] {
			if standings[w.ID] == nil {
				if standings[w.ID], err = k.StandingOf(ctx, w); err != nil {
					return nil, err
				}
			}
			c.Users = append(c.Users, standings[w.ID])
			c.consider(standings[w.ID].Run)
		}
		if c.Usage, err = k.store.Spent(ctx, a.Key(), time.Time{}); err != nil {
			return nil, err
		}
		careers[i] = c
	}
	return careers, nil
}

func (c *Career) consider(run *Run) {
	a := run.Newest(func(a *Attempt) bool { return a.Step.AgentID == c.ID })
	if a != nil && (c.Newest == nil || a.Started.After(c.Newest.Started)) {
		c.Newest, c.Engine = a, a.engine
	}
}

// RunAlone starts an agent by itself, on its task.
func (k *Desk) RunAlone(ctx context.Context, a *catalog.Agent) error {
	d := k.Docs(ctx)
	doc, err := catalog.AgentDocument(d, a)
	if err != nil {
		return err
	}
	p, err := withDefaults(d, &pipeline.Pipeline{Document: *doc, Scope: a.Key(), AgentIDs: []int64{a.ID}})
	if err != nil {
		return err
	}
	_, err = k.launch(ctx, p, app.Request{Unasked: true, With: func(d *store.Docs, engine string) error {
		return open(d, Head{Scope: a.Key(), Trigger: Manual, Started: time.Now().UTC()}, leg{Engine: engine, Steps: notesOn(p, nil)})
	}})
	return err
}

// PatchAgent changes an agent. Its task cannot be changed while it is at work.
func (k *Desk) PatchAgent(ctx context.Context, ref string, patch catalog.AgentPatch) error {
	c, err := k.Career(ctx, ref)
	if err != nil {
		return err
	}
	busy := c.Newest == nil && c.Engine != "" || c.Newest != nil && c.Newest.Status == Running
	if busy && patch.Task != nil && *patch.Task != c.Task {
		return refuse(catalog.Conflict, "The task cannot be changed while the agent is at work")
	}
	_, err = store.Edit(k.store, func(d *store.Docs) (*catalog.Agent, error) { return catalog.PatchAgent(d, c.ID, patch) })
	return err
}

// DeleteAgent ends what an agent is doing alone, and removes it. A workflow's run
// that has begun keeps its own copy.
func (k *Desk) DeleteAgent(ctx context.Context, ref string) error {
	a, err := catalog.FindAgent(k.Docs(ctx), ref)
	if err != nil {
		return err
	}
	run, err := k.newestRun(ctx, a.Key())
	if run != nil && run.Status.InFlight() {
		err = k.cancel(ctx, run.Engine)
	}
	if err != nil {
		return err
	}
	return k.store.Edit(func(d *store.Docs) error {
		return errors.Join(catalog.DeleteAgent(d, a.ID), forget(d, a.Key()), state.Wipe(d, a.Key(), ""))
	})
}
