package pipeline

import (
	"slices"
	"strings"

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

func (s section) reportKey(field yamldoc.Field, shape mapShape) {
	name := field.Key.Text
	isExtension := strings.HasPrefix(name, "x-")
	if isExtension && shape.what == documentShape.what {
		return
	}
	if instead, ok := shape.instead[name]; ok {
		s.Problems.Errorf(field.Key.Pos, "key", "%q is a field of the REST API, not of a file", name).WithHint("%s", instead)
		return
	}
	d := s.ReportUnknown(field)
	shapes := []mapShape{workflowShape, stepShape, agentShape, documentShape, scheduleShape, roleShape}
	home := slices.IndexFunc(shapes, func(other mapShape) bool { return slices.Contains(other.keys, name) })
	switch key, ok := s.Meant(name); {
	case isExtension:
		d.WithHint("x- keys belong at the top level")
	case home >= 0 && (!ok || s.Get(key) != nil):
		d.WithHint("it belongs in %s", shapes[home].what)
	}
}
