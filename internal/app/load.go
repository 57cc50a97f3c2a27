package app

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A Payer is the user's word on who answers agent steps that name no runtime.
type Payer struct {
	// Model is PROVIDER/NAME, and Runtime an entry under runtimes.
	Model   string `json:"model,omitempty"`
	Runtime string `json:"runtime,omitempty"`
}

// A pin is all that a program is compiled from. It is stored with each run.
type pin struct {
	Files *source.Set `json:"files"`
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
}

// A Loaded is a compiled file, from which any number of runs can be started.
type Loaded struct {
	*batonyaml.Result
	pin     pin
	encoded func() ([]byte, error)
	// unready is set if some action would fail for want of a model or a key.
	unready bool
}

// Load compiles a file. If the file has mistakes, the error is a [diag.List].
func (a *App) Load(file string, payer Payer) (*Loaded, error) {
	files, err := a.openFiles(a.config.Dir, file, nil)
	if err != nil {
		return nil, err
	}
	env := a.config.Env
	return a.compile(pin{Files: files, Payer: payer, FallbackModel: env["BATON_MODEL"], Accounts: agent.ReadAccounts(env)})
}

// openFiles returns a live set, whose variables fall back on earlier ones.
func (a *App) openFiles(dir, file string, earlier map[string]string) (*source.Set, error) {
	limits, err := program.DefaultLimits().Override(a.config.Env)
	if dir != a.config.Dir {
		file = a.abs(file)
	}
	return source.Open(dir, file, limits, a.config.Env, earlier), err
}

func (a *App) compile(p pin) (*Loaded, error) {
	options := batonyaml.Options{
		Env: a.config.Env, Verbs: a.config.Verbs, Accounts: p.Accounts, Runtime: p.Runtime,
		Agents: agent.Services{Connectors: a.config.Models, Hints: hints{a}},
	}
	var err error
	if p.Model != "" {
		options.Model, err = p.Accounts.Runtime(p.Model, a.config.Env)
	} else if p.FallbackModel != "" {
		if options.FallbackModel, err = p.Accounts.Runtime(p.FallbackModel, a.config.Env); err != nil {
			err = fmt.Errorf("BATON_MODEL: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	result, err := batonyaml.Compile(p.Files, options)
	if err != nil {
		return nil, err
	}
	l := &Loaded{Result: result, pin: p, encoded: sync.OnceValues(func() ([]byte, error) { return value.Encode(p) })}
	result.Program.Reach(func(n *program.Node) {
		if do, ok := n.Body.(*program.Do); ok && check(do.Action) != nil {
			l.unready = true
		}
	}, slices.Collect(maps.Values(result.Program.Entries))...)
	return l, nil
}

func check(action program.Action) error {
	if checker, ok := action.(program.Checker); ok {
		return checker.Check()
	}
	return nil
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

// Entry returns the workflow or trigger of that name. With no name, the file
// must leave no doubt.
func (l *Loaded) Entry(name string) (*program.Workflow, error) {
	entries := l.Program.Entries
	names := slices.Sorted(maps.Keys(entries))
	switch {
	case entries[name] != nil:
		return entries[name], nil
	case len(names) == 0:
		return nil, fmt.Errorf("%s has no workflow and no enabled manual trigger", l.pin.Files.Main)
	case name != "":
		return nil, fmt.Errorf("%s has no workflow or enabled manual trigger %q: %s", l.pin.Files.Main, name, diag.Suggestion(name, names))
	case l.Program.Main != nil:
		return l.Program.Main, nil
	case len(names) == 1:
		return entries[names[0]], nil
	}
	return nil, fmt.Errorf("%s has several things to run; name one of %s", l.pin.Files.Main, strings.Join(names, ", "))
}
