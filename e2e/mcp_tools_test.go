package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

const (
	resolveTool = "escalation_resolve"
	hugeNumber  = "12345678901234567890.000000000000000001"
)

func mcpManifest(rest string) string {
	return "---\nid: flow\nname: Flow\ndescription: A flow.\nversion: 1.0.0\noutputs: {}\n" +
		"inputs: { type: object, properties: { n: { type: number }, list: { type: array } } }\n" + rest + "\n---\n"
}

func expectKeys(t *testing.T, v any, want string) {
	t.Helper()
	object, _ := v.(map[string]any)
	expectList(t, "keys", slices.Sorted(maps.Keys(object)), slices.Sorted(strings.FieldsSeq(want))...)
}

func overBothTransports(t *testing.T, test func(*user, *mcpClient)) {
	t.Parallel()
	for name, connect := range map[string]func(*user) *mcpClient{
		"stdio": func(u *user) *mcpClient { return u.mcp() }, "http": func(u *user) *mcpClient { return u.serve().mcp() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, _ := agentUser(t, "", echoesLastLine)
			test(u, connect(u))
		})
	}
}

func TestMCPShapesAndRefusals(t *testing.T) {
	overBothTransports(t, func(u *user, c *mcpClient) {
		c.call("list", `{}`, "=[]")
		started := c.call("start", `{"workflowId":"w","workspaceSlug":"s","appId":"a","appRunId":"r","item":"i","stages":[{"label":"only","steps":[`+asking("a", "A?", "")+`]}]}`)
		expectKeys(u.t, started.json, "runId status")
		run := started.at("runId")
		if !regexp.MustCompile(`^wfrun_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`).MatchString(run) {
			u.t.Errorf("the id is %s", run)
		}
		record := c.until(run, "status=done", "workflowId=w", "stages.0.label=only", "stages.0.status=done", "result.sessionIds.#=1")
		expectKeys(u.t, record.json, "runId workflowId status startedAt endedAt stages cwd result output")
		expectKeys(u.t, value.Get(record.json, "stages", "0"), "index label status steps")
		expectKeys(u.t, value.Get(record.json, "stages", "0", "steps", "0"), "index label status sessionId startedAt endedAt output")
		c.call("list", `{}`, "=["+value.JSON(record.json)+"]")
		c.call("status", about("nobody"), `={"error":"run not found","runId":"nobody"}`)
		c.call("cancel", about("nobody"), `={"runId":"nobody","status":"not_found"}`)
		c.call("cancel", about(run), "status=done")
		c.call(resolveTool, about(run, `"stageIndex":7,"stepIndex":0,"response":"x"`), `={"ok":true}`)
		u.run(0, "runs", run)

		u.write("bad.yaml", "steps: [ { id: a, comand: [x] } ]")
		for _, row := range [][]string{
			{"start", `{"workflowId":"w"}`, "error~stages"},
			{"start", `{"workflowId":"w","stages":[]}`, "error~minItems"},
			{"start", `{"workflowId":"w","stages":[{"steps":[{"label":"a"}]}],"steps":[]}`, "error~steps"},
			{"start", staged("", asking("a", "", ""), asking("a", "", "")), "diagnostics.0.rule=duplicate"},
			{"start", staged("", `{"label":"a","adapter":"opnai"}`), "diagnostics.0.hint~openai"},
			{"start", staged(`"cwd":"absent",`, asking("a", "A?", "")), "error~not a folder"},
			{"start", staged(`"notifyUrl":"nowhere",`, asking("a", "A?", "")), "error~notifyUrl"},
			{"run_file", `{"path":"absent.md"}`, "error~absent.md"},
			{"run_file", `{"path":"bad.yaml"}`, "error~bad.yaml:1:", "diagnostics.*.hint~command"},
			{"run_file", `{"path":"bad.yaml","input":[]}`, "error~input"},
			{"status", `[]`, "error~an object"},
			{"status", `{}`, "error~runId"},
			{"list", `{"limit":0}`, "error~limit"},
			{"validate", `{"text":""}`, "error~fileName"},
			{resolveTool, `{}`, "error=missing_fields", "message~runId"},
			{resolveTool, about(run), "error=missing_fields"},
			{resolveTool, about(run, `"stageIndex":0`), "error=missing_fields"},
			{resolveTool, about(run, `"approved":true,"payload":{}`), "error=missing_fields"},
			{resolveTool, about(run, `"approvalId":"x"`), "error=missing_approved"},
			{resolveTool, about(run, `"stepId":"x"`), "error=missing_payload"},
			{resolveTool, about("nobody", `"approved":true`), "error=run_not_found"},
			{resolveTool, about(run, `"approved":true`), "error=not_awaiting_approval"},
			{resolveTool, about(run, `"payload":{}`), "error=not_awaiting_suspend"},
			{resolveTool, about(run, `"payload":3`), "error=invalid_payload"},
		} {
			c.refuses(row[0], row[1], row[2:]...)
		}
		c.call("list", `null`, "#=1")
	})
}

