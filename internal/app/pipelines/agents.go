package pipelines

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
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
	// Busy is set if it is at work in any of those runs.
	Busy bool
	// Usage covers its whole life.
	Usage journal.Usage
}

// Career returns the agent with that id or public id.
func (k *Desk) Career(ctx context.Context, ref string) (*Career, error) {
	a, err := catalog.FindAgent(k.Docs(ctx), ref)
	if err != nil {
		return nil, err
	}
	return k.career(ctx, a, map[int64]*Standing{})
}

// Careers returns the reusable agents, newest first.
func (k *Desk) Careers(ctx context.Context) ([]*Career, error) {
	agents, err := catalog.Agents(k.Docs(ctx))
	careers, known := make([]*Career, len(agents)), map[int64]*Standing{}
	for i := 0; i < len(agents) && err == nil; i++ {
		careers[i], err = k.career(ctx, agents[i], known)
	}
	if err != nil {
		return nil, err
	}
	return careers, nil
}

// career reads no workflow that is known already, and adds the others.
func (k *Desk) career(ctx context.Context, a *catalog.Agent, known map[int64]*Standing) (*Career, error) {
	c := &Career{Agent: a}
	alone, err := k.newestRun(ctx, a.Key())
	if err != nil {
		return nil, err
	}
	c.consider(alone)
	if alone != nil && alone.Status == Running {
		c.Engine, c.Busy = alone.Engine, true
	}
	users, err := catalog.UsersOf(k.Docs(ctx), a.ID)
	if err != nil {
		return nil, err
	}
	for _, id := range users {
		if known[id] == nil {
			if known[id], err = k.Standing(ctx, id); isMissing(err) {
				continue
			} else if err != nil {
				return nil, err
			}
		}
		c.Users = append(c.Users, known[id])
		c.consider(known[id].Run)
	}
	c.Usage, err = k.store.Spent(ctx, a.Key(), time.Time{})
	return c, err
}

func (c *Career) consider(run *Run) {
	a := run.Newest(func(a *Attempt) bool { return a.Step.AgentID == c.ID })
	if a == nil {
		return
	}
	c.Busy = c.Busy || a.Status == Running
	if c.Newest == nil || a.Started.After(c.Newest.Started) {
		c.Newest, c.Engine = a, a.engine
	}
}

// A Posting is what an agent has on one board, with the id of the attempt that put it there.
type Posting struct {
	*state.Posting
	Attempt int64
}

// Postings returns what an agent has published, alone and in the workflows that use it.
func (k *Desk) Postings(ctx context.Context, c *Career) ([]Posting, error) {
	scopes := []string{c.Key()}
	for _, s := range c.Users {
		scopes = append(scopes, s.Scope())
	}
	var postings []Posting
	for _, scope := range scopes {
		board, err := state.Board(k.Docs(ctx), scope)
		if err != nil {
			return nil, err
		}
		for _, p := range slices.DeleteFunc(board, func(p *state.Posting) bool { return p.Agent != c.Key() }) {
			run, err := k.runOf(ctx, p.Run)
			if err != nil {
				return nil, err
			}
			author := run.Newest(func(a *Attempt) bool { return a.Position == p.Position && !a.Replay && !a.Started.After(p.Time) })
			postings = append(postings, Posting{p, cmp.Or(author, &Attempt{}).ID})
		}
	}
	return postings, nil
}

// RunAlone starts an agent by itself, on its task.
func (k *Desk) RunAlone(ctx context.Context, a *catalog.Agent) error {
	d := k.Docs(ctx)
	doc, err := catalog.AgentDocument(d, a)
	if err != nil {
		return err
	}
	p, err := k.prepare(d, &pipeline.Pipeline{Document: *doc, Scope: a.Key(), AgentIDs: []int64{a.ID}})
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
	if c.Busy && patch.Task != nil && strings.TrimSpace(*patch.Task) != strings.TrimSpace(c.Task) {
		return refuse(catalog.Conflict, "The task cannot be changed while the agent is at work")
	}
	_, err = store.Edit(k.store, func(d *store.Docs) (*catalog.Agent, error) { return catalog.PatchAgent(d, c.ID, patch) })
	if err == nil {
		k.agentEdited(ctx, c)
	}
	return err
}

// DeleteAgent ends what an agent is doing alone, and removes it. A workflow's run
// that has begun keeps its own copy.
func (k *Desk) DeleteAgent(ctx context.Context, ref string) error {
	c, err := k.Career(ctx, ref)
	if err != nil {
		return err
	}
	_, alone, err := newestLeg(k.Docs(ctx), c.Key())
	if alone != nil {
		err = k.cancel(ctx, alone.Engine)
	}
	if err != nil {
		return err
	}
	err = k.store.Edit(func(d *store.Docs) error {
		return errors.Join(catalog.DeleteAgent(d, c.ID), forget(d, c.Key()), state.Wipe(d, c.Key(), ""))
	})
	if err == nil {
		k.agentEdited(ctx, c)
	}
	return err
}

func (k *Desk) agentEdited(ctx context.Context, c *Career) {
	k.news.tell(Change{Agent: c.ID, Client: clientOf(ctx)})
	for _, s := range c.Users {
		k.Edited(ctx, s.ID)
	}
}
