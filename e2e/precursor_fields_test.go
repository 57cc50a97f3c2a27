package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestPrecursorLimits(t *testing.T) {
	// A place is a request with a hole for one field. Its route is below a new workflow or agent.
	type place struct {
		of, route, body string
		status          int
	}
	var (
		created  = place{"", "POST /workflows", `{"name":"n",%s}`, 201}
		patched  = place{"workflow", "PATCH", `{%s}`, 200}
		step     = place{"", "POST /workflows", `{"name":"n","steps":[{"task":"t",%s}]}`, 201}
		agent    = place{"", "POST /agents", `{"task":"t","start":false,%s}`, 201}
		reagent  = place{"agent", "PATCH", `{%s}`, 200}
		role     = place{"", "POST /roles", `{"name":"limits",%s}`, 201}
		entry    = place{"workflow", "PUT /state", `{"key":"k",%s}`, 200}
		schedule = place{"workflow", "PUT /schedule", `{%s}`, 200}
	)
	control := func(verb string) place { return place{"workflow", "POST /" + verb, `{%s}`, 200} }
	chars := func(n int) string { return `"` + strings.Repeat("é", n) + `"` }
	list := func(n int) string { return "[{}" + strings.Repeat(",{}", n-1) + "]" }
	const policies = `"manual" "balanced" "autonomous" null`
	rows := map[string]func(caller){}
	for _, limit := range []struct {
		field, good, bad string
		places           []place
	}{
		{"name", chars(1) + " " + chars(200), `"" "\t" 7 ` + chars(201), []place{created, patched}},
		{"icon", "null " + chars(40), chars(41), []place{created, patched}},
		{"color", "null " + chars(24), chars(25), []place{created, patched}},
		{"clear_artifacts", "true false null", `"perhaps"`, []place{created, patched}},
		{"max_loops", "1 25 null", "0 26 1.5", []place{created, patched}},
		{"step_timeout_seconds", "30 86400 0 null", "29 86401 -1", []place{created, patched}},
		{"approval_policy", policies, `"lax"`, []place{created, patched, agent, reagent}},
		{"steps", "[] null", `{} [7] ` + list(10_001), []place{created, patched}},
		{"name", "null " + chars(200), chars(201), []place{step}},
		{"kind", `"task" "inline" "gate" "approval" null`, `"gaet" 1`, []place{step}},
		{"instructions", "null " + chars(8000), chars(8001), []place{step}},
		{"max_retries", "0 10", "-1 11", []place{step, agent, reagent}},
		{"on_fail_position", "0 99 -1 null", `"x" 1e30`, []place{step}},
		{"context_sources", "null " + chars(200), chars(201), []place{step}},
		{"mcp_servers", `null "" ` + chars(400), chars(401), []place{step}},
		{"title", chars(200), chars(201), []place{step, agent, reagent}},
		{"task", chars(1), `"" "\n"`, []place{agent, reagent}},
		{"max_steps", "1 100", "0 101", []place{agent, reagent}},
		{"token_budget", "1 null", "0", []place{agent, reagent}},
		{"name", chars(1) + " " + chars(64), `"" ` + chars(65), []place{role}},
		{"system_prompt", chars(20_000), chars(20_001), []place{role}},
		{"input", "null " + chars(8000), chars(8001), []place{control("run"), control("resume"), control("retry")}},
		{"position", "0 null", "-1", []place{control("retry")}},
		{"note", "null " + chars(4000), chars(4001), []place{control("approve"), control("reject")}},
		{"action", `"rework" "stop" "skip" null`, `"halt"`, []place{control("reject")}},
		{"key", `"0a._-" "\tAB\t" "` + strings.Repeat("k", 120) + `"`, `"" "-a" "a/b" "é" null "` + strings.Repeat("k", 121) + `"`, []place{entry}},
		{"value", `"" ` + chars(100_000), "7 " + chars(100_001), []place{entry}},
		{"interval_seconds", "60 9223372036854775807", "59", []place{schedule}},
		{"run_at_minute", "0 1439 null", "-1 1440", []place{schedule}},
		{"days_of_week", "0 127", "-1 128", []place{schedule}},
		{"rules", "[] " + list(20), `[{"interval_seconds":59}] ` + list(21), []place{schedule}},
	} {
		for _, p := range limit.places {
			name := fmt.Sprintf("%s in %s %s", limit.field, strings.ReplaceAll(p.route, "/", ""), p.of)
			if p == step {
				name = limit.field + " of a step"
			}
			rows[name] = func(c caller) {
				switch p.of {
				case "workflow":
					c = c.workflow()
				case "agent":
					c = c.idleAgent("t", "")
				}
				body := func(v string) string { return fmt.Sprintf(p.body, `"`+limit.field+`":`+v) }
				for good := range strings.FieldsSeq(limit.good) {
					c.do(p.status, p.route, body(good))
				}
				for bad := range strings.FieldsSeq(limit.bad) {
					c.do(422, p.route, body(bad), "detail.0.loc.0=body")
				}
			}
		}
	}
	sharedRows(t, rows)
}