func TestMCPAnswersAFile(t *testing.T) {
	overBothTransports(t, func(u *user, c *mcpClient) {
		u.write("WORKFLOW.md", mcpManifest(`steps:
  - { id: sign, kind: approval, prompt: Sign?, approvers: [{ role: boss }], artifacts: [$input.n], on_reject: { next: sign } }
  - { id: paid, kind: suspend, resume: { on: [pay, waive] } }
result: { n: $input.n, who: $steps.sign.who, amount: $steps.paid.amount, event: $steps.paid.eventName }`))
		bad := c.call("run_file", `{"path":".","input":{"n":"three"}}`, "status=failed").at("runId")
		c.call("status", about(bad), "errorCode=invalid-input", "stages.0.steps.*.status=pending,pending")

		run := c.call("run_file", `{"path":"WORKFLOW.md","input":{"n":`+hugeNumber+`}}`).at("runId")
		first := c.until(run, "status=awaiting-approval", "awaitingApproval.stepId=sign", "awaitingApproval.prompt=Sign?", "awaitingApproval.artifacts.0="+hugeNumber)
		round := `"approvalId":"` + first.at("awaitingApproval.approvalId") + `"`
		c.refuses(resolveTool, about(run), "error=missing_approved")
		c.call(resolveTool, about(run, round, `"approved":false`), "ok=true", "runId="+run)
		c.until(run, "status=awaiting-approval")
		c.refuses(resolveTool, about(run, round, `"approved":true`), "error=approval_id_mismatch")
		c.call(resolveTool, about(run, `"approved":true,"who":"grace"`))

		c.until(run, "status=awaiting-input", "awaitingSuspend.stepId=paid", `awaitingSuspend.on=["pay","waive"]`, "stages.0.steps.*.status=done,running")
		c.refuses(resolveTool, about(run), "error=missing_payload")
		c.refuses(resolveTool, about(run, `"payload":{},"stepId":"sign"`), "error=step_id_mismatch")
		c.refuses(resolveTool, about(run, `"payload":{},"event":"steal"`), "error=invalid_payload")
		c.call(resolveTool, about(run, `"event":"waive","payload":{"amount":`+hugeNumber+`}`), "ok=true", "status!awaiting")
		c.until(run, "status=done", "output.n="+hugeNumber, "output.amount="+hugeNumber, "output.who=grace", "output.event=waive")
		c.call("list", `{"limit":1}`, "*.runId="+run)
		c.call("list", `{}`, "*.runId="+run+","+bad)
	})
}

