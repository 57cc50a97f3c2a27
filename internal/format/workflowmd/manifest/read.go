package manifest

import (
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// Options say how a manifest is read.
type Options struct {
	// Strict holds it to the published spec.
	Strict bool
	// ReadFile gives a file that it names, relative to itself.
	ReadFile func(name string) ([]byte, error)
}

// Read reads and wires a manifest. It gives nil if it has added an error to problems.
func Read(*yamldoc.Node, Options, *diag.List) *Workflow { return nil }
