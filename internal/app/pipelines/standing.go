package pipelines

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/catalog"
)

// A Standing is a workflow with its newest run, if it has had one.
type Standing struct {
	*catalog.Workflow
	Status Status
	Run    *Run
}

// Standing returns where a workflow stands.
func (k *Desk) Standing(ctx context.Context, id int64) (*Standing, error) {
	w, err := catalog.GetWorkflow(k.Docs(ctx), id)
	if err != nil {
		return nil, err
	}
	return k.StandingOf(ctx, w)
}

// StandingOf is [Desk.Standing] for a workflow that has been read.
func (k *Desk) StandingOf(ctx context.Context, w *catalog.Workflow) (*Standing, error) {
	run, err := k.newestRun(ctx, w.Scope())
	s := &Standing{Workflow: w, Status: Idle, Run: run}
	switch {
	case run != nil && run.Status.InFlight():
		s.Status = run.Status
	case !canRun(w):
		s.Status = Draft
	case run != nil && s.RanTheseSteps():
		s.Status = run.Status
	}
	return s, err
}

func canRun(w *catalog.Workflow) bool { return slices.ContainsFunc(w.Steps, runnable) }

// RanTheseSteps reports whether the newest run began since the steps were last replaced.
func (s *Standing) RanTheseSteps() bool {
	return s.Run != nil && slices.EqualFunc(s.Steps, s.Run.steps, func(step catalog.Step, note StepNote) bool { return step.ID == note.ID })
}

// Current returns the position of the step that a run in flight is at. The run must
// be of these steps.
func (s *Standing) Current() int { return min(s.resumePosition(), len(s.Steps)-1) }

// Changed returns when the workflow was last edited, or a run of it began or ended.
func (s *Standing) Changed() time.Time {
	if s.Run == nil {
		return s.Updated
	}
	return slices.MaxFunc([]time.Time{s.Updated, s.Run.Started, s.Run.Ended}, time.Time.Compare)
}

// Standings returns where the workflows that accept picks stand, the last to change first.
func (k *Desk) Standings(ctx context.Context, accept func(*catalog.Workflow) bool) ([]*Standing, error) {
	all, err := catalog.Workflows(k.Docs(ctx))
	all = slices.DeleteFunc(all, func(w *catalog.Workflow) bool { return !accept(w) })
	standings := make([]*Standing, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		standings[i], err = k.StandingOf(ctx, all[i])
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(standings, func(a, b *Standing) int { return b.Changed().Compare(a.Changed()) })
	return standings, nil
}
