package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

func mailStep(names string) string { return `{"mcp_servers":"mail","task":"send ` + names + `"}` }

// asksFor waits until the first step wants to send to someone, and returns the request's id.
func (c caller) asksFor(name string) string {
	c.t.Helper()
	const at = "steps.0.agent.pending_permission."
	return c.until("", at+"data.arguments.to="+name, "status=running", "steps.0.agent.status=needs_approval",
		at+"data.type=mcp", at+"data.server=mail", at+"data.tool=send").at(at + "request_id")
}

func (c caller) permits(status int, request, decision string) {
	c.t.Helper()
	c.do(status, "POST /permission", fmt.Sprintf(`{"request_id":%q,"decision":%q}`, request, decision))
}

func TestPrecursorPermissions(t *testing.T) {
	sharedRows(t, map[string]func(caller){
		"once is once, and a denial goes to the model": func(c caller) {
			w := c.workflow(mailStep("ann bob"))
			w.post("/run", "")
			first := w.asksFor("ann")
			c.hasKeys(w.get(""), "steps.0.agent.pending_permission", "request_id title data")
			w.get("/runs", "0.status=running", "0.step_runs.*.status=running")
			c.workflow().permits(409, first, "approve-once")
			w.permits(200, first, "approve-once")
			second := w.asksFor("bob")
			w.permits(409, first, "approve-once")
			w.permits(200, second, "deny")
			w.becomes("completed", "result_summary~sent to ann", "result_summary~refused", "result_summary!sent to bob", "steps.0.agent.pending_permission=null")
			w.attempts("#=1")
		},
		"always lasts for the attempt": func(c caller) {
			w := c.workflow(mailStep("ann bob"))
			w.post("/run", "")
			first := w.asksFor("ann")
			w.permits(200, first, "approve-always")
			w.becomes("completed", "result_summary=sent to ann; sent to bob")
			w.post("/run", "")
			second := w.asksFor("ann")
			w.permits(409, first, "approve-once")
			w.post("/approve", "", "steps.0.agent.status=needs_approval")
			w.post("/cancel", "", "steps.0.agent.pending_permission=null")
			w.permits(409, second, "approve-once")
		},
		"an attempt's events show its calls": func(c caller) {
			w := c.workflow(mailStep("ann nobody"))
			w.patch(`{"approval_policy":"autonomous"}`)
			w.runs("completed")
			events := w.get("/run-steps/"+w.attempts().at("0.id")+"/events", "*.kind=turn_start,usage,tool_call,usage,tool_call,assistant_message,usage,turn_end,idle",
				`1.data={"input_tokens":100,"model":"small","output_tokens":10}`, "2.tool_name=send", "2.tool_status=done", "4.tool_status=error", "4.data.success=false",
				`2.data={"arguments":{"to":"ann"},"error":null,"result":"sent to ann","server_name":"mail","success":true}`)
			c.has(events, "4.data.error~sent to nobody")
		},
	})
}

