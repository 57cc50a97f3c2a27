// Package program defines the tree that every workflow format compiles to and
// that the engine runs. A program is never changed once compiled, so any number
// of runs may share it.
package program

import (
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/journal"
)

// A Program is a set of workflows that may call each other.
type Program struct {
	// Workflows are those that a call can choose by name at run time.
	Workflows map[string]*Workflow
	// Entries are those that a person can start.
	Entries map[string]*Workflow
	// Main is the entry that runs when none is named, if the source has one.
	Main   *Workflow
	Limits Limits
	// DryRun asks for every run to be a rehearsal.
	DryRun bool
}

// A Workflow is a block of steps with inputs and outputs. It sees nothing of
// its caller's steps.
type Workflow struct {
	Name        string
	Description string
	Pos         diag.Pos
	Inputs      []Input
	// OpenInputs admits inputs that are not declared.
	OpenInputs bool
	Steps      *Block
	Outputs    Expr[any] // evaluated after the steps; if nil, their result
	Hooks      []Hook
	Timeout    time.Duration
	// OnlyWork keeps the time spent waiting out of Timeout.
	OnlyWork bool

	// Admit, if set, checks and completes the inputs in place of [Workflow.Bind], when
	// the workflow begins at a path of a run.
	Admit func(given map[string]any, run string, at journal.Path) (map[string]any, error)
	// Before and After, if set, run around the steps, and can fail the workflow.
	Before, After *Node
	// Expect, if set, says what is amiss with the outputs, for a warning.
	Expect func(outputs any) error
}

// A Node is one step: a body, and the policies that can surround any body.
type Node struct {
	// ID is the step's segment in journal paths, unique in its block.
	ID string
	// Slot is where a [Scope] keeps the step's outputs. The compiler decides who
	// can see a step by deciding who is given its slot.
	Slot string
	// Title is the author's name for the step, if it has one beside its id.
	Title string
	Pos   diag.Pos
	Body  Body
	// Shape, if set, turns the body's result into the step's outputs.
	Shape func(result any, s Scope) any
	// Expect, if set, says what is amiss with the outputs, for a warning.
	Expect func(outputs any) error
	// Mute marks a step whose outputs are never its block's result.
	Mute bool
	// Consent, if set, is what a person must agree to before the first attempt.
	Consent Expr[Question]

	If          *Cond
	Timeout     time.Duration // for all attempts together
	TimeoutName string        // what the format calls it, if anything
	Retry       *Retry
	// TimeoutEach gives each attempt the whole of Timeout.
	TimeoutEach     bool
	ContinueOnError bool
	// ContinueIf, if set, must hold too for a failure to be passed over.
	ContinueIf *Cond
	Hooks      []Hook
	// Compensate undoes the step if the work around it fails later.
	Compensate *Node
	// Next is tried in order when the step has run. If none holds, the following
	// step of the block runs.
	Next []Jump
}

// A Jump sends a block on to another of its own steps.
type Jump struct {
	When *Cond
	To   int // an index into the block; its length means the end
	// Fail, if set, has the block fail instead, with this error.
	Fail func(Scope) error
	// Cancel, if set, is why the whole run is cancelled instead.
	Cancel string
}

// Retry says when to attempt a step again.
type Retry struct {
	// Max counts the further attempts allowed after failures, Backoff apart.
	Max     int
	Backoff time.Duration
	// Doubles makes each pause twice as long as the one before.
	Doubles bool
	// While, if set, reports that an attempt's result means "not ready". Such
	// attempts repeat every Interval, and the step fails after Timeout.
	While    func(result any) bool
	Interval time.Duration
	Timeout  time.Duration
}

// A Phase is a moment in the life of a step or a workflow.
type Phase string

// The phases.
const (
	AtStart Phase = "start"
	AtDone  Phase = "done"
	AtFail  Phase = "fail"
	AtStop  Phase = "stop"
)

// A Hook runs a node at a phase. Its failure is recorded and changes nothing else.
type Hook struct {
	At   Phase
	Node *Node
}