func TestMCPGivesAPayloadToTheStepThatIsNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("WORKFLOW.md", mcpManifest(`steps:
  - { id: each, kind: map, over: $input.list, parallelism: 0, steps: [{ id: hear, kind: suspend, resume: { on: [go] } }] }
  - { id: sign, kind: approval, prompt: Sign?, approvers: [{ role: boss }], artifacts: [$steps.each.0.for, $steps.each.1.for, $steps.each.2.for] }`))
	c := u.mcp()
	c.refuses("run_file", `{"path":".","brief":"unused"}`, "error~brief")
	run := c.call("run_file", `{"path":".","input":{"list":[0,1,2]}}`).at("runId")
	c.until(run, "status=awaiting-input", "stages.0.steps.*.status=running,running,running,pending")
	for _, item := range []string{"2", "0", "1"} {
		c.call(resolveTool, about(run, `"stepId":"hear[`+item+`]","payload":{"for":`+item+`}`), "ok=true")
	}
	c.until(run, "status=awaiting-approval", "awaitingApproval.artifacts=[0,1,2]")
	c.call(resolveTool, about(run, `"approved":false`))
	c.until(run, "status=failed", "errorCode=approval_rejected")
}

func TestMCPShowsTheLeavesOfAFile(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "", asksOnce)
	if err := os.Mkdir(filepath.Join(u.dir, "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	u.write("sub/WORKFLOW.md", mcpManifest(`steps:
  - id: each
    kind: map
    over: $input.list
    parallelism: 0
    steps: [ { id: ask, kind: agent, adapter: openai, prompt: "{{item}}", policy: { awaiting: escalate } } ]
  - id: pairs
    kind: map
    over: $input.list
    steps: [ { id: one, kind: gate, command: "true" }, { id: two, kind: gate, command: "true" } ]
  - { id: last, kind: gate, command: "true", approval: always }
result: { said: $steps.each }`))
	c := u.mcp()
	run := c.call("run_file", `{"path":"WORKFLOW.md","cwd":"sub","input":{"list":["x","y"]}}`).at("runId")
	asked := c.until(run, "escalations.#=2", "stages.#=1", "stages.0.steps.*.status=running,running,pending,pending,pending", "cwd~/sub")
	for i := range 2 {
		at := fmt.Sprint("escalations.", i)
		c.call(resolveTool, about(run, `"stageIndex":0,"stepIndex":`+asked.at(at+".stepIndex"), `"response":"for `+asked.at(at+".stepId")+`"`))
	}
	c.until(run, "status=awaiting-approval", "awaitingApproval.stepId=last")
	c.call(resolveTool, about(run, `"approved":false`))
	c.until(run, "status=failed", "errorCode=approval_rejected", "stages.0.status=failed", "stages.0.steps.*.label~,one[0],two[0],one[1],two[1],last", "result.sessionIds.#=2")
	if got := value.JSON(u.run(0, "runs", run).Steps[0].Outputs); !regexp.MustCompile(`re for ask\[0\].*re for ask\[1\]`).MatchString(got) {
		t.Errorf("the items gave %s", got)
	}
}

func TestMCPShowsLoopsBranchesAndCompensations(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("WORKFLOW.md", mcpManifest(`steps:
  - { id: do, kind: gate, command: "true", compensation: undo }
  - { id: twice, kind: loop, while: "$input.n == null", max_iterations: 2, on_max_iterations: continue, steps: [ { id: pass, kind: gate, command: "true" } ] }
  - { id: choose, kind: branch, default: taken, branches: [ { when: "$input.n == 1", next: left } ] }
  - { id: left, kind: gate, command: "true" }
  - { id: taken, kind: gate, command: "false" }
  - { id: undo, kind: gate, command: "true" }`))
	u.write("w.yaml", `steps: [ { id: each, for_each: [1], command: ["true"] }, { id: wait, await: go } ]`)
	c := u.mcp()
	c.until(c.runFile("."), "status=failed", "stages.0.steps.*.label=do,pass,choose,taken,do:compensate,left", "stages.0.steps.*.status=done,done,done,failed,done,pending")
	run := c.runFile("w.yaml")
	c.until(run, "status=awaiting-input", "stages.0.steps.*.label=each[0],wait", `awaitingSuspend.on=["go"]`)
	c.call(resolveTool, about(run, `"payload":{}`))
	c.until(run, "status=done")
}

func TestMCPAnswersRunsOfOtherFormatsAndOrigins(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, ledgerFlow(""), inOrder(toolCalls("post rent")))
	u.write("sign.yaml", `steps: [ { id: first, command: ["true"] }, { id: sign, approval: Sign? }, { id: then, command: ["true"] } ]`)
	signed, dropped := u.run(3, "run", "sign.yaml").ID, u.run(3, "run", "sign.yaml").ID
	c := u.mcp()
	c.call("status", about(signed), "runId="+stages.PublicID(signed), "stages.0.steps.*.label=first,sign,then", "stages.0.steps.*.status=done,running,pending")
	c.call(resolveTool, about(signed, `"approved":true`))
	c.until(signed, "status=done")
	c.call("cancel", about(dropped), "status=cancelled")

	run := c.runFile("w.yaml")
	c.until(run, "status=awaiting-approval", "awaitingApproval.stepId=work", "awaitingApproval.prompt~post", "awaitingApproval.artifacts~rent")
	c.call(resolveTool, about(run, `"approved":true`))
	c.until(run, "status=done")
	u.expectLines("calls", "post rent")
}

func TestMCPValidates(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	c := u.mcp()
	text := func(name, content, more string) string {
		return fmt.Sprintf(`{"fileName":%q,"text":%s%s}`, name, value.JSON(content), more)
	}
	listed, err := c.session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var described string
	for _, tool := range listed.Tools {
		described += tool.Description + "\n"
	}
	example := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(described)[1] }
	manifest := example(`(?s)\n(---\n.*\n---\n)`)
	const clean = `={"diagnostics":[],"valid":true}`
	c.call("validate", text("flow.yaml", example(`(?s)\n\n(inputs:.*?)\n\n`), ""), clean)
	c.call("validate", text("WORKFLOW.md", manifest, ""), clean)
	c.call("validate", text("stages.json", example(`Example: (.*)`), ""), clean)
	c.call("validate", text("WORKFLOW.md", manifest, `,"strict":true`), "valid=false", "diagnostics.*.message~agent")
	u.write("bad.yaml", "steps:\n  - { id: a, command: [x], timout: 1s }")
	c.call("validate", `{"path":"bad.yaml"}`, "valid=false", "diagnostics.0.line=2", "diagnostics.0.column=28", "diagnostics.0.hint~timeout")
	c.call("validate", `{"path":"absent.yaml"}`, "valid=false", "diagnostics.0.rule=file")
	c.call("list", `{}`, "=[]")
}

func TestMCPSaysWhatBlocksARun(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, `
mcp_servers: { gone: { command: "false" } }
steps: [ { id: work, type: agent, prompt: Work., mcp: [gone] } ]`, costsFortyCents)
	u.write("baton.yaml", fortyCents)
	c := u.mcp("--budget", "0.1")
	c.until(c.runFile("w.yaml"), "status=idle", "blocked.kind=setup", "blocked.stepId=work", "blocked.message~gone")
	run := c.start(staged("", asking("a", "A?", ""), asking("b", "B?", "")))
	c.until(run, "status=idle", "blocked.kind=budget", "blocked.stepId=b", "blocked.resume=baton resume "+stages.RunID(run)+" --budget USD")
	u.run(0, "resume", run, "--budget", "5")
	c.call("status", about(run), "status=done", "blocked=null")
}

func TestMCPSaysThatAKeyIsMissing(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "", asksOnce)
	keyed := u.with("OPENAI_API_KEY=" + modelKey)
	c := keyed.mcp()
	run := c.start(staged("", asking("a", "A?", `,"policy":{"awaiting":"escalate"}`)))
	c.until(run, "status=awaiting-input")
	c.signal(syscall.SIGTERM)
	c.expect(0)

	c = u.mcp()
	c.call(resolveTool, about(run, `"stageIndex":0,"stepIndex":0,"response":"red"`))
	c.until(run, "blocked.kind=setup", "blocked.message~OPENAI_API_KEY")
	c.until(run, "status=idle")
	keyed.run(0, "resume", run)
	c.until(run, "status=done", "stages.0.steps.0.output=re red")
}

func TestMCPShowsARunThatItCannotCompile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("WORKFLOW.md", mcpManifest(`steps: [ { id: all, kind: group, steps: [ { id: sign, kind: approval, prompt: Sign?, approvers: [{ role: boss }] } ] } ]`))
	program := app.New(app.Config{Dir: u.dir, Env: map[string]string{"BATON_HOME": agentDataDir(u)}, Code: map[string]workflowmd.Code{"flow@1": {}}})
	defer program.Close()
	loaded, err := program.Load(app.Source{File: "WORKFLOW.md", Code: "flow@1"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := program.Start(t.Context(), loaded, app.Request{}, app.Watcher{}); err != nil {
		t.Fatal(err)
	}
	c := u.mcp()
	c.call("list", `{}`, "0.status=awaiting-approval", "0.stages.0.steps.*.label=all/sign", "0.awaitingApproval.prompt=Sign?")
}

func TestMCPMasksSecrets(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "", echoesLastLine)
	c := u.with("OPENAI_API_KEY=" + modelKey).mcp()
	hidden := []string{"!" + modelKey, "~redacted"}
	hook := newReceiver(t)
	run := c.start(staged(`"notifyUrl":"`+hook.url+`/`+modelKey+`",`, asking(modelKey, modelKey, "")))
	c.has(c.until(run, "status=done"), hidden...)
	c.call("list", `{}`, hidden...)
	c.call("validate", `{"fileName":"a.md","text":"---\nid: [`+modelKey+`]\n---\n"}`, hidden...)
	c.refuses("start", staged("", `{"label":"a","adapter":"`+modelKey+`"}`), hidden...)
	c.refuses(resolveTool, about(modelKey, `"approved":true`), hidden...)
}

func TestMCPStopsWhenStdinEnds(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	u, model := agentUser(t, "", func(r testkit.Request) testkit.Reply {
		<-release
		return echoesLastLine(r)
	})
	c := u.mcp()
	run := c.start(staged("", asking("a", "A?", ""), asking("b", "B?", "")))
	awaitModelCalls(t, model, 1)
	_ = c.session.Close()
	close(release)
	c.expect(0)
	u.start("resume").expect(0)
	u.run(0, "runs", run)
	expectModelCalls(t, model, 2)

	if p := u.start("mcp", "--config", "absent.yaml", "-o", "json").expect(2); p.stdout.Len() > 0 {
		t.Errorf("stdout has %s", &p.stdout)
	}
}

func TestMCPIsBehindTheGuards(t *testing.T) {
	t.Parallel()
	d := newUser(t).with("BATON_MAX_REQUEST_BYTES=2000").serve("--allow-host", "baton.test", "--grace", "1h")
	const list = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	send := func(status int, body string, headers ...string) answer {
		t.Helper()
		return d.call(t, status, "POST /mcp", body, append(headers, "Accept", "application/json, text/event-stream")...)
	}
	send(http.StatusUnauthorized, list, "Authorization", "")
	send(http.StatusForbidden, list, "Host", "other.test")
	send(http.StatusForbidden, list, "Origin", "http://other.test")
	send(http.StatusRequestEntityTooLarge, list+strings.Repeat(" ", 2000))
	send(http.StatusOK, list, "Host", "baton.test").expectFields(t, "result.tools.0.name", "workflow_cancel")
	d.call(t, http.StatusMethodNotAllowed, "GET /mcp", "")

	d.mcp().call("list", `{}`) // a client that stays holds up no shutdown
	d.signal(syscall.SIGTERM)
	d.expect(0)
}
