package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// A Step is one position of a workflow.
type Step struct {
	ID int64 `json:"id"`
	// AgentID is zero for an approval, and once the agent has been deleted.
	AgentID int64 `json:"agent_id,omitempty"`
	pipeline.StepOptions
}

// A StepInput describes a step, and either names its agent or describes that too.
type StepInput struct {
	AgentID  int64   `json:"agent_id,omitempty" nullable:"true" doc:"An existing agent. One that is private to another step is copied."`
	Task     string  `json:"task,omitempty" nullable:"true" doc:"The objective of a new agent, or a new objective for the private agent in agent_id."`
	Reusable bool    `json:"reusable,omitempty" nullable:"true" doc:"With task: list the agent for other workflows to use, and keep it when the step goes."`
	Title    string  `json:"title,omitempty" nullable:"true" maxLength:"200" doc:"With task: the agent's title."`
	Model    *string `json:"model,omitempty" nullable:"true" doc:"With task: the agent's model. An empty one is the default model."`

	Name         string `json:"name,omitempty" nullable:"true" maxLength:"200"`
	Kind         string `json:"kind,omitempty" nullable:"true" doc:"task (the default), inline, gate or approval."`
	Instructions string `json:"instructions,omitempty" nullable:"true" maxLength:"8000"`

	OnError        string  `json:"on_error,omitempty" nullable:"true" doc:"fail, retry or continue. Anything else is taken as fail."`
	MaxRetries     int     `json:"max_retries,omitempty" nullable:"true" minimum:"0" maximum:"10"`
	OnFailPosition *int    `json:"on_fail_position,omitempty" nullable:"true" doc:"The step, counted from 0, to which a gate or an approval sends work back."`
	OnReject       string  `json:"on_reject,omitempty" nullable:"true" doc:"rework, stop or skip. Anything else is taken as rework."`
	OnUnclear      Unclear `json:"on_unclear,omitempty" doc:"What becomes of a gate that gives no verdict. By default it fails."`

	ContextMode    string `json:"context_mode,omitempty" nullable:"true" doc:"auto, selected or none. Anything else is taken as auto."`
	ContextSources string `json:"context_sources,omitempty" nullable:"true" maxLength:"200" doc:"For selected: positions, between commas."`

	UseMCP     *bool   `json:"use_mcp,omitempty" nullable:"true" doc:"Null leaves it to the agent."`
	UseSkills  *bool   `json:"use_skills,omitempty" nullable:"true" doc:"Null leaves it to the agent."`
	UseMemory  *bool   `json:"use_memory,omitempty" nullable:"true" doc:"Null leaves it to the agent."`
	MCPServers *string `json:"mcp_servers,omitempty" nullable:"true" maxLength:"400" doc:"Names, between commas. Null admits every server, and an empty list none."`
}

// Unclear says what becomes of a gate that gives no verdict.
type Unclear string

// Schema implements [huma.SchemaProvider].
func (Unclear) Schema(huma.Registry) *huma.Schema { return optionalChoice("fail", "pass") }

// An author turns the steps of one request into stored steps and agents.
type author struct {
	docs     *store.Docs
	settings Settings
	// own holds the agents of the old steps.
	own map[int64]bool
	// claimed holds the private agents that a step has taken, as they were before.
	claimed  map[int64]Agent
	position int
	warnings []Warning
}

func (w *Workflow) authorSteps(d *store.Docs, inputs []StepInput) ([]Warning, error) {
	settings, err := GetSettings(d)
	if err != nil {
		return nil, err
	}
	au := author{docs: d, settings: settings, own: agentsOf(w.Steps), claimed: map[int64]Agent{}}
	steps := make([]Step, len(inputs))
	for i, in := range inputs {
		au.position = i
		if steps[i].StepOptions, err = au.options(in); err != nil {
			return nil, err
		}
		if steps[i].AgentID, err = au.agent(in); err != nil {
			return nil, err
		}
	}
	return au.warnings, w.replaceSteps(d, steps)
}

func (au *author) field(name string) string { return fmt.Sprintf("steps[%d].%s", au.position, name) }

func (au *author) repaired(format string, args ...any) {
	au.warnings = append(au.warnings, Warning{"repaired", fmt.Sprintf(format, args...)})
}

