package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// A Request asks for a run.
type Request struct {
	// Name picks a workflow or a manual trigger, if the file has several.
	Name   string
	Inputs map[string]any
	// Typed are inputs as a person types them, which are read as their declared types.
	Typed map[string]string
	Brief string
	// Budget, if set, is the most that the run may spend.
	Budget journal.Money
	// Key, if set, lets the request be repeated without making a second run.
	Key string
	// Unasked is set if nobody is there to be told that the run cannot work. It is
	// then made all the same, and shows that itself.
	Unasked bool
	// With, if set, is an edit that happens with the making of the run, or else
	// neither does.
	With func(d *store.Docs, run string) error
}

// A Started is the answer to a request.
type Started struct {
	ID string
	// State is the one in which the run was left.
	journal.State
	// Earlier is set, and State is not, if a request with the same key made the run.
	Earlier bool
}

// Start stores a run, and carries it.
func (a *App) Start(ctx context.Context, l *Loaded, request Request, w Watcher) (Started, error) {
	// A repeat is answered even if the request would be refused today.
	if earlier, err := a.earlier(ctx, request); earlier.Earlier || err != nil {
		return earlier, err
	}
	j, err := l.prepare(request, a.serving.Budget)
	if err == nil && !request.Unasked {
		err = l.checkReady(ctx, j.Run)
	}
	if err != nil {
		return Started{}, err
	}
	lease, err := a.create(ctx, j, &store.NewRun{Key: request.Key, With: request.With})
	if _, overtaken := errors.AsType[*store.RepeatError](err); overtaken {
		return a.earlier(ctx, request)
	} else if err != nil {
		return Started{}, err
	}
	state, err := a.carry(ctx, j, lease, w)
	return Started{ID: j.ID, State: state}, err
}

// digest stands for a request with a key, as it was made: the defaults of the
// workflow and of the daemon may have changed when it is repeated.
func (r Request) digest() string {
	if r.Key == "" {
		return ""
	}
	inputs := map[string]any{}
	maps.Copy(inputs, r.Inputs)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(value.JSON([]any{r.Name, inputs, r.Brief, r.Budget}))))
}

// earlier finds the run that the request's key has made, if any.
func (a *App) earlier(ctx context.Context, request Request) (Started, error) {
	if request.Key == "" {
		return Started{}, nil
	}
	s, err := a.Store(ctx)
	if err != nil {
		return Started{}, err
	}
	id, err := s.Keyed(ctx, request.Key)
	if id == "" || err != nil {
		return Started{}, err
	}
	_, first, err := a.pinned(ctx, id)
	if err == nil && first.Request != request.digest() {
		err = refuse(Invalid, "the idempotency key was used for a different request, which made run %s", id)
	}
	return Started{ID: id, Earlier: true}, err
}

// Check refuses a request as [App.Start] would before it stores anything.
func (l *Loaded) Check(ctx context.Context, request Request) error {
	j, err := l.prepare(request, 0)
	if err != nil {
		return err
	}
	return l.checkReady(ctx, j.Run)
}

// Rehearse walks a run without storing it or changing anything outside.
func (a *App) Rehearse(ctx context.Context, l *Loaded, request Request, w Watcher) (*Report, error) {
	j, err := l.prepare(request, 0)
	if err != nil {
		return nil, err
	}
	if j.ID, j.Observe = "dry-run", w.Record; w.Begin != nil {
		w.Begin(j.ID, j.Workflow.Name)
	}
	rehearsal, err := engine.Rehearse(ctx, j.Run)
	if err != nil {
		return nil, err
	}
	state := rehearsal.State
	report := newReport(store.Run{ID: j.ID, Workflow: j.Workflow.Name, Status: state.Status, Outputs: state.Outputs, Error: state.Error}, rehearsal.Records)
	report.DryRun = true
	return report, nil
}

func (l *Loaded) prepare(request Request, defaultBudget journal.Money) (job, error) {
	w, err := l.Entry(request.Name)
	if err != nil {
		return job{}, err
	}
	if l.Flow == nil && l.pin.CacheKey != "" || l.Flow != nil && request.Brief != "" {
		return job{}, refuse(Invalid, "a cache key is only for a WORKFLOW.md or stages, and a brief only for the other formats")
	}
	if len(w.Steps.Steps) == 0 {
		return job{}, refuse(Conflict, "%s has no step to run", w.Name)
	}
	inputs, err := request.bind(w)
	if err != nil {
		return job{}, refuse(Invalid, "%s", l.Secrets.Text(err.Error()))
	}
	if err := value.CheckDepth(inputs); err != nil {
		return job{}, refuse(Invalid, "an input: %w", err)
	}
	return l.job(store.NewID(), params{
		Entry: w.Name, Inputs: inputs, Brief: request.Brief, Budget: cmp.Or(request.Budget, defaultBudget), Request: request.digest(),
	}), nil
}

func (r Request) bind(w *program.Workflow) (map[string]any, error) {
	given := map[string]any{}
	maps.Copy(given, r.Inputs)
	for name, text := range r.Typed {
		given[name] = text
		if w.Admit != nil { // Bind converts for the others
			var err error
			if given[name], err = w.Parse(name, text); err != nil {
				return nil, err
			}
		}
	}
	if w.Admit != nil && !r.Unasked {
		if _, err := w.Admit(given, "", ""); err != nil {
			return nil, err
		}
	}
	return w.Bind(given)
}

// checkReady refuses a run that is sure to reach a step that cannot work.
func (l *Loaded) checkReady(ctx context.Context, run engine.Run) error {
	if !l.unready {
		return nil
	}
	rehearsal, err := engine.Rehearse(ctx, run)
	for _, sure := range rehearsal.Sure {
		if err := check(sure.Action); err != nil {
			return refuse(Conflict, "step %s: %w", sure.Path, err)
		}
	}
	return err
}

// create completes the description of a run, and stores it.
func (a *App) create(ctx context.Context, j job, run *store.NewRun) (*store.Lease, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	if j.Program.DryRun {
		return nil, refuse(Conflict, "the config sets dry_run, so no run is stored")
	}
	run.ID, run.Workflow = j.ID, j.Secrets.Text(j.given.Entry)
	run.Served = run.Served || a.daemon != nil
	if run.Pin.Source, err = j.loaded.encoded(); err != nil {
		return nil, err
	}
	if run.Pin.Params, err = value.Encode(j.given); err != nil {
		return nil, err
	}
	return s.Create(*run)
}
