package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

// A Tool is a contract, with the driver that was chosen for it.
type Tool struct {
	ID, Version     string
	Inputs, Outputs *schema.Schema
	Driver          *Driver
	// Others are the drivers that would have done, had they not lacked something too.
	Others []*Driver
	// Pinned is set if the step named the driver.
	Pinned bool
	Host   *Host
}

// Validate refuses an input that the tool or its driver does not take.
func (t *Tool) Validate(input any) error {
	if err := t.Inputs.Validate(input); err != nil {
		return final(InputInvalid, "the input of the tool %q does not fit its schema: %v", t.ID, err)
	}
	given, _ := input.(map[string]any)
	for _, key := range t.Driver.Drops {
		if _, used := given[key]; used {
			return final(InputUnsupported, "the driver %q does not take the input %q", t.Driver.ID, key)
		}
	}
	return nil
}

// Check gives a [*program.Blocked] while the driver lacks its program or a credential.
func (t *Tool) Check() error {
	if len(t.Driver.Lacks(t.Host)) == 0 {
		return nil
	}
	var reasons []string
	for _, d := range append([]*Driver{t.Driver}, t.Others...) {
		if missing := d.Lacks(t.Host); len(missing) > 0 {
			reasons = append(reasons, fmt.Sprintf("the driver %q lacks %s", d.ID, strings.Join(missing, " and ")))
		}
	}
	code := NoRoute
	if t.Pinned {
		code = PinnedUnavailable
	}
	return &program.Blocked{Reason: fmt.Sprintf("%s: the tool %q cannot run: %s", code, t.ID, strings.Join(reasons, "; "))}
}

// An Action calls a tool.
type Action struct {
	*Tool
	Input program.Expr[any]
}

// Label implements [program.Action].
func (a *Action) Label() string { return "tool " + a.ID }

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	input, err := a.Input(s)
	if err == nil {
		err = a.Validate(input)
	}
	if err != nil {
		return nil, err
	}
	return &effect{ID: a.ID, Version: a.Version, Driver: a.Driver, Input: input, tool: a.Tool}, nil
}

type effect struct {
	ID      string  `json:"tool"`
	Version string  `json:"version,omitempty"`
	Driver  *Driver `json:"driver"`
	Input   any     `json:"input"`

	tool *Tool
}

func (e *effect) Rehearse() (string, map[string]any) {
	example := e.tool.Outputs.Example()
	result, isObject := example.(map[string]any)
	if !isObject {
		result = map[string]any{"value": example}
	}
	return fmt.Sprintf("call the tool %s through %s with %s", e.ID, e.Driver.ID, value.JSON(e.Input)), maps.Clone(result)
}

func (e *effect) Perform(ctx context.Context, task program.Task) (output any, err error) {
	if e.Driver.Func != nil {
		output, err = e.Driver.Func(ctx, task.Identity(), e.Input)
	} else {
		output, err = e.callOut(ctx, task)
	}
	if err != nil {
		return nil, err
	}
	if err := e.tool.Outputs.Validate(output); err != nil {
		return nil, final(UpstreamError, "the output of the tool %q does not fit its schema: %v", e.ID, err)
	}
	return output, nil
}

// A call is one attempt through a driver that is outside Baton.
type call struct {
	*Host
	task program.Task
	// declared is what the driver may see of Env, and vars what its templates read.
	declared command.Environ
	vars     Vars
}

func (e *effect) callOut(ctx context.Context, task program.Task) (output any, err error) {
	if err := e.tool.Check(); err != nil {
		return nil, err
	}
	task.Unblock()
	d, host := e.Driver, e.tool.Host
	c := &call{Host: host, task: task, declared: d.environ(host)}
	c.vars = Vars{Input: renamed(e.Input, d.Mapping), Secrets: c.declared, Context: contextOf(task.Identity(), host.Workspace)}
	switch {
	case d.CLI != nil:
		output, err = d.CLI.call(ctx, c)
	case d.HTTP != nil:
		output, err = d.HTTP.call(ctx, c)
	default:
		output, err = d.MCP.call(ctx, c, d.ID)
	}
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	if err := value.CheckDepth(output); err != nil {
		return nil, final(UpstreamError, "the output of the tool %q cannot be kept: %v", e.ID, err)
	}
	return output, nil
}

func contextOf(id program.Identity, workspace string) map[string]any {
	return map[string]any{
		"run_id": id.Run, "step": string(id.Path), "attempt": value.Int(id.Attempt), "idempotency_key": id.Key, "workspace": workspace,
	}
}
