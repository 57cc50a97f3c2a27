package driver

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os/exec"
	"slices"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A CLI runs a program in the workspace, with no shell and no input.
type CLI struct {
	Program Program `json:"program"`
	// Args are all the words after the program.
	Args []Template          `json:"args"`
	Env  map[string]Template `json:"env,omitempty"`
	// Stream, "stdout" or "stderr", holds the output: text, or JSON if that is set.
	Stream string `json:"stream"`
	JSON   bool   `json:"json,omitempty"`
	// ExitCodes give statuses other meanings than the usual ones.
	ExitCodes map[string]string `json:"exit_codes,omitempty"`
}

var usualExitCodes = map[string]string{"0": "ok", "2": "usage_error", "4": AuthRequired, "124": Timeout}

func (d *CLI) call(ctx context.Context, c *call) (any, error) {
	run, err := d.command(c)
	if err != nil {
		return nil, err
	}
	result, err := run.Perform(ctx, c.task)
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return nil, final(UpstreamError, "%s: %v", d.Program.Name, err)
	}
	status := value.Text(value.Get(result, "exit_code"))
	if meaning := cmp.Or(d.ExitCodes[status], usualExitCodes[status]); meaning != "ok" {
		return nil, d.failure(meaning, cmp.Or(err, errors.New("exit status 0")))
	}
	text := value.Text(value.Get(result, d.Stream))
	if !d.JSON {
		return text, nil
	}
	output, err := value.Parse(text)
	if err != nil {
		return nil, final(UpstreamError, "the %s of %s is not JSON: %v", d.Stream, d.Program.Name, err)
	}
	return output, nil
}

func (d *CLI) command(c *call) (program.Effect, error) {
	words, env, err := fillProcess(d.Args, d.Env, c.vars)
	if err != nil {
		return nil, err
	}
	run := &command.Action{
		Env: map[string]program.Expr[string]{}, PassEnv: slices.Collect(maps.Keys(c.declared)), Environ: c.declared,
		Workdir: program.Constant(""), Stdin: program.Constant(""), Dir: c.Workspace, Limit: c.Limit,
	}
	for _, word := range append([]string{d.Program.locate(c.Host)}, words...) {
		run.Argv = append(run.Argv, program.Constant(word))
	}
	for name, text := range env {
		run.Env[name] = program.Constant(text)
	}
	return run.Resolve(nil)
}

// failure gives the meaning of an exit status its standard code.
func (d *CLI) failure(meaning string, err error) error {
	switch meaning {
	case "usage_error":
		return final(InputInvalid, "%s (%s): %v", d.Program.Name, meaning, err)
	case InputInvalid, InputUnsupported, Unauthorised, AuthRequired, NotFound:
		return final(meaning, "%s: %v", d.Program.Name, err)
	case RateLimited, Timeout, UpstreamError, Internal:
		return retryable(meaning, "%s: %v", d.Program.Name, err)
	case "", "error":
		return retryable(UpstreamError, "%s: %v", d.Program.Name, err)
	}
	return retryable(UpstreamError, "%s (%s): %v", d.Program.Name, meaning, err)
}
