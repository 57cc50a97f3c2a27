package pipelines

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// Retry takes up a failed or cancelled run at a position or, with none, at the
// attempt that ended it. Otherwise it does nothing.
func (k *Desk) Retry(ctx context.Context, s *Standing, position *int, guidance string) error {
	if s.Status != Failed && s.Status != Cancelled {
		return nil
	}
	if position == nil {
		position = new(s.resumePosition())
	}
	if *position < 0 || *position >= len(s.Steps) || !runnable(s.Steps[*position]) {
		return nil
	}
	p, err := k.bind(k.Docs(ctx), s.Workflow)
	if err != nil {
		return err
	}
	old, err := k.app.Stored(ctx, s.Run.Engine)
	if err != nil {
		return err
	}
	records, err := k.store.Unsealed(ctx, s.Run.Engine)
	if err != nil {
		return err
	}
	p.Entry = old.Entry.Reopen(s.Run.Engine, records, *position, strings.TrimSpace(guidance))
	_, err = k.launch(ctx, p, app.Request{Brief: s.Run.Brief.Real, With: func(d *store.Docs, engine string) error {
		if err := checkSteps(d, s.Workflow); err != nil {
			return err
		}
		return extend(d, &leg{Head: s.Run.ID, Engine: engine, Reopens: position, Steps: notesOn(p, s.Steps)})
	}})
	if isBusy(err) || errors.Is(err, errEdited) || errors.Is(err, errSuperseded) {
		return nil
	}
	return err
}

// resumePosition returns the first step that the run did not get past.
func (s *Standing) resumePosition() int {
	position := s.Run.entry
	if last := s.Run.latest; last != nil {
		// It may have been cancelled between two steps.
		if position = last.Position; slices.Contains([]Status{Completed, Passed, Skipped}, last.Status) {
			position++
		}
	}
	for position < len(s.Steps) && !runnable(s.Steps[position]) {
		position++
	}
	return position
}

// Replay has an attempt's agent, as it is today, answer the same briefing again.
func (k *Desk) Replay(ctx context.Context, s *Standing, attempt int64) error {
	a, run, err := k.Attempt(ctx, s.ID, attempt)
	switch {
	case err != nil:
		return err
	case s.Status.InFlight():
		return errBusy
	case a.Step.AgentID == 0:
		return refuse(catalog.Conflict, "That attempt had no agent to replay")
	}
	p, err := k.bind(k.Docs(ctx), withStep(s.Workflow, a))
	if err != nil {
		return err
	} else if p.Steps()[a.Position].Agent == nil {
		return refuse(catalog.Conflict, "The agent of that attempt has been deleted")
	}
	briefing, err := k.briefing(ctx, a)
	if err != nil {
		return err
	}
	p.Entry = pipeline.Entry{Position: a.Position, Replay: &briefing}
	_, err = k.launch(ctx, p, app.Request{With: func(d *store.Docs, engine string) error {
		if err := checkReplayable(d, s.Workflow); err != nil {
			return err
		}
		return errors.Join(replays.Put(d, &replay{s.ID, engine}), putLeg(d, &leg{Head: run.ID, Engine: engine, Replay: true, Steps: notesOn(p, nil)}))
	}})
	return err
}

func checkReplayable(d *store.Docs, w *catalog.Workflow) error {
	if err := checkSteps(d, w); err != nil {
		return err
	}
	if _, err := idleHead(d, w.Scope()); err != nil {
		return err
	}
	last, err := replays.Get(d, w.ID)
	if last == nil {
		return err
	}
	if err = checkEnded(d, last.Engine); isBusy(err) {
		return refuse(catalog.Conflict, "Another replay has not ended: wait for it, or cancel it")
	}
	return err
}

// withStep returns a workflow that has the attempt's agent at its position, even if
// the steps have been replaced.
func withStep(w *catalog.Workflow, a *Attempt) *catalog.Workflow {
	if a.Position < len(w.Steps) && w.Steps[a.Position].AgentID == a.Step.AgentID && w.Steps[a.Position].Kind == a.Step.Kind {
		return w
	}
	changed := *w
	changed.Steps = make([]catalog.Step, a.Position+1)
	// Its old allowlist is gone with its step, and no server is safer than all.
	changed.Steps[a.Position] = catalog.Step{AgentID: a.Step.AgentID, StepOptions: pipeline.StepOptions{Kind: a.Step.Kind, Name: a.Step.Label, UseMCP: new(false)}}
	return &changed
}

// briefing returns what an attempt was told, secrets included.
func (k *Desk) briefing(ctx context.Context, a *Attempt) (string, error) {
	records, err := k.store.Unsealed(ctx, a.engine)
	if err != nil {
		return "", err
	}
	for _, rec := range slices.Backward(records) {
		if rec.Kind == journal.Part && rec.Path == a.path && rec.Name == objective.KickoffPart {
			return value.Text(rec.Outputs), nil
		}
	}
	return "", refuse(catalog.Conflict, "That attempt ended before its agent was told anything")
}
