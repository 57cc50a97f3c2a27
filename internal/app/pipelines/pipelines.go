// Package pipelines runs the pipelines of the catalog as Precursor's API expects:
// one run of a workflow at a time, numbered, and open to being taken up again.
//
// The engine never changes a run that has ended. So a run here is a list of legs,
// each an ordinary run of the engine: the first, and one for each retry and each
// replay. Statuses and attempts are not stored, but read from their journals.
package pipelines

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// A Desk is safe for concurrent use. It is an [app.Observer].
type Desk struct {
	app    *app.App
	store  *store.Store
	config *app.Loaded
	log    *slog.Logger

	news news

	mu sync.Mutex
	// withheld counts, for each workflow, the requests that keep it from starting by itself.
	withheld map[int64]int
}

// New returns the desk of an app, whose pipelines get what config offers.
func New(a *app.App, s *store.Store, config *app.Loaded, log *slog.Logger) *Desk {
	return &Desk{app: a, store: s, config: config, log: log, news: newNews(), withheld: map[int64]int{}}
}

// Docs returns the catalog's documents, for reading.
func (k *Desk) Docs(ctx context.Context) *store.Docs { return k.store.Docs(ctx) }

// Mask hides the config's secrets.
func (k *Desk) Mask(text string) string { return k.config.Secrets.Text(text) }

func refuse(kind catalog.Kind, format string, args ...any) error {
	return &catalog.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func isMissing(err error) bool {
	refusal, ok := errors.AsType[*catalog.Error](err)
	return ok && refusal.Kind == catalog.Missing
}

// CheckEnabled refuses while agents mode is off.
func (k *Desk) CheckEnabled(ctx context.Context) error {
	settings, err := catalog.GetSettings(k.Docs(ctx))
	if err == nil && !settings.AgentsEnabled {
		return refuse(catalog.Conflict, "Agents mode is disabled")
	}
	return err
}

// bind returns a workflow as it would run now.
func (k *Desk) bind(d *store.Docs, w *catalog.Workflow) (*pipeline.Pipeline, error) {
	doc, agents, err := catalog.Document(d, w)
	if err != nil {
		return nil, err
	}
	return k.prepare(d, &pipeline.Pipeline{Document: *doc, Scope: w.Scope(), WorkflowID: w.ID, AgentIDs: agents})
}

// prepare gives a pipeline the install's defaults, and labels that are fit to be shown.
func (k *Desk) prepare(d *store.Docs, p *pipeline.Pipeline) (*pipeline.Pipeline, error) {
	settings, err := catalog.GetSettings(d)
	if err != nil {
		return nil, err
	}
	role, err := catalog.GetRole(d, catalog.DefaultRoleID)
	if err != nil {
		return nil, err
	}
	for _, id := range p.AgentIDs {
		p.AgentKeys = append(p.AgentKeys, catalog.AgentKey(id))
	}
	k.maskLabels(&p.Document)
	p.Defaults = pipeline.Defaults{
		Model: settings.DefaultModel, ApprovalPolicy: settings.ApprovalPolicy, RolePrompt: role.SystemPrompt,
		SystemPrompt: settings.SystemPrompt, Idle: time.Duration(settings.WatchdogSeconds) * time.Second,
	}
	return p, nil
}

// maskLabels keeps secrets out of the paths of steps, which are made from labels in
// a form that no mask would match. A title is often just the start of a task.
func (k *Desk) maskLabels(doc *pipeline.Document) {
	for i := range doc.Agents {
		doc.Agents[i].Title = k.Mask(doc.Agents[i].Title)
	}
	if w := doc.Workflow; w != nil {
		for i := range w.Steps {
			w.Steps[i].Name = k.Mask(w.Steps[i].Name)
		}
	}
}

// Catalog implements [app.Catalog].
type Catalog struct{}

// Refreshed implements [app.Catalog].
func (Catalog) Refreshed(d *store.Docs, p *pipeline.Pipeline) (*pipeline.Pipeline, error) {
	now := *p
	now.Document.Agents = slices.Clone(p.Document.Agents)
	for i, id := range p.AgentIDs {
		if a, err := catalog.GetAgent(d, id); err == nil {
			now.Document.Agents[i].TokenBudget = a.TokenBudget
		} else if !isMissing(err) {
			return nil, err
		}
	}
	return &now, nil
}

// Retried implements [app.Catalog].
func (Catalog) Retried(d *store.Docs, old, engine string) error {
	l, err := legs.Named(d, old)
	if err != nil {
		return err
	} else if l == nil || l.Replay {
		return refuse(catalog.Conflict, "Run %s is a replay, or its workflow has been deleted", old)
	}
	l.Engine, l.Reopens = engine, nil
	return extend(d, l)
}
