// Package app holds the operations that every surface calls: load a file, start
// a run, answer it, control it, look at it.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/format/batonyaml"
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
}

// An App is safe for concurrent use. It opens the data directory only when an
// operation needs it, so bad input leaves nothing behind.
type App struct {
	config Config

	mu    sync.Mutex
	store *store.Store
}

// New returns an App, which must be closed.
func New(config Config) *App { return &App{config: config} }

// Close gives up the data directory.
func (a *App) Close() error {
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

// A StorageError means that a run's journal could not be read or written. Any
// other error from an App refuses a request, and has changed nothing.
type StorageError struct {
	Run string
	Err error
}

func (e *StorageError) Error() string {
	return fmt.Sprintf("run %s is interrupted, and keeps all that it had recorded: %v", e.Run, e.Err)
}

func (e *StorageError) Unwrap() error { return e.Err }

// hints implements [agent.Hints]. Programs are compiled before the store is open.
type hints struct{ app *App }

func (h hints) HasHint(ctx context.Context, name string) (bool, error) {
	s, err := h.app.Store(ctx)
	if err != nil {
		return false, err
	}
	return s.HasHint(ctx, name)
}

func (h hints) SetHint(name string, keep time.Duration) error {
	s, err := h.app.Store(context.Background())
	if err != nil {
		return err
	}
	return s.SetHint(name, keep)
}
