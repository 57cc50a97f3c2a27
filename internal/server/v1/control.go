package v1

import (
	"cmp"
	"context"
	"net/http"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/server/rest"
)

// Actor is the part of a request that says who is behind it.
type Actor struct {
	_   struct{} `additionalProperties:"false"`
	Who string   `json:"who,omitempty" maxLength:"200" doc:"A name for the audit log, taken on trust."`
}

func (a Actor) name() string { return cmp.Or(a.Who, pipelines.Who) }

// A Decision answers an approval, or a request to use a tool.
type Decision struct {
	_ struct{} `additionalProperties:"false"`
	Actor
	Step   string `json:"step,omitempty" doc:"A wait's round, so that the decision holds for nothing that came later. It may be left out if only one is open."`
	Note   string `json:"note,omitempty"`
	Choice string `json:"choice,omitempty" enum:"always,rework,stop,skip" doc:"always approves a tool for the rest of the attempt. The others say what follows a rejection in a pipeline."`
}

// A Signal is an event for a run.
type Signal struct {
	_       struct{}       `additionalProperties:"false"`
	Event   string         `json:"event" minLength:"1"`
	Payload map[string]any `json:"payload,omitempty"`
}

// A Resumption is what a run is given to go on with.
type Resumption struct {
	_ struct{} `additionalProperties:"false"`
	Actor
	Note string `json:"note,omitempty" doc:"An answer or guidance for the agent."`
	Step string `json:"step,omitempty" doc:"The path of the one question to answer. By default, all that are open get the note."`
	Budget
}

// A Retry asks for a new run that keeps the finished steps of an ended one.
type Retry struct {
	_       struct{} `additionalProperties:"false"`
	From    string   `json:"from,omitempty" doc:"A step that runs again, with all that follows it."`
	Confirm bool     `json:"confirm,omitempty" doc:"Go ahead even if that may repeat finished work."`
	Budget
}

// control declares an operation on a run, whose body may be left out. It answers
// with the run as it then stands.
func control[Body any](api rest.API, h *handlers, verb, summary string, act func(ctx context.Context, id string, body Body) error) {
	type input struct {
		RunPath
		Body *Body
	}
	op := rest.Op{Route: "POST /api/v1/runs/{id}/" + verb, ID: verb + "-run", Summary: summary}
	rest.Answer(api, op, func(ctx context.Context, in *input) (*app.Report, error) {
		if _, err := h.store.Run(ctx, in.ID); err != nil {
			return nil, err
		}
		patient, stop := context.WithTimeout(ctx, pipelines.Patience)
		defer stop()
		if err := act(patient, in.ID, *cmp.Or(in.Body, new(Body))); err != nil {
			return nil, err
		}
		return h.app.Report(ctx, in.ID)
	})
}

func (h *handlers) registerControls(api rest.API) {
	var unwatched app.Watcher
	decide := func(approve bool) func(context.Context, string, Decision) error {
		return func(ctx context.Context, id string, d Decision) error {
			return h.app.Decide(ctx, id, app.Decision{Approve: approve, Step: d.Step, Who: d.name(), Note: d.Note, Choice: journal.Choice(d.Choice)}, unwatched)
		}
	}
	control(api, h, "approve", "Approve what a run is waiting on", decide(true))
	control(api, h, "reject", "Reject what a run is waiting on", decide(false))
	control(api, h, "signal", "Send an event to a run", func(ctx context.Context, id string, s Signal) error {
		if s.Event == "" {
			return rest.Refuse(http.StatusBadRequest, "the body must name an event")
		} else if s.Payload == nil {
			s.Payload = map[string]any{}
		}
		return h.app.Signal(ctx, id, s.Event, s.Payload, unwatched)
	})
	control(api, h, "pause", "Let a run's steps in flight finish, and start no more", func(ctx context.Context, id string, a Actor) error {
		return h.app.Pause(ctx, id, a.name(), unwatched)
	})
	control(api, h, "resume", "Go on with a paused, blocked or interrupted run", func(ctx context.Context, id string, r Resumption) error {
		return h.app.Resume(ctx, id, app.Resumption{Who: r.name(), Note: r.Note, Step: r.Step, Budget: journal.Dollars(r.Dollars)}, unwatched)
	})
	control(api, h, "cancel", "End a run", func(ctx context.Context, id string, a Actor) error {
		return h.app.Cancel(ctx, id, a.name(), unwatched)
	})
	rest.Answer(api, rest.Op{Route: "POST /api/v1/runs/{id}/retry", ID: "retry-run", Summary: "Start a new run that keeps the finished steps of an ended one", Status: http.StatusCreated}, h.retry)
}

type retryInput struct {
	RunPath
	Body *Retry
}

func (h *handlers) retry(ctx context.Context, in *retryInput) (Receipt, error) {
	body := cmp.Or(in.Body, &Retry{})
	retry, err := h.app.PlanRetry(ctx, in.ID, app.RetryOptions{From: body.From, Budget: journal.Dollars(body.Dollars)})
	switch {
	case err != nil:
		return Receipt{}, err
	case body.Confirm:
	case retry.Earlier != "":
		return Receipt{}, rest.Refuse(http.StatusConflict, "the run has been retried already, as %s; send confirm to go ahead", retry.Earlier)
	case len(retry.Repeated) > 0:
		return Receipt{}, rest.Refuse(http.StatusConflict, "this may repeat %s; send confirm to go ahead", diag.Some(retry.Repeated))
	}
	id, err := h.app.StartRetry(ctx, retry, app.Watcher{})
	return Receipt{id, journal.Running}, err
}
