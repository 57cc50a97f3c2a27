package assistant

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/store"
)

const (
	defaultListed = 20
	pollEvery     = 10 * time.Millisecond
)

type runArgs struct {
	RunID string `json:"runId"`
}

func (h *handlers) status(ctx context.Context, args runArgs) (any, error) {
	v, err := h.view(ctx, stages.RunID(args.RunID))
	if errors.Is(err, store.ErrNotFound) {
		return map[string]string{"error": "run not found", "runId": h.Secrets.Text(args.RunID)}, nil
	} else if err != nil {
		return nil, err
	}
	return v.record(), nil
}

type listArgs struct {
	Limit int `json:"limit"`
}

func (h *handlers) list(ctx context.Context, args listArgs) (any, error) {
	runs, err := h.App.Runs(ctx, cmp.Or(args.Limit, defaultListed))
	records := make([]*record, len(runs))
	for i, run := range runs {
		v, err := h.view(ctx, run.ID)
		if err != nil {
			return nil, err
		}
		records[i] = v.record()
	}
	return records, err
}

func (h *handlers) cancel(ctx context.Context, args runArgs) (any, error) {
	id := stages.RunID(args.RunID)
	if _, err := h.App.Report(ctx, id); errors.Is(err, store.ErrNotFound) {
		return receipt{RunID: h.Secrets.Text(args.RunID), Status: "not_found"}, nil
	}
	patient, stop := context.WithTimeout(ctx, pipelines.Patience)
	defer stop()
	if err := h.App.Cancel(patient, id, who, app.Watcher{}); err != nil && !isRefusal(err, app.Conflict) { // it has ended already
		return nil, err
	}
	return h.receipt(ctx, id)
}

func (h *handlers) receipt(ctx context.Context, id string) (receipt, error) {
	return h.receiptWhen(ctx, id, func(*app.Report) bool { return true })
}

// receiptWhen waits a while for what a run is about to do.
func (h *handlers) receiptWhen(ctx context.Context, id string, done func(*app.Report) bool) (receipt, error) {
	for deadline := time.Now().Add(pipelines.Patience); ; time.Sleep(pollEvery) {
		report, err := h.App.Report(ctx, id)
		if err != nil {
			return receipt{}, err
		} else if done(report) || time.Now().After(deadline) {
			return receipt{RunID: stages.PublicID(id), Status: statusOf(report)}, nil
		}
	}
}