const activityKeys = `id public_id title task_prompt inline status progress progress_label result_summary active_narration
	blocked_question pending_permission finished_at updated_at `

func TestPrecursorObjects(t *testing.T) {
	sharedRows(t, map[string]func(caller){
		"keys": func(c caller) {
			w := c.workflow("ARTIFACT: Note | text")
			w.do(200, "PUT /schedule", `{"interval_seconds":60}`)
			shown := w.runs("completed")
			c.hasKeys(shown, "", `id name description icon color status clear_artifacts max_loops step_timeout_seconds role_id approval_policy
				current_step_id current_run_id run_count result_summary error last_run_at finished_at archived_at created_at updated_at
				schedule_enabled interval_seconds run_at_minute timezone days_of_week next_run_at rules webhook_token steps queued`)
			c.hasKeys(shown, "rules.0", "interval_seconds run_at_minute timezone days_of_week")
			c.hasKeys(shown, "steps.0", `id workflow_id position agent_id name kind instructions on_error max_retries on_fail_position on_reject
				context_mode context_sources use_mcp use_skills use_memory mcp_servers attempt_count retry_count agent on_unclear`)
			c.hasKeys(shown, "steps.0.agent", activityKeys)
			runs := w.get("/runs")
			c.hasKeys(runs, "0", `id workflow_id run_number status trigger input started_at finished_at result_summary error
				total_input_tokens total_output_tokens step_runs baton_run_id`)
			c.hasKeys(runs, "0.step_runs.0", `id run_id position kind label agent_id agent_run_id agent_inline attempt replay status
				input_context output_summary gate_verdict input_tokens output_tokens started_at finished_at`)
			c.hasKeys(w.get("/run-steps/"+runs.at("0.step_runs.0.id")+"/events"), "0", "kind text tool_name tool_status request_id data at agent_run_id")
			c.hasKeys(w.do(200, "PUT /state", `{"key":"k"}`), "", "id workflow_id key value created_at updated_at")
			agent := c.below("agents", shown.at("steps.0.agent_id"))
			c.hasKeys(agent.get(""), "", activityKeys+`model role_id use_mcp use_skills use_memory autonomy_enabled max_steps max_retries
				token_budget approval_policy error total_input_tokens total_output_tokens workflow_count archived_at created_at baton_run_id`)
			c.hasKeys(agent.get("/workflows"), "0", "id name icon status")
			c.hasKeys(agent.get("/artifacts"), "0", "id agent_id agent_run_id key kind title content created_at updated_at")
			c.hasKeys(c.get("/roles"), "0", "id name system_prompt is_default created_at updated_at")
			if at := shown.at("finished_at"); !regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00$`).MatchString(at) {
				c.t.Errorf("a time reads %q", at)
			}
		},
		"defaults of a workflow": func(c caller) {
			c.create("workflows", `{"name":"n","unknown":1}`, "status=draft", "description=null", "icon=null", "color=null", "clear_artifacts=true",
				"max_loops=3", "step_timeout_seconds=null", "role_id=null", "approval_policy=null", "steps=[]", "run_count=0", "current_run_id=null",
				"current_step_id=null", "last_run_at=null", "webhook_token=null", "schedule_enabled=false", "interval_seconds=null",
				"run_at_minute=null", "timezone=UTC", "days_of_week=127", "next_run_at=null", "rules=[]").get("/runs", "=[]")
		},
		"defaults of a step": func(c caller) {
			w := c.workflow(`{"task":"Count the sheep"}`)
			w.get("", "status=idle")
			for _, want := range []string{
				"workflow_id=" + w.id, "position=0", "name=null", "kind=task", "instructions=null", "on_error=fail", "max_retries=0", "on_fail_position=null",
				"on_reject=rework", "context_mode=auto", "context_sources=null", "use_mcp=null", "use_skills=null", "use_memory=null", "mcp_servers=null",
				"attempt_count=0", "retry_count=0", "agent.inline=true", "agent.title=Count the sheep", "agent.status=waiting",
			} {
				w.get("", "steps.0."+want)
			}
		},
		"defaults of an agent": func(c caller) {
			c.idleAgent("Count the sheep", "").get("", "title=Count the sheep", "task_prompt=Count the sheep", "status=waiting", "model=null", "use_mcp=true",
				"use_skills=true", "use_memory=true", "autonomy_enabled=false", "max_steps=12", "max_retries=0", "token_budget=null", "approval_policy=null", "inline=false")
		},
		"unknown choices are repaired, with a warning": func(c caller) {
			c.create("workflows", `{"name":"n","steps":[{"task":"t","on_error":"x","on_reject":"y","context_mode":"z"}]}`,
				"steps.0.on_error=fail", "steps.0.on_reject=rework", "steps.0.context_mode=auto", "warnings.#=3")
		},
		"an unknown kind is refused, with a suggestion": func(c caller) {
			c.do(422, "POST /workflows", `{"name":"n","steps":[{"task":"t","kind":"gaet"}]}`, "detail.0.loc.*=body,steps,0,kind", `detail.0.msg~"gate"`)
		},
		"an approval loses its agent": func(c caller) {
			c.workflow(`{"kind":"approval","agent_id":999999}`, `{"kind":"approval","task":"t"}`).get("", "steps.*.agent_id=null,null", "steps.*.agent=null,null")
		},
		"a step needs an agent or a task": func(c caller) {
			c.do(400, "POST /workflows", `{"name":"n","steps":[{"task":" "}]}`, "detail~agent_id or a task")
		},
		"a step's agent must exist, or nothing is saved": func(c caller) {
			w := c.workflow("kept")
			w.do(404, "PATCH", `{"name":"new","steps":[{"task":"t"},{"agent_id":999999}]}`, "detail=Agent 999999 not found")
			w.get("", "name="+c.t.Name(), "steps.*.agent.task_prompt=kept")
		},
		"a position out of range means the step before": func(c caller) {
			w := c.workflow("one", "draft unless shorter then final", plainStep("FAIL: shorter unless final then PASS", `,"kind":"gate","on_fail_position":99`))
			w.runs("completed", "steps.2.on_fail_position=99")
			w.attempts("*.position=0,1,2,1,2")
		},
		"mcp_servers is tidied": func(c caller) {
			c.workflow(`{"task":"t","mcp_servers":" a, b,a"}`, `{"task":"t","mcp_servers":""}`).get("", "steps.0.mcp_servers=a,b", "steps.1.mcp_servers=")
		},
		"null in a patch clears only icon and approval_policy": func(c caller) {
			w := c.create("workflows", `{"name":"n","description":"d","icon":"i","color":"c","approval_policy":"manual","role_id":1,"step_timeout_seconds":30,"steps":[{"task":"t"}]}`)
			w.patch(`{}`, "icon=i", "approval_policy=manual")
			w.patch(`{"name":null,"description":null,"icon":null,"color":null,"approval_policy":null,"role_id":null,"step_timeout_seconds":null,"steps":null}`,
				"name=n", "description=d", "icon=null", "color=c", "approval_policy=null", "role_id=1", "step_timeout_seconds=30", "steps.#=1")
			w.patch(`{"role_id":0,"step_timeout_seconds":0}`, "role_id=null", "step_timeout_seconds=null")
		},
		"a private agent is kept, rewritten or dropped with its step": func(c caller) {
			w := c.workflow(`{"task":"a","name":"Name","title":"Title"}`, "b", `{"task":"c"}`, `{"task":"d","name":"Name","title":"Title","reusable":true}`)
			old := w.get("", "steps.*.agent.title=Name,Plain,c,Title", "steps.*.agent.inline=true,true,true,false")
			id := func(i int) string { return old.at(fmt.Sprintf("steps.%d.agent_id", i)) }
			now := w.patch(fmt.Sprintf(`{"steps":[{"agent_id":%s},{"agent_id":%s,"task":"e"},{"agent_id":%s,"task":"f"}]}`, id(0), id(1), id(3)),
				"steps.0.agent_id="+id(0), "steps.1.agent_id="+id(1), "steps.*.agent.task_prompt=a,e,f")
			if now.at("steps.0.id") == old.at("steps.0.id") {
				c.t.Error("a replaced step has kept its id")
			}
			c.do(404, "GET /agents/"+id(2), "")
			w.do(204, "DELETE", "")
			c.do(404, "GET /agents/"+id(0), "")
			c.get("/agents/"+id(3), "task_prompt=d", "workflow_count=0")
		},
		"a body that does not fit is 422": func(c caller) {
			a := c.do(422, "POST /workflows", `{}`, `detail=[{"input":{},"loc":["body","name"],"msg":"Field required","type":"missing"}]`)
			c.hasKeys(a, "", "detail")
			for _, body := range []string{"", "{", "[]", "null"} {
				c.do(422, "POST /workflows", body, "detail.#=1")
			}
			c.do(422, "GET /workflows/seven", "")
			c.workflow().do(422, "POST /permission", `{"request_id":"r","decision":"maybe"}`)
		},
		"what is not there is 404": func(c caller) {
			for _, route := range []string{
				"GET", "PATCH", "DELETE", "POST /run", "POST /pause", "POST /resume", "POST /cancel", "POST /retry", "POST /approve", "POST /reject",
				"POST /permission", "GET /runs", "GET /run-steps/1/events", "POST /run-steps/1/replay", "GET /state", "PUT /state", "DELETE /state",
				"DELETE /state/k", "PUT /schedule", "POST /webhook", "DELETE /webhook", "POST /archive", "POST /unarchive",
			} {
				c.below("workflows", "999999").do(404, route, `{"key":"k","request_id":"r","decision":"deny"}`, "detail=Workflow not found")
			}
			for _, route := range []string{
				"GET /transfer/workflows/999999", "GET /transfer/agents/999999", "POST /workflows/hooks/none", "GET /agents/none", "PATCH /agents/999999",
				"DELETE /agents/999999", "GET /agents/0/workflows", "GET /agents/-1/artifacts", "GET /roles/999999", "PATCH /roles/999999", "DELETE /roles/999999",
			} {
				c.do(404, route, "{}", "detail~not found")
			}
			c.do(404, "POST /workflows", `{"name":"n","role_id":999999}`, "detail=Role not found")
		},
		"state": func(c caller) {
			w := c.workflow(plainStep("echo", `,"instructions":"from {{state.cursor}}"`))
			first := w.do(200, "PUT /state", `{"key":" Cursor "}`, "key=cursor", "value=", "workflow_id="+w.id)
			w.do(200, "PUT /state", `{"key":"cursor","value":"page 7"}`, "id="+first.at("id"), "created_at="+first.at("created_at"))
			w.do(200, "PUT /state", `{"key":"a"}`)
			w.get("/state", "*.key=a,cursor")
			c.workflow().get("/state", "=[]")
			w.runs("completed", "result_summary~from page 7")
			w.do(204, "DELETE /state/CURSOR", "")
			w.do(404, "DELETE /state/cursor", "")
			w.do(404, "DELETE /state/-", "")
			w.do(204, "DELETE /state", "")
			w.get("/state", "=[]")
		},
		"state has 200 keys at most": func(c caller) {
			w := c.workflow()
			together(8, func(i int) {
				for j := range 25 {
					w.do(200, "PUT /state", fmt.Sprintf(`{"key":"%d.%d"}`, i, j))
				}
			})
			w.do(409, "PUT /state", `{"key":"more"}`)
			w.do(200, "PUT /state", `{"key":"0.0","value":"new"}`)
		},
	})
}
