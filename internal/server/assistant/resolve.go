package assistant

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// resolveArgs has three forms, of which a call may use one.
type resolveArgs struct {
	runArgs
	answer
	decision
	signal
}

type answer struct {
	Stage    *int    `json:"stageIndex"`
	Step     *int    `json:"stepIndex"`
	Response *string `json:"response"`
}

type decision struct {
	Approved   *bool  `json:"approved"`
	ApprovalID string `json:"approvalId"`
	Who        string `json:"who"`
	Note       string `json:"note"`
}

type signal struct {
	Payload *map[string]any `json:"payload"`
	StepID  string          `json:"stepId"`
	Event   string          `json:"event"`
}

const forms = "send runId with one of: stageIndex, stepIndex and response; approved; payload"

func (h *handlers) resolve(ctx context.Context, given map[string]any, misfit error) (any, error) {
	if payload, sent := given["payload"]; sent {
		if _, isObject := payload.(map[string]any); !isObject {
			return nil, refuse("invalid_payload", "the payload must be an object")
		}
	}
	args, err := value.As[resolveArgs](given)
	if err = cmp.Or(misfit, err); err != nil {
		return nil, refuse("missing_fields", "%v; %s", err, forms)
	}
	v, err := h.view(ctx, stages.RunID(args.RunID))
	if errors.Is(err, store.ErrNotFound) {
		return nil, refuse("run_not_found", "no run has the id %q", args.RunID)
	} else if err != nil {
		return nil, err
	}
	answers, decides, signals := args.answer != answer{}, args.decision != decision{}, args.signal != signal{}
	if !answers && !decides && !signals { // what the run waits for tells what is missing
		decides = len(v.approvals()) > 0
		signals = !decides && len(v.suspends()) > 0
	}
	switch {
	case answers && !decides && !signals:
		return h.answer(ctx, v, args.answer)
	case decides && !answers && !signals:
		return h.decide(ctx, v, args.decision)
	case signals && !answers && !decides:
		return h.signal(ctx, v, args.signal)
	}
	return nil, refuse("missing_fields", forms)
}

func (h *handlers) answer(ctx context.Context, v *view, a answer) (any, error) {
	if a.Stage == nil || a.Step == nil || a.Response == nil {
		return nil, refuse("missing_fields", "an answer needs stageIndex, stepIndex and response")
	}
	patient, stop := context.WithTimeout(ctx, pipelines.Patience)
	defer stop()
	for _, e := range v.escalations() {
		if e.Stage != *a.Stage || e.Step != *a.Step {
			continue
		}
		err := h.App.Respond(patient, v.ID, app.Resumption{Step: string(e.path), Who: who, Note: *a.Response}, app.Watcher{})
		if err != nil && !isRefusal(err, app.Conflict) { // it waits no longer
			return nil, err
		}
	}
	return map[string]bool{"ok": true}, nil
}

func (h *handlers) decide(ctx context.Context, v *view, d decision) (any, error) {
	open := v.approvals()
	meant := slices.IndexFunc(open, func(w app.Wait) bool { return len(open) == 1 && d.ApprovalID == "" || d.ApprovalID == v.approvalID(w) })
	switch {
	case d.Approved == nil:
		return nil, refuse("missing_approved", "a decision needs approved, as true or false")
	case len(open) == 0:
		return nil, refuse("not_awaiting_approval", "the run is %s, and awaits no approval", statusOf(v.Report))
	case meant < 0 && d.ApprovalID == "":
		return nil, refuse("approval_id_mismatch", "%d approvals are open, so send the approvalId that workflow_status gives", len(open))
	case meant < 0:
		return nil, refuse("approval_id_mismatch", "%q is not open; workflow_status gives the approval that is", d.ApprovalID)
	}
	patient, stop := context.WithTimeout(ctx, pipelines.Patience)
	defer stop()
	err := h.App.Decide(patient, v.ID, app.Decision{Approve: *d.Approved, Step: open[meant].Round, Who: cmp.Or(d.Who, "human"), Note: d.Note}, app.Watcher{})
	if isRefusal(err, app.Conflict) {
		return nil, refuse("not_awaiting_approval", "%s", v.mask(err.Error()))
	} else if err != nil {
		return nil, err
	}
	r, err := h.receipt(ctx, v.ID)
	r.OK = true
	return r, err
}

func (h *handlers) signal(ctx context.Context, v *view, s signal) (any, error) {
	open := v.suspends()
	meant := slices.IndexFunc(open, func(w app.Wait) bool { return s.StepID == "" || s.StepID == v.stepID(w) })
	switch {
	case s.Payload == nil:
		return nil, refuse("missing_payload", "a suspended run needs a payload, which may be {}")
	case len(open) == 0:
		return nil, refuse("not_awaiting_suspend", "the run is %s, and awaits no event", statusOf(v.Report))
	case meant < 0:
		return nil, refuse("step_id_mismatch", "the suspended step is %q, not %q", v.stepID(open[0]), s.StepID)
	}
	wait, events := open[meant], eventsOf(open[meant])
	if s.Event != "" && !slices.Contains(events, s.Event) {
		return nil, refuse("invalid_payload", "step %q awaits %s, not %q", v.stepID(wait), strings.Join(events, " or "), s.Event)
	}
	patient, stop := context.WithTimeout(ctx, pipelines.Patience)
	defer stop()
	switch err := h.App.SignalWait(patient, v.ID, wait.Path, cmp.Or(s.Event, events[0]), *s.Payload, app.Watcher{}); {
	case isRefusal(err, app.Invalid):
		return nil, refuse("invalid_payload", "%v", err)
	case isRefusal(err, app.Conflict):
		return nil, refuse("not_awaiting_suspend", "%v", err)
	case err != nil:
		return nil, err
	}
	r, err := h.receipt(ctx, v.ID)
	r.OK = true
	return r, err
}
