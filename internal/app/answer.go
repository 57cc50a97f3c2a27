package app

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A Decision answers an approval, or a request to use a tool.
type Decision struct {
	Approve bool
	// Step says which approval, if several are open. STEP@N holds the decision to
	// round N, so that it is refused once the work has been redone.
	Step string
	Who  string
	Note string
	// Choice is [journal.Always] for a tool, or what follows a rejection in a pipeline.
	Choice journal.Choice
}

// Decide answers an approval, and carries the run on.
func (a *App) Decide(ctx context.Context, id string, d Decision, w Watcher) error {
	message, err := a.decision(ctx, id, d)
	if err != nil {
		return err
	}
	return a.deliver(ctx, id, w, message)
}

// Answer only leaves a decision, for a caller that is carrying the run already.
func (a *App) Answer(ctx context.Context, id string, d Decision) error {
	message, err := a.decision(ctx, id, d)
	if err == nil {
		_, err = a.post(ctx, id, message)
	}
	return err
}

func (a *App) decision(ctx context.Context, id string, d Decision) (journal.Message, error) {
	report, err := a.Report(ctx, id)
	if err != nil {
		return journal.Message{}, err
	}
	if report.Status.Ended() {
		return journal.Message{}, endedError(id, report.Status)
	}
	wait, err := report.approval(d.Step)
	if err != nil {
		return journal.Message{}, err
	}
	if !wait.Until.IsZero() && time.Now().After(wait.Until) {
		return journal.Message{}, refuse(Conflict, "the time for deciding %s ran out at %s; baton resume %s carries the run on", wait.Path, wait.Until.Format(time.RFC3339), id)
	}
	if anyone := slices.ContainsFunc(wait.Approvers, isRole); len(wait.Approvers) > 0 && !anyone && !slices.Contains(wait.Approvers, d.Who) {
		return journal.Message{}, refuse(Conflict, "%s is for %s to decide, and not %s", wait.Path, strings.Join(wait.Approvers, " or "), d.Who)
	}
	message := journal.Message{Request: journal.Reject, Wait: wait.Path, Who: d.Who, Note: d.Note, Choice: d.Choice}
	if d.Approve {
		message.Request = journal.Approve
	}
	return message, a.checkChoice(ctx, id, wait, d)
}

func isRole(approver string) bool { return strings.HasPrefix(approver, program.RolePrefix) }

func (a *App) checkChoice(ctx context.Context, id string, wait Wait, d Decision) error {
	switch d.Choice {
	case "":
		return nil
	case journal.Always:
		if !d.Approve || wait.Kind != journal.ForPermission {
			return refuse(Invalid, "only the use of a tool can be approved always")
		}
		return nil
	case journal.Rework, journal.Stop, journal.Skip:
		j, err := a.reload(ctx, id)
		if err == nil && (d.Approve || wait.Kind != journal.ForApproval || j.loaded.Pipeline == nil) {
			return refuse(Invalid, "only the rejection of a pipeline's approval step takes an action")
		}
		return err
	}
	return refuse(Invalid, "the action must be rework, stop or skip, not %q", d.Choice)
}

// approval returns the one open approval that step can mean.
func (r *Report) approval(step string) (Wait, error) {
	var matches []Wait
	var open []string
	for _, wait := range r.Waits {
		if !journal.IsDecision(wait.Kind) {
			continue
		}
		if step == string(wait.Path) || step == wait.Round {
			return wait, nil
		}
		names := []journal.Path{journal.Path(wait.Round), wait.Path, wait.Path.Waiter()}
		open = append(open, wait.Round)
		if step == "" || slices.ContainsFunc(names, func(p journal.Path) bool { return p.Matches(step) }) {
			matches = append(matches, wait)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(open) == 0:
		return Wait{}, refuse(Conflict, "run %s is not waiting for an approval", r.ID)
	case len(matches) == 0:
		return Wait{}, refuse(Conflict, "%s is not an open approval of run %s; those are: %s", step, r.ID, diag.Some(open))
	}
	return Wait{}, refuse(Conflict, "run %s has several open approvals; name one with --step: %s", r.ID, diag.Some(open))
}

// Signal sends an event to a run, which keeps it until a step awaits it.
func (a *App) Signal(ctx context.Context, id, event string, payload any, w Watcher) error {
	return a.SignalWait(ctx, id, "", event, payload, w)
}

// SignalWait is [App.Signal] for one open wait, of several that may take the event.
func (a *App) SignalWait(ctx context.Context, id string, wait journal.Path, event string, payload any, w Watcher) error {
	if err := value.CheckDepth(payload); err != nil {
		return refuse(Invalid, "the payload: %w", err)
	}
	signal := journal.Message{Request: journal.Signal, Wait: wait, Event: event, Payload: payload}
	run, err := a.reload(ctx, id)
	if isForeign(err) { // whose steps cannot be known here
		return a.deliver(ctx, id, w, signal)
	} else if err != nil {
		return err
	}
	var awaited []string
	run.Program.Reach(func(n *program.Node) {
		if await, ok := n.Body.(*program.Await); ok {
			awaited = append(append(awaited, await.Name), await.Others...)
		}
	}, run.Workflow)
	switch {
	case len(awaited) == 0:
		return refuse(Invalid, "no step of %s awaits an event", run.Workflow.Name)
	case !slices.Contains(awaited, event) && !slices.Contains(awaited, ""):
		return refuse(Invalid, "no step of %s awaits %q: %s", run.Workflow.Name, event, run.Secrets.Text(diag.Suggestion(event, awaited)))
	}
	return a.deliver(ctx, id, w, signal)
}
