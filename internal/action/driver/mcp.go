package driver

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/diag"
)

// An MCP driver attaches a server for each attempt, and calls one of its tools.
type MCP struct {
	// Program is nil for a server at URL. None of the templates reads the input.
	Program *Program            `json:"program,omitempty"`
	Args    []Template          `json:"args,omitempty"`
	Env     map[string]Template `json:"env,omitempty"`

	URL     Template            `json:"url"`
	Headers map[string]Template `json:"headers,omitempty"`
	Egress  Egress              `json:"egress,omitempty"`

	Tool string `json:"tool"`
	// Arguments gives, for an argument of the tool, the key of the input that fills it.
	Arguments map[string]string `json:"arguments,omitempty"`
	Extract   Path              `json:"extract"`
}

func (d *MCP) call(ctx context.Context, c *call, name string) (any, error) {
	arguments, isObject := renamed(c.vars.Input, d.Arguments).(map[string]any)
	if !isObject && c.vars.Input != nil {
		return nil, final(InputInvalid, "the input of an MCP tool must be an object")
	}
	server, err := d.server(c, name)
	if err != nil {
		return nil, err
	}
	box, err := toolbox.Attach(ctx, []toolbox.Server{server}, toolbox.Host{
		Env:       c.declared.For(c.task.Identity(), slices.Collect(maps.Keys(c.declared))...),
		Stderr:    func(string) io.Writer { return c.task.Output("stderr") },
		MaxResult: c.Limit.Max,
	})
	if err != nil {
		return nil, serverError(err)
	}
	defer box.Close()
	tool, err := d.find(box.Tools(), name)
	if err != nil {
		return nil, err
	}
	result, data, err := box.Fetch(ctx, tool, arguments)
	switch {
	case err != nil:
		return nil, serverError(err)
	case result.Failed:
		return nil, retryable(UpstreamError, "the MCP tool %q failed: %s", d.Tool, result.Text)
	}
	return d.Extract.from(data)
}

func (d *MCP) server(c *call, name string) (server toolbox.Server, err error) {
	server.Name = name
	if d.Program != nil {
		server.Command, server.Dir = d.Program.locate(c.Host), c.Workspace
		server.Args, server.Env, err = fillProcess(d.Args, d.Env, c.vars)
		return server, err
	}
	// The toolbox follows no redirect to another origin, so this one check is enough.
	address, err := d.Egress.server(d.URL, c.vars)
	if err != nil {
		return server, err
	}
	server.URL = address.String()
	server.Headers, err = fillHeaders(d.Headers, c.vars)
	return server, err
}

func (d *MCP) find(tools []toolbox.Tool, server string) (toolbox.Tool, error) {
	var names []string
	for _, tool := range tools {
		if names = append(names, tool.Name); tool.Name == d.Tool {
			return tool, nil
		}
	}
	if len(names) == 0 {
		return toolbox.Tool{}, final(NotFound, "the MCP server %q has no tools", server)
	}
	return toolbox.Tool{}, final(NotFound, "the MCP server %q has no tool %q: %s", server, d.Tool, diag.Suggestion(d.Tool, names))
}

func serverError(err error) error {
	if down, ok := errors.AsType[*toolbox.DownError](err); ok && down.SignedOut() {
		return final(AuthRequired, "%v", err)
	}
	return retryable(UpstreamError, "%v", err)
}
