package precursor

import (
	"context"
	"net/http"

	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
)

// An Agent is a stored agent, with how its newest attempt anywhere stands.
type Agent struct {
	Activity
	Model          Text  `json:"model"`
	RoleID         Int   `json:"role_id"`
	UseMCP         bool  `json:"use_mcp"`
	UseSkills      bool  `json:"use_skills"`
	UseMemory      bool  `json:"use_memory"`
	Autonomy       bool  `json:"autonomy_enabled"`
	MaxSteps       int   `json:"max_steps"`
	MaxRetries     int   `json:"max_retries"`
	TokenBudget    Int   `json:"token_budget"`
	ApprovalPolicy Text  `json:"approval_policy"`
	Error          Text  `json:"error"`
	InputTokens    int64 `json:"total_input_tokens"`
	OutputTokens   int64 `json:"total_output_tokens"`
	WorkflowCount  int   `json:"workflow_count"`
	ArchivedAt     Time  `json:"archived_at"`
	CreatedAt      Time  `json:"created_at"`
	BatonRunID     Text  `json:"baton_run_id" doc:"The run of that attempt, under /api/v1 and on the command line."`
}

// A User is a workflow that uses an agent.
type User struct {
	ID     int64            `json:"id"`
	Name   string           `json:"name"`
	Icon   Text             `json:"icon"`
	Status pipelines.Status `json:"status"`
}

// An Artifact is something that an agent has published.
type Artifact struct {
	ID         int64  `json:"id"`
	AgentID    int64  `json:"agent_id"`
	AgentRunID Int    `json:"agent_run_id"`
	Key        string `json:"key" enum:"output,result"`
	Kind       string `json:"kind" enum:"text"`
	Title      string `json:"title"`
	Content    string `json:"content"`
	CreatedAt  Time   `json:"created_at"`
	UpdatedAt  Time   `json:"updated_at"`
}

// ByRef names an agent.
type ByRef struct {
	Ref string `path:"ref" doc:"An agent's id or public_id."`
}

type agentPatchInput struct {
	ByRef
	Body catalog.AgentPatch
}

// ofAgent declares an operation that reads something of one agent.
func ofAgent[Out any](api rest.API, h *handlers, op rest.Op, read func(context.Context, *pipelines.Career) (Out, error)) {
	rest.Answer(api, op, func(ctx context.Context, in *ByRef) (out Out, err error) {
		career, err := h.desk.Career(ctx, in.Ref)
		if err != nil {
			return out, err
		}
		return read(ctx, career)
	})
}

func (h *handlers) registerAgents(api rest.API) {
	rest.Answer(api, op("GET /api/agents", "list-agents", "List the reusable agents, newest first"), func(ctx context.Context, _ *rest.None) ([]Agent, error) {
		careers, err := h.desk.Careers(ctx)
		agents := make([]Agent, len(careers))
		for i, career := range careers {
			agents[i] = agentOf(career)
		}
		return agents, err
	})
	rest.Answer(api, withStatus(http.StatusCreated, op("POST /api/agents", "create-agent", "Create an agent, which runs by itself unless start is false")), h.createAgent)
	ofAgent(api, h, op("GET /api/agents/{ref}", "get-agent", "Get an agent"), func(_ context.Context, c *pipelines.Career) (Agent, error) { return agentOf(c), nil })
	rest.Answer(api, op("PATCH /api/agents/{ref}", "patch-agent", "Change an agent"), func(ctx context.Context, in *agentPatchInput) (Agent, error) {
		if err := h.desk.PatchAgent(ctx, in.Ref, in.Body); err != nil {
			return Agent{}, err
		}
		return h.getAgent(ctx, in.Ref)
	})
	rest.Do(api, op("DELETE /api/agents/{ref}", "delete-agent", "Delete an agent; runs then pass over its steps"), func(ctx context.Context, in *ByRef) error {
		return h.desk.DeleteAgent(ctx, in.Ref)
	})
	ofAgent(api, h, op("GET /api/agents/{ref}/workflows", "agent-workflows", "List the workflows that use an agent"), func(_ context.Context, c *pipelines.Career) ([]User, error) {
		users := []User{}
		for _, s := range c.Users {
			users = append(users, User{s.ID, s.Name, Text(s.Icon), s.Status})
		}
		return users, nil
	})
	ofAgent(api, h, op("GET /api/agents/{ref}/artifacts", "agent-artifacts", "List what an agent has on the boards"), h.artifacts)
}

func agentOf(c *pipelines.Career) Agent {
	shown := Agent{
		Activity: activityOf(c.Agent, c.Newest), Model: Text(c.Model), RoleID: Int(c.RoleID),
		UseMCP: c.UseMCP, UseSkills: c.UseSkills, UseMemory: c.UseMemory, Autonomy: c.Autonomy, MaxSteps: c.MaxSteps, MaxRetries: c.MaxRetries,
		TokenBudget: Int(c.TokenBudget), ApprovalPolicy: Text(c.ApprovalPolicy),
		InputTokens: c.Usage.Sent(), OutputTokens: c.Usage.OutputTokens, WorkflowCount: len(c.Users), CreatedAt: at(c.Created), BatonRunID: Text(c.Engine),
	}
	if c.Newest != nil {
		shown.Error = clipped(c.Newest.Error, longestSummary)
	} else if c.Busy {
		shown.Status = string(pipelines.Running)
	}
	return shown
}

func (h *handlers) getAgent(ctx context.Context, ref string) (Agent, error) {
	career, err := h.desk.Career(ctx, ref)
	if err != nil {
		return Agent{}, err
	}
	return agentOf(career), nil
}

func (h *handlers) createAgent(ctx context.Context, in *struct{ Body catalog.AgentInput }) (Agent, error) {
	a, err := store.Edit(h.store, func(d *store.Docs) (*catalog.Agent, error) { return catalog.CreateAgent(d, in.Body) })
	if err == nil && in.Body.Starts() {
		err = h.desk.RunAlone(ctx, a)
	}
	if err != nil {
		return Agent{}, err
	}
	return h.getAgent(ctx, a.PublicID)
}

func (h *handlers) artifacts(ctx context.Context, c *pipelines.Career) ([]Artifact, error) {
	const perPosting = 10_000 // spaces the ids
	postings, err := h.desk.Postings(ctx, c)
	shown := []Artifact{}
	for _, p := range postings {
		for i, published := range p.Artifacts {
			a := Artifact{
				ID: p.ID*perPosting + int64(i), AgentID: c.ID, AgentRunID: Int(p.Attempt), Key: "output", Kind: "text",
				Title: published.Title.Public(), Content: published.Body.Public(), CreatedAt: at(p.Time), UpdatedAt: at(p.Time),
			}
			if a.Title == "Result" {
				a.Key = "result"
			}
			shown = append(shown, a)
		}
	}
	return shown, err
}
