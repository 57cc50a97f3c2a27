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
	always map[string]bool   // by alias
	doubts map[string]*doubt // by signature
}

// A doubt is a call that was cut off. Its fields number the model's replies: the
// one that made the call, and the first after it that used another tool.
type doubt struct{ arose, looked int }

func signature(tool toolbox.Tool, arguments map[string]any) string {
	return tool.Alias + value.JSON(arguments)
}

// note takes account of a call that the given reply made.
func (p *permits) note(call string, reply int, unsure bool) {
	if unsure {
		p.doubts[call] = &doubt{arose: reply}
		return
	}
	delete(p.doubts, call)
	for _, d := range p.doubts {
		if d.looked == 0 && reply > d.arose {
			d.looked = reply
		}
	}
}

// isBlind reports whether a reply repeats a call that was cut off, though the model
// has since seen nothing that could tell it what came of that.
func (p *permits) isBlind(call string, reply int) bool {
	d := p.doubts[call]
	return d != nil && (d.looked == 0 || d.looked == reply)
}

// permit returns what to tell the model if it may not make a call, or "".
func (c *Conversation) permit(ctx context.Context, tool toolbox.Tool, arguments map[string]any) (refusal string, err error) {
	prompt := fmt.Sprintf("Use the tool %q of %q?", tool.Name, tool.Server)
	if c.isBlind(signature(tool, arguments), c.Calls) {
		prompt += " The same call was cut off, and may have had its effect."
	} else if c.Permissions.allows(tool) || c.always[tool.Alias] {
		return "", nil
	}
	answer, err := c.Ask(ctx, program.Question{
		For: journal.ForPermission, Prompt: prompt,
		Show: []any{map[string]any{"server": tool.Server, "tool": tool.Name, "arguments": arguments}},
	})
	switch {
	case err != nil:
		return "", err
	case answer.Request != journal.Approve:
		return Join(" They said: ", "A person refused this call, so it was not made.", answer.Note), nil
	case answer.Choice == journal.Always:
		c.always[tool.Alias] = true
	}
	return "", nil
}
