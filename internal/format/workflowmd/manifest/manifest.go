// Package manifest reads a WORKFLOW.md, and works out where each of its steps leads.
// It knows nothing of the tools and the other workflows that one names.
package manifest

import (
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/schema"
)

// A Name is a word of the file, and where it stands. It is empty if the key is absent.
type Name struct {
	Text string
	Pos  diag.Pos
}

// A Workflow is a manifest's front matter.
type Workflow struct {
	ID                         Name
	Name, Description, Version string
	// Inputs is in the long form, however it was written.
	Inputs, Outputs *schema.Schema
	Steps           *List
	Start           Name
	// Result is nil if the output is that of the list.
	Result expr.Value

	// Timeout is zero if none was written, and so is MaxSteps.
	Timeout  time.Duration
	MaxSteps int
	Retry    *Retry
	Approval Class

	InputFiles, OutputFiles []File
	// Needs are the variables under requires.env and requires.secrets, and Tools the
	// ids under requires.tools.
	Needs, Tools []Name
	// Triggers has the kind of each trigger and routine that is not manual.
	Triggers []Name
	Entry    Name
}

// A Class says when a person must agree to a step. It is one of these or "policy:REF",
// and empty if none was written.
type Class string

// The classes.
const (
	PerStep  Class = "per-step"
	Auto     Class = "auto"
	OnMutate Class = "on-mutate"
	Always   Class = "always"
)

// A Retry is a retry policy. Attempts includes the first.
type Retry struct {
	Attempts    int
	Initial     time.Duration
	Exponential bool
}

// A File is copied between Path, in the workspace, and Key, in the scratch folder.
type File struct {
	Key, Path string
	Required  bool
}

// A Kind says what a step does.
type Kind string

// The kinds. The last four are not in the published spec.
const (
	Tool        Kind = "tool"
	Branch      Kind = "branch"
	Parallel    Kind = "parallel"
	Suspend     Kind = "suspend"
	Approval    Kind = "approval"
	Map         Kind = "map"
	Loop        Kind = "loop"
	Subworkflow Kind = "subworkflow"
	Agent       Kind = "agent"
	Gate        Kind = "gate"
	Group       Kind = "group"
	Transform   Kind = "transform"
)

// A List is a list of steps.
type List struct {
	Steps []*Step
	// First is where it begins: nil if it has nothing to run. [Wire] sets it.
	First *Step
}

// A Route says where a run goes on. The reader sets Name, and [Wire] the rest, for
// every route that a step of its kind can take, written or not.
type Route struct {
	Name
	// To is a step of the same list, or nil for the end of the list.
	To *Step
	// Cancels ends the run as cancelled, and Fails fails it, instead.
	Cancels, Fails bool
}

// A Step has the fields that all kinds share, and then those of each kind.
type Step struct {
	ID    Name
	Kind  Kind
	Title string
	// Inputs and Outputs are nil if they were not written. Inputs is also with.
	Inputs  expr.Value
	Outputs *schema.Schema
	// Next is the successor. For a branch, it is where to go if no arm holds, and for
	// an approval, where to go if it is given.
	Next Route

	Approval Class
	// Timeout bounds an attempt. For the two waits, see Patience.
	Timeout      time.Duration
	Retry        *Retry
	Compensation Name
	// Undo is the step that Compensation names. OnlyUndoes marks one that is no part
	// of the flow. [Wire] sets both.
	Undo       *Step
	OnlyUndoes bool
	Cacheable  bool

	// A tool step has one of Tool and Action.
	Tool, Action, PinnedProvider Name

	Arms          []Arm
	Default, Join Name
	Fallthrough   bool

	Branches []Fork

	// Events are those that a suspend waits for. Patience, if set, is how long that
	// or an approval waits, and OnTimeout what follows then.
	Events    []string
	Patience  time.Duration
	OnTimeout Route

	// Prompt is an approval's or an agent's.
	Prompt    expr.Text
	Approvers []Approver
	Artifacts expr.List
	OnApprove Name
	OnReject  Route

	// Steps is the body of a map, a loop or a group.
	Steps *List
	Over  expr.Value
	// Parallelism is 1 if it was not written, and zero for no limit.
	Parallelism int
	Collects    bool

	While         Condition
	MaxIterations int
	// Lenient is on_max_iterations: continue.
	Lenient bool
	// RunsFirst is set by [Wire] if While reads a step of the body.
	RunsFirst bool

	Workflow Name
	Session  *Session // of an agent
	Check    *Check   // of a gate
}

// A Condition is an expression, with its source for people to read.
type Condition struct {
	expr.Value
	Source string
}

// An Arm is one choice of a branch step.
type Arm struct {
	When Condition
	Next Route
}

// A Fork is one branch of a parallel step.
type Fork struct {
	ID    Name
	Steps *List
	Next  Name
}

// An Approver has one of the two.
type Approver struct{ Role, UserID string }

// A Session says who answers an agent step.
type Session struct {
	Adapter, Model Name
	// Ref names the step whose session it continues. It is empty if Adapter is not.
	Ref Name
	// Opener is the step that opened that session, or the step itself. [Wire] sets it.
	Opener *Step
	// Sandbox is the provider that was asked for.
	Sandbox Name
	Policy  Policy

	Schema *schema.Schema
	// Corrections is maxRetries: how often it is asked again for an answer that fits.
	Corrections int

	// These are of the harness, and name a role, MCP servers and skills of the config.
	Role          Name
	Tools, Skills []Name
}

// A Policy says what happens when an agent stops to ask something.
type Policy struct {
	// Awaiting is empty if no policy was written, which is as "fail".
	Awaiting   string
	Prompt     string
	WebhookURL string
	// Timeout is zero if none was written.
	Timeout time.Duration
}

// The choices of [Policy.Awaiting].
const (
	Fail      = "fail"
	AutoAllow = "auto-allow"
	Escalate  = "escalate"
)

// A Check is the command of a gate.
type Check struct {
	Command string
	Args    []expr.Text
	Dir     expr.Text
	Report  string
	// Reprompt names an agent step, and Agent is that step. [Wire] sets it.
	Reprompt Name
	Agent    *Step
	With     expr.Value
}