func (au *author) options(in StepInput) (pipeline.StepOptions, error) {
	options := pipeline.StepOptions{
		Name:           strings.TrimSpace(in.Name),
		Kind:           cmp.Or(pipeline.Kind(in.Kind), pipeline.Task),
		Instructions:   in.Instructions,
		OnError:        au.choice("on_error", in.OnError, pipeline.Fail, pipeline.Retry, pipeline.Continue),
		MaxRetries:     in.MaxRetries,
		OnFailPosition: in.OnFailPosition,
		OnReject:       au.choice("on_reject", in.OnReject, pipeline.Rework, pipeline.Stop, pipeline.Skip),
		PassUnclear:    in.OnUnclear == "pass",
		ContextMode:    au.choice("context_mode", in.ContextMode, pipeline.Auto, pipeline.Selected, pipeline.None),
		ContextSources: in.ContextSources,
		UseMCP:         orOff(in.UseMCP, au.settings.UseMCP),
		UseSkills:      orOff(in.UseSkills, au.settings.UseSkills),
		UseMemory:      orOff(in.UseMemory, au.settings.UseMemory),
		MCPServers:     tidyServers(in.MCPServers),
	}
	kinds := []string{string(pipeline.Task), string(pipeline.Inline), string(pipeline.Gate), string(pipeline.Approval)}
	if !slices.Contains(kinds, string(options.Kind)) {
		return options, refuse(OutOfRange, au.field("kind"), "unknown step kind %q: %s", in.Kind, diag.Suggestion(in.Kind, kinds))
	}
	return options, nil
}

// choice returns the word if it is one of the choices, and otherwise the first of them.
func (au *author) choice(field, word string, choices ...string) string {
	if slices.Contains(choices, word) {
		return word
	}
	if word != "" {
		au.repaired("%s: unknown value %q is taken as %q; %s", au.field(field), word, choices[0], diag.Suggestion(word, choices))
	}
	return choices[0]
}

func tidyServers(list *string) *string {
	if list == nil {
		return nil
	}
	return new(strings.Join(pipeline.Servers(*list), ","))
}

// orOff fills in a default of false. One of true leaves the matter to the agent.
func orOff(sent *bool, byDefault bool) *bool {
	if sent == nil && !byDefault {
		return new(false)
	}
	return sent
}

// agent returns the id of a step's agent, which it makes, copies or rewrites as needed.
func (au *author) agent(in StepInput) (int64, error) {
	task := strings.TrimSpace(in.Task)
	switch bare := task == "" && in.AgentID == 0; {
	case in.Kind == string(pipeline.Approval):
		if !bare {
			au.repaired("%s: an approval runs no agent, so this one is left out", au.field("agent_id"))
		}
		return 0, nil
	case bare:
		return 0, refuse(Invalid, au.field("agent_id"), "Step %d needs an agent_id or a task", au.position)
	}
	a, err := au.claim(in.AgentID)
	switch {
	case err != nil:
		return 0, err
	case task != "":
		if a == nil || !a.Inline {
			a = newAgent()
		}
		a.describe(in, task)
	case a == nil:
		return 0, refuse(Missing, au.field("agent_id"), "Agent %d not found", in.AgentID)
	case a.ID != 0:
		return a.ID, nil
	}
	err = a.save(au.docs)
	return a.ID, err
}

// claim returns the agent with that id, or nil. If it is private to another
// workflow or to an earlier step, the result is a copy that has no id yet.
func (au *author) claim(id int64) (*Agent, error) {
	if a, taken := au.claimed[id]; taken {
		return &Agent{AgentOptions: a.AgentOptions, RoleID: a.RoleID}, nil
	}
	a, err := agents.Get(au.docs, id)
	if a == nil || !a.Inline {
		return a, err
	}
	au.claimed[id] = *a
	if !au.own[id] {
		return au.claim(id)
	}
	return a, nil
}

// describe gives an agent what a step says of it.
func (a *Agent) describe(in StepInput, task string) {
	first, second := in.Name, in.Title
	if in.Reusable {
		first, second = second, first
	}
	a.Title = cmp.Or(strings.TrimSpace(first), strings.TrimSpace(second), titleFor(task))
	a.Task, a.Inline = task, !in.Reusable
	if in.Model != nil {
		a.Model = strings.TrimSpace(*in.Model)
	}
}
