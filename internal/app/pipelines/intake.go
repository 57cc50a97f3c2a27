package pipelines

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/store"
)

// Webhooks and schedules start runs that nobody asked for just then. Both wait
// for the run in flight, be it working or parked.

const (
	// MostQueued bounds the deliveries that wait for one workflow.
	MostQueued = 1000

	scheduleEvery = time.Second
	// queueEvery is how often all queues are looked at, in case some other process
	// ended the run that one was waiting for.
	queueEvery = 15 * time.Second
)

// ErrQueueFull refuses a delivery, which its sender may try again later.
var ErrQueueFull = errors.New("too many deliveries are waiting for this workflow")

// A delivery is a call to a webhook that has not yet become a run.
type delivery struct {
	ID         int64  `json:"id"`
	WorkflowID int64  `json:"workflow_id"`
	Scope      string `json:"scope"`
	Brief      string `json:"brief"`
}

func (e delivery) Place() store.Place { return store.Place{ID: e.ID, Parent: e.Scope} }

// Deliver stores a call to a workflow's webhook, and reports whether its run has
// begun. If not, it will when those before it have ended.
func (k *Desk) Deliver(ctx context.Context, w *catalog.Workflow, brief string) (started bool, err error) {
	if !canRun(w) {
		return false, refuse(catalog.Conflict, "The workflow has no step to run")
	}
	id, err := store.Edit(k.store, func(d *store.Docs) (int64, error) {
		if _, err := catalog.GetWorkflow(d, w.ID); err != nil {
			return 0, err
		}
		if n, err := queue.Count(d, w.Scope()); err != nil || n >= MostQueued {
			return 0, cmp.Or(err, ErrQueueFull)
		}
		id, err := queue.NextID(d)
		return id, errors.Join(err, queue.Put(d, &delivery{id, w.ID, w.Scope(), brief}))
	})
	if err != nil {
		return false, err
	}
	// From here on it is accepted, whatever happens.
	ctx = context.WithoutCancel(ctx)
	k.advance(ctx, w.ID)
	waiting, err := queue.Get(k.Docs(ctx), id)
	return waiting == nil && err == nil, nil
}

// Queued counts the deliveries that wait for a workflow.
func (k *Desk) Queued(ctx context.Context, w *catalog.Workflow) (int, error) {
	return queue.Count(k.Docs(ctx), w.Scope())
}

// advance starts a workflow for its schedule or else its oldest delivery, if it is free.
func (k *Desk) advance(ctx context.Context, id int64) {
	if err := k.startNext(ctx, id); err != nil && !isBusy(err) && !isMissing(err) && ctx.Err() == nil {
		k.log.Error("cannot start a workflow", "workflow", id, "error", err)
	}
}

func (k *Desk) startNext(ctx context.Context, id int64) error {
	d := k.Docs(ctx)
	w, err := catalog.GetWorkflow(d, id)
	if err != nil || k.isWithheld(id) || !canRun(w) {
		return err
	}
	if settings, err := catalog.GetSettings(d); err != nil || !settings.AgentsEnabled {
		return err
	}
	if _, err := idleHead(d, w.Scope()); err != nil {
		return err
	}
	oldest, err := queue.Oldest(d, w.Scope(), 1)
	switch now := time.Now(); {
	case w.Due(now): // ahead of the queue, which might never be empty
		_, err = k.Start(ctx, w, Schedule, app.Request{Unasked: true, With: func(d *store.Docs, _ string) error {
			if due, err := catalog.Fire(d, id, now); err != nil || due {
				return err
			}
			return errBusy
		}})
	case len(oldest) > 0:
		_, err = k.Start(ctx, w, Webhook, app.Request{Unasked: true, Brief: oldest[0].Brief, With: func(d *store.Docs, _ string) error {
			if still, err := queue.Get(d, oldest[0].ID); still == nil {
				return cmp.Or(err, errBusy)
			}
			return queue.Delete(d, oldest[0].ID)
		}})
	}
	return err
}

// withhold keeps a queued delivery from taking the place of a run that is being ended.
func (k *Desk) withhold(id int64) (release func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.withheld[id]++
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.withheld[id]--; k.withheld[id] == 0 {
			delete(k.withheld, id)
			k.news.stir(id, true)
		}
	}
}

func (k *Desk) isWithheld(id int64) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.withheld[id] > 0
}

// Tend fires schedules, works off queues and tells of changes, until ctx ends.
func (k *Desk) Tend(ctx context.Context) {
	schedules, queues := time.NewTicker(scheduleEvery), time.NewTicker(queueEvery)
	defer schedules.Stop()
	defer queues.Stop()
	for err := k.advanceQueued(ctx); ctx.Err() == nil; {
		if err != nil {
			k.log.Error("cannot look for workflows to start", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-k.news.stirred:
			k.catchUp(ctx)
			err = nil
		case <-schedules.C:
			err = k.advanceDue(ctx)
		case <-queues.C:
			err = k.advanceQueued(ctx)
		}
	}
}

func (k *Desk) advanceDue(ctx context.Context) error {
	scheduled, err := catalog.Scheduled(k.Docs(ctx))
	for _, w := range scheduled {
		if w.Due(time.Now()) {
			k.advance(ctx, w.ID)
		}
	}
	return err
}

func (k *Desk) advanceQueued(ctx context.Context) error {
	waiting, err := queue.All(k.Docs(ctx))
	seen := map[int64]bool{}
	for _, e := range waiting {
		if !seen[e.WorkflowID] {
			seen[e.WorkflowID] = true
			k.advance(ctx, e.WorkflowID)
		}
	}
	return err
}
