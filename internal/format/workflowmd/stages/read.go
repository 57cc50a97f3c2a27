package stages

import (
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// Is reports whether a parsed file is a request, and not some other format.
func Is(root *yamldoc.Node) bool { return root.Get("stages") != nil && root.Get("steps") == nil }

// Read gives nil if it has added an error to problems.
func Read(*yamldoc.Node, *diag.List) *Request { return nil }
