package app

import (
	"context"
	"errors"
	"io/fs"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A pin is all that a program is compiled from. It is stored with each run.
type pin struct {
	Files *source.Set `json:"files"`
	// Stored is set for a pipeline from the catalog. Files are then only its config.
	Stored *pipeline.Pipeline `json:"stored,omitempty"`
	// Code, if set, is the "id@version" under which a Go program registers its functions.
	Code               string `json:"code,omitempty"`
	CacheKey           string `json:"cache_key,omitempty"`
	OverMCP            bool   `json:"over_mcp,omitempty"`
	strict, converting bool
	Payer
	// FallbackModel is BATON_MODEL, which yields to the file's own default.
	FallbackModel string         `json:"fallback_model,omitempty"`
	Accounts      agent.Accounts `json:"accounts"`
}

// params are what one run adds to a pin.
type params struct {
	Entry  string         `json:"entry"`
	Inputs map[string]any `json:"inputs"`
	Brief  string         `json:"brief,omitempty"`
	Budget journal.Money  `json:"budget,omitempty"`
	// Request is the digest of the request, if that had a key.
	Request string `json:"request,omitempty"`
}

// A job is a run with the program that it belongs to.
type job struct {
	engine.Run
	loaded *Loaded
	given  params
	// stale says why the parts that are not pinned could not be read again.
	stale error
}

func (l *Loaded) job(id string, given params) job {
	return job{loaded: l, given: given, Run: engine.Run{
		ID: id, Program: l.Program, Workflow: l.Program.Entries[given.Entry],
		Inputs: given.Inputs, Brief: given.Brief, Budget: given.Budget, HasAgent: l.Offer.Base.Runtime != nil, Secrets: l.Secrets,
	}}
}

// pinned reads what a stored run was started from.
func (a *App) pinned(ctx context.Context, id string) (pin, params, error) {
	var p pin
	var given params
	s, err := a.Store(ctx)
	if err != nil {
		return p, given, err
	}
	stored, err := s.Pin(ctx, id)
	if err == nil {
		err = value.Decode(stored.Source, &p)
	}
	if err == nil {
		err = value.Decode(stored.Params, &given)
	}
	return p, given, err
}

// Stored returns the pipeline from the catalog that a run was started from, or nil.
func (a *App) Stored(ctx context.Context, id string) (*pipeline.Pipeline, error) {
	p, _, err := a.pinned(ctx, id)
	return p.Stored, err
}

// Origin returns what a run was started from, compiled again.
func (a *App) Origin(ctx context.Context, id string) (*Loaded, error) {
	p, _, err := a.pinned(ctx, id)
	if err != nil {
		return nil, err
	}
	return a.compile(p)
}

// reload compiles a stored run again, from its pin.
func (a *App) reload(ctx context.Context, id string) (job, error) {
	p, given, err := a.pinned(ctx, id)
	if err != nil {
		return job{}, err
	}
	return a.revive(ctx, id, p, given)
}

// takeUp is reload for a run that this process is to carry.
func (a *App) takeUp(ctx context.Context, id string) (job, error) {
	p, given, err := a.pinned(ctx, id)
	if err == nil {
		err = a.accept(p)
	}
	if err != nil {
		return job{}, err
	}
	return a.revive(ctx, id, p, given)
}

func (a *App) revive(ctx context.Context, id string, p pin, given params) (job, error) {
	l, err := a.compile(p)
	if err != nil {
		return job{}, err
	}
	stale := a.refresh(ctx, l)
	j := l.job(id, given)
	j.stale = stale
	return j, nil
}

// refresh gives a program that was compiled from a pin today's MCP servers and
// budgets. A run does not need its files, so it is no error if they are gone.
func (a *App) refresh(ctx context.Context, l *Loaded) error {
	if len(l.Live.Servers)+len(l.Live.Budgets) == 0 {
		return nil
	}
	now := l.pin
	now.Files = now.Files.Reopened(a.config.Env)
	if now.Stored != nil && a.config.Catalog != nil {
		s, err := a.Store(ctx)
		if err == nil {
			now.Stored, err = a.config.Catalog.Refreshed(s.Docs(ctx), now.Stored)
		}
		if err != nil {
			return err
		}
	}
	today, err := a.compile(now)
	if errors.Is(err, fs.ErrNotExist) && now.Stored != nil {
		now.Files = l.pin.Files
		today, err = a.compile(now)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	l.Live.Update(today.Live)
	l.Secrets = l.Secrets.With(today.Secrets.Secrets())
	return nil
}
