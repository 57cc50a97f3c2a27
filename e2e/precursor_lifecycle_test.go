package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/store"
)

func TestPrecursorAttempts(t *testing.T) {
	sharedRows(t, map[string]func(caller){
		"in flight, then done": func(c caller) {
			w := c.workflow("PROGRESS: 40 | counting\nfirst", plainStep(c.held(), `,"name":"Second"`))
			started := w.post("/run", `{"input":" the brief "}`, "run_count=1")
			c.reaches(1)
			w.get("", "status=running", "current_step_id="+started.at("steps.1.id"), "finished_at=null", "steps.*.agent.status=completed,running",
				"steps.0.agent.progress=40", "steps.0.agent.progress_label=counting", "steps.0.agent.result_summary=first")
			w.attempts("*.status=completed,running", "*.output_summary=first,null", "*.gate_verdict=null,null", "1.finished_at=null", "1.label=Second")
			c.release()
			w.becomes("completed", "current_step_id=null", "current_run_id="+started.at("current_run_id"), "result_summary=released", "error=null", "finished_at~T")
			w.get("/runs", "0.id="+started.at("current_run_id"), "0.input=the brief", "0.trigger=manual", "0.total_input_tokens=200", "0.total_output_tokens=20")
			w.attempts("*.attempt=1,1", "*.input_tokens=100,100", "*.agent_inline=true,true", "1.input_context~the brief", "1.input_context~first", "1.input_context!hold")
		},
		"an error": func(c caller) {
			w := c.workflow("break", "never")
			w.runs("failed", "error~out of order", "steps.*.agent.status=failed,waiting")
			w.attempts("*.status=failed", "0.output_summary~out of order", "0.gate_verdict=null")
		},
		"a timeout": func(c caller) {
			w := c.workflow(c.held())
			w.edit(func(d *store.Docs, id int64) error {
				stored, err := catalog.GetWorkflow(d, id)
				if err != nil {
					return err
				}
				stored.StepTimeoutSeconds = 1
				return store.Collection[catalog.Workflow]("workflow").Put(d, stored)
			})
			w.runs("failed")
			w.attempts("*.status=failed", "0.output_summary~watchdog")
		},
		"retries are counted for each run": func(c caller) {
			w := c.workflow(plainStep("break", `,"on_error":"continue"`), plainStep("break", `,"on_error":"retry","max_retries":2`))
			for range 2 {
				w.runs("failed", "steps.*.retry_count=0,2")
				w.attempts("*.position=0,1,1,1", "*.attempt=1,1,2,3")
			}
		},
		"a gate votes": func(c caller) {
			w := c.workflow("draft unless shorter then final", plainStep("OBJECTIVE_COMPLETE: FAIL: shorter unless final then OBJECTIVE_COMPLETE: PASS: good", `,"kind":"gate"`))
			w.runs("completed", "result_summary=final", "steps.*.attempt_count=0,1", "steps.1.agent.status=completed", "steps.1.agent.result_summary=Passed — good")
			w.attempts("*.status=completed,failed,completed,passed", "*.gate_verdict=null,FAIL,null,PASS", "*.output_summary=draft,shorter,final,good", "*.attempt=1,1,2,2")
		},
		"max_loops is used up": func(c caller) {
			w := c.workflow("draft", plainStep("OBJECTIVE_COMPLETE: FAIL: shorter", `,"kind":"gate"`))
			w.patch(`{"max_loops":1}`)
			w.runs("failed", "error~shorter", "steps.1.attempt_count=2", "steps.1.agent.result_summary=Rejected — shorter")
			w.post("/retry", "")
			w.becomes("failed", "steps.1.attempt_count=3")
			w.attempts("*.position=0,1,0,1,1")
		},
		"an approval is open, then given": func(c caller) {
			w := c.workflow("draft", `{"kind":"approval","instructions":"Is {{step.0.output}} fit?"}`, approvalStep)
			parked := w.runs("awaiting_approval")
			c.has(parked, "current_step_id="+parked.at("steps.1.id"))
			w.get("/runs", "0.status=awaiting_approval")
			open := w.attempts("1.status=awaiting_approval", "1.label=Human approval", "1.agent_id=null", "1.agent_run_id=null", "1.output_summary=null",
				"1.input_context=Is {{step.0.output}} fit?")
			w.get("/run-steps/"+open.at("1.id")+"/events", "=[]")
			w.post("/approve", `{"note":"in French","action":"stop"}`)
			w.until("/runs", "0.step_runs.2.status=awaiting_approval")
			w.becomes("awaiting_approval")
			w.post("/approve", "")
			w.becomes("completed", "result_summary=draft")
			w.attempts("*.status=completed,passed,passed", "*.output_summary=draft,in French,Approved.", "*.gate_verdict=null,null,null")
		},
		"a rejection reworks": func(c caller) {
			w := c.workflow("draft unless shorter then final", approvalStep)
			w.runs("awaiting_approval")
			w.post("/reject", `{"note":"shorter"}`)
			w.becomes("awaiting_approval", "steps.1.attempt_count=1")
			w.attempts("*.status=completed,failed,completed,awaiting_approval", "*.output_summary=draft,shorter,final,null")
			w.post("/approve", "")
			w.becomes("completed")
		},
		"a rejection stops": func(c caller) {
			w := c.workflow("draft", `{"kind":"approval","on_reject":"stop"}`, "never")
			w.runs("awaiting_approval")
			w.post("/reject", `{"note":"not today"}`)
			w.becomes("cancelled", "result_summary=not today", "error=null", "steps.1.attempt_count=0")
			w.attempts("*.status=completed,failed", "1.output_summary=not today")
			w.post("/retry", "")
			w.becomes("awaiting_approval", "result_summary=null")
		},
		"a rejection's action beats on_reject": func(c caller) {
			w := c.workflow("draft", `{"kind":"approval","on_reject":"stop"}`, "after")
			w.runs("awaiting_approval")
			w.post("/reject", `{"action":"skip"}`)
			w.becomes("completed")
			w.attempts("*.status=completed,skipped,completed", "1.output_summary=Rejected.")
		},
		"rework with no earlier step fails": func(c caller) {
			w := c.workflow(approvalStep)
			w.runs("awaiting_approval")
			w.post("/reject", "")
			w.becomes("failed", "error~no earlier step")
		},
		"a question blocks, and resume answers it": func(c caller) {
			w := c.workflow("NEED_INPUT: Which year? unless 1999 then done")
			parked := w.runs("paused", "steps.0.agent.status=blocked", "steps.0.agent.blocked_question=Which year?")
			c.has(parked, "current_step_id="+parked.at("steps.0.id"))
			w.attempts("*.status=blocked", "0.output_summary=null")
			w.post("/resume", `{"input":"1999"}`, "status!paused")
			w.becomes("completed", "run_count=1", "steps.0.agent.blocked_question=null")
			w.attempts("*.status=blocked,completed", "*.attempt=1,2", "1.input_context~Which year?")
		},
		"a signed-out server blocks, and the same attempt goes on": func(c caller) {
			w := c.workflow(`{"task":"after signing in","mcp_servers":"vault"}`)
			w.runs("paused", "steps.0.agent.status=blocked", "steps.0.agent.blocked_question~vault")
			w.post("/resume", "")
			w.becomes("paused")
			w.attempts("*.status=blocked", "0.input_tokens=0")
			c.in.signedIn.Store(true)
			w.post("/resume", `{"input":"signed in now"}`)
			w.becomes("completed")
			w.attempts("*.status=completed", "0.input_context~signed in now")
		},
		"a token_budget blocks until it is raised": func(c caller) {
			agent := c.idleAgent("within budget", `,"token_budget":50`)
			w := c.workflow(agentStep(agent))
			w.runs("paused", "steps.0.agent.blocked_question~token_budget")
			agent.patch(`{"token_budget":200}`)
			w.post("/resume", "")
			w.becomes("completed")
			agent.get("", "total_input_tokens=100", "total_output_tokens=10")
			w.runs("paused")
			agent.patch(`{"token_budget":null}`, "token_budget=null")
			w.post("/resume", "")
			w.becomes("completed")
		},
		"a long result is whole only in its attempt": func(c caller) {
			long := strings.Repeat("é", 9000)
			w := c.workflow(long)
			w.runs("completed", "result_summary="+long[:2*1999]+"…")
			w.attempts("0.output_summary=" + long)
		},
	})
}

