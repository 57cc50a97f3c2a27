package agent

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/action/toolbox"
)

// SkillServer is the name of the built-in server that gives skills.
const SkillServer = "skills"

// A Skill is a SKILL.md file. An agent is told its description, and reads the
// rest only if it needs to.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Body        string `json:"body"`
}

func findSkill(skills []Skill, name string) (Skill, bool) {
	i := slices.IndexFunc(skills, func(skill Skill) bool { return skill.Name == name })
	if i < 0 {
		return Skill{}, false
	}
	return skills[i], true
}

var skillMention = regexp.MustCompile(`(^|\s)/([\w-]+)(/|\.\w)?`) // the last group tells a path

// ExpandSkills puts each skill that text mentions as /name in its place.
func ExpandSkills(text string, skills []Skill) string {
	return skillMention.ReplaceAllStringFunc(text, func(mention string) string {
		match := skillMention.FindStringSubmatch(mention)
		if skill, ok := findSkill(skills, match[2]); ok && match[3] == "" {
			return match[1] + skill.Body
		}
		return mention
	})
}

func describeSkills(skills []Skill) string {
	if len(skills) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("You have these skills. If one fits your work, read it with the tool load_skill first, and follow it:")
	for _, skill := range skills {
		fmt.Fprintf(&text, "\n- %s: %s", skill.Name, skill.Description)
	}
	return text.String()
}

func skillServer(skills []Skill) toolbox.Server {
	type arguments struct {
		Name string `json:"name" jsonschema:"the name of the skill"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: SkillServer}, nil)
	tool := &mcp.Tool{Name: "load_skill", Description: "Read the instructions of a skill.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		skill, ok := findSkill(skills, in.Name)
		if !ok {
			return nil, nil, fmt.Errorf("there is no skill named %q", in.Name)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: skill.Body}}}, nil, nil
	})
	return toolbox.Server{Name: SkillServer, Local: server}
}
