// Package driver calls a tool through what implements it: a program, an HTTP
// endpoint, an MCP server or a Go function.
package driver

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
)

// A Kind says how a driver reaches its tool.
type Kind string

// The kinds. Baton runs the last two only as a [Func].
const (
	KindCLI     Kind = "cli"
	KindHTTP    Kind = "http"
	KindMCP     Kind = "mcp"
	KindSDK     Kind = "sdk"
	KindBuiltin Kind = "builtin"
)

// A Driver is one way to call one tool. It names secrets, and never holds one.
type Driver struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Mapping gives, for each key of the driver's input, the tool's key that fills it.
	Mapping map[string]string `json:"mapping,omitempty"`
	// Drops are the keys of the tool's input that it cannot take.
	Drops []string `json:"drops,omitempty"`
	// Needs are the variables that it cannot run without, and Passes those that it
	// gets if they are set.
	Needs  []string `json:"needs,omitempty"`
	Passes []string `json:"passes,omitempty"`

	// One of these is set.
	CLI  *CLI  `json:"cli,omitempty"`
	HTTP *HTTP `json:"http,omitempty"`
	MCP  *MCP  `json:"mcp,omitempty"`
	Func Func  `json:"-"`
}

// A Func is a tool that is written in Go.
type Func func(ctx context.Context, id program.Identity, input any) (any, error)

// A Host is where drivers run.
type Host struct {
	// Workspace is an absolute path.
	Workspace string
	// Env is Baton's environment, of which a driver sees only what it declares.
	Env   command.Environ
	Limit program.Limit
}

// Lacks says what the driver needs and the host does not have at this moment.
func (d *Driver) Lacks(host *Host) (missing []string) {
	for _, name := range d.Needs {
		if host.Env[name] == "" {
			missing = append(missing, "the variable "+name)
		}
	}
	if p := d.program(); p != nil && p.locate(host) == "" {
		missing = append(missing, "the program "+p.Name)
	}
	return missing
}

// Secrets returns the values of the variables that the driver declares.
func (d *Driver) Secrets(host *Host) (values []string) {
	for name, text := range d.environ(host) {
		if name != "PATH" && name != "HOME" && text != "" {
			values = append(values, text)
		}
	}
	return values
}

func (d *Driver) program() *Program {
	switch {
	case d.CLI != nil:
		return &d.CLI.Program
	case d.MCP != nil:
		return d.MCP.Program
	}
	return nil
}

// environ returns all that the driver may see of the host's environment.
func (d *Driver) environ(host *Host) command.Environ {
	env := command.Environ{}
	for _, names := range [][]string{{"PATH", "HOME"}, d.Needs, d.Passes} {
		for _, name := range names {
			if text, set := host.Env[name]; set {
				env[name] = text
			}
		}
	}
	return env
}

// A Program is an executable, as a driver names it.
type Program struct {
	Name string `json:"name"`
	// Folder, if set, is the absolute path against which a relative Name is read.
	Folder string `json:"folder,omitempty"`
}

// Path returns what to run: a file in Folder, or else the name, for a search of PATH.
func (p Program) Path() string {
	if p.Folder == "" || filepath.IsAbs(p.Name) {
		return p.Name
	}
	beside := filepath.Join(p.Folder, p.Name)
	if _, err := exec.LookPath(beside); err == nil || strings.Contains(p.Name, "/") {
		return beside
	}
	return p.Name
}

// locate returns the program's file, or "" if there is none that can be run.
func (p Program) locate(host *Host) string {
	path, err := process.LookPath(p.Path(), host.Env["PATH"], host.Workspace)
	if err == nil {
		path, _ = exec.LookPath(path)
	}
	return path
}

// renamed returns an input with keys moved. from gives the old key of each new one.
func renamed(input any, from map[string]string) any {
	given, isObject := input.(map[string]any)
	if !isObject || len(from) == 0 {
		return input
	}
	result := maps.Clone(given)
	for _, old := range from {
		delete(result, old)
	}
	for key, old := range from {
		if v, present := given[old]; present {
			result[key] = v
		}
	}
	return result
}

// The standard codes of a tool's errors.
const (
	InputInvalid      = "input_invalid"
	InputUnsupported  = "input_unsupported"
	Unauthorised      = "unauthorised"
	AuthRequired      = "auth_required"
	NotFound          = "not_found"
	RateLimited       = "rate_limited"
	Timeout           = "timeout"
	UpstreamError     = "upstream_error"
	NoRoute           = "no_route"
	PinnedUnavailable = "pinned_provider_unavailable"
	Internal          = "internal"
)

func final(code, format string, args ...any) error {
	return &program.Error{Code: code, Message: fmt.Sprintf(format, args...), Final: true}
}

func retryable(code, format string, args ...any) error {
	return &program.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}