func TestPrecursorControls(t *testing.T) {
	rows := map[string]func(caller){
		"a new run clears the last one's outcome": func(c caller) {
			w := c.workflow("break unless again then " + c.held())
			w.runs("failed")
			w.post("/run", `{"input":"again"}`, "status=running", "run_count=2", "error=null", "finished_at=null")
			w.get("/runs", "*.run_number=2,1", "*.status=running,failed", "*.input=again,null")
			w.get("/runs?limit=0", "#=1")
			w.get("/runs?limit=1000", "#=2")
		},
		"many calls to run make one run": func(c caller) {
			w := c.workflow(c.held())
			together(8, func(int) { w.post("/run", "", "status=running", "run_count=1") })
		},
		"run cancels a parked run": func(c caller) {
			w := c.workflow(approvalStep)
			w.runs("awaiting_approval")
			w.runs("awaiting_approval", "run_count=2")
			w.get("/runs", "*.status=awaiting_approval,cancelled", "1.step_runs.*.status=cancelled")
		},
		"pause lets the step finish, and resume does not repeat it": func(c caller) {
			w := c.workflow(c.held(), "next")
			w.post("/run", "")
			c.reaches(1)
			w.post("/pause", "", "status=paused")
			c.release()
			w.until("/runs", "0.step_runs.*.status=completed", "0.status=paused")
			w.post("/resume", `{"input":"be brief"}`, "status!paused")
			w.becomes("completed")
			w.attempts("*.position=0,1", "1.input_context~be brief")
		},
		"cancel stops the agent": func(c caller) {
			w := c.workflow(c.held(), "never")
			w.post("/run", "")
			c.reaches(1)
			w.post("/cancel", "", "status=cancelled", "error=null", "current_step_id=null", "steps.*.agent.status=cancelled,waiting")
			w.attempts("*.status=cancelled", "0.output_summary=null", "0.finished_at~T")
			c.release()
			w.post("/retry", "")
			w.becomes("completed")
			w.attempts("*.status=cancelled,completed,completed")
		},
		"cancel closes what is parked": func(c caller) {
			for step, status := range map[string]string{approvalStep: "awaiting_approval", "NEED_INPUT: Who?": "paused"} {
				w := c.workflow(step)
				w.runs(status)
				w.post("/cancel", "", "status=cancelled", "steps.0.agent.blocked_question=null")
				w.attempts("*.status=cancelled", "0.finished_at~T")
			}
		},
		"of many decisions, one counts": func(c caller) {
			w := c.workflow(approvalStep, c.held())
			w.runs("awaiting_approval")
			together(8, func(int) { w.post("/approve", "") })
			c.reaches(1)
			w.attempts("*.status=passed,running")
		},
		"steps cannot be replaced while it runs": func(c caller) {
			w := c.workflow(c.held())
			w.post("/run", "")
			w.do(409, "PATCH", `{"steps":[]}`, "detail~running")
			w.patch(`{"name":"new"}`, "status=running")
			w.post("/cancel", "")
			w.patch(`{"steps":[{"task":"t"}]}`, "status=idle", "run_count=1", "steps.0.agent.status=waiting")
			w.patch(`{"steps":[]}`, "status=draft")
		},
		"a parked run keeps its steps": func(c caller) {
			w := c.workflow(approvalStep, "old")
			w.runs("awaiting_approval")
			w.patch(`{"steps":[{"task":"new"}]}`, "status=awaiting_approval", "current_step_id=null")
			w.post("/approve", "")
			w.becomes("idle", "result_summary=old")
		},
		"delete ends the run": func(c caller) {
			w := c.workflow(c.held())
			w.post("/run", "")
			engine := w.get("/runs").at("0.baton_run_id")
			w.do(204, "DELETE", "")
			w.do(404, "GET", "")
			c.get("/v1/runs/"+engine, "status=cancelled")
		},
	}
	for status, verbs := range map[string]string{
		"draft": "run pause resume cancel retry approve reject", "idle": "pause resume cancel retry approve reject",
		"running": "run resume retry approve reject", "paused": "pause retry approve reject", "awaiting_approval": "pause resume retry",
		"completed": "pause resume cancel retry approve reject", "failed": "pause resume cancel approve reject", "cancelled": "pause resume cancel approve reject",
	} {
		rows["wrong controls do nothing when "+status] = func(c caller) {
			w := c.workflow(map[string][]string{
				"idle": {"t"}, "running": {c.held()}, "paused": {"NEED_INPUT: Who?"}, "awaiting_approval": {approvalStep},
				"completed": {"t"}, "failed": {"break"}, "cancelled": {c.held()},
			}[status]...)
			if status != "idle" {
				w.post("/run", "")
			}
			switch status {
			case "running":
				c.reaches(1)
			case "cancelled":
				w.post("/cancel", "")
			}
			before := w.becomes(status)
			for verb := range strings.FieldsSeq(verbs) {
				if after := w.post("/"+verb, ""); after.text != before.text {
					c.t.Errorf("%s changed\n%s to\n%s", verb, before.text, after.text)
				}
			}
			w.do(409, "POST /permission", `{"request_id":"none","decision":"deny"}`)
		}
	}
	sharedRows(t, rows)
}

