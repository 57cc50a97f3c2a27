// Package pipeline reads and writes Precursor's transfer documents, and compiles
// a workflow in one to a program.
//
// The JSON form of the types in this file is stored, in the catalog and with runs.
package pipeline

// A Document is a workflow with the agents that it uses, or one agent alone.
type Document struct {
	Agents []Agent `json:"agents"`
	// Workflow is nil in an agent document.
	Workflow *Workflow `json:"workflow,omitempty"`
}

// An Agent is a standing objective, and how to pursue it.
type Agent struct {
	AgentOptions
	Role *Role `json:"role,omitempty"`
}

// AgentOptions are all of an agent that refers to nothing else.
type AgentOptions struct {
	ExportID string `json:"export_id,omitempty"`
	Title    string `json:"title"`
	Task     string `json:"task"`
	Model    string `json:"model,omitempty"`

	UseMCP    bool `json:"use_mcp"`
	UseSkills bool `json:"use_skills"`
	UseMemory bool `json:"use_memory"`

	// Autonomy has the agent prompted to go on, up to MaxSteps more turns.
	Autonomy   bool `json:"autonomy_enabled"`
	MaxSteps   int  `json:"max_steps"`
	MaxRetries int  `json:"max_retries"`
	// TokenBudget covers the agent's whole life. Zero is no limit.
	TokenBudget    int64  `json:"token_budget,omitempty"`
	ApprovalPolicy string `json:"approval_policy,omitempty"`
	// Inline marks an agent that belongs to one step.
	Inline bool `json:"inline"`
	// Schedule is only carried from an import to the next export.
	Schedule *Schedule `json:"schedule,omitempty"`
}

// A Role opens the system text.
type Role struct {
	Name         string `json:"name"`
	SystemPrompt string `json:"system_prompt"`
}

// A Schedule is a recurrence, without a word on whether it is enabled.
type Schedule struct {
	IntervalSeconds *int   `json:"interval_seconds"`
	RunAtMinute     *int   `json:"run_at_minute"`
	Timezone        string `json:"timezone"`
	DaysOfWeek      int    `json:"days_of_week"`
	// ClearContext is for agents only.
	ClearContext *bool `json:"clear_context,omitempty"`
}

// A Workflow is a list of steps.
type Workflow struct {
	WorkflowOptions
	Role     *Role     `json:"role,omitempty"`
	Schedule *Schedule `json:"schedule,omitempty"`
	// MoreSchedules are the rules after the first, which Precursor's files cannot hold.
	MoreSchedules []Schedule `json:"more_schedules,omitempty"`
	Steps         []Step     `json:"steps"`
}

// WorkflowOptions are all of a workflow that refers to nothing else.
type WorkflowOptions struct {
	ExportID       string `json:"export_id,omitempty"`
	Name           string `json:"name"`
	Description    string `json:"description,omitempty"`
	Icon           string `json:"icon,omitempty"`
	Color          string `json:"color,omitempty"`
	ClearArtifacts bool   `json:"clear_artifacts"`
	MaxLoops       int    `json:"max_loops"`
	// StepTimeoutSeconds is the watchdog. Zero is none.
	StepTimeoutSeconds int    `json:"step_timeout_seconds,omitempty"`
	ApprovalPolicy     string `json:"approval_policy,omitempty"`
}

// A Step is one position of a workflow.
type Step struct {
	StepOptions
	// Agent is an index into the document's agents. It is nil for an approval, and
	// for a step whose agent has been deleted, which a run passes over.
	Agent *int `json:"agent,omitempty"`
}

// StepOptions are all of a step but its agent. Each choice is one of its constants.
type StepOptions struct {
	Name         string `json:"name,omitempty"`
	Kind         Kind   `json:"kind"`
	Instructions string `json:"instructions,omitempty"`

	OnError        string `json:"on_error"`
	MaxRetries     int    `json:"max_retries"`
	OnFailPosition *int   `json:"on_fail_position,omitempty"`
	OnReject       string `json:"on_reject"`
	// PassUnclear is on_unclear: pass, which lets a gate without a verdict pass.
	PassUnclear bool `json:"pass_unclear,omitempty"`

	ContextMode    string `json:"context_mode"`
	ContextSources string `json:"context_sources,omitempty"`

	// Where one of these is nil, the agent's own setting holds.
	UseMCP    *bool `json:"use_mcp,omitempty"`
	UseSkills *bool `json:"use_skills,omitempty"`
	UseMemory *bool `json:"use_memory,omitempty"`
	// MCPServers lists names between commas. Nil admits every server.
	MCPServers *string `json:"mcp_servers,omitempty"`
}

// A Kind says what a step does.
type Kind string

// The kinds of step.
const (
	Task     Kind = "task"
	Inline   Kind = "inline"
	Gate     Kind = "gate"
	Approval Kind = "approval"
)

// Produces reports whether such a step has an output that later steps inherit.
func (k Kind) Produces() bool { return k == Task || k == Inline }

// The choices of on_error, on_reject and context_mode. The first of each is its default.
const (
	Fail     = "fail"
	Retry    = "retry"
	Continue = "continue"

	Rework = "rework"
	Stop   = "stop"
	Skip   = "skip"

	Auto     = "auto"
	Selected = "selected"
	None     = "none"
)
