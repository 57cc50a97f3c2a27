// Package expr holds the references, conditions and prompts of WORKFLOW.md. They
// are evaluated in a [program.Scope], in which a step's slot is its id.
package expr

import (
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/program"
)

// WorkspaceKey is the input that holds a run's scratch folder, which is also what
// $run.workspace reads.
const WorkspaceKey = "_workflowFsRoot"

// A Value is one of the types in this file.
type Value interface {
	// Get reports false for what is missing.
	Get(program.Scope) (v any, present bool)
}

// A Root is what a reference starts from.
type Root string

// The roots.
const (
	Input     Root = "$input"
	Steps     Root = "$steps"
	Item      Root = "$item"
	Index     Root = "$index"
	Workspace Root = "$run.workspace"
)

// A Ref looks a value up.
type Ref struct {
	Root Root
	Step string // under [Steps]
	Path []string
	// Source is the reference as it was written, and Pos where.
	Source string
	Pos    diag.Pos
}

// A Literal is a constant.
type Literal struct{ Value any }

// An Object is a map of values, which leaves out those that are missing.
type Object []Member

// A Member is one entry of an [Object].
type Member struct {
	Key   string
	Value Value
}

// A List has null for the values that are missing.
type List []Value

// A Not negates the truth of a value.
type Not struct{ Value Value }

// A Binary is a comparison, && or ||.
type Binary struct {
	Op          string
	Left, Right Value
}

// A Text joins its parts as text: null as nothing, and lists and maps as JSON.
type Text []Value

// A Tag is a {{reference}} in a prompt, which stays as written if that is missing.
type Tag struct{ Ref *Ref }

// A Section is the part of a prompt that is kept if Ref is true or, if Inverted, false.
type Section struct {
	Ref      *Ref
	Inverted bool
	Body     Text
}
