package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// RetryOptions say how a retry differs from the run before it.
type RetryOptions struct {
	// From names a step that runs again, with all that follows it.
	From string
	// File, if set, replaces the pinned source.
	File string
	// Budget, if set, replaces the old run's. The new run counts from nothing.
	Budget journal.Money
	Payer
}

// A Retry is a new run that is planned, but not yet stored.
type Retry struct {
	engine.Plan
	// Of is the run that it retries, and Earlier the last retry of that, if any.
	Of, Earlier string
	Loaded      *Loaded

	job job
	old store.Run
	// signals were sent to the old run before it came to await them.
	signals []journal.Message
}

// PlanRetry works out what a retry of an ended run would keep. It changes nothing.
func (a *App) PlanRetry(ctx context.Context, id string, options RetryOptions) (*Retry, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return nil, err
	}
	row, err := s.Run(ctx, id)
	switch {
	case err != nil:
		return nil, err
	case !row.Status.Ended():
		return nil, refuse(Conflict, "run %s is %s, and has not ended: resume it, or cancel it first", id, row.Status)
	case row.Status == journal.Completed && options == RetryOptions{Budget: options.Budget}:
		return nil, refuse(Conflict, "run %s completed: say what to run again with --from or --file", id)
	}
	retry := &Retry{Of: id, old: row}
	if err := a.prepareRetry(ctx, retry, options); err != nil {
		return nil, err
	}
	old, err := s.Unsealed(ctx, id)
	if err != nil {
		return nil, err
	}
	retry.job.Digest = s.Digest
	if retry.Plan, err = engine.Salvage(ctx, retry.job.Run, old, options.From); err != nil {
		return nil, &Refusal{Conflict, err}
	}
	if retry.signals, err = untakenSignals(ctx, s, id, old); err != nil {
		return nil, err
	}
	earlier, err := s.Retries(ctx, id)
	if len(earlier) > 0 {
		retry.Earlier = earlier[0].ID
	}
	return retry, err
}

func untakenSignals(ctx context.Context, s *store.Store, id string, records []journal.Record) ([]journal.Message, error) {
	taken := map[int64]bool{}
	for _, rec := range records {
		taken[rec.Message] = taken[rec.Message] || rec.Kind != journal.Mail
	}
	messages, err := s.Messages(ctx, id, 0)
	return slices.DeleteFunc(messages, func(m journal.Message) bool { return m.Request != journal.Signal || taken[m.Seq] }), err
}

func (a *App) prepareRetry(ctx context.Context, retry *Retry, options RetryOptions) error {
	p, given, err := a.pinned(ctx, retry.Of)
	if err != nil {
		return err
	}
	if options.Payer != (Payer{}) {
		p.Payer, p.Accounts = options.Payer, agent.ReadAccounts(a.config.Env)
	}
	// The run may have failed on a limit that has been raised since.
	if p.Files.Limits, err = p.Files.Limits.Override(a.config.Env); err != nil {
		return err
	}
	if config := p.Files.Config; options.File != "" && p.Stored != nil {
		return refuse(Invalid, "run %s is of a stored pipeline, which a file cannot replace", retry.Of)
	} else if options.File != "" {
		if p.Files, err = a.openFiles(p.Files.Dir, options.File, p.Files.Vars); err != nil {
			return err
		}
		p.Files.Config = config
	}
	l, err := a.compile(p)
	if err != nil {
		return err
	}
	stale := a.refresh(ctx, l)
	request := Request{Name: given.Entry, Brief: given.Brief, Budget: options.Budget, Inputs: map[string]any{}}
	if l.Program.Main != nil && l.Program.Entries[given.Entry] == nil {
		request.Name = "" // a one-workflow file takes its name from its path
	}
	for name, v := range given.Inputs {
		if v != nil || l.Flow != nil {
			request.Inputs[name] = v
		}
	}
	retry.Loaded = l
	retry.job, err = l.prepare(request, given.Budget)
	retry.job.stale = stale
	return err
}

// StartRetry stores a planned retry, and carries it.
func (a *App) StartRetry(ctx context.Context, retry *Retry, w Watcher) (string, error) {
	run := store.NewRun{RetryOf: retry.Of, LastRetry: retry.Earlier, Records: retry.Records, Messages: retry.signals, Served: retry.old.Served}
	if retry.Loaded.pin.Stored != nil && a.config.Catalog != nil {
		run.With = func(d *store.Docs, id string) error { return a.config.Catalog.Retried(d, retry.Of, id) }
	}
	lease, err := a.create(ctx, retry.job, &run)
	switch {
	case errors.Is(err, store.ErrRetried):
		return "", &Refusal{Conflict, err}
	case err != nil:
		return "", err
	case a.isDaemons(a.store, retry.old):
		// It is due at once, which is how the daemon finds it.
		return run.ID, lease.Settle(journal.State{Status: journal.Running, WakeAt: time.Now()}, false)
	}
	_, err = a.carry(ctx, retry.job, lease, w)
	return run.ID, err
}
