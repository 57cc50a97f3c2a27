package agent

import (
	"context"
	"fmt"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A Policy says which tools an agent may use without asking a person.
type Policy string

// The policies. The zero value is balanced.
const (
	Manual     Policy = "manual"     // none
	Balanced   Policy = "balanced"   // those that only read, and Baton's own
	Autonomous Policy = "autonomous" // all
)

func (p Policy) allows(tool toolbox.Tool) bool {
	return p == Autonomous || p != Manual && (tool.ReadOnly || tool.BuiltIn)
}

// permits is what a conversation has learned about when to ask.
type permits struct {
	always map[string]bool // by alias
	// unsure is the last call, if it was cut off. To make it again without having
	// looked at anything is to repeat a write blindly.
	unsure string
}

func signature(tool toolbox.Tool, arguments map[string]any) string {
	return tool.Alias + value.JSON(arguments)
}

func (p *permits) note(tool toolbox.Tool, arguments map[string]any, unsure bool) {
	if p.unsure = ""; unsure {
		p.unsure = signature(tool, arguments)
	}
}

// permit returns what to tell the model if it may not make a call, or "".
func (c *Conversation) permit(ctx context.Context, tool toolbox.Tool, arguments map[string]any) (refusal string, err error) {
	prompt := fmt.Sprintf("Use the tool %q of %q?", tool.Name, tool.Server)
	if c.unsure == signature(tool, arguments) {
		prompt += " The same call was just cut off, and may have had its effect."
	} else if c.Permissions.allows(tool) || c.always[tool.Alias] {
		return "", nil
	}
	answer, err := c.ask(ctx, program.Question{
		For: journal.ForPermission, Prompt: prompt,
		Show: []any{map[string]any{"server": tool.Server, "tool": tool.Name, "arguments": arguments}},
	})
	switch {
	case err != nil:
		return "", err
	case answer.Request != journal.Approve:
		return Join(" They said: ", "A person refused this call, so it was not made.", answer.Note), nil
	case answer.Choice == journal.Always && c.always == nil:
		c.always = map[string]bool{tool.Alias: true}
	case answer.Choice == journal.Always:
		c.always[tool.Alias] = true
	}
	return "", nil
}
