// Package tools finds what a tool step names: its TOOL.md or ACTION.md, and the
// DRIVER.md that runs it.
package tools

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/schema"
)

// Options are what a catalog gets from outside its files.
type Options struct {
	// Workspace is the folder that holds .tools and its like, and in which drivers run.
	Workspace string
	// Env is Baton's environment, from which credentials are read afresh.
	Env map[string]string
	// Funcs are the tools that are written in Go, by id. They come before the files.
	Funcs map[string]*Func
	// Strict holds the files to the published spec.
	Strict bool
}

// A Func is a tool that is written in Go.
type Func struct {
	Contract
	// Inputs and Outputs may be nil, which admits anything.
	Inputs, Outputs *schema.Schema
	Call            func(ctx context.Context, id program.Identity, input any) (any, error)
}

// A Contract is what a workflow must know of a tool.
type Contract struct {
	ID      string
	Mutates []string
	// Idempotent says that a call may be made twice. A [Func] with no TOOL.md must allow that.
	Idempotent bool
	// Approval is the stricter of the tool's and its action's.
	Approval manifest.Class
	// Timeout is the lesser of the tool's and the driver's, and zero for a [Func] with
	// none. Retry is the driver's, or else the tool's.
	Timeout time.Duration
	Retry   *manifest.Retry
}

// A Binding is the tool of one step, with the driver that was chosen for it.
type Binding struct {
	Contract
	// Validate refuses an input as the action would, with a [*program.Error].
	Validate func(input any) error
	// Action returns the action that calls the tool.
	Action func(input program.Expr[any]) program.Action
	// Driver says what that action runs.
	Driver *driver.Driver
}

// A Catalog reads manifests only as they are needed, and adds their mistakes to problems.
type Catalog struct {
	options  Options
	files    *source.Set
	problems *diag.List
	host     *driver.Host

	documents map[string]*document // by absolute path
	indexes   map[string]index     // by the name of the files
	// Each of these holds nil for what has mistakes.
	tools   map[string]*tool
	actions map[*document]*conduct
	drivers map[*document]*definition

	secrets []string
}

// Open returns the catalog of a workspace.
func Open(files *source.Set, options Options, problems *diag.List) *Catalog {
	return &Catalog{
		options: options, files: files, problems: problems,
		host:      &driver.Host{Workspace: files.Abs(options.Workspace), Env: options.Env, Limit: files.Limits.OutputBytes},
		documents: map[string]*document{}, indexes: map[string]index{},
		tools: map[string]*tool{}, actions: map[*document]*conduct{}, drivers: map[*document]*definition{},
	}
}

// Bind resolves a tool step. It gives nil if it has reported why it cannot.
func (c *Catalog) Bind(s *manifest.Step) *Binding {
	t := c.toolOf(s)
	if t == nil {
		return nil
	}
	routes := c.choose(t, s)
	if len(routes) == 0 {
		return nil
	}
	chosen := routes[0]
	bound := &driver.Tool{
		ID: t.ID, Version: t.version, Inputs: t.inputs, Outputs: t.outputs,
		Driver: chosen.driver, Pinned: s.PinnedProvider.Text != "", Host: c.host,
	}
	for _, other := range routes[1:] {
		bound.Others = append(bound.Others, other.driver)
	}
	if err := bound.Check(); err != nil {
		c.problems.Warnf(named(s).Pos, "route", "%v", err).WithHint("no run can start until that is put right")
	}
	c.secrets = append(c.secrets, chosen.driver.Secrets(c.host)...)

	b := &Binding{Contract: t.Contract, Validate: bound.Validate, Driver: chosen.driver}
	b.Action = func(input program.Expr[any]) program.Action { return &driver.Action{Tool: bound, Input: input} }
	b.Timeout, b.Retry = min(t.Timeout, cmp.Or(chosen.timeout, t.Timeout)), cmp.Or(chosen.retry, t.Retry)
	return b
}

// named returns the tool or the action of a step.
func named(s *manifest.Step) manifest.Name { return cmp.Or(s.Tool, s.Action) }

func (c *Catalog) toolOf(s *manifest.Step) *tool {
	switch {
	case s.Action.Text != "":
		return c.toolFor(s)
	case c.Has(s.Tool.Text):
		return c.tool(s.Tool.Text)
	case s.Tool.Text == "": // the manifest's reader has said so
		return nil
	}
	ids := slices.AppendSeq(c.index(toolFile).ids(), maps.Keys(c.options.Funcs))
	c.missing(s.Tool, "tool", toolFile, ids)
	return nil
}

// Has reports whether there is a tool with that id.
func (c *Catalog) Has(id string) bool {
	return c.options.Funcs[id] != nil || c.index(toolFile)[id] != nil
}

// Secrets returns the credentials of the drivers that have been bound.
func (c *Catalog) Secrets() []string { return slices.Compact(slices.Sorted(slices.Values(c.secrets))) }
