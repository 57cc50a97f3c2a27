// Package tools finds what a tool step names: its TOOL.md or ACTION.md, and the
// DRIVER.md that runs it.
package tools

import (
	"context"
	"time"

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
}

// A Catalog reads manifests only as they are needed, and adds their mistakes to problems.
type Catalog struct{}

// Open returns the catalog of a workspace.
func Open(*source.Set, Options, *diag.List) *Catalog { return &Catalog{} }

// Bind resolves a tool step. It gives nil if it has reported why it cannot.
func (c *Catalog) Bind(*manifest.Step) *Binding { return nil }

// Has reports whether there is a tool with that id.
func (c *Catalog) Has(string) bool { return false }

// Secrets returns the credentials of the drivers that have been bound.
func (c *Catalog) Secrets() []string { return nil }
