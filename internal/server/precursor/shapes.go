package precursor

import (
	"context"
	"errors"
	"strings"

	"github.com/baton/baton/internal/action/objective/directive"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
)

// A Workflow is a stored workflow, with how its newest run stands.
type Workflow struct {
	ID                 int64            `json:"id"`
	Name               string           `json:"name"`
	Description        Text             `json:"description"`
	Icon               Text             `json:"icon"`
	Color              Text             `json:"color"`
	Status             pipelines.Status `json:"status" enum:"draft,idle,running,paused,awaiting_approval,completed,failed,cancelled"`
	ClearArtifacts     bool             `json:"clear_artifacts"`
	MaxLoops           int              `json:"max_loops"`
	StepTimeoutSeconds Int              `json:"step_timeout_seconds"`
	RoleID             Int              `json:"role_id"`
	ApprovalPolicy     Text             `json:"approval_policy"`

	CurrentStepID Int  `json:"current_step_id"`
	CurrentRunID  Int  `json:"current_run_id"`
	RunCount      int  `json:"run_count"`
	ResultSummary Text `json:"result_summary"`
	Error         Text `json:"error"`
	LastRunAt     Time `json:"last_run_at"`
	FinishedAt    Time `json:"finished_at"`
	ArchivedAt    Time `json:"archived_at"`
	CreatedAt     Time `json:"created_at"`
	UpdatedAt     Time `json:"updated_at"`

	ScheduleEnabled bool `json:"schedule_enabled"`
	Rule
	Rules        []Rule `json:"rules" nullable:"false"`
	NextRunAt    Time   `json:"next_run_at"`
	WebhookToken Text   `json:"webhook_token"`
	Queued       int    `json:"queued" doc:"Webhook deliveries that wait for the run in flight."`

	Steps    []Step            `json:"steps" nullable:"false"`
	Warnings []catalog.Warning `json:"warnings,omitempty" doc:"What a save has repaired."`
}

// A Rule is one recurrence of a schedule.
type Rule struct {
	IntervalSeconds *int   `json:"interval_seconds"`
	RunAtMinute     *int   `json:"run_at_minute"`
	Timezone        string `json:"timezone"`
	DaysOfWeek      int    `json:"days_of_week"`
}

func ruleOf(s pipeline.Schedule) Rule {
	return Rule{s.IntervalSeconds, s.RunAtMinute, s.Timezone, s.DaysOfWeek}
}

// A Step is one position of a workflow.
type Step struct {
	ID             int64         `json:"id"`
	WorkflowID     int64         `json:"workflow_id"`
	Position       int           `json:"position"`
	AgentID        Int           `json:"agent_id"`
	Name           Text          `json:"name"`
	Kind           pipeline.Kind `json:"kind" enum:"task,inline,gate,approval"`
	Instructions   Text          `json:"instructions"`
	OnError        string        `json:"on_error"`
	MaxRetries     int           `json:"max_retries"`
	OnFailPosition *int          `json:"on_fail_position"`
	OnReject       string        `json:"on_reject"`
	OnUnclear      string        `json:"on_unclear"`
	ContextMode    string        `json:"context_mode"`
	ContextSources Text          `json:"context_sources"`
	UseMCP         *bool         `json:"use_mcp"`
	UseSkills      *bool         `json:"use_skills"`
	UseMemory      *bool         `json:"use_memory"`
	MCPServers     *string       `json:"mcp_servers"`
	AttemptCount   int           `json:"attempt_count"`
	RetryCount     int           `json:"retry_count"`
	Agent          *StepAgent    `json:"agent"`
}

// A StepAgent is the agent of a step.
type StepAgent struct {
	_ struct{} `nullable:"true"`
	Activity
}

// An Activity is an agent, and how its newest attempt stands.
type Activity struct {
	ID                int64       `json:"id"`
	PublicID          string      `json:"public_id"`
	Title             string      `json:"title"`
	Task              string      `json:"task_prompt"`
	Inline            bool        `json:"inline"`
	Status            string      `json:"status" enum:"waiting,running,needs_approval,blocked,completed,failed,cancelled"`
	Progress          *int        `json:"progress"`
	ProgressLabel     Text        `json:"progress_label"`
	ResultSummary     Text        `json:"result_summary"`
	ActiveNarration   Text        `json:"active_narration"`
	BlockedQuestion   Text        `json:"blocked_question"`
	PendingPermission *Permission `json:"pending_permission"`
	FinishedAt        Time        `json:"finished_at"`
	UpdatedAt         Time        `json:"updated_at"`
}

// A Permission is an agent's request to use a tool.
type Permission struct {
	_         struct{} `nullable:"true"`
	RequestID string   `json:"request_id"`
	Title     string   `json:"title"`
	Data      ToolUse  `json:"data"`
}

// A ToolUse is the call that a permission is asked for.
type ToolUse struct {
	Type      string `json:"type" enum:"mcp"`
	RequestID string `json:"request_id"`
	Title     string `json:"title"`
	Server    string `json:"server"`
	Tool      string `json:"tool"`
	Arguments any    `json:"arguments"`
}

