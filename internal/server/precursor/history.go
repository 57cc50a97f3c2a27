package precursor

import (
	"context"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A Run is one run of a workflow.
type Run struct {
	ID            int64             `json:"id"`
	WorkflowID    int64             `json:"workflow_id"`
	Number        int               `json:"run_number"`
	Status        pipelines.Status  `json:"status" enum:"running,paused,awaiting_approval,completed,failed,cancelled"`
	Trigger       pipelines.Trigger `json:"trigger" enum:"manual,schedule,webhook"`
	Input         Text              `json:"input"`
	StartedAt     Time              `json:"started_at"`
	FinishedAt    Time              `json:"finished_at"`
	ResultSummary Text              `json:"result_summary"`
	Error         Text              `json:"error"`
	InputTokens   int64             `json:"total_input_tokens"`
	OutputTokens  int64             `json:"total_output_tokens"`
	Attempts      []Attempt         `json:"step_runs" nullable:"false"`
	BatonRunID    string            `json:"baton_run_id" doc:"Its id under /api/v1 and on the command line. A retry gives it a new one."`
}

// An Attempt is one coming of a run to a step.
type Attempt struct {
	ID           int64            `json:"id"`
	RunID        int64            `json:"run_id"`
	Position     int              `json:"position"`
	Kind         pipeline.Kind    `json:"kind"`
	Label        string           `json:"label"`
	AgentID      Int              `json:"agent_id"`
	AgentRunID   Int              `json:"agent_run_id"`
	AgentInline  bool             `json:"agent_inline"`
	Number       int              `json:"attempt"`
	Replay       bool             `json:"replay"`
	Status       pipelines.Status `json:"status" enum:"running,completed,failed,passed,awaiting_approval,skipped,blocked,cancelled"`
	Input        Text             `json:"input_context"`
	Output       Text             `json:"output_summary"`
	Verdict      Text             `json:"gate_verdict"`
	InputTokens  int64            `json:"input_tokens"`
	OutputTokens int64            `json:"output_tokens"`
	StartedAt    Time             `json:"started_at"`
	FinishedAt   Time             `json:"finished_at"`
}

func (h *handlers) runs(ctx context.Context, in *runsInput) ([]Run, error) {
	runs, err := h.desk.Runs(ctx, in.ID, min(max(in.Limit, 1), 100))
	if err != nil {
		return nil, err
	}
	shown := make([]Run, len(runs))
	for i, r := range runs {
		shown[i] = Run{
			ID: r.ID, WorkflowID: r.WorkflowID, Number: r.Number, Status: r.Status, Trigger: r.Trigger, Input: Text(r.Brief.Public()),
			StartedAt: at(r.Started), FinishedAt: at(r.Ended), ResultSummary: clipped(r.Summary, longestSummary), Error: clipped(r.Error, longestSummary),
			InputTokens: r.Usage.Sent(), OutputTokens: r.Usage.OutputTokens, Attempts: make([]Attempt, len(r.Attempts)), BatonRunID: r.Engine,
		}
		for j, a := range r.Attempts {
			shown[i].Attempts[j] = attemptOf(r.ID, a)
		}
	}
	return shown, nil
}

func attemptOf(run int64, a *pipelines.Attempt) Attempt {
	shown := Attempt{
		ID: a.ID, RunID: run, Position: a.Position, Kind: a.Step.Kind, Label: a.Step.Label, AgentID: Int(a.Step.AgentID), AgentInline: a.Step.Inline,
		Number: a.Number, Replay: a.Replay, Status: a.Status, Input: Text(a.Input), Output: Text(a.Output), Verdict: Text(a.Verdict),
		InputTokens: a.Usage.Sent(), OutputTokens: a.Usage.OutputTokens, StartedAt: at(a.Started), FinishedAt: at(a.Ended),
	}
	if a.Step.AgentID != 0 {
		shown.AgentRunID = Int(a.ID)
	}
	return shown
}

// An Event is something that an agent did in an attempt.
type Event struct {
	Kind       string     `json:"kind" enum:"turn_start,assistant_message,usage,tool_call,permission_request,turn_end,idle,aborted"`
	Text       Text       `json:"text"`
	ToolName   Text       `json:"tool_name"`
	ToolStatus Text       `json:"tool_status"`
	RequestID  Text       `json:"request_id"`
	Data       *EventData `json:"data"`
	At         Time       `json:"at"`
	AgentRunID int64      `json:"agent_run_id"`
}

// EventData has the details of a tool call, or of a model call's usage.
type EventData struct {
	_         struct{} `nullable:"true"`
	Server    string   `json:"server_name,omitempty"`
	Arguments any      `json:"arguments,omitempty"`
	Result    *Text    `json:"result,omitempty"`
	Success   *bool    `json:"success,omitempty"`
	Error     *Text    `json:"error,omitempty"`

	Model        string `json:"model,omitempty"`
	InputTokens  *int64 `json:"input_tokens,omitempty"`
	OutputTokens *int64 `json:"output_tokens,omitempty"`
}

func eventsOf(a *pipelines.Attempt) []Event {
	events := []Event{}
	if a.Step.Kind == pipeline.Approval {
		return events
	}
	for _, rec := range a.Records {
		for _, e := range eventsIn(a, rec) {
			e.At, e.AgentRunID = at(rec.Time), a.ID
			events = append(events, e)
		}
	}
	return events
}

func eventsIn(a *pipelines.Attempt, rec journal.Record) []Event {
	field := func(key string) string { return value.Text(value.Get(rec.Outputs, key)) }
	switch p := a.PermissionIn(rec); {
	case p != nil:
		data := &EventData{Server: p.Server, Arguments: p.Arguments}
		return []Event{{Kind: "permission_request", Text: Text(p.Title), ToolName: Text(p.Tool), RequestID: Text(p.ID), Data: data}}
	case rec.Kind == journal.Start:
		return []Event{{Kind: "turn_start"}}
	case rec.Usage.Calls > 0:
		usage := Event{Kind: "usage", Data: &EventData{Model: field("model"), InputTokens: new(rec.Usage.Sent()), OutputTokens: &rec.Usage.OutputTokens}}
		if field("text") == "" {
			return []Event{usage}
		}
		return []Event{{Kind: "assistant_message", Text: Text(field("text"))}, usage}
	case rec.Kind == journal.Part && strings.HasPrefix(rec.Name, agent.ToolPart):
		return []Event{toolEvent(field)}
	case rec.Kind == journal.Result && rec.Status == journal.Completed:
		return []Event{{Kind: "turn_end"}, {Kind: "idle"}}
	case rec.Kind == journal.Result:
		return []Event{{Kind: "aborted", Text: Text(a.Error)}}
	}
	return nil
}

func toolEvent(field func(string) string) Event {
	const longestResult = 4000
	data := &EventData{Server: field("server"), Result: new(clipped(field("text"), longestResult)), Success: new(field("failed") == ""), Error: new(Text)}
	e := Event{Kind: "tool_call", ToolName: Text(field("tool")), ToolStatus: "done", RequestID: Text(field("id")), Data: data}
	if !*data.Success {
		e.ToolStatus, data.Error = "error", data.Result
	}
	var err error
	if data.Arguments, err = value.Parse(field("arguments")); err != nil {
		data.Arguments = field("arguments")
	}
	return e
}
