package baton

import "time"

// A Kind says what a step does. The standard ones are [ToolCall], [Branch], [Parallel],
// [Suspend], [Approval], [Map], [Loop] and [Subworkflow]. Steps of the other kinds come
// from [DefineAgent], [DefineGate], [DefineGroup] and [DefineTransform].
type Kind interface {
	fields(*renderer) object
}

// A ToolCall calls a tool with the step's inputs, and gives the tool's output.
type ToolCall struct {
	// Tool is the id of a [Tool], or of a TOOL.md in the [Workspace].
	Tool string
	// Action, instead, names an ACTION.md, and lets the cheapest of its tools do the work.
	Action string
	// PinnedProvider, if set, is the id of the DRIVER.md that must run it.
	PinnedProvider string
}

func (k ToolCall) fields(*renderer) object {
	return object{"kind": "tool"}.with("tool", k.Tool).with("action", k.Action).with("pinned_provider", k.PinnedProvider)
}

// A Branch goes on with the first arm whose condition holds. When the arms lead to
// later steps, each reaches up to the next arm's first step, and then goes to Join.
type Branch struct {
	Arms []Arm
	// Default is where to go if no condition holds.
	Default string
	// Join is by default the step after the last arm's first.
	Join string
	// Fallthrough lets one arm run on into the next.
	Fallthrough bool
}

// An Arm leads to the step Next if the condition When holds.
type Arm struct{ When, Next string }

func (k Branch) fields(*renderer) object {
	arms := each(k.Arms, func(a Arm) object { return object{}.with("when", a.When).with("next", a.Next) })
	return object{"kind": "branch", "branches": arms}.with("default", k.Default).with("join", k.Join).with("fallthrough", k.Fallthrough)
}

// A Parallel runs two or more lists of steps at once, and gives their outputs by id.
// The first failure cancels the rest.
type Parallel struct{ Forks []Fork }

// A Fork is one list of a [Parallel].
type Fork struct {
	ID    string
	Steps []Step
}

func (k Parallel) fields(r *renderer) object {
	return object{"kind": "parallel", "branches": each(k.Forks, func(f Fork) object { return object{"id": f.ID, "steps": r.steps(f.Steps)} })}
}

// A Suspend waits for [Engine.Signal] to send any of the events. It gives the keys of
// the payload, and also eventName and eventPayload.
type Suspend struct {
	Events  []string
	Timeout time.Duration
	// OnTimeout is "cancel", which is the default, "continue", or a step.
	OnTimeout string
}

func (k Suspend) fields(*renderer) object {
	resume := object{"on": append([]string{}, k.Events...)}.with("timeout_ms", millis(k.Timeout)).with("on_timeout", k.OnTimeout)
	return object{"kind": "suspend", "resume": resume}
}

// An Approval waits for [Engine.Approve] or [Engine.Reject]. It gives approved, who and note.
type Approval struct {
	// Prompt may have tags such as {{input.name}} and {{steps.quote.total}}.
	Prompt string
	// Approvers are one or more, of whom any can decide.
	Approvers []Approver
	// Artifacts are references to what they are shown.
	Artifacts []string
	// OnApprove and OnReject name steps. Without OnReject, a rejection fails the run
	// with the code approval_rejected, unless a branch that reads this step is next.
	OnApprove, OnReject string
	Timeout             time.Duration
	// OnTimeout is "cancel", "continue" or a step. Without it, a timeout is a rejection.
	OnTimeout string
}

// An Approver has one of the two fields. UserID must equal [Decision.Who]. Baton does
// not know who holds a Role, so that admits anyone.
type Approver struct{ Role, UserID string }

func (k Approval) fields(*renderer) object {
	approvers := each(k.Approvers, func(a Approver) object { return object{}.with("role", a.Role).with("userId", a.UserID) })
	return object{"kind": "approval", "approvers": approvers}.with("prompt", k.Prompt).with("artifacts", k.Artifacts).
		with("on_approve", object(nil).with("next", k.OnApprove)).with("on_reject", object(nil).with("next", k.OnReject)).
		with("timeout_ms", millis(k.Timeout)).with("on_timeout", k.OnTimeout)
}

// A Map runs its steps for each item of an array, and gives their outputs in order.
type Map struct {
	// Over is a reference to the array.
	Over  string
	Steps []Step
	// Parallelism is how many items run at once: one by default, or [Unlimited].
	Parallelism int
	// Collect runs every item although some fail. The output is then results,
	// succeeded, failed and skipped.
	Collect bool
}

// Unlimited is the [Map.Parallelism] that runs all items at once.
const Unlimited = -1

func (k Map) fields(r *renderer) object {
	o := object{"kind": "map", "steps": r.steps(k.Steps)}.with("over", k.Over).with("parallelism", k.Parallelism)
	if k.Parallelism == Unlimited {
		o["parallelism"] = 0
	}
	if k.Collect {
		o["onError"] = "collect"
	}
	return o
}

// A Loop repeats its steps while a condition holds, and gives the last pass's output.
// If the condition reads one of those steps, the first pass comes before the first test.
type Loop struct {
	While string
	Steps []Step
	// MaxIterations is from 1 to 1000. A loop that needs more fails with the code
	// loop_limit or, with ContinueAtMax, ends there.
	MaxIterations int
	ContinueAtMax bool
}

func (k Loop) fields(r *renderer) object {
	o := object{"kind": "loop", "steps": r.steps(k.Steps), "max_iterations": k.MaxIterations}.with("while", k.While)
	if k.ContinueAtMax {
		o["on_max_iterations"] = "continue"
	}
	return o
}

// A Subworkflow runs another workflow as part of this run, and gives its output. The
// child gets the step's inputs or, if there are none, the parent's input.
type Subworkflow struct {
	// Workflow is the id of a [Workflow], or of a WORKFLOW.md in the [Workspace].
	Workflow string
}

func (k Subworkflow) fields(*renderer) object {
	return object{"kind": "subworkflow"}.with("workflow", k.Workflow)
}
