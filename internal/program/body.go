package program

import (
	"iter"
	"time"
)

// A Body is what a node does. Each type's comment gives its result.
type Body interface {
	// Children yields the nodes that the body runs in its own workflow.
	Children() iter.Seq[*Node]
}

// A Block runs steps in order. Its result is that of the last one that ran.
type Block struct {
	Steps []*Node
	// First is the index of the step that it begins with.
	First int
	// Trail, if set, is a slot that lists the visits to the steps so far, oldest
	// first, each as {id, outputs}. With jumps, their order can matter.
	Trail string
	// MaxVisits, if set, fails the block when its steps are entered more often.
	MaxVisits Limit
	// Accounts has the steps that no jump led to recorded as skipped.
	Accounts bool
}

// A Branch runs the first arm whose condition holds. Its result is that arm's
// index, or nil.
type Branch struct {
	Arms []Arm
}

// An Arm is one choice of a branch. With no condition, it always holds.
type Arm struct {
	If    *Cond
	Steps *Block
}

// Parallel runs all its branches at once, each to its end. Its result is the
// list of theirs, and their steps can be read afterwards.
type Parallel struct {
	Branches []*Block
	// FailFast has the first failure cancel the other branches.
	FailFast bool
}

// A Map runs a node for each item of a list, with [VarItem] and [VarIndex] set.
// Its result is the list of the node's outputs.
type Map struct {
	Over Expr[[]any]
	Each *Node
	// Width is how many items work at once, and all of them run before a failure
	// is reported. At zero they run in order, up to the first failure.
	Width int
	// FailFast has the first failure cancel the other items after all.
	FailFast bool
	// Shares are the slots that an item leaves for what follows it, if they run in order.
	Shares []string
}

// A Loop repeats a block, with [VarLoop] set, until a condition holds after a
// pass. It fails if Max passes are not enough. With no condition it makes Max
// passes. Its result is {passes, last}: their number, and the last one's result.
type Loop struct {
	Steps *Block
	Until *Cond
	Max   int
	// If, if set, must hold for there to be any pass.
	If *Cond
	// Lenient has it end, and not fail, when Max passes are not enough.
	Lenient bool
}

// A Call runs a workflow. Its result is the workflow's outputs.
type Call struct {
	// Workflow is the one to run. If nil, Name picks one from the program.
	Workflow *Workflow
	Name     Expr[string]
	With     Expr[map[string]any]
	// Reason, if set, is logged to say why this workflow was chosen.
	Reason Expr[string]
	leaf
}

// Do performs an action. Its result is the effect's.
type Do struct {
	Action Action
	// Ask has a person decide whether an interrupted effect runs again.
	Ask bool
	// Timeout, if set, bounds each stretch of work, and is not recorded: an effect
	// that waits or is interrupted has all of it again.
	Timeout time.Duration
	leaf
}

// Compute evaluates an expression, which is its result or its failure.
type Compute struct {
	Label string // what the format calls this step
	Value Expr[any]
	leaf
}

// Log writes a line to the run's log. Its result is an empty map.
type Log struct {
	Message Expr[string]
	leaf
}

// Sleep waits for a time. Its result is an empty map.
type Sleep struct {
	For time.Duration
	leaf
}

// An Approval waits for a person. Its result is {approved, who, note}.
type Approval struct {
	Prompt Expr[string]
	Show   Expr[[]any]
	// Timeout, if set, is how long the person has before the step fails.
	Timeout      time.Duration
	StopOnReject bool
	// Open lets a rejection choose what follows, which the result gives as {choice}.
	Open bool
	// Lapses has the timeout give {approved: false, who: "timeout", lapsed: true} instead.
	Lapses bool
	// Approvers, if set, are the names of who may decide, or [RolePrefix] and a role.
	Approvers []string
	leaf
}

// RolePrefix marks an approver that is a role, which anyone may claim to have.
const RolePrefix = "role:"

// Await waits for a signal, which may have been sent already. Its result is
// {event, payload}.
type Await struct {
	Event Expr[string]
	// Name is the event, if it is known before the run.
	Name string
	// Others are further events, any of which will do.
	Others  []string
	Timeout time.Duration
	// Lapses has the timeout give nil for both, instead of a failure.
	Lapses bool
	leaf
}

type leaf struct{}

// Children implements [Body].
func (leaf) Children() iter.Seq[*Node] { return stepsOf() }

// Children implements [Body].
func (b *Block) Children() iter.Seq[*Node] { return stepsOf(b) }

// Children implements [Body].
func (b *Branch) Children() iter.Seq[*Node] {
	blocks := make([]*Block, len(b.Arms))
	for i, arm := range b.Arms {
		blocks[i] = arm.Steps
	}
	return stepsOf(blocks...)
}

// Children implements [Body].
func (p *Parallel) Children() iter.Seq[*Node] { return stepsOf(p.Branches...) }

// Children implements [Body].
func (m *Map) Children() iter.Seq[*Node] { return stepsOf(&Block{Steps: []*Node{m.Each}}) }

// Children implements [Body].
func (l *Loop) Children() iter.Seq[*Node] { return stepsOf(l.Steps) }

func stepsOf(blocks ...*Block) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for _, block := range blocks {
			for _, n := range block.Steps {
				if !yield(n) {
					return
				}
			}
		}
	}
}
