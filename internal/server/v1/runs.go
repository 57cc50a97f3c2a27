package v1

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
)

func (h *handlers) registerRuns(api rest.API) {
	repeats := func(op *huma.Operation) {
		receipt := &huma.MediaType{Schema: rest.SchemaOf[Receipt](api.OpenAPI().Components.Schemas)}
		op.Responses = map[string]*huma.Response{
			"200":     {Description: "An earlier request with this key made the run", Content: map[string]*huma.MediaType{"application/json": receipt}},
			"default": rest.Failure(api),
		}
	}
	rest.Handle(api, rest.Op{Route: "POST /api/v1/runs", ID: "start-run", Summary: "Start a run", Status: http.StatusCreated, Adjust: repeats}, h.start)
	rest.Answer(api, rest.Op{Route: "GET /api/v1/runs", ID: "list-runs", Summary: "List runs, newest first"}, h.listRuns)
	rest.Answer(api, rest.Op{Route: "GET /api/v1/runs/{id}", ID: "get-run", Summary: "Get a run with its steps and waits"},
		func(ctx context.Context, in *RunPath) (*app.Report, error) { return h.app.Report(ctx, in.ID) })
	rest.Answer(api, rest.Op{Route: "GET /api/v1/runs/{id}/events", ID: "list-run-events", Summary: "Get what has happened in a run"}, h.events)
	rest.Stream[app.Event](api, rest.Op{Route: "GET /api/v1/runs/{id}/follow", ID: "follow-run", Summary: "Stream a run's events until it ends"}, h.follow)
}

// A RunPath names a run.
type RunPath struct {
	ID string `path:"id"`
}

// Budget is the part of a request that caps a run's spending.
type Budget struct {
	Dollars float64 `json:"budget_usd,omitempty" minimum:"0.000001" maximum:"1000000000" doc:"The most that the run may spend in all."`
}

// A Start asks for a run.
type Start struct {
	_        struct{}       `additionalProperties:"false"`
	Workflow string         `json:"workflow" doc:"A workflow's id."`
	Inputs   map[string]any `json:"inputs,omitempty"`
	Brief    string         `json:"brief,omitempty"`
	Budget
}

// A Receipt names a run that is on disk.
type Receipt struct {
	ID     string         `json:"id"`
	Status journal.Status `json:"status"`
}

type startInput struct {
	Key  string `header:"Idempotency-Key" maxLength:"255" doc:"With the same key and workflow, a request can be repeated and makes no second run."`
	Body Start
}

type startOutput struct {
	Status   int
	Location string `header:"Location"`
	Body     Receipt
}

func (h *handlers) start(ctx context.Context, in *startInput) (*startOutput, error) {
	request := app.Request{Inputs: in.Body.Inputs, Brief: in.Body.Brief, Budget: journal.Dollars(in.Body.Dollars)}
	if in.Key != "" {
		request.Key = fmt.Sprintf("%q %s", in.Body.Workflow, in.Key)
	}
	started, err := h.launch(ctx, in.Body.Workflow, request)
	if err != nil {
		return nil, err
	}
	out := &startOutput{http.StatusCreated, "/api/v1/runs/" + started.ID, Receipt{started.ID, started.Status}}
	if started.Earlier {
		run, err := h.store.Run(ctx, started.ID)
		out.Status, out.Body.Status = http.StatusOK, run.Status
		return out, err
	}
	return out, nil
}

func (h *handlers) launch(ctx context.Context, id string, request app.Request) (app.Started, error) {
	if file := h.files[id]; file != nil {
		request.Name = id
		return h.app.Start(ctx, file, request, app.Watcher{})
	}
	w, err := h.stored(ctx, id)
	if err == nil {
		err = h.desk.CheckEnabled(ctx)
	}
	if err != nil {
		return app.Started{}, err
	}
	return h.desk.Start(ctx, w, pipelines.Manual, request)
}

// A RunSummary is a run as a list shows it.
type RunSummary struct {
	ID       string         `json:"id"`
	Workflow string         `json:"workflow"`
	Status   journal.Status `json:"status"`
	Error    string         `json:"error,omitempty"`
	Created  time.Time      `json:"created_at"`
	Ended    time.Time      `json:"ended_at,omitzero"`
	RetryOf  string         `json:"retry_of,omitempty"`
}

// A RunPage lists runs, newest first.
type RunPage struct {
	Runs []RunSummary `json:"runs" nullable:"false"`
	Next *string      `json:"next" doc:"The cursor of the next page, or null."`
}

type listInput struct {
	Paging
	Workflow string `query:"workflow" doc:"A workflow's name."`
	Status   string `query:"status" enum:"running,waiting,paused,interrupted,completed,failed,cancelled,stopped"`
}

func (h *handlers) listRuns(ctx context.Context, in *listInput) (RunPage, error) {
	runs, err := h.store.List(ctx, store.Filter{Workflow: in.Workflow, Status: journal.Status(in.Status), Before: in.Cursor, Limit: in.Limit + 1})
	summaries := make([]RunSummary, len(runs))
	for i, run := range runs {
		summaries[i] = RunSummary{run.ID, run.Workflow, run.Status, run.Error, run.Created, run.Ended, run.RetryOf}
	}
	kept, next := page(summaries, in.Limit, func(run RunSummary) string { return run.ID })
	return RunPage{kept, next}, err
}

func (h *handlers) events(ctx context.Context, in *RunPath) ([]app.Event, error) {
	events := []app.Event{}
	err := h.app.Logs(ctx, in.ID, 0, false, func(e app.Event) { events = append(events, e) })
	return events, err
}

type followInput struct {
	RunPath
	After int64 `header:"Last-Event-ID" minimum:"0" doc:"The id of the last event that was received."`
}

func (h *handlers) follow(ctx context.Context, in *followInput) (rest.Feed, error) {
	_, err := h.store.Run(ctx, in.ID)
	return func(ctx context.Context, send func(rest.Event)) {
		// After an error the stream ends without the run's end, and the client comes back.
		_ = h.app.Logs(ctx, in.ID, in.After, true, func(e app.Event) {
			event := rest.Event{Data: e}
			if e.Seq != 0 {
				event.ID = fmt.Sprint(e.Seq)
			}
			send(event)
		})
	}, err
}
