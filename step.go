package baton

import "time"

// A Step is one step of a workflow. Only ID and Kind are required.
type Step struct {
	// ID is in kebab-case, and unique in the whole workflow.
	ID   string
	Kind Kind

	Name, Description string
	// Inputs is the mapping that gives a tool, a transform or a child workflow its input.
	// It is a map or a struct, or one reference, or a [Literal].
	Inputs any
	// OutputSchema is advice: an output that does not fit is noted in the run's log.
	OutputSchema Schema

	// Next is a step of the same list, or [End]. By default the following step is next.
	Next string
	// Compensation names the step that undoes this one if the run fails later. That
	// step runs only then, unless some route also leads to it.
	Compensation string

	Approval ApprovalClass
	// Timeout bounds each attempt.
	Timeout time.Duration
	Retry   Retry
}

// End is the route that finishes a list of steps.
const End = "$end"

// A Retry says how often a step is tried. The zero value leaves that to the tool, and
// then to the workflow.
type Retry struct {
	// MaxAttempts, from 1 to 20, includes the first.
	MaxAttempts int
	// Delay is the pause after a failure. It doubles each time if Exponential is set.
	Delay       time.Duration
	Exponential bool
}

// An ApprovalClass says when a person must agree before a step runs. The stricter of
// the tool's and the step's applies. A step with none has the workflow's.
type ApprovalClass string

// The approval classes.
const (
	AskNever    ApprovalClass = "auto"
	AskOnMutate ApprovalClass = "on-mutate" // if the tool has [ToolPolicy.Mutates]
	AskAlways   ApprovalClass = "always"
)

// DefineStep checks a step of a standard kind at once, and returns it. The error is a
// [*DefinitionError]. What the step says of other steps is checked by [Builder.Commit],
// which also checks all this again.
func DefineStep(s Step) (Step, error) {
	if kind, ok := s.Kind.(extension); ok {
		return s, &DefinitionError{Problems: []Problem{{Step: s.ID, Field: "Kind", Message: kind.name + " is not a standard kind"}}}
	}
	_, problems := Definition{ID: "step", Version: "0.0.0", Steps: []Step{s}}.render().checkFields()
	for i := range problems {
		problems[i].Workflow = ""
	}
	return s, errorOf(problems)
}

// Literal stands for v itself in a mapping, so that no string in v is read as a reference.
func Literal(v any) any { return map[string]any{"kind": "literal", "value": v} }

func (s Step) fields(r *renderer) object {
	defer r.enter(s.ID)()
	o := object{"id": s.ID}
	if s.Kind == nil {
		r.refuse("Kind", "the step has no kind")
		o["kind"], o["steps"] = "group", []object{}
	} else {
		o = s.Kind.fields(r).with("id", s.ID)
	}
	if _, waits := o["approvers"]; waits && s.Timeout != 0 {
		r.refuse("Timeout", "an approval has its own Timeout")
	}
	return o.with("name", s.Name).with("description", s.Description).
		with("inputs", r.data("Inputs", s.Inputs)).with("outputs", r.schema("OutputSchema", s.OutputSchema)).
		with("next", s.Next).with("compensation", s.Compensation).
		with("approval", s.Approval).with("timeout_ms", millis(s.Timeout)).with("retry", s.Retry.fields())
}

func (p Retry) fields() object {
	if p == (Retry{}) {
		return nil
	}
	o := object{"max_attempts": p.MaxAttempts, "backoff": "fixed"}
	if p.Exponential {
		o["backoff"] = "exponential"
	}
	return o.with("initial_ms", millis(p.Delay))
}
