package catalog

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

const invoices = `
agents:
  - {title: Reader, task: from the file, model: huge, role: {name: editor, system_prompt: from the file}}
  - {title: Reader, task: check, inline: true}
  - {title: Unused, inline: true}
workflow:
  name: Invoices
  steps:
    - {agent: 0, mcp_servers: "fetch, mail"}
    - {agent: 1, mcp_servers: mail}
`

func TestTransfer(t *testing.T) {
	text := func(v any) string { return string(must(json.Marshal(v))) }
	reader := func(d *store.Docs) *Agent { return must(CreateAgent(d, AgentInput{Title: "reader", Task: "local"})) }
	load := func(d *store.Docs, doc *pipeline.Document, resolutions ...Resolution) *TransferResult {
		before := text(doc)
		result := must(Import(d, doc, resolutions, local))
		equal(t, text(doc), before)
		return result
	}
	each(t, map[string]func(*testing.T, *store.Docs){
		"a namesake is linked, and the workflow copied": func(t *testing.T, d *store.Docs) {
			a := reader(d)
			load(d, parse(invoices))
			const warnings = `"warnings":[{"code":"model","message":"The model \"huge\" is not available here"},` +
				`{"code":"mcp","message":"The MCP server \"mail\" is missing or switched off here"}]}`
			equal(t, text(must(Preview(d, parse(invoices), local))), `{"kind":"workflow","name":"Invoices","agent_count":3,"step_count":2,"conflicts":[`+
				`{"kind":"agent","index":0,"name":"Reader","existing_id":1,"existing_title":"reader","same_object":false,"workflow_count":1,"allowed":["replace","create","link"],"default":"link"},`+
				`{"kind":"workflow","index":null,"name":"Invoices","existing_id":1,"existing_title":"Invoices","same_object":false,"workflow_count":0,"allowed":["replace","create"],"default":"create"}],`+warnings)
			equal(t, text(load(d, parse(invoices), Resolution{Index: new(1), Action: Replace})), `{"kind":"workflow","workflow_id":2,"agent_id":null,"name":"Invoices (2)",`+
				`"created_agent_ids":[],"replaced_agent_ids":[],"linked_agent_ids":[1],`+warnings)
			equal(t, must(Agents(d)), []*Agent{a})
			equal(t, len(must(agents.All(d))), 3)
		},
		"a replaced agent keeps its ids, and a role its prompt": func(t *testing.T, d *store.Docs) {
			old, role := reader(d), must(CreateRole(d, RoleInput{"Editor", "local"}))
			equal(t, load(d, parse(invoices), Resolution{Index: new(0), Action: Replace}).Replaced, []int64{old.ID})
			a := must(FindAgent(d, old.PublicID))
			equal(t, a.Task, "from the file")
			equal(t, must(GetRole(d, a.RoleID)), role)
		},
		"a copy gets a free title that fits, and no export id": func(t *testing.T, d *store.Docs) {
			doc := must(ExportAgent(d, must(CreateAgent(d, AgentInput{Title: strings.Repeat("é", maxName), Task: "x"})).ID))
			for _, suffix := range []string{" (2)", " (3)"} {
				a := must(GetAgent(d, *load(d, doc, Resolution{Index: new(0), Action: Create}).AgentID))
				equal(t, []string{a.Title, a.ExportID}, []string{strings.Repeat("é", maxName-4) + suffix, ""})
			}
		},
		"only one of a file's agents replaces a row": func(t *testing.T, d *store.Docs) {
			doc := parse("{agents: [{title: Reader, task: a}, {title: Other, task: b}, {title: Reader, task: c}], workflow: {name: w}}")
			id := must(ExportAgent(d, reader(d).ID)).Agents[0].ExportID
			doc.Agents[1].ExportID, doc.Agents[2].ExportID = id, id
			equal(t, failure(Import(d, doc, []Resolution{{Index: new(0), Action: Replace}}, local)) != nil, true)
			load(d, doc)
			var got []string
			for _, a := range must(agents.All(d)) {
				got = append(got, a.Title, a.Task, a.ExportID)
			}
			equal(t, got, []string{"Other", "b", id, "Reader (2)", "a", "", "Reader (3)", "c", ""})
		},
		"a workflow replaces itself, and its schedule is then off": func(t *testing.T, d *store.Docs) {
			id := create(d, StepInput{Task: "a"}, StepInput{Task: "b", Reusable: true}).ID
			bare := must(ExportWorkflow(d, id))
			token := must(MintWebhook(d, id)).WebhookToken
			must(SetSchedule(d, id, body[SchedulePatch](`{"schedule_enabled":true,"rules":[{"run_at_minute":1},{"run_at_minute":2}]}`), noon))
			on := must(GetWorkflow(d, id)).Schedule
			must(Archive(d, id, true))
			equal(t, load(d, bare).Replaced, []int64{2})
			equal(t, must(GetWorkflow(d, id)).Schedule, on)

			doc := must(ExportWorkflow(d, id))
			equal(t, strings.Contains(text(doc), token), false)
			equal(t, load(d, doc).Warnings[0].Code, "schedule")
			w := must(ByWebhook(d, token))
			equal(t, w.Schedule, Schedule{Rules: on.Rules})
			equal(t, []int{len(must(Workflows(d))), len(must(agents.All(d)))}, []int{1, 2})
		},
		"an archived namesake is no conflict": func(t *testing.T, d *store.Docs) {
			must(Archive(d, create(d).ID, true))
			equal(t, must(Preview(d, parse("workflow: {name: Digest}"), local)).Conflicts, []Collision{})
		},
		"an agent that comes alone is reusable": func(t *testing.T, d *store.Docs) {
			result := load(d, parse("{kind: agent, agents: [{title: Solo, inline: true}]}"))
			equal(t, text(result), `{"kind":"agent","workflow_id":null,"agent_id":1,"name":"Solo","created_agent_ids":[1],"replaced_agent_ids":[],"linked_agent_ids":[],"warnings":[]}`)
		},
	})
}

