package assistant

import (
	"context"
	"net/url"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/secret"
)

// The statuses of runs, stages and steps.
const (
	idle             = "idle"
	pending          = "pending"
	running          = "running"
	awaitingInput    = "awaiting-input"
	awaitingApproval = "awaiting-approval"
	done             = "done"
	failed           = "failed"
	cancelled        = "cancelled"
	skipped          = "skipped"
)

// A record is a run in agentproto's shape. Output, Escalations and Blocked are Baton's.
type record struct {
	RunID            string       `json:"runId"`
	WorkflowID       string       `json:"workflowId"`
	Status           string       `json:"status"`
	Started          time.Time    `json:"startedAt"`
	Ended            time.Time    `json:"endedAt,omitzero"`
	Stages           []stage      `json:"stages"`
	NotifyURL        string       `json:"notifyUrl,omitempty"`
	Dir              string       `json:"cwd,omitempty"`
	Error            *string      `json:"error,omitempty"`
	ErrorCode        string       `json:"errorCode,omitempty"`
	Result           *result      `json:"result,omitempty"`
	Output           any          `json:"output,omitempty"`
	AwaitingApproval *approval    `json:"awaitingApproval,omitempty"`
	AwaitingSuspend  *suspend     `json:"awaitingSuspend,omitempty"`
	Escalations      []escalation `json:"escalations,omitempty"`
	Blocked          *block       `json:"blocked,omitempty"`
}

type result struct {
	SessionIDs []string `json:"sessionIds"`
}

// A view is what is known of a run at one moment.
type view struct {
	*app.Report
	records []journal.Record
	// origin is nil if the run's source cannot be compiled in this process.
	origin  *app.Loaded
	secrets *secret.Masker
	stages  []stage
	// places says which of the stages' steps stands for a visit.
	places map[journal.Path]place
}

func (h *handlers) view(ctx context.Context, id string) (*view, error) {
	report, records, err := h.App.History(ctx, id)
	if err != nil {
		return nil, err
	}
	v := &view{Report: report, records: records, secrets: h.Secrets, places: map[journal.Path]place{}}
	if origin, err := h.App.Origin(ctx, id); err == nil { // otherwise the journal tells enough
		v.origin, v.secrets = origin, h.Secrets.With(origin.Secrets.Secrets())
	}
	v.layOut()
	return v, nil
}

func (v *view) mask(text string) string { return v.secrets.Text(text) }

// request returns the stages that the run was started from, if it was.
func (v *view) request() *stages.Request {
	if v.origin == nil || v.origin.Flow == nil {
		return nil
	}
	return v.origin.Flow.Stages
}

func (v *view) record() *record {
	r := &record{
		RunID: stages.PublicID(v.ID), WorkflowID: v.mask(v.Workflow), Status: statusOf(v.Report), Started: v.Created.UTC(), Ended: v.Ended.UTC(),
		Stages: v.stages, Error: v.Error, ErrorCode: v.Failure.Code,
		AwaitingApproval: v.approval(), AwaitingSuspend: v.suspend(), Escalations: v.escalations(), Blocked: v.block(),
	}
	if v.origin != nil {
		r.Dir = v.mask(v.origin.Dir())
	}
	if request := v.request(); request != nil {
		r.NotifyURL = withoutPassword(v.mask(request.NotifyURL))
	}
	if v.Status.Ended() {
		r.Result = &result{SessionIDs: v.sessions()}
	}
	if v.Status == journal.Completed {
		r.Output = v.Outputs
	}
	return r
}

func withoutPassword(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		return parsed.Redacted()
	}
	return address
}

func statusOf(r *app.Report) string {
	switch {
	case r.Status == journal.Completed:
		return done
	case r.Status == journal.Failed:
		return failed
	case r.Status.Ended():
		return cancelled
	case len(waitsFor(r, journal.ForApproval, journal.ForPermission)) > 0:
		return awaitingApproval
	case len(waitsFor(r, journal.ForInput, journal.ForEvent)) > 0:
		return awaitingInput
	case r.Status == journal.Paused, r.Status == journal.Interrupted,
		r.Status == journal.Waiting && len(waitsFor(r, journal.ForSetup, journal.ForBudget)) > 0:
		return idle
	}
	return running
}

// sessions lists those in which a step has finished a turn.
func (v *view) sessions() []string {
	ids, seen := []string{}, map[string]bool{"": true}
	for _, stage := range v.stages {
		for _, step := range stage.Steps {
			if step.Status == done && !seen[step.SessionID] {
				ids, seen[step.SessionID] = append(ids, step.SessionID), true
			}
		}
	}
	return ids
}
