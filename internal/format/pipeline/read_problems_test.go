package pipeline

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestProblemsInADocument(t *testing.T) {
	step := func(entries string) string { return inSecondStep("agent: 0,\n" + entries) }
	for _, c := range []struct{ text, want string }{
		{"[]", `1:1 error: the top level must be a map, not a list; its keys are format, kind, exported_by, exported_at, agents, workflow`},
		{"format: 2\nworkflow: {name: W}", `1:9 error: format must be 1, not "2"; this release of Baton reads no other`},
		{"format: 0\nworkflow: {name: W}", `1:9 error: format must be 1, not "0"; this release of Baton reads no other`},
		{"kind: workflow", `1:1 error: the top level needs "workflow"`},
		{"kind: workflow\nworkflows: {name: W}", `2:1 error: unknown key "workflows" in the top level; did you mean "workflow"?`},
		{"kind: agnet\nagents: [{title: A}]", `1:7 error: kind cannot be "agnet"; did you mean "agent"?`},
		{"agents: [{title: A}]", `1:1 error: the top level needs "kind"`},
		{"kind: agent\nagents: []", `2:1 error: an agent document holds exactly one agent, not 0`},
		{"kind: agent\nworkflow: {name: W}", `2:1 error: an agent document cannot hold a workflow; write kind: workflow`},
		{"agents: {title: A}\nworkflow: {name: W, steps: [{agent: 0}]}", `1:9 error: agents must be a list, not a map; start each item with "- "`},
		{"kind: agent\nagents: [{name: A}]", `2:11 error: unknown key "name" in an agent; did you mean "title"?`},
		{"workflow: {name: W}\nsteps: []", `2:1 error: unknown key "steps" in the top level; it belongs in the workflow`},
		{"workflow: {name: ''}", `1:18 error: name cannot be empty`},
		{"workflow: {name: null}", `1:12 error: the workflow needs "name"`},
		{"workflow: {name: W, name: V}", `1:21 error: duplicate key "name"; it is first set on line 1; remove one`},
		{"workflow:\n  name: W\n  color: #ff8800", `3:3 warning: YAML reads #ff8800 as a comment; write "#ff8800"`},
		{inWorkflow("x-note: 1"), `3:1 error: unknown key "x-note" in the workflow; x- keys belong at the top level`},
		{"workflow: {name: one, two}", `1:23 error: unknown key "two" in the workflow; inside { }, put quotes around text that has a comma`},
		{inWorkflow("role_id: 4"), `3:1 error: "role_id" is a field of the REST API, not of a file; ` + roleInstead},
		{inWorkflow("approval_policy: auto"), `3:18 error: approval_policy cannot be "auto"; choose from autonomous, balanced, manual`},
		{inWorkflow("max_loops: 2.5"), `3:12 error: max_loops must be a whole number from 1 to 25, not "2.5"`},
		{inWorkflow("clear_artifacts: maybe"), `3:18 error: clear_artifacts must be true or false, not "maybe"`},
		{inWorkflow("schedule: {timezone: Mars/Gale}"), `3:22 warning: the time zone "Mars/Gale" is unknown; write an IANA name, such as Europe/Lisbon`},
		{inWorkflow("schedule: {clear_context: false}"), `3:12 warning: clear_context has no effect on a workflow's schedule; it is for an agent's schedule`},
		{inAgent("max_steps: 20"), `3:1 warning: max_steps has no effect on an agent that takes one turn; add autonomy_enabled: true`},
		{inAgent("schedule: {}"), `3:1 warning: schedule has no effect on an agent, and is only kept for export; schedule a workflow that has the agent as its step`},
		{inAgent("task: 'Do {{run.input}}'"), `3:13 warning: {{run.input}} stays as it is in an agent's task; only a step's instructions have placeholders`},

		{inSecondStep("name: S"), `2:41 error: a step needs "agent"; give an index into agents, counted from 0; only kind: approval needs none`},
		{inSecondStep("agent: 2"), `3:8 error: there is no agent 2; agents are counted from 0, so the last is 1`},
		{inSecondStep("agent: critic"), `3:8 error: agent must be an index into agents, not "critic"; write agent: 1 for "Critic"`},
		{inSecondStep("kind: approvals"), `3:7 error: kind cannot be "approvals"; did you mean "approval"?`},
		{inSecondStep("type: approval"), `3:1 error: unknown key "type" in a step; did you mean "kind"?`},
		{inSecondStep("task: Write"), `3:1 error: "task" is a field of the REST API, not of a file; put the task in an entry of agents with inline: true, and give its index as agent`},
		{inSecondStep("agent_id: 7"), `3:1 error: "agent_id" is a field of the REST API, not of a file; write agent, with an index into agents, counted from 0`},
		{inSecondStep("kind: approval, on_error: continue"), `3:17 warning: on_error has no effect on an approval; on_reject says what follows a rejection`},
		{inSecondStep("kind: approval, mcp_servers: a"), `3:17 warning: mcp_servers has no effect on an approval`},
		{inSecondStep("agent: 1, mcp_servers: a"), `3:11 warning: mcp_servers has no effect while use_mcp is false; set use_mcp: true on the step`},
		{step("reusable: true"), `4:1 error: "reusable" is a field of the REST API, not of a file; an entry of agents is reusable unless it has inline: true`},
		{step("model: m"), `4:1 error: unknown key "model" in a step; it belongs in an agent`},
		{step("kind: gate, on_unclear: ask"), `4:25 error: on_unclear cannot be "ask"; choose from fail, pass`},
		{step("kind: approval"), `3:8 warning: an approval runs no agent, so this one is dropped; remove it, or write kind: gate to have the agent decide`},
		{step("on_error: retyr"), `4:11 warning: on_error cannot be "retyr", and is read as "fail"; did you mean "retry"?`},
		{step("on_error: retry"), `4:11 warning: on_error: retry never retries while max_retries is 0; set max_retries, from 1 to 10`},
		{step("max_retries: 2"), `4:1 warning: max_retries has no effect without on_error: retry`},
		{step("on_reject: stop"), `4:1 warning: on_reject has no effect on a step that is not an approval`},
		{step("on_unclear: pass"), `4:1 warning: on_unclear has no effect on a step that is not a gate`},
		{step("on_fail_position: 0"), `4:1 warning: on_fail_position has no effect on a step that is not a gate or an approval`},
		{step("kind: gate, on_fail_position: -1"), `4:31 warning: there is no step -1, so on_fail_position is read as unset; steps are counted from 0, so the last is 2`},
		{step("kind: gate, on_fail_position: 1"), `4:31 warning: step 1 does not come before this one, so going there redoes no work; steps are counted from 0, and this is step 1`},
		{step("context_sources: 0"), `4:1 warning: context_sources has no effect without context_mode: selected`},
		{step("context_mode: selected"), `4:15 warning: context_mode: selected hands on nothing without context_sources; list the positions, as in context_sources: "0,2"`},
		{step("context_mode: selected, context_sources: '0;x;1;7'"), `4:45 warning: "x" is not a position, and is dropped; write positions counted from 0, with commas between them
4:47 warning: step 1 is this step, so it is dropped; steps are counted from 0
4:49 warning: there is no step 7, so it is dropped; steps are counted from 0, so the last is 2`},
		{step("instructions: '{{step.3.output}}'"), `4:18 warning: {{step.3.output}} names a step that does not exist; steps are counted from 0, so the last is 2`},
		{step("instructions: '{{step.1.output}}'"), `4:18 warning: step 1 has no output yet when this step starts; steps are counted from 0, and this is step 1`},
		{step("instructions: '{{steps.0.output}}'"), `4:18 warning: {{steps.0.output}} is not a placeholder, and stays as it is; the placeholders are {{run.input}}, {{step.N.output}} and {{state.KEY}}`},
		{step("instructions: '{{customer.name}} {{state.k}} {{step.0.output}}'"), ``},
		{"agents: [{title: A}]\nworkflow: {name: W, steps: [{agent: 0, instructions: '{{step.0.output}}'}, {kind: approval}]}", ``},

		{"format: 3\nagents: [{}]\nworkflow: {steps: [{agent: 1}]}", `1:9 error: format must be 1, not "3"; this release of Baton reads no other
2:10 error: an agent needs "title"
3:12 error: the workflow needs "name"
3:28 error: there is no agent 1; agents are counted from 0, so the last is 0`},
	} {
		doc, problems := parseText(c.text)
		var lines []string
		for _, d := range problems {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%d:%d %s: %s; %s", d.Line, d.Column, d.Severity, d.Message, d.Hint), "; "))
		}
		if got := strings.Join(lines, "\n"); got != c.want || (doc == nil) != (problems.Errors() > 0) {
			t.Errorf("%s\ngot  %s\nwant %s\nloaded: %t", c.text, got, c.want, doc != nil)
		}
	}
}

func TestADamagedDocumentLoadsOrSaysWhy(t *testing.T) {
	clean := strings.Split(readFixture(t, "full.yaml"), "\n")
	values := rapid.SampledFrom([]string{"", "~", "0", "-1", "99", "x", "''", "[]", "[~]", "[[1]]", "{}", "{a: b}", "approval", "selected", "!reset 1"})
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for _, line := range clean {
			if key, _, ok := strings.Cut(line, ": "); ok && rapid.IntRange(0, 20).Draw(t, "damage") == 7 {
				line = key + ": " + values.Draw(t, "value")
			}
			lines = append(lines, line)
		}
		doc, problems := parseText(strings.Join(lines, "\n"))
		if (doc == nil) != (problems.Errors() > 0) {
			t.Fatalf("loaded: %t, with %v", doc != nil, problems)
		}
		if doc != nil {
			again, _ := parseText(string(Write(doc, exportTime)))
			sameDocument(t, again, doc)
		}
	})
}
