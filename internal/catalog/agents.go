package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// An Agent is a stored objective. A private one, marked Inline, belongs to one
// workflow and goes when no step of it is left to use it.
type Agent struct {
	ID       int64  `json:"id"`
	PublicID string `json:"public_id"`
	pipeline.AgentOptions
	RoleID  int64     `json:"role_id,omitempty"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Key is a name for the agent that never changes.
func (a Agent) Key() string { return AgentKey(a.ID) }

// AgentKey returns the [Agent.Key] of the agent with that id.
func AgentKey(id int64) string { return fmt.Sprint("agent ", id) }

// Place implements [store.Document].
func (a Agent) Place() store.Place {
	place := store.Place{ID: a.ID, Name: a.PublicID}
	if !a.Inline {
		place.Parent = reusable
	}
	return place
}

const (
	agents store.Collection[Agent] = "agent"
	// reusable is the parent of the agents that are not private.
	reusable = "reusable"
)

// An AgentInput asks for a new reusable agent.
type AgentInput struct {
	Task           string `json:"task" minLength:"1" doc:"The agent's standing objective."`
	Title          string `json:"title,omitempty" nullable:"true" maxLength:"200" doc:"By default, the start of the task."`
	Model          string `json:"model,omitempty" nullable:"true"`
	RoleID         int64  `json:"role_id,omitempty" nullable:"true"`
	UseMCP         *bool  `json:"use_mcp,omitempty" nullable:"true" doc:"True by default."`
	UseSkills      *bool  `json:"use_skills,omitempty" nullable:"true" doc:"True by default."`
	UseMemory      *bool  `json:"use_memory,omitempty" nullable:"true" doc:"True by default."`
	Autonomy       bool   `json:"autonomy_enabled,omitempty" nullable:"true" doc:"Whether the agent is prompted to go on until it is done."`
	MaxSteps       *int   `json:"max_steps,omitempty" nullable:"true" minimum:"1" maximum:"100" doc:"How often it may be prompted to go on. 12 by default."`
	MaxRetries     int    `json:"max_retries,omitempty" nullable:"true" minimum:"0" maximum:"10"`
	TokenBudget    int64  `json:"token_budget,omitempty" nullable:"true" minimum:"1" doc:"The tokens that it may spend in its whole life."`
	ApprovalPolicy Policy `json:"approval_policy,omitempty"`
	Start          *bool  `json:"start,omitempty" nullable:"true" doc:"Whether it runs by itself at once. True by default."`
}

// Starts reports whether the caller is to run the new agent.
func (in AgentInput) Starts() bool { return in.Start == nil || *in.Start }

// An AgentPatch changes an agent. Null changes nothing, unless a field says so.
type AgentPatch struct {
	Task           *string          `json:"task,omitempty" nullable:"true" minLength:"1"`
	Title          *string          `json:"title,omitempty" nullable:"true" minLength:"1" maxLength:"200"`
	Model          Nullable[string] `json:"model,omitzero" doc:"Null clears it."`
	RoleID         *int64           `json:"role_id,omitempty" nullable:"true" doc:"0 clears it."`
	UseMCP         *bool            `json:"use_mcp,omitempty" nullable:"true"`
	UseSkills      *bool            `json:"use_skills,omitempty" nullable:"true"`
	UseMemory      *bool            `json:"use_memory,omitempty" nullable:"true"`
	Autonomy       *bool            `json:"autonomy_enabled,omitempty" nullable:"true"`
	MaxSteps       *int             `json:"max_steps,omitempty" nullable:"true" minimum:"1" maximum:"100"`
	MaxRetries     *int             `json:"max_retries,omitempty" nullable:"true" minimum:"0" maximum:"10"`
	TokenBudget    Nullable[int64]  `json:"token_budget,omitzero" minimum:"1" doc:"Null clears it."`
	ApprovalPolicy Nullable[Policy] `json:"approval_policy,omitzero" doc:"Null clears it."`
}

// Agents returns the reusable agents, newest first.
func Agents(d *store.Docs) ([]*Agent, error) {
	list, err := agents.Under(d, reusable)
	slices.Reverse(list)
	return list, err
}

// GetAgent returns an agent, private or not, or refuses as [Missing].
func GetAgent(d *store.Docs, id int64) (*Agent, error) {
	return get(d, agents, id, fmt.Sprintf("Agent %d not found", id))
}

// FindAgent is [GetAgent] for an id or a public id.
func FindAgent(d *store.Docs, ref string) (*Agent, error) {
	if id, err := strconv.ParseInt(ref, 10, 64); err == nil {
		return GetAgent(d, id)
	}
	a, err := agents.Named(d, strings.ToLower(ref))
	if a == nil && err == nil {
		return nil, refuse(Missing, "", "Agent not found")
	}
	return a, err
}

// CreateAgent adds a reusable agent. It does not start it.
func CreateAgent(d *store.Docs, in AgentInput) (*Agent, error) {
	a := newAgent()
	a.Title = cmp.Or(strings.TrimSpace(in.Title), titleFor(in.Task))
	a.Model, a.Autonomy, a.MaxRetries = in.Model, in.Autonomy, in.MaxRetries
	a.TokenBudget, a.ApprovalPolicy = in.TokenBudget, string(in.ApprovalPolicy)
	return a.patch(d, AgentPatch{
		Task: &in.Task, RoleID: &in.RoleID, MaxSteps: in.MaxSteps,
		UseMCP: in.UseMCP, UseSkills: in.UseSkills, UseMemory: in.UseMemory,
	})
}

func newAgent() *Agent {
	return &Agent{AgentOptions: pipeline.AgentOptions{UseMCP: true, UseSkills: true, UseMemory: true, MaxSteps: 12}}
}

func titleFor(task string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(task), "\n")
	return shorten(line, 80)
}

// PatchAgent changes an agent, for every workflow that uses it.
func PatchAgent(d *store.Docs, id int64, p AgentPatch) (*Agent, error) {
	a, err := GetAgent(d, id)
	if err != nil {
		return nil, err
	}
	return a.patch(d, p)
}

func (a *Agent) patch(d *store.Docs, p AgentPatch) (*Agent, error) {
	set(&a.UseMCP, p.UseMCP)
	set(&a.UseSkills, p.UseSkills)
	set(&a.UseMemory, p.UseMemory)
	set(&a.Autonomy, p.Autonomy)
	set(&a.MaxSteps, p.MaxSteps)
	set(&a.MaxRetries, p.MaxRetries)
	a.Model = strings.TrimSpace(p.Model.or(a.Model))
	a.TokenBudget = p.TokenBudget.or(a.TokenBudget)
	a.ApprovalPolicy = string(p.ApprovalPolicy.or(Policy(a.ApprovalPolicy)))
	err := cmp.Or(setText(&a.Task, p.Task, "task"), setText(&a.Title, p.Title, "title"), setRole(d, &a.RoleID, p.RoleID))
	if err != nil {
		return nil, err
	}
	return a, a.save(d)
}

// save stores the agent as changed just now. A new one is given its ids.
func (a *Agent) save(d *store.Docs) (err error) {
	a.Updated = time.Now().UTC()
	if a.ID == 0 {
		a.PublicID, a.Created = uuid.NewString(), a.Updated
		if a.ID, err = agents.NextID(d); err != nil {
			return err
		}
	}
	return agents.Put(d, a)
}

// DeleteAgent removes an agent. The steps that used it stay, without one.
func DeleteAgent(d *store.Docs, id int64) error {
	if _, err := GetAgent(d, id); err != nil {
		return err
	}
	users, err := UsersOf(d, id)
	if err != nil {
		return err
	}
	for _, user := range users {
		_, err := changeWorkflow(d, user, func(w *Workflow) {
			for i, step := range w.Steps {
				if step.AgentID == id {
					w.Steps[i].AgentID = 0
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return cmp.Or(uses.Clear(d, AgentKey(id)), agents.Delete(d, id))
}