func TestExportImportsAsItWas(t *testing.T) {
	s := open(t)
	rapid.Check(t, func(t *rapid.T) {
		role, agent, in, schedule := drawRequests(t)
		type snapshot struct {
			Workflow *Workflow
			Export   *pipeline.Document
		}
		var before, after snapshot
		take := func(d *store.Docs, id int64) snapshot {
			doc := must(ExportWorkflow(d, id))
			return snapshot{must(GetWorkflow(d, id)), doc}
		}
		scratch(t, s, func(d *store.Docs) {
			must(CreateRole(d, role))
			must(CreateAgent(d, agent))
			w := saved(CreateWorkflow(d, in))
			must(SetSchedule(d, w.ID, schedule, noon))
			before = take(d, w.ID)
		})
		scratch(t, s, func(d *store.Docs) {
			doc := parse(string(pipeline.Write(before.Export, noon)))
			after = take(d, *must(Import(d, doc, nil, local)).WorkflowID)
		})
		equal(t, after, before, cmpopts.IgnoreFields(Workflow{}, "Created", "Updated"), cmpopts.IgnoreFields(Step{}, "AgentID"))
	})
}

// drawRequests draws a role, an agent, a workflow that may use both, and its schedule.
func drawRequests(t *rapid.T) (RoleInput, AgentInput, WorkflowInput, SchedulePatch) {
	text := func(longest int) string {
		return rapid.OneOf(rapid.StringN(0, longest, -1), rapid.SampledFrom([]string{"", "no", "007", " a: b\n", strings.Repeat("é", longest)})).Draw(t, "text")
	}
	name := func(longest int) string { return "n" + text(longest-1) }
	upTo := func(most int) int { return rapid.IntRange(0, most).Draw(t, "number") }
	pick := func(words ...string) string { return rapid.SampledFrom(words).Draw(t, "word") }
	flag := func() *bool { return rapid.Ptr(rapid.Bool(), true).Draw(t, "flag") }
	maybe := func(least, most int) *int { return rapid.Ptr(rapid.IntRange(least, most), true).Draw(t, "maybe") }
	policy := func() Policy { return Policy(pick("", "manual", "balanced", "autonomous")) }

	agent := AgentInput{
		Task: name(300), Title: text(200), Model: text(20), RoleID: int64(upTo(2)), UseMCP: flag(), UseSkills: flag(), UseMemory: flag(),
		Autonomy: upTo(1) == 1, MaxSteps: maybe(1, 100), MaxRetries: upTo(10), TokenBudget: int64(upTo(1 << 30)), ApprovalPolicy: policy(),
	}
	in := WorkflowInput{
		Name: name(200), Description: text(300), Icon: text(40), Color: text(24), ClearArtifacts: flag(), MaxLoops: maybe(1, 25),
		StepTimeoutSeconds: maybe(30, 86400), RoleID: int64(2 * upTo(1)), ApprovalPolicy: policy(),
	}
	for range upTo(4) {
		in.Steps = append(in.Steps, StepInput{
			AgentID: 1, Task: pick("", name(300)), Reusable: upTo(1) == 1, Title: text(200), Model: new(text(20)), Name: text(200),
			Kind: pick("", "task", "inline", "gate", "approval"), Instructions: text(8000), OnError: pick("", "retry", "continue", "?"),
			MaxRetries: upTo(10), OnFailPosition: maybe(-1, 9), OnReject: pick("", "stop", "skip"), OnUnclear: Unclear(pick("", "fail", "pass")),
			ContextMode: pick("", "selected", "none"), ContextSources: text(200), UseMCP: flag(), UseSkills: flag(), UseMemory: flag(),
			MCPServers: rapid.Ptr(rapid.Just(text(400)), true).Draw(t, "servers"),
		})
	}
	schedule := SchedulePatch{
		IntervalSeconds: maybe(60, 1<<30), RunAtMinute: Nullable[int]{upTo(1) == 1, maybe(0, 1439)},
		Timezone: pick("", "Asia/Tokyo"), DaysOfWeek: maybe(0, 127),
	}
	return RoleInput{name(64), text(300)}, agent, in, schedule
}
