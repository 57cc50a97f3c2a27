package precursor

import (
	"cmp"
	"context"

	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/server/rest"
)

// A Brief is the text that a run starts with, or that unblocks a step.
type Brief struct {
	_     struct{} `nullable:"true"`
	Input string   `json:"input,omitempty" nullable:"true" maxLength:"8000"`
}

// A Retry says where a run is taken up again.
type Retry struct {
	_        struct{} `nullable:"true"`
	Position *int     `json:"position,omitempty" nullable:"true" minimum:"0" doc:"By default, the step at which it ended."`
	Input    string   `json:"input,omitempty" nullable:"true" maxLength:"8000" doc:"Guidance for that step."`
}

// A Review is a decision on an approval.
type Review struct {
	_      struct{} `nullable:"true"`
	Note   string   `json:"note,omitempty" nullable:"true" maxLength:"4000"`
	Action string   `json:"action,omitempty" nullable:"true" pattern:"^(rework|stop|skip)$" doc:"For a rejection: in place of the step's on_reject."`
}

// A Verdict answers a request to use a tool.
type Verdict struct {
	RequestID string `json:"request_id"`
	Decision  string `json:"decision" enum:"approve-once,approve-always,deny"`
}

// ByAttempt names an attempt.
type ByAttempt struct {
	ByID
	Attempt int64 `path:"attempt_id"`
}

type permissionInput struct {
	ByID
	Body Verdict
}

type runsInput struct {
	ByID
	Limit int `query:"limit" default:"20" doc:"Held between 1 and 100."`
}

// act does something to a workflow's run, and answers with the workflow.
func (h *handlers) act(ctx context.Context, id int64, do func(*pipelines.Standing) error) (*Workflow, error) {
	s, err := h.desk.Standing(ctx, id)
	if err == nil {
		err = do(s)
	}
	if err == nil {
		s, err = h.desk.Moved(ctx, id, s.Status)
	}
	if err != nil {
		return nil, err
	}
	return h.show(ctx, s)
}

// control declares an operation whose body may be left out.
func control[Body any](api rest.API, h *handlers, verb, summary string, do func(context.Context, *pipelines.Standing, Body) error) {
	type input struct {
		ByID
		Body *Body
	}
	rest.Answer(api, op("POST /api/workflows/{id}/"+verb, verb, summary), func(ctx context.Context, in *input) (*Workflow, error) {
		return h.act(ctx, in.ID, func(s *pipelines.Standing) error { return do(ctx, s, *cmp.Or(in.Body, new(Body))) })
	})
}

func (h *handlers) bare(api rest.API, verb, summary string, do func(context.Context, *pipelines.Standing) error) {
	rest.Answer(api, op("POST /api/workflows/{id}/"+verb, verb, summary), func(ctx context.Context, in *ByID) (*Workflow, error) {
		return h.act(ctx, in.ID, func(s *pipelines.Standing) error { return do(ctx, s) })
	})
}

func (h *handlers) registerRuns(api rest.API) {
	desk := h.desk
	control(api, h, "run", "Start a run", func(ctx context.Context, s *pipelines.Standing, b Brief) error { return desk.Run(ctx, s, b.Input) })
	h.bare(api, "pause", "Let the step in flight finish, and start no more", desk.Pause)
	h.bare(api, "cancel", "End the run", desk.Cancel)
	control(api, h, "resume", "Lift a pause, or answer what blocked a step", func(ctx context.Context, s *pipelines.Standing, b Brief) error {
		return desk.Resume(ctx, s, b.Input)
	})
	control(api, h, "retry", "Take up a failed or cancelled run at one step", func(ctx context.Context, s *pipelines.Standing, r Retry) error {
		return desk.Retry(ctx, s, r.Position, r.Input)
	})
	control(api, h, "approve", "Approve", func(ctx context.Context, s *pipelines.Standing, r Review) error {
		return desk.Decide(ctx, s, true, r.Note, "")
	})
	control(api, h, "reject", "Reject", func(ctx context.Context, s *pipelines.Standing, r Review) error {
		return desk.Decide(ctx, s, false, r.Note, journal.Choice(r.Action))
	})
	rest.Answer(api, op("POST /api/workflows/{id}/permission", "permission", "Answer a request to use a tool"),
		func(ctx context.Context, in *permissionInput) (*Workflow, error) {
			choice := map[string]journal.Choice{"approve-always": journal.Always}[in.Body.Decision]
			return h.act(ctx, in.ID, func(s *pipelines.Standing) error {
				return desk.Permit(ctx, s, in.Body.RequestID, in.Body.Decision != "deny", choice)
			})
		})
	rest.Answer(api, op("POST /api/workflows/{id}/run-steps/{attempt_id}/replay", "replay", "Have an attempt's agent answer the same briefing again"),
		func(ctx context.Context, in *ByAttempt) (*Workflow, error) {
			return h.act(ctx, in.ID, func(s *pipelines.Standing) error { return desk.Replay(ctx, s, in.Attempt) })
		})
	rest.Answer(api, op("GET /api/workflows/{id}/runs", "list-runs", "List a workflow's runs, newest first"), h.runs)
	rest.Answer(api, op("GET /api/workflows/{id}/run-steps/{attempt_id}/events", "attempt-events", "Get what an attempt's agent did"),
		func(ctx context.Context, in *ByAttempt) ([]Event, error) {
			a, _, err := desk.Attempt(ctx, in.ID, in.Attempt)
			if err != nil {
				return nil, err
			}
			return eventsOf(a), nil
		})
}
