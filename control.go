package baton

import (
	"cmp"
	"context"
	"math"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
)

// StartOptions are what a run can be given beside its input.
type StartOptions struct {
	// IdempotencyKey lets a request be repeated: [Engine.Start] then returns the run that
	// the first one made. The same key with another request is [ErrInvalid].
	IdempotencyKey string
	// BudgetUSD, if set, is the most that the run's agents may spend.
	BudgetUSD float64
}

// Start stores a new run, and returns its id. The run goes on in the background,
// whatever becomes of ctx. input is a struct, a map or nil, and options may be nil.
func (e *Engine) Start(ctx context.Context, w *Workflow, input any, options *StartOptions) (id string, err error) {
	loaded := e.loaded[w]
	if loaded == nil {
		return "", refuse(ErrNotFound, "the workflow %v is not in Config.Workflows", w)
	}
	request := app.Request{Name: w.ID()}
	if request.Inputs, err = inputsOf(input); err == nil && options != nil {
		request.Key = options.IdempotencyKey
		request.Budget, err = budgetOf(options.BudgetUSD)
	}
	if err != nil {
		return "", err
	}
	err = e.use(func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		started, err := e.app.Start(ctx, loaded, request, app.Watcher{Begin: e.runs.begin})
		if err == nil {
			id = started.ID
		}
		return err
	})
	return id, err
}

func inputsOf(input any) (map[string]any, error) {
	v, err := toValue(input)
	if err != nil {
		return nil, refuse(ErrInvalid, "the input: %w", err)
	}
	inputs, ok := v.(map[string]any)
	if !ok && v != nil {
		return nil, refuse(ErrInvalid, "the input must be a struct or a map, not %T", input)
	}
	return inputs, nil
}

func budgetOf(dollars float64) (journal.Money, error) {
	const most = 1e9
	if math.IsNaN(dollars) || dollars < 0 || dollars > most {
		return 0, refuse(ErrInvalid, "BudgetUSD must be from 0 to %.0f, not %v", most, dollars)
	}
	if dollars == 0 {
		return 0, nil
	}
	return max(journal.Dollars(dollars), 1), nil // rounding must not lift the limit
}

// Signal sends an event to a run, which keeps it until a [Suspend] takes it.
func (e *Engine) Signal(ctx context.Context, id, event string, payload any) error {
	v, err := toValue(payload)
	if err != nil {
		return refuse(ErrInvalid, "the payload: %w", err)
	}
	return e.send(ctx, func(ctx context.Context) error { return e.app.Signal(ctx, id, event, v, app.Watcher{}) })
}

// A Decision is the record of who approved or rejected something.
type Decision struct {
	// Who is required. Baton takes the caller's word for it.
	Who  string
	Note string
	// Step is the [Wait.Step] that is meant. It is needed if several are open.
	Step string
}

// Approve gives an approval that a run is waiting for. Before the run has asked, that
// is [ErrConflict]: see [Engine.WaitIdle].
func (e *Engine) Approve(ctx context.Context, id string, d Decision) error {
	return e.decide(ctx, id, d, true)
}

// Reject is as [Engine.Approve], but refuses.
func (e *Engine) Reject(ctx context.Context, id string, d Decision) error {
	return e.decide(ctx, id, d, false)
}

func (e *Engine) decide(ctx context.Context, id string, d Decision, approve bool) error {
	if d.Who == "" {
		return refuse(ErrInvalid, "Decision.Who is empty")
	}
	return e.send(ctx, func(ctx context.Context) error {
		return e.app.Decide(ctx, id, app.Decision{Approve: approve, Step: d.Step, Who: d.Who, Note: d.Note}, app.Watcher{})
	})
}

// caller is who the journal says has cancelled or resumed a run.
const caller = "the program"

// Cancel ends a run, and cancels the contexts of its tools. It compensates nothing.
// It returns nil once the run is cancelled. If ctx ends first, or no running program has
// the run's workflow, it returns an error, and the request stands. A run that manages to
// finish first gives [ErrConflict].
func (e *Engine) Cancel(ctx context.Context, id string) error {
	return e.send(ctx, func(ctx context.Context) error {
		if err := e.app.Cancel(ctx, id, caller, app.Watcher{}); err != nil {
			return err
		}
		switch run, err := e.store.Run(context.WithoutCancel(ctx), id); {
		case err != nil || run.Status == journal.Cancelled:
			return err
		case run.Status.Ended():
			return refuse(ErrConflict, "run %s %s before it could be cancelled", id, run.Status)
		default:
			return cmp.Or(ctx.Err(), refuse(ErrConflict, "run %s will be cancelled when a program with its workflow takes it up", id))
		}
	})
}

// ResumeOptions are what a run can be given to go on with.
type ResumeOptions struct {
	// Note answers an agent's question. If there is none, the next model call gets it.
	Note string
	// BudgetUSD, if set, is from now on the most that the run may spend in all.
	BudgetUSD float64
}

// Resume continues a run that is paused, or waits for input, setup or budget. options
// may be nil. A run that was only interrupted goes on by itself.
func (e *Engine) Resume(ctx context.Context, id string, options *ResumeOptions) (err error) {
	r := app.Resumption{Who: caller}
	if options != nil {
		r.Note = options.Note
		if r.Budget, err = budgetOf(options.BudgetUSD); err != nil {
			return err
		}
	}
	return e.send(ctx, func(ctx context.Context) error { return e.app.Resume(ctx, id, r, app.Watcher{}) })
}

// send runs an operation that may wait for another process, which must not hold up Close.
func (e *Engine) send(ctx context.Context, operation func(context.Context) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	return e.use(func() error { return operation(ctx) })
}
