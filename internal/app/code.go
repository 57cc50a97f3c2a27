package app

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/dispatch"
	"github.com/baton/baton/internal/format/workflowmd"
)

// A Host is the kind of process that carries runs in the background.
type Host int

// The hosts.
const (
	// Daemon takes up any run, and commands leave its own to it.
	Daemon Host = iota
	// Program is a Go program, which takes up only the runs of its own workflows.
	Program
	// Assistant is the MCP server on stdio, which takes up only runs started over MCP.
	Assistant
)

// code returns the Go functions of a pin. Only a program that has registered the
// same name and version can run them.
func (a *App) code(p pin) (workflowmd.Code, error) {
	code, registered := a.config.Code[p.Code]
	if p.Code != "" && !registered {
		return code, &Refusal{Conflict, fmt.Errorf("%w: it needs the Go program that registers %s", dispatch.ErrForeign, p.Code)}
	}
	return code, nil
}

// accept refuses the runs that this process is not to carry.
func (a *App) accept(p pin) error {
	if host := a.serving.Host; host == Program && p.Code == "" || host == Assistant && !p.OverMCP {
		return &Refusal{Conflict, dispatch.ErrForeign}
	}
	_, err := a.code(p)
	return err
}

func isForeign(err error) bool { return errors.Is(err, dispatch.ErrForeign) }
