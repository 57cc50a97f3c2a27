package pipeline

import (
	"maps"
	"slices"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// ServerNames lists the MCP servers that a step can name.
func ServerNames(offer *agent.Offer) []string {
	names := []string{objective.StateServer}
	for _, server := range offer.Base.Servers {
		names = append(names, server.Name)
	}
	return names
}

// Review warns of what a document, read from root, names and the offer lacks. A
// pipeline is meant to travel, so none of that stops it.
func Review(doc *Document, root *yamldoc.Node, offer *agent.Offer, problems *diag.List) {
	reviewRole := func(role *Role, holder *yamldoc.Node) {
		if role == nil || role.SystemPrompt != "" || role.Name == "default" {
			return
		}
		if _, known := offer.Roles[role.Name]; !known {
			problems.Warnf(holder.Get("role").Pos, "role", "the role %q has no system_prompt, here or under roles in the config", role.Name).
				Suggest(role.Name, slices.Collect(maps.Keys(offer.Roles)))
		}
	}
	for i, a := range doc.Agents {
		reviewRole(a.Role, root.Get("agents").Items[i])
	}
	if doc.Workflow == nil {
		return
	}
	reviewRole(doc.Workflow.Role, root.Get("workflow"))
	known := ServerNames(offer)
	for i, step := range doc.Workflow.Steps {
		if step.MCPServers == nil {
			continue
		}
		at := root.Get("workflow").Get("steps").Items[i].Get("mcp_servers")
		for _, name := range Servers(*step.MCPServers) {
			if !slices.Contains(known, name) {
				problems.Warnf(at.Find(name), "mcp", "the config has no enabled MCP server %q, so the step runs without it", name).Suggest(name, known)
			}
		}
	}
}
