package pipeline

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A mapShape lists the keys of one kind of map.
type mapShape struct {
	what string
	keys []string
	// instead says what to write for a key that only the REST API has.
	instead map[string]string
}

const roleInstead = "write role, with the role's name, or with its name and system_prompt"

var (
	documentShape = mapShape{what: "the top level", keys: strings.Fields("format kind exported_by exported_at agents workflow")}
	workflowShape = mapShape{
		what: "the workflow",
		keys: strings.Fields(`export_id name description icon color clear_artifacts max_loops step_timeout_seconds
			approval_policy role schedule more_schedules steps`),
		instead: map[string]string{"role_id": roleInstead},
	}
	stepShape = mapShape{
		what: "a step",
		keys: strings.Fields(`agent name kind instructions on_error max_retries on_fail_position on_reject on_unclear
			context_mode context_sources use_mcp use_skills use_memory mcp_servers`),
		instead: map[string]string{
			"task":     "put the task in an entry of agents with inline: true, and give its index as agent",
			"agent_id": "write agent, with an index into agents, counted from 0",
			"reusable": "an entry of agents is reusable unless it has inline: true",
		},
	}
	agentShape = mapShape{
		what: "an agent",
		keys: strings.Fields(`export_id title task model use_mcp use_skills use_memory autonomy_enabled max_steps
			max_retries token_budget approval_policy inline role schedule`),
		instead: map[string]string{"role_id": roleInstead},
	}
	roleShape     = mapShape{what: "a role", keys: strings.Fields("name system_prompt")}
	scheduleShape = mapShape{
		what:    "a schedule",
		keys:    strings.Fields("interval_seconds run_at_minute timezone days_of_week clear_context"),
		instead: map[string]string{"schedule_enabled": "remove it, and enable the schedule after the import"},
	}
)

// otherNames are what people call a key, where no spelling would find it.
var otherNames = map[string][]string{
	"name": {"title"}, "title": {"name"}, "type": {"kind"}, "version": {"format"}, "retries": {"max_retries"},
	"prompt": {"task", "instructions", "system_prompt"}, "instructions": {"task"}, "timeout": {"step_timeout_seconds"},
}

// meant returns the key that an unknown one most likely stands for.
func (m mapShape) meant(unknown string) (key string, ok bool) {
	for _, key := range otherNames[unknown] {
		if slices.Contains(m.keys, key) {
			return key, true
		}
	}
	return diag.Nearest(unknown, m.keys)
}

func (s section) checkKeys() {
	for _, field := range s.node.Fields {
		name := field.Key.Text
		isExtension := strings.HasPrefix(name, "x-") && s.shape.what == documentShape.what
		if !slices.Contains(s.shape.keys, name) && !isExtension {
			s.reportKey(field)
		}
	}
}

func (s section) reportKey(field yamldoc.Field) {
	name, pos := field.Key.Text, field.Key.Pos
	if instead, ok := s.shape.instead[name]; ok {
		s.problems.Errorf(pos, "key", "%q is a field of the REST API, not of a file", name).WithHint("%s", instead)
		return
	}
	d := s.problems.Errorf(pos, "key", "unknown key %q in %s", name, s.shape.what)
	shapes := []mapShape{workflowShape, stepShape, agentShape, documentShape, scheduleShape, roleShape}
	home := slices.IndexFunc(shapes, func(other mapShape) bool { return slices.Contains(other.keys, name) })
	switch key, ok := s.shape.meant(name); {
	case strings.HasPrefix(name, "x-"):
		d.WithHint("x- keys belong at the top level")
	case ok && (home < 0 || s.get(key) == nil):
		d.WithHint("did you mean %q?", key)
	case home >= 0:
		d.WithHint("it belongs in %s", shapes[home].what)
	case field.Value.Is(yamldoc.Null) && field.Value.Text == "" && s.node.Pos.Line == pos.Line && s.node.Pos.Column < pos.Column:
		d.WithHint("inside { }, put quotes around text that has a comma")
	default:
		d.Suggest(name, s.shape.keys)
	}
}

// misspells reports whether an unknown key, which has been reported, stands for key.
func (s section) misspells(key string) bool {
	return s.node != nil && slices.ContainsFunc(s.node.Fields, func(field yamldoc.Field) bool {
		if name := field.Key.Text; slices.Contains(s.shape.keys, name) || strings.HasPrefix(name, "x-") {
			return false
		}
		meant, _ := s.shape.meant(field.Key.Text)
		return meant == key
	})
}