func activityOf(agent *catalog.Agent, a *pipelines.Attempt) Activity {
	const longestNarration = 160
	shown := Activity{
		ID: agent.ID, PublicID: agent.PublicID, Title: agent.Title, Task: agent.Task, Inline: agent.Inline,
		Status: "waiting", UpdatedAt: at(agent.Updated),
	}
	if a == nil {
		return shown
	}
	said := a.Said()
	shown.Status, shown.Progress, shown.ProgressLabel = string(a.Status), said.Progress, Text(said.Label)
	shown.FinishedAt, shown.BlockedQuestion = at(a.Ended), clipped(a.Question, longestSummary)
	switch p := a.Permission; {
	case p != nil:
		shown.Status = "needs_approval"
		shown.PendingPermission = &Permission{RequestID: p.ID, Title: p.Title, Data: ToolUse{"mcp", p.ID, p.Title, p.Server, p.Tool, p.Arguments}}
	case a.Status == pipelines.Running:
		shown.ActiveNarration = clipped(said.Output, longestNarration)
	case a.Verdict != directive.Unclear:
		word := map[directive.Verdict]string{directive.Pass: "Passed", directive.Fail: "Rejected"}[a.Verdict]
		shown.Status, shown.ResultSummary = "completed", clipped(strings.TrimSuffix(word+" — "+a.Output, " — "), longestSummary)
	case a.Status == pipelines.Completed:
		shown.ResultSummary = clipped(a.Output, longestSummary)
	}
	return shown
}

func (h *handlers) show(ctx context.Context, s *pipelines.Standing) (*Workflow, error) {
	w := &Workflow{
		ID: s.ID, Name: s.Name, Description: Text(s.Description), Icon: Text(s.Icon), Color: Text(s.Color), Status: s.Status,
		ClearArtifacts: s.ClearArtifacts, MaxLoops: s.MaxLoops, StepTimeoutSeconds: Int(s.StepTimeoutSeconds),
		RoleID: Int(s.RoleID), ApprovalPolicy: Text(s.ApprovalPolicy),
		ArchivedAt: at(s.Archived), CreatedAt: at(s.Created), UpdatedAt: at(s.Changed()),
		ScheduleEnabled: s.Schedule.Enabled, Rule: ruleOf(s.Schedule.First()), Rules: []Rule{}, NextRunAt: at(s.Schedule.Next),
		WebhookToken: Text(s.WebhookToken), Steps: make([]Step, len(s.Steps)),
	}
	for _, rule := range s.Schedule.Rules {
		w.Rules = append(w.Rules, ruleOf(rule))
	}
	if run := s.Run; run != nil {
		w.CurrentRunID, w.RunCount, w.LastRunAt, w.FinishedAt = Int(run.ID), run.Number, at(run.Started), at(run.Ended)
		w.ResultSummary, w.Error = clipped(run.Summary, longestSummary), clipped(run.Error, longestSummary)
	}
	var err error
	if w.Queued, err = h.desk.Queued(ctx, s.Workflow); err != nil {
		return nil, err
	}
	run := &pipelines.Run{} // one of earlier steps says nothing of these
	if s.RanTheseSteps() {
		run = s.Run
	}
	if run.Status.InFlight() {
		w.CurrentStepID = Int(s.Steps[s.Current()].ID)
	}
	newest := map[int]*pipelines.Attempt{}
	for _, a := range run.Attempts {
		newest[a.Position] = a
	}
	for position := range s.Steps {
		step, err := h.showStep(ctx, s.Workflow, position, newest[position])
		if err != nil {
			return nil, err
		}
		step.AttemptCount, step.RetryCount = run.LoopBacks[position], run.Retries[position]
		w.Steps[position] = step
	}
	return w, nil
}

func (h *handlers) showStep(ctx context.Context, w *catalog.Workflow, position int, newest *pipelines.Attempt) (Step, error) {
	step := w.Steps[position]
	shown := Step{
		ID: step.ID, WorkflowID: w.ID, Position: position, AgentID: Int(step.AgentID), Name: Text(step.Name), Kind: step.Kind,
		Instructions: Text(step.Instructions), OnError: step.OnError, MaxRetries: step.MaxRetries, OnFailPosition: step.OnFailPosition,
		OnReject: step.OnReject, OnUnclear: "fail", ContextMode: step.ContextMode, ContextSources: Text(step.ContextSources),
		UseMCP: step.UseMCP, UseSkills: step.UseSkills, UseMemory: step.UseMemory, MCPServers: step.MCPServers,
	}
	if step.PassUnclear {
		shown.OnUnclear = "pass"
	}
	if step.AgentID == 0 {
		return shown, nil
	}
	agent, err := catalog.GetAgent(h.store.Docs(ctx), step.AgentID)
	if _, gone := errors.AsType[*catalog.Error](err); gone { // just now
		return shown, nil
	} else if err == nil {
		shown.Agent = &StepAgent{Activity: activityOf(agent, newest)}
	}
	return shown, err
}
