package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/spend"
)

// firstBackoff is the pause before an agent's own first retry.
const firstBackoff = time.Minute

func (c *compiler) agent(n *program.Node, position int) {
	step := c.step(position)
	a := c.Document.Agents[*step.Agent]
	action := &objective.Action{
		Agent: c.offer.Base, Title: a.Title, Task: a.Task,
		Gate: step.Kind == Gate, PassUnclear: step.PassUnclear, Alone: c.Entry.Replay != nil, Shelf: c.shelf(),
	}
	action.Shelf.Position, action.Shelf.Agent = position, c.AgentKeys[*step.Agent]
	action.Runtime, action.Model, _ = c.offer.Choose(cmp.Or(a.Model, c.Defaults.Model))
	action.FallsBack, action.Idle = true, cmp.Or(c.Defaults.Idle, action.Idle)
	action.Permissions = agent.Policy(cmp.Or(c.ApprovalPolicy, a.ApprovalPolicy, c.Defaults.ApprovalPolicy))
	action.Allowance = c.allowance(*step.Agent)
	c.equip(action, step, a)
	action.Briefing = c.briefing(position, action.Shelf.Tools)

	n.Body = &program.Do{Action: action}
	n.Timeout, n.TimeoutName = time.Duration(c.StepTimeoutSeconds)*time.Second, "the watchdog"
	if a.MaxRetries > 0 {
		n.Retry = &program.Retry{Max: a.MaxRetries, Backoff: firstBackoff, Doubles: true}
	}
	if !action.Alone {
		c.steer(n, position)
	}
}

func (c *compiler) shelf() objective.Shelf {
	return objective.Shelf{Scope: c.Scope, WorkflowID: c.WorkflowID, Cumulative: !c.ClearArtifacts, Run: c.Entry.Origin}
}

// equip gives an agent what is switched on, and nothing of the rest.
func (c *compiler) equip(action *objective.Action, step Step, a Agent) {
	on := func(override *bool, own bool) bool { return *cmp.Or(override, &own) }
	admits := func(server string) bool {
		return on(step.UseMCP, a.UseMCP) && (step.MCPServers == nil || slices.Contains(Servers(*step.MCPServers), server))
	}
	action.Servers = slices.DeleteFunc(slices.Clone(action.Servers), func(s *toolbox.Server) bool { return !admits(s.Name) })
	action.Shelf.Tools = admits(objective.StateServer) && c.Document.Workflow != nil
	if action.Memory = on(step.UseMemory, a.UseMemory); !on(step.UseSkills, a.UseSkills) {
		action.Skills = nil
	}

	prompt := cmp.Or(c.Defaults.RolePrompt, c.offer.Roles["default"])
	if role := cmp.Or(c.Role, a.Role); role != nil {
		prompt = cmp.Or(role.SystemPrompt, c.offer.Roles[role.Name])
	}
	action.System = agent.Join("\n\n", agent.ExpandSkills(prompt, action.Skills), c.Defaults.SystemPrompt)
	if a.Autonomy {
		action.Turns, action.System = a.MaxSteps, agent.Join("\n\n", action.System, objective.Protocol)
	}
}

// allowance counts an agent's tokens over its whole life, with a ceiling or without.
func (c *compiler) allowance(index int) *spend.Budget {
	a, key := c.Document.Agents[index], c.AgentKeys[index]
	if c.live.Budgets[key] == nil {
		c.live.Budgets[key] = &spend.Budget{
			Meter: key, MaxTokens: a.TokenBudget,
			Name: fmt.Sprintf("the token_budget of the agent %q", a.Title), Remedy: "raise it, and resume the run",
		}
	}
	return c.live.Budgets[key]
}
