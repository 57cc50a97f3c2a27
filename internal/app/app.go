// Package app holds the operations that every surface calls: load a file, start
// a run, answer it, control it, look at it.
package app

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"strings"
	"sync"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/dispatch"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/store"
)

// Config is what an App is handed. It reads nothing from the process itself.
type Config struct {
	// Dir is the working directory, and Env the environment.
	Dir string
	Env map[string]string
	// Models are the model APIs that agent steps can use.
	Models map[agent.API]agent.Connector
	// Verbs are those that uses: can name, beside the built-in ones.
	Verbs map[string]batonyaml.Verb
	// Code holds what is written in Go of each workflow that has some, by "id@version".
	Code map[string]workflowmd.Code
	// Catalog, if set, is kept in step with the runs of its pipelines.
	Catalog Catalog
}

// A Catalog holds pipelines that have no file.
type Catalog interface {
	// Refreshed returns a copy of a pipeline with its agents' budgets as they are today.
	Refreshed(d *store.Docs, p *pipeline.Pipeline) (*pipeline.Pipeline, error)
	// Retried notes that a new run retries one of a pipeline's, or refuses that.
	Retried(d *store.Docs, old, run string) error
}

// An App is safe for concurrent use. It opens the data directory only when an
// operation needs it, so bad input leaves nothing behind.
type App struct {
	config  Config
	agents  *agent.Services
	token   string
	secrets []string

	// These are set by Serve.
	daemon  *dispatch.Daemon
	serving Serving

	mu    sync.Mutex
	store *store.Store
}

// New returns an App, which must be closed.
func New(config Config) *App {
	a := &App{config: config, token: strings.TrimSpace(config.Env[source.TokenVar])}
	a.config.Env, a.secrets = maps.Clone(config.Env), []string{a.token}
	delete(a.config.Env, source.TokenVar)
	a.agents = agent.NewServices(a.Store, config.Models)
	return a
}

// Close gives up the data directory.
func (a *App) Close() error {
	a.agents.Close()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.store == nil {
		return nil
	}
	return a.store.Close()
}

// Store returns the data directory, opening it on first use.
func (a *App) Store(ctx context.Context) (*store.Store, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.store != nil {
		return a.store, nil
	}
	home, err := a.home()
	if err != nil {
		return nil, err
	}
	keyFile := cmp.Or(a.config.Env["BATON_KEY_FILE"], filepath.Join(home, "seal.key"))
	a.store, err = store.Open(context.WithoutCancel(ctx), home, a.abs(keyFile))
	return a.store, err
}

func (a *App) home() (string, error) {
	env := a.config.Env
	switch {
	case env["BATON_HOME"] != "":
		return a.abs(env["BATON_HOME"]), nil
	case filepath.IsAbs(env["XDG_DATA_HOME"]):
		return filepath.Join(env["XDG_DATA_HOME"], "baton"), nil
	case env["HOME"] != "":
		return filepath.Join(a.abs(env["HOME"]), ".local", "share", "baton"), nil
	}
	return "", errors.New("there is no data directory: set BATON_HOME")
}

func (a *App) abs(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.config.Dir, path)
}
