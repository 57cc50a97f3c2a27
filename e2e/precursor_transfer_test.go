package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/internal/value"
)

func transferBody(file, resolutions string) string {
	return fmt.Sprintf(`{"content":%s,"resolutions":[%s]}`, value.JSON(file), resolutions)
}

func (c caller) previews(file string, wants ...string) answer {
	c.t.Helper()
	return c.root().post("/transfer/preview", transferBody(file, ""), wants...)
}

func (c caller) imports(file, resolutions string, wants ...string) caller {
	c.t.Helper()
	return c.below("workflows", c.root().post("/transfer/import", transferBody(file, resolutions), wants...).at("workflow_id"))
}

func (c caller) exports() answer {
	c.t.Helper()
	return c.root().get("/transfer" + c.path)
}

// file returns a workflow with one agent, both named for the test.
func (c caller) file(task, more string) string {
	return fmt.Sprintf("kind: workflow\nagents: [{title: %[1]q, task: %[2]q, use_mcp: false}]\nworkflow: {name: %[1]q, steps: [{agent: 0}]%[3]s}", c.t.Name(), task, more)
}

func TestPrecursorTransfer(t *testing.T) {
	const replaceBoth = `{"index":0,"action":"replace"},{"kind":"workflow","index":null,"action":"replace"}`
	rows := map[string]func(caller){
		"a preview writes nothing": func(c caller) {
			for range 2 {
				c.previews(c.file("t", ""), `={"agent_count":1,"conflicts":[],"kind":"workflow","name":"`+c.t.Name()+`","step_count":1,"warnings":[]}`)
			}
			result := c.post("/transfer/import", transferBody(c.file("t", ""), `{"index":7,"action":"link"}`), "agent_id=null", "created_agent_ids.#=1", "linked_agent_ids=[]")
			c.hasKeys(result, "", "kind workflow_id agent_id name created_agent_ids replaced_agent_ids linked_agent_ids warnings")
		},
		"by name, the agent is linked and the workflow copied": func(c caller) {
			w := c.imports(c.file("local", ""), "")
			agent := w.get("").at("steps.0.agent_id")
			preview := c.previews(c.file("new", ""), "conflicts.*.kind=agent,workflow", "conflicts.*.index=0,null", "conflicts.*.existing_id="+agent+","+w.id,
				"conflicts.*.default=link,create", "conflicts.*.same_object=false,false", "conflicts.0.workflow_count=1", `conflicts.*.allowed=["replace","create","link"],["replace","create"]`)
			c.hasKeys(preview, "conflicts.0", "kind index name existing_id existing_title same_object workflow_count allowed default")
			for _, suffix := range []string{" (2)", " (3)"} {
				c.imports(c.file("new", ""), "", "linked_agent_ids.*="+agent, "name="+c.t.Name()+suffix).get("", "steps.0.agent.task_prompt=local")
			}
		},
		"create copies an agent": func(c caller) {
			old := c.imports(c.file("local", ""), "")
			c.imports(c.file("new", ""), `{"index":0,"action":"create"}`).get("", "steps.0.agent.task_prompt=new", "steps.0.agent.title="+c.t.Name()+" (2)")
			old.get("", "steps.0.agent.task_prompt=local")
		},
		"replace keeps ids, runs, state, token and schedule": func(c caller) {
			w := c.imports(c.file("local", ""), "")
			w.runs("completed")
			w.do(200, "PUT /state", `{"key":"k"}`)
			w.do(200, "PUT /schedule", `{"schedule_enabled":true,"interval_seconds":3600}`)
			old := w.post("/webhook", "")
			c.imports(c.file("new", ""), replaceBoth, "workflow_id="+w.id, "replaced_agent_ids.*="+old.at("steps.0.agent_id"))
			w.get("", "status=idle", "run_count=1", "schedule_enabled=true", "webhook_token="+old.at("webhook_token"), "steps.0.agent.task_prompt=new")
			w.get("/state", "#=1")
		},
		"by export_id, both are replaced, even if archived": func(c caller) {
			w := c.imports(c.file("t", ""), "")
			file := w.exports().text
			w.patch(`{"name":"renamed"}`)
			w.post("/archive", "")
			c.previews(file, "conflicts.*.default=replace,replace", "conflicts.*.same_object=true,true")
			c.imports(file, "", "workflow_id="+w.id, "name="+c.t.Name())
			c.previews(c.file("t", ""), "conflicts.*.kind=agent")
			copied := c.imports(file, `{"kind":"workflow","action":"create"}`)
			c.previews(copied.exports().text, "conflicts.1.existing_id="+copied.id)
		},
		"a workflow cannot be linked, nor replaced while it runs": func(c caller) {
			c.imports(c.file(c.held(), ""), "").post("/run", "")
			c.do(400, "POST /transfer/import", transferBody(c.file("new", ""), `{"kind":"workflow","action":"link"}`))
			c.do(422, "POST /transfer/import", transferBody(c.file("new", ""), `{"action":"merge"}`))
			c.do(409, "POST /transfer/import", transferBody(c.file("new", ""), replaceBoth))
			c.imports(c.file("new", ""), "").get("", "steps.0.agent.task_prompt="+c.held())
		},
		"a private agent never conflicts": func(c caller) {
			c.idleAgent("Shared title", "")
			c.imports("agents: [{title: Shared title, inline: true}]\nworkflow: {name: Private, steps: [{agent: 0, kind: inline}]}", "",
				"created_agent_ids=[]", "linked_agent_ids=[]").get("", "steps.0.agent.inline=true")
		},
		"a role is made once, and never overwritten": func(c caller) {
			id := c.imports(c.file("t", ", role: {name: Poet, system_prompt: Rhyme.}"), "").get("").at("role_id")
			c.imports(c.file("t", ", role: {name: POET, system_prompt: Other.}"), "").get("", "role_id="+id)
			c.get("/roles/"+id, "system_prompt=Rhyme.")
		},
		"warnings": func(c caller) {
			file := "agents: [{title: Odd, model: absent}]\nworkflow: {name: Odd, schedule: {interval_seconds: 60, timezone: Nowhere}, steps: [{agent: 0, on_error: x, mcp_servers: 'mail,precursor,absent'}]}"
			const codes = "warnings.*.code=model,mcp,schedule,repaired,repaired"
			c.previews(file, codes)
			c.imports(file, "", codes).get("", "schedule_enabled=false", "interval_seconds=60", "next_run_at=null", "steps.0.on_error=fail")
		},
		"an agent travels alone, unless it is private": func(c caller) {
			agent := c.idleAgent("t", `,"title":"Night Owl"`)
			file := agent.exports()
			if got := file.header.Get("Content-Type") + " " + file.header.Get("Content-Disposition"); got != `application/yaml attachment; filename="night-owl.agent.yaml"` {
				c.t.Errorf("the headers are %s", got)
			}
			c.imports(file.text, "", "kind=agent", "workflow_id=null", "agent_id="+agent.id, "replaced_agent_ids.*="+agent.id)
			c.do(400, "GET /transfer/agents/"+c.workflow("t").get("").at("steps.0.agent_id"), "")
		},
		"content that is empty or too long is 422": func(c caller) {
			c.do(422, "POST /transfer/preview", transferBody("", ""))
			c.do(422, "POST /transfer/preview", transferBody(strings.Repeat("#", 2_000_001), ""))
		},
	}
	for name, file := range map[string]string{
		"unreadable YAML": "{", "a list": "[]", "only a comment": "# nothing", "a newer format": "format: 2\nworkflow: {name: W}", "format 0": "format: 0\nworkflow: {name: W}",
		"a format that is no integer": "format: one\nworkflow: {name: W}", "no workflow": "kind: workflow", "a field out of range": "workflow: {name: W, max_loops: 26}",
		"a step without an agent": "workflow: {name: W, steps: [{kind: task}]}", "an index outside agents": "workflow: {name: W, steps: [{agent: 0}]}",
		"an agent document with two": "kind: agent\nagents: [{title: A}, {title: B}]", "an unknown key": "workflow: {name: W, stpes: []}",
		"too many bytes": "workflow: {name: W}\n#" + strings.Repeat("é", 1_000_000),
	} {
		rows[name+" is 400"] = func(c caller) {
			c.do(400, "POST /transfer/preview", transferBody(file, ""), "detail!line 0", "detail~ ")
			c.do(400, "POST /transfer/import", transferBody(file, ""))
		}
	}
	sharedRows(t, rows)
}