func TestPrecursorRetry(t *testing.T) {
	sharedRows(t, map[string]func(caller){
		"it goes on in the same run, with guidance": func(c caller) {
			w := c.workflow("first", plainStep("break unless gently then "+c.held(), `,"on_error":"retry","max_retries":1`), "echo")
			w.post("/run", `{"input":"the brief"}`)
			failed := w.becomes("failed", "steps.1.retry_count=1")
			w.post("/retry", `{"input":"gently"}`, "status=running", "current_run_id="+failed.at("current_run_id"), "run_count=1",
				"error=null", "finished_at=null", "steps.1.retry_count=0", "current_step_id="+failed.at("steps.1.id"))
			c.release()
			w.becomes("completed", "result_summary~the brief", "result_summary~released", "result_summary!gently")
			w.attempts("*.position=0,1,1,1,2", "*.attempt=1,1,2,3,1", "3.input_context~first")
		},
		"it takes a position": func(c caller) {
			w := c.workflow("draft unless again then final", "break unless final then done")
			failed := w.runs("failed")
			w.post("/retry", `{"position":2}`, "status=failed")
			w.post("/retry", `{"position":0,"input":"again"}`, "current_step_id!null")
			w.becomes("completed", "current_run_id="+failed.at("current_run_id"))
			w.attempts("*.position=0,1,0,1")
		},
		"it uses the agent as it is today": func(c caller) {
			agent := c.idleAgent("break", "")
			w := c.workflow(agentStep(agent))
			w.runs("failed")
			agent.patch(`{"task":"mended"}`)
			w.post("/retry", "")
			w.becomes("completed", "result_summary=mended")
		},
		"many at once make one": func(c caller) {
			w := c.workflow("break unless gently then " + c.held())
			w.runs("failed")
			together(8, func(int) { w.post("/retry", `{"input":"gently"}`, "status=running") })
			c.reaches(1)
			w.attempts("#=2")
		},
		"the command line and v1 add to the same run": func(c caller) {
			w := c.workflow("first", "break")
			w.runs("failed")
			engine := func() string { return w.get("/runs").at("0.baton_run_id") }
			c.do(201, "POST /v1/runs/"+engine()+"/retry", "")
			w.becomes("failed")
			c.in.user.start("retry", engine(), "--yes").wait()
			w.becomes("failed")
			w.post("/retry", "")
			w.becomes("failed", "run_count=1", "steps.*.agent.status=completed,failed")
			w.get("/runs", "0.total_input_tokens=100")
			w.attempts("*.position=0,1,1,1,1", "*.attempt=1,1,2,3,4", "4.input_context~first")
			old := engine()
			w.runs("failed")
			c.do(409, "POST /v1/runs/"+old+"/retry", "", "detail~newer run")
		},
		"a replay answers the same briefing, and moves nothing": func(c caller) {
			agent := c.idleAgent("old", "")
			w := c.workflow("first", agentStep(agent), "last")
			done := w.runs("completed")
			original := w.attempts()
			agent.patch(`{"task":"new"}`)
			for _, want := range []string{"completed,completed,completed,completed", "completed,completed,completed,completed,completed"} {
				w.post("/run-steps/"+original.at("1.id")+"/replay", "", "status=completed")
				w.until("/runs", "0.step_runs.*.status="+want)
			}
			w.attempts("*.replay=false,false,false,true,true", "*.attempt=1,1,1,1,2", "4.position=1", "4.output_summary=new", "4.input_context="+original.at("1.input_context"))
			w.get("", "result_summary=last", "finished_at="+done.at("finished_at"))
			w.get("/runs", "#=1", "0.total_input_tokens=500")
		},
		"a replay outlives the steps": func(c caller) {
			w := c.workflow("first", agentStep(c.idleAgent("kept", "")))
			w.runs("completed")
			w.patch(`{"steps":[]}`)
			w.post("/run-steps/"+w.attempts().at("1.id")+"/replay", "", "status=draft")
			w.until("/runs", "0.step_runs.2.output_summary=kept")
		},
		"a replay is refused": func(c caller) {
			agent := c.idleAgent("first", "")
			w := c.workflow(agentStep(agent), approvalStep)
			w.runs("awaiting_approval")
			attempts := w.attempts()
			first := "POST /run-steps/" + attempts.at("0.id") + "/replay"
			w.do(409, first, "", "detail~in flight")
			w.post("/cancel", "")
			w.do(409, "POST /run-steps/"+attempts.at("1.id")+"/replay", "", "detail~no agent")
			c.workflow().do(404, first, "")
			c.workflow().do(404, "GET /run-steps/"+attempts.at("0.id")+"/events", "")
			agent.patch(fmt.Sprintf(`{"task":%q}`, c.held()))
			w.do(200, first, "")
			c.reaches(1)
			w.do(409, first, "", "detail~Another replay")
			w.post("/cancel", "")
			w.attempts("2.status=cancelled")
			agent.do(204, "DELETE", "")
			w.do(409, first, "", "detail~deleted")
		},
	})
}