func TestPrecursorAgents(t *testing.T) {
	sharedRows(t, map[string]func(caller){
		"one runs alone": func(c caller) {
			agent := c.create("agents", fmt.Sprintf(`{"task":%q,"use_mcp":false}`, c.held()), "status=running")
			agent.do(409, "PATCH", `{"task":"other"}`)
			agent.patch(fmt.Sprintf(`{"title":"New","task":%q}`, c.held()), "title=New")
			c.release()
			done := agent.becomes("completed", "result_summary=released", "total_input_tokens=100", "workflow_count=0")
			c.get("/agents/"+done.at("public_id"), "id="+agent.id)
			agent.patch(`{"task":"other"}`, "task_prompt=other")
		},
		"one that fails alone shows why": func(c caller) {
			c.create("agents", `{"task":"break","use_mcp":false}`).becomes("failed", "error~out of order")
		},
		"deleting one ends what it does alone": func(c caller) {
			agent := c.create("agents", fmt.Sprintf(`{"task":%q,"use_mcp":false}`, c.held()))
			engine := agent.get("").at("baton_run_id")
			agent.do(204, "DELETE", "")
			c.get("/v1/runs/"+engine, "status=cancelled")
		},
		"one is busy, whatever it has finished since": func(c caller) {
			agent := c.idleAgent(c.held()+" unless quick then done", "")
			slow, quick := c.workflow(agentStep(agent)), c.workflow(agentStep(agent), agentStep(agent))
			slow.post("/run", "")
			slow.until("", "steps.0.agent.status=running")
			quick.post("/run", `{"input":"quick"}`)
			quick.becomes("completed")
			agent.do(409, "PATCH", `{"task":"other"}`)
			agent.get("", "workflow_count=2")
			agent.get("/workflows", "*.id="+slow.id+","+quick.id, "*.status=running,completed")
		},
		"a run passes over a deleted one": func(c caller) {
			gone := c.idleAgent("gone", "")
			w, only := c.workflow("first", agentStep(gone), "echo"), c.workflow(agentStep(gone))
			gone.do(204, "DELETE", "")
			w.runs("completed", "steps.1.agent_id=null", "steps.1.agent=null", "result_summary~first")
			w.attempts("*.position=0,2")
			only.post("/run", "", "status=draft", "run_count=0")
		},
		"artifacts name their attempt": func(c caller) {
			agent := c.idleAgent("ARTIFACT: Note | the text", "")
			w := c.workflow(agentStep(agent))
			for range 2 {
				w.runs("completed")
				agent.get("/artifacts", "*.title=Note", "0.content=the text", "0.key=output", "0.agent_id="+agent.id, "0.agent_run_id="+w.attempts().at("0.agent_run_id"))
			}
			w.patch(`{"clear_artifacts":false}`)
			w.runs("completed")
			agent.get("/artifacts", "#=2")
		},
		"one with autonomy leaves a result": func(c caller) {
			agent := c.create("agents", `{"task":"it\nOBJECTIVE_COMPLETE: done","autonomy_enabled":true,"use_mcp":false}`)
			agent.becomes("completed")
			agent.get("/artifacts", "*.key=result", "0.content=it")
		},
		"progress outlasts the message that reported it": func(c caller) {
			c.create("agents", `{"task":"report","use_mcp":false,"autonomy_enabled":true}`).becomes("completed", "progress=50", "progress_label=halfway")
		},
		"roles": func(c caller) {
			role := c.create("roles", `{"name":"Editor","system_prompt":"Edit."}`, "is_default=false")
			other := c.create("roles", `{"name":"Critic","system_prompt":"Carp."}`)
			c.do(409, "POST /roles", `{"name":"EDITOR"}`)
			other.do(409, "PATCH", `{"name":"editor"}`)
			c.do(400, "POST /roles", `{"name":"Default"}`)
			c.do(400, "PATCH /roles/1", `{"name":"other"}`)
			c.do(400, "DELETE /roles/1", "")
			c.get("/roles/1", "name=default", "is_default=true", "system_prompt=")
			w := c.workflow(agentStep(c.idleAgent("describe", `,"role_id":`+role.id)))
			role.patch(`{"system_prompt":"Edit well."}`, "name=Editor")
			w.runs("completed", "result_summary~system [Edit well.]")
			w.patch(`{"role_id":` + other.id + `}`)
			w.runs("completed", "result_summary~system [Carp.]")
			other.do(204, "DELETE", "")
			w.runs("completed", "role_id=null", "result_summary~system [Edit well.]")
		},
	})
}