func TestPrecursorExportImportsAsEqual(t *testing.T) {
	t.Parallel()
	here, there := caller{t: t, in: newInstall(t)}, caller{t: t, in: newInstall(t)}
	role := here.create("roles", `{"name":"Editor","system_prompt":"Edit:\n  well"}`)
	agent := here.idleAgent("Write #1", `,"model":"m","autonomy_enabled":true,"max_steps":5,"max_retries":2,"token_budget":9,"use_skills":false,"approval_policy":"manual","role_id":`+role.id)
	w := here.create("workflows", fmt.Sprintf(`{"name":"Tides: é","description":"no\n","icon":"🌊","color":"#00f","clear_artifacts":false,"max_loops":7,
		"step_timeout_seconds":60,"approval_policy":"autonomous","role_id":%s,"steps":[
		{"agent_id":%[2]s,"name":"null","instructions":" {{run.input | x}}\n\n","on_error":"retry","max_retries":3,"mcp_servers":""},
		{"task":"Judge","kind":"gate","on_fail_position":0,"on_unclear":"pass","use_mcp":false,"use_memory":true},
		{"kind":"approval","on_reject":"skip","on_fail_position":-1},
		{"agent_id":%[2]s,"context_mode":"selected","context_sources":"0;2","mcp_servers":"mail"}]}`, role.id, agent.id))
	w.do(200, "PUT /schedule", `{"schedule_enabled":true,"run_at_minute":510,"days_of_week":31,"timezone":"Europe/Oslo"}`)
	token := w.post("/webhook", "").at("webhook_token")
	file := w.exports().text
	if strings.Contains(file, token) {
		t.Error("the webhook's token travels")
	}
	arrived := there.imports(file, "")
	w.do(200, "DELETE /webhook", "")
	w.do(200, "PUT /schedule", `{"schedule_enabled":false}`)
	local := regexp.MustCompile(`"(public_id|created_at|updated_at)":"[^"]*"|exported_at: .*`)
	for _, path := range []string{w.path, agent.path, role.path, "/transfer" + arrived.path} {
		if want, got := local.ReplaceAllString(here.get(path).text, ""), local.ReplaceAllString(there.get(path).text, ""); got != want {
			t.Errorf("%s was\n%s\nand is\n%s", path, want, got)
		}
	}
}

func TestPrecursorPageExamplesRunOverHTTP(t *testing.T) {
	if os.Getenv("BATON_CORPUS") == "" {
		t.Skip("BATON_CORPUS is not set")
	}
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(os.Getenv("BATON_CORPUS"), "spec", "precursor-authoring.txt"))
	files := regexp.MustCompile(`(?m)^format: 1.*\n(?:(?:[a-z_]+:.*| .*|)\n)+`).FindAllString(string(page), -1)
	if err != nil || len(files) != 2 {
		t.Fatalf("found %d examples: %v", len(files), err)
	}
	c := caller{t: t, in: newInstall(t)}
	c.in.signedIn.Store(true)
	for i, statuses := range []string{"completed,completed", "completed,completed,completed"} {
		w := c.imports(files[i], "", "warnings=[]")
		w.post("/run", `{"input":"tide tables"}`)
		w.becomes("completed")
		attempts := w.attempts("*.status="+statuses, "0.input_context~subject: tide tables", "*.input_context!{{")
		c.has(attempts, "1.input_context~"+attempts.at("0.output_summary"))
	}
}
