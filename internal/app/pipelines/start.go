package pipelines

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

func runnable(step catalog.Step) bool { return step.Kind == pipeline.Approval || step.AgentID != 0 }

// errEdited refuses a leg that was compiled while its workflow's steps were changed.
// Agents are read after their workflow, so it may lack some that it should have.
var errEdited = refuse(catalog.Conflict, "The workflow's steps have just been changed")

func checkSteps(d *store.Docs, read *catalog.Workflow) error {
	now, err := catalog.GetWorkflow(d, read.ID)
	if err == nil && !sameSteps(now, read) {
		return errEdited
	}
	return err
}

func sameSteps(a, b *catalog.Workflow) bool {
	return slices.EqualFunc(a.Steps, b.Steps, func(a, b catalog.Step) bool { return a.ID == b.ID && a.AgentID == b.AgentID })
}

// Start opens a run of a workflow, unless one is in flight. The request's edit, if
// any, happens with it.
func (k *Desk) Start(ctx context.Context, w *catalog.Workflow, trigger Trigger, request app.Request) (app.Started, error) {
	for {
		started, refused := k.start(ctx, w, trigger, request)
		if refused == nil || started.ID != "" {
			return started, refused
		}
		now, err := catalog.GetWorkflow(k.Docs(ctx), w.ID)
		if err != nil || sameSteps(now, w) {
			return started, cmp.Or(err, refused)
		}
		w = now
	}
}

func (k *Desk) start(ctx context.Context, w *catalog.Workflow, trigger Trigger, request app.Request) (app.Started, error) {
	p, err := k.bind(k.Docs(ctx), w)
	if err != nil {
		return app.Started{}, err
	}
	request.Brief = strings.TrimSpace(request.Brief)
	head := Head{
		Scope: w.Scope(), WorkflowID: w.ID, Trigger: trigger,
		Brief: state.NewText(request.Brief, k.Mask), Started: time.Now().UTC(),
	}
	also := request.With
	request.With = func(d *store.Docs, engine string) error {
		err := checkSteps(d, w)
		if err == nil && also != nil {
			err = also(d, engine)
		}
		if err != nil {
			return err
		}
		return open(d, head, leg{Engine: engine, Steps: notesOn(p, w.Steps)})
	}
	return k.launch(ctx, p, request)
}

func (k *Desk) launch(ctx context.Context, p *pipeline.Pipeline, request app.Request) (app.Started, error) {
	loaded, err := k.app.LoadStored(k.config, p)
	if err != nil {
		return app.Started{}, err
	}
	defer k.news.inOrder(p.WorkflowID)()
	started, err := k.app.Start(ctx, loaded, request, app.Watcher{})
	if err == nil && !started.Earlier && p.WorkflowID != 0 && p.Entry.Replay == nil {
		k.news.tell(Change{Workflow: p.WorkflowID, Name: p.Document.Workflow.Name, Status: Running, Client: clientOf(ctx)})
	}
	return started, err
}

// check refuses a workflow that could not be started now.
func (k *Desk) check(ctx context.Context, w *catalog.Workflow) error {
	p, err := k.bind(k.Docs(ctx), w)
	if err != nil {
		return err
	}
	loaded, err := k.app.LoadStored(k.config, p)
	if err != nil {
		return err
	}
	return loaded.Check(ctx, app.Request{})
}

// Run starts a workflow that is not running. A run that is parked is cancelled
// first, since nobody could reach it afterwards.
func (k *Desk) Run(ctx context.Context, s *Standing, brief string) error {
	if s.Status == Running || !canRun(s.Workflow) {
		return nil
	}
	if s.Status.InFlight() {
		if err := k.check(ctx, s.Workflow); err != nil {
			return err
		}
		defer k.withhold(s.ID)()
		if err := k.cancel(ctx, s.Run.Engine); err != nil {
			return err
		}
	}
	if _, err := k.Start(ctx, s.Workflow, Manual, app.Request{Brief: brief}); !isBusy(err) {
		return err
	}
	return nil
}
