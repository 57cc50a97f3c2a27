package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A roster is the agents that steps may refer to.
type roster struct {
	list []Agent
	// known is false if the list could not be read, which has been reported.
	known bool
}

func readStep(s section, agents roster) Step {
	kind := Kind(s.Choice("kind", string(Task), string(Inline), string(Gate), string(Approval)))
	if s.Get("kind") == nil && !s.Misspells("kind") {
		kind = Task
	}
	// Where the kind is unreadable it stays empty, so that nothing is inferred from it.
	return Step{Agent: readStepAgent(s, kind, agents), StepOptions: StepOptions{
		Name:           s.Text("name", 200),
		Kind:           kind,
		Instructions:   s.Text("instructions", 8000),
		OnError:        s.repairedChoice("on_error", Fail, Retry, Continue),
		MaxRetries:     keyed.Or(s.Integer("max_retries", 0, 10), 0),
		OnFailPosition: s.Integer("on_fail_position", math.MinInt, math.MaxInt),
		OnReject:       s.repairedChoice("on_reject", Rework, Stop, Skip),
		PassUnclear:    s.Choice("on_unclear", "pass", "fail") == "pass",
		ContextMode:    s.repairedChoice("context_mode", Auto, Selected, None),
		ContextSources: keyed.Or(s.commaList("context_sources", 200), ""),
		UseMCP:         s.boolean("use_mcp"),
		UseSkills:      s.boolean("use_skills"),
		UseMemory:      s.boolean("use_memory"),
		MCPServers:     s.commaList("mcp_servers", keyed.AnyLength),
	}}
}

func readStepAgent(s section, kind Kind, agents roster) *int {
	n := s.Get("agent")
	switch {
	case n == nil:
		// An API key in its place has been reported, with what to write.
		if kind != Approval && kind != "" && s.Get("task") == nil && s.Get("agent_id") == nil {
			if d := s.Require("agent"); d != nil {
				d.WithHint("give an index into agents, counted from 0; only kind: approval needs none")
			}
		}
		return nil
	case kind == Approval:
		s.Problems.Warnf(n.Pos, "repaired", "an approval runs no agent, so this one is dropped").WithHint("remove it, or write kind: gate to have the agent decide")
		return nil
	}
	index, ok := parsePosition(n.Text)
	switch {
	case !ok:
		s.Problems.Errorf(n.Pos, "type", "agent must be an index into agents, not %s", n.Describe()).WithHint("%s", agents.hint(n))
	case index < len(agents.list):
		return &index
	case agents.known:
		s.Problems.Errorf(n.Pos, "reference", "there is no agent %s", n.Text).WithHint("%s", agents.hint(n))
	}
	return nil
}

// mostCompared keeps the search for a title cheap in a file with very many agents.
const mostCompared = 100

// hint says what to write in place of n, which may be an agent's title.
func (r roster) hint(n *yamldoc.Node) string {
	if len(r.list) == 0 {
		return "add the agent to agents, at the top level"
	}
	var titles []string
	for _, agent := range r.list[:min(len(r.list), mostCompared)] {
		titles = append(titles, agent.Title)
	}
	if _, err := strconv.Atoi(n.Text); err != nil {
		if title, ok := diag.Nearest(strings.TrimSpace(cmp.Or(n.Get("title"), n).Text), titles); ok {
			return fmt.Sprintf("write agent: %d for %q", slices.Index(titles, title), title)
		}
	}
	return fmt.Sprintf("agents are counted from 0, so the last is %d", len(r.list)-1)
}