func TestPrecursorInstall(t *testing.T) {
	ownRows(t, map[string]func(caller){
		"each setting is honoured": func(c caller) {
			c.get("/settings", `={"agents_approval_policy":"balanced","agents_default_model":"auto","agents_enabled":true,"agents_system_prompt":"",`+
				`"agents_watchdog_timeout_seconds":900,"workflows_default_step_timeout_seconds":0,"workflows_default_use_mcp":true,`+
				`"workflows_default_use_memory":true,"workflows_default_use_skills":true}`)
			c.do(422, "PUT /settings", `{"agents_approval_policy":"lax"}`)
			c.do(422, "PUT /settings", `{"workflows_default_step_timeout_seconds":29}`)
			c.do(200, "PATCH /roles/1", `{"system_prompt":"Be kind."}`)
			c.do(200, "PUT /settings", `{"agents_default_model":"large","agents_system_prompt":"Be brief.","agents_approval_policy":"autonomous"}`, "agents_enabled=true")
			c.workflow(mailStep("ann"), "describe").runs("completed", "result_summary=model large, system [Be kind.\n\nBe brief.], tools []")
			c.workflow(plainStep("describe", `,"model":"own"`)).runs("completed", "result_summary~model own,")

			c.do(200, "PUT /settings", `{"workflows_default_use_mcp":false,"workflows_default_use_skills":false,"workflows_default_use_memory":false,
				"workflows_default_step_timeout_seconds":45}`, "agents_default_model=large")
			c.workflow(`{"task":"t"}`, `{"task":"t","use_mcp":true}`).get("", "step_timeout_seconds=45",
				"steps.*.use_mcp=false,true", "steps.*.use_skills=false,false", "steps.*.use_memory=false,false")
			c.imports("agents: [{title: A}]\nworkflow: {name: W, steps: [{agent: 0}]}", "").get("", "step_timeout_seconds=null", "steps.0.use_mcp=null")

			c.do(200, "PUT /settings", `{"agents_watchdog_timeout_seconds":1}`)
			c.workflow(c.held()).runs("failed", "error~silent")
		},
		"without agents mode, every call is 409": func(c caller) {
			w := c.workflow("t")
			hook := "POST /workflows/hooks/" + w.post("/webhook", "").at("webhook_token")
			c.do(200, "PUT /settings", `{"agents_enabled":false}`)
			for _, route := range []string{
				"GET /workflows", "POST /workflows", "GET /workflows/1", "PATCH /workflows/1", "DELETE /workflows/1", "POST /workflows/1/run", "POST /workflows/1/cancel",
				"GET /workflows/1/state", "PUT /workflows/1/schedule", hook, "GET /agents", "POST /transfer/preview", "POST /transfer/import", "GET /transfer/workflows/1",
			} {
				c.do(409, route, `{"name":"n","content":"c"}`, "detail=Agents mode is disabled")
			}
			c.do(200, "PUT /settings", `{"agents_enabled":true}`)
			w.get("", "run_count=0")
		},
		"without a model, run is refused and a webhook's run shows why": func(c caller) {
			c.in.signal(syscall.SIGKILL)
			c.in.daemon = c.in.user.serve()
			w := c.workflow("t")
			w.do(409, "POST /run", "", "detail~--model")
			w.webhook()("")
			w.becomes("failed", "run_count=1", "error~--model")
		},
		"lists": func(c caller) {
			c.get("/workflows", "=[]")
			c.get("/agents", "=[]")
			first, second, third := c.workflow("t"), c.workflow(), c.workflow(`{"task":"a","reusable":true}`)
			c.idleAgent("b", "")
			c.get("/agents", "*.title=b,a")
			second.patch(`{"icon":"x"}`)
			first.runs("completed")
			c.get("/workflows", "*.id=1,2,3")
			third.post("/archive", "", "archived_at~T")
			c.get("/workflows?include_archived=false", "*.id=1,2")
			for _, query := range []string{"include_archived=true", "includeArchived=True", "includeArchived"} {
				c.get("/workflows?"+query, "*.id=3,1,2")
			}
			c.get("/workflows/archived", "*.id=3")
			third.post("/unarchive", "", "archived_at=null")
			c.get("/workflows/archived", "=[]")
		},
		"a permission, an approval and a step in flight outlive a kill": func(c caller) {
			asking, parked, working := c.workflow(mailStep("ann")), c.workflow(approvalStep), c.workflow("only once", c.held())
			asking.post("/run", "")
			request := asking.asksFor("ann")
			parked.runs("awaiting_approval")
			working.post("/run", "")
			c.reaches(1)
			c.in.crash()
			c.reaches(2)
			c.release()
			asking.permits(200, request, "approve-once")
			parked.post("/approve", "")
			for _, w := range []caller{asking, parked, working} {
				w.becomes("completed", "run_count=1")
			}
			working.attempts("*.status=completed,completed")
			if n := c.asked("only once"); n != 1 {
				c.t.Errorf("a finished step ran %d times", n)
			}
		},
		"no secret shows": func(c caller) {
			secrets := []string{mailSecret, modelKey, apiToken}
			all := strings.Join(secrets, "+")
			agent := c.idleAgent("send "+all, "")
			w := c.workflow(`{"mcp_servers":"mail","agent_id":`+agent.id+`}`, plainStep("ARTIFACT: Keys | "+all, ""), "echo", approvalStep, "break "+all)
			w.do(200, "PUT /state", `{"key":"k","value":"`+all+`"}`, "value!made-up")
			w.post("/run", `{"input":"`+all+`"}`)
			asking := w.until("", "steps.0.agent.status=needs_approval", "steps.0.agent.pending_permission!made-up")
			w.permits(200, asking.at("steps.0.agent.pending_permission.request_id"), "approve-once")
			w.becomes("awaiting_approval", "steps.*.agent.result_summary!made-up")
			w.post("/approve", `{"note":"`+all+`"}`)
			failed := w.becomes("failed", "error~out of order", "error!made-up")
			c.get("/agents/"+failed.at("steps.1.agent_id")+"/artifacts", "#=1", "!made-up")
			w.get("/state", "!made-up")
			attempts := w.attempts("#=5")
			w.get("/runs", "!made-up")
			for i := range 5 {
				w.get("/run-steps/"+attempts.at(fmt.Sprint(i, ".id"))+"/events", "!made-up")
			}
			if last := c.in.model.Requests(); !strings.Contains(last[len(last)-1].Prompt, "\n"+all) {
				c.t.Error("the model was not given the real brief")
			}
		},
	})
}
