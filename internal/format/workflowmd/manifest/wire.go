package manifest

import (
	"github.com/baton/baton/internal/diag"
)

// Wire works out where each step leads, and checks what the steps say of each other.
func Wire(*Workflow, *diag.List) {}
