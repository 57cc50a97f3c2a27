package baton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/store"
)

// Config says what an engine runs, and where. Only DataDir is required.
type Config struct {
	// DataDir holds the runs, and is made if need be. Other engines can share it, and
	// so can the baton command, which knows it as BATON_HOME.
	DataDir string
	// Workflows are those that can be started. Keep an old version here until its runs
	// have ended. A child workflow need not be listed.
	Workflows []*Workflow

	// Models lets agent steps call models. It comes from the models package.
	Models Models
	// Model, as PROVIDER/NAME, is for the agent steps that name that provider and no model.
	Model string
	// ConfigFile names a baton.yaml, with runtimes, MCP servers, skills and budgets.
	ConfigFile string

	// Env holds credentials and limits, as "KEY=value". If it is nil, it is [os.Environ].
	Env []string
	// Logger is told what goes wrong in the background. The default is [slog.Default].
	Logger *slog.Logger
}

// Models are the clients of model APIs. Only package models makes them, so that a
// program without agents does not link their SDKs.
type Models interface {
	// APIs names the APIs that there are clients for.
	APIs() []string
}

// connectors is the side of [Models] that the engine uses.
type connectors interface {
	Connectors() map[agent.API]agent.Connector
}

// An Engine carries runs in the background. It is safe for concurrent use.
type Engine struct {
	app    *app.App
	store  *store.Store
	loaded map[*Workflow]*app.Loaded
	runs   *tracker
	stop   func(context.Context)

	closing sync.Once
	// life ends when the data directory is about to be given up. Each call holds
	// inUse for reading while it uses that.
	life  context.Context
	end   context.CancelFunc
	inUse sync.RWMutex
}

// Open compiles the workflows, opens the data directory, and takes up those of their
// runs that were interrupted or have fallen due. It leaves all other runs alone.
//
// A mistake in a workflow, its workspace or the config file gives a [*DefinitionError].
// ctx bounds only the opening: the engine works until it is closed.
func Open(ctx context.Context, config Config) (*Engine, error) {
	settings, err := config.settings()
	if err != nil {
		return nil, err
	}
	config.Logger = cmp.Or(config.Logger, slog.Default())
	e := &Engine{app: app.New(settings), loaded: map[*Workflow]*app.Loaded{}, runs: newTracker()}
	if err = e.load(config); err == nil {
		e.store, err = e.app.Store(ctx)
	}
	if err == nil {
		e.life, e.end = context.WithCancel(context.Background())
		e.stop, err = e.app.Serve(ctx, app.Serving{Host: app.Program, Log: config.Logger, Observers: []app.Observer{e.runs}})
	}
	if err != nil {
		return nil, errors.Join(err, e.app.Close())
	}
	return e, nil
}

func (c Config) settings() (settings app.Config, err error) {
	if c.DataDir == "" {
		return settings, refuse(ErrInvalid, "Config.DataDir is empty")
	}
	if c.Env == nil {
		c.Env = os.Environ()
	}
	settings.Env, settings.Code = map[string]string{}, map[string]workflowmd.Code{}
	for _, entry := range c.Env {
		name, text, _ := strings.Cut(entry, "=")
		settings.Env[name] = text
	}
	settings.Env["BATON_HOME"] = c.DataDir
	if models, ok := c.Models.(connectors); ok {
		settings.Models = models.Connectors()
	} else if c.Models != nil {
		return settings, refuse(ErrInvalid, "Config.Models is not from package models")
	}
	for i, w := range c.Workflows {
		if w == nil || w.document == nil {
			return settings, refuse(ErrInvalid, "Config.Workflows[%d] was not made by Commit", i)
		}
		if _, taken := settings.Code[w.String()]; taken {
			return settings, refuse(ErrInvalid, "Config.Workflows has %s twice", w)
		}
		settings.Code[w.String()] = w.code()
	}
	settings.Dir, err = os.Getwd()
	return settings, err
}

// load compiles each workflow, and reports the mistakes of all together.
func (e *Engine) load(config Config) error {
	var problems []Problem
	for _, w := range config.Workflows {
		from := app.Source{
			File: w.document.file(), Texts: map[string][]byte{}, Code: w.String(), Dir: w.workspace,
			Config: config.ConfigFile, Payer: app.Payer{Model: config.Model},
		}
		for file, d := range w.documents() {
			from.Texts[file] = d.text
		}
		loaded, err := e.app.Load(from)
		if found, ok := errors.AsType[diag.List](err); ok {
			problems = append(problems, w.explain(errorsIn(found))...)
			continue
		} else if err != nil {
			return fmt.Errorf("workflow %s: %w", w.ID(), err)
		}
		for _, warning := range w.explain(loaded.Warnings) {
			config.Logger.Warn(warning.String())
		}
		e.loaded[w] = loaded
	}
	return errorOf(problems)
}

// Close starts no more steps, and waits for those in flight. If ctx ends first, it
// cancels their contexts, waits for them to return, and gives ctx's error. Either way,
// unfinished runs go on when an engine with their workflows is next opened.
func (e *Engine) Close(ctx context.Context) (err error) {
	e.closing.Do(func() {
		// Calls are still served meanwhile, since a tool in flight may make some.
		e.stop(ctx)
		cutOff := ctx.Err()
		e.end()
		e.inUse.Lock()
		defer e.inUse.Unlock()
		err = errors.Join(cutOff, e.app.Close())
	})
	return err
}

// use runs an operation, unless the engine is closed.
func (e *Engine) use(operation func() error) error {
	e.inUse.RLock()
	defer e.inUse.RUnlock()
	if e.life.Err() != nil {
		return ErrClosed
	}
	return classify(operation())
}
