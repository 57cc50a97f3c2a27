package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/state"
)

func (c *Conversation) systemText(ctx context.Context) (string, error) {
	sections := []string{c.System, describeSkills(c.Skills)}
	if c.Memory {
		s, err := c.Services.Store(ctx)
		if err != nil {
			return "", err
		}
		notes, err := state.Notes(s.Docs(ctx))
		if err != nil {
			return "", err
		}
		sections = append(sections, describeNotes(notes))
	}
	return Join("\n\n", sections...), nil
}

func describeNotes(notes []*state.Note) string {
	if len(notes) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("Keep these notes in mind:")
	for _, note := range notes {
		fmt.Fprintf(&text, "\n- [%s] %s", strings.ToUpper(note.Kind), note.Text)
	}
	return text.String()
}

// Join joins the texts that are not blank.
func Join(separator string, texts ...string) string {
	var kept []string
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, separator)
}
