package catalog

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

func TestRefusals(t *testing.T) {
	workflow := func(text string) func(*store.Docs) error {
		return func(d *store.Docs) error { return unsaved(CreateWorkflow(d, body[WorkflowInput](text))) }
	}
	role := func(id int64, name string) func(*store.Docs) error {
		return func(d *store.Docs) error {
			if id == 0 {
				return failure(CreateRole(d, RoleInput{Name: name}))
			}
			return failure(PatchRole(d, id, RolePatch{Name: &name}))
		}
	}
	const digest = "workflow: {name: digest, schedule: {timezone: UTC}}"
	s := open(t)
	for _, test := range []struct {
		kind         Kind
		field, words string
		do           func(*store.Docs) error
	}{
		{OutOfRange, "name", "blank", workflow(`{"name":" "}`)},
		{OutOfRange, "step_timeout_seconds", "at least 30", workflow(`{"name":"a","step_timeout_seconds":29}`)},
		{OutOfRange, "steps[0].kind", `did you mean "gate"?`, workflow(`{"name":"a","steps":[{"kind":"gaet","task":"x"}]}`)},
		{Invalid, "steps[1].agent_id", "Step 1 needs", workflow(`{"name":"a","steps":[{"task":"x"},{"task":" "}]}`)},
		{Missing, "steps[0].agent_id", "Agent 7 not found", workflow(`{"name":"a","steps":[{"agent_id":7}]}`)},
		{Missing, "", "Role not found", workflow(`{"name":"a","role_id":9}`)},
		{Missing, "", "Workflow not found", func(d *store.Docs) error { return DeleteWorkflow(d, 9) }},
		{Missing, "", "Webhook not found", func(d *store.Docs) error { return failure(ByWebhook(d, "")) }},
		{OutOfRange, "task", "blank", func(d *store.Docs) error { return failure(CreateAgent(d, AgentInput{Task: "\n"})) }},
		{Missing, "", "Role not found", func(d *store.Docs) error { return failure(CreateAgent(d, AgentInput{Task: "x", RoleID: 9})) }},
		{Missing, "", "Agent not found", func(d *store.Docs) error { return failure(FindAgent(d, "nobody")) }},
		{Missing, "", "Agent 9 not found", func(d *store.Docs) error { return DeleteAgent(d, 9) }},
		{Conflict, "name", `"Editor" already`, role(0, " EDITOR ")},
		{Invalid, "name", "built-in", role(0, "Default")},
		{Invalid, "name", "built-in", role(2, "default")},
		{Invalid, "name", "renamed", role(DefaultRoleID, "Other")},
		{Invalid, "", "deleted", func(d *store.Docs) error { return DeleteRole(d, DefaultRoleID) }},
		{OutOfRange, "workflows_default_step_timeout_seconds", "at least 30", func(d *store.Docs) error {
			return failure(PatchSettings(d, SettingsPatch{StepTimeoutSeconds: new(5)}))
		}},
		{Invalid, "", "private", func(d *store.Docs) error { return failure(ExportAgent(d, 1)) }},
		{Conflict, "", "step 0 (Read)", func(d *store.Docs) error {
			check(DeleteAgent(d, 1))
			return failure(ExportWorkflow(d, 1))
		}},
		{Conflict, "", "over the limit", func(d *store.Docs) error {
			long := StepInput{Task: strings.Repeat("x", 1_000_000)}
			return failure(ExportWorkflow(d, create(d, long, long).ID))
		}},
		{Invalid, "resolutions[0].action", "choose from replace, create", func(d *store.Docs) error {
			return failure(Import(d, parse(digest), []Resolution{{Kind: aWorkflow, Action: Link}}, local))
		}},
		{Conflict, "", "run under way", func(d *store.Docs) error {
			busy := Local{Running: func(id int64) (bool, error) { return id == 1, nil }}
			return failure(Import(d, parse(digest), []Resolution{{Kind: aWorkflow, Action: Replace}}, busy))
		}},
		{Invalid, "workflow.steps", "10001", func(d *store.Docs) error {
			doc := parse(digest)
			doc.Workflow.Steps = make([]pipeline.Step, mostSteps+1)
			return failure(Preview(d, doc, local))
		}},
	} {
		scratch(t, s, func(d *store.Docs) {
			create(d, StepInput{Name: "Read", Task: "Read the news"})
			must(CreateRole(d, RoleInput{Name: "Editor"}))
			err := test.do(d)
			if got, ok := errors.AsType[*Error](err); !ok || got.Kind != test.kind || got.Field != test.field || !strings.Contains(got.Message, test.words) {
				t.Errorf("got %#v, want kind %d at %q with %q", err, test.kind, test.field, test.words)
			}
		})
	}
}

func TestWorkflows(t *testing.T) {
	each(t, map[string]func(*testing.T, *store.Docs){
		"defaults": func(t *testing.T, d *store.Docs) {
			w := create(d, StepInput{Task: " Read the news\nand more", MCPServers: new(" a, b,a")})
			equal(t, must(GetWorkflow(d, w.ID)), w)
			equal(t, w.WorkflowOptions, pipeline.WorkflowOptions{Name: "Digest", ClearArtifacts: true, MaxLoops: 3})
			equal(t, w.Steps[0].StepOptions, pipeline.StepOptions{Kind: "task", OnError: "fail", OnReject: "rework", ContextMode: "auto", MCPServers: new("a,b")})
			equal(t, agentOf(d, w, 0).AgentOptions, pipeline.AgentOptions{
				Title: "Read the news", Task: "Read the news\nand more", UseMCP: true, UseSkills: true, UseMemory: true, MaxSteps: 12, Inline: true,
			})
		},
		"repairs are reported": func(t *testing.T, d *store.Docs) {
			w, warnings, err := CreateWorkflow(d, WorkflowInput{Name: "a", Steps: []StepInput{
				{Kind: "approval", AgentID: 9, OnError: "retyr", OnReject: "x", ContextMode: "y"},
			}})
			check(err)
			equal(t, w.Steps[0], Step{ID: 1, StepOptions: pipeline.StepOptions{Kind: "approval", OnError: "fail", OnReject: "rework", ContextMode: "auto"}})
			equal(t, len(warnings), 4)
			equal(t, warnings[0], Warning{"repaired", `steps[0].on_error: unknown value "retyr" is taken as "fail"; did you mean "retry"?`})
		},
		"null clears only the icon and the policy": func(t *testing.T, d *store.Docs) {
			id := create(d, StepInput{Task: "x"}).ID
			full := patch(d, id, `{"description":"d","icon":"i","color":"c","step_timeout_seconds":30,"role_id":1,"approval_policy":"manual"}`)
			equal(t, patch(d, id, `{}`).WorkflowOptions, full.WorkflowOptions)
			w := patch(d, id, `{"name":null,"description":null,"icon":null,"color":null,"step_timeout_seconds":null,"role_id":null,"approval_policy":null,"steps":null}`)
			equal(t, w.WorkflowOptions, pipeline.WorkflowOptions{Name: "Digest", Description: "d", Color: "c", ClearArtifacts: true, MaxLoops: 3, StepTimeoutSeconds: 30})
			equal(t, []int64{w.RoleID, w.Steps[0].ID}, []int64{1, 1})
			w = patch(d, id, `{"step_timeout_seconds":0,"role_id":0,"steps":[]}`)
			equal(t, []int{w.StepTimeoutSeconds, int(w.RoleID), len(w.Steps)}, []int{0, 0, 0})
		},
		"settings fill only what is null": func(t *testing.T, d *store.Docs) {
			must(PatchSettings(d, SettingsPatch{UseMCP: new(false), StepTimeoutSeconds: new(45)}))
			w := create(d, StepInput{Task: "x"}, StepInput{Task: "y", UseMCP: new(true)})
			equal(t, []*bool{w.Steps[0].UseMCP, w.Steps[0].UseSkills, w.Steps[1].UseMCP}, []*bool{new(false), nil, new(true)})
			off := saved(CreateWorkflow(d, WorkflowInput{Name: "a", StepTimeoutSeconds: new(0)}))
			equal(t, []int{w.StepTimeoutSeconds, off.StepTimeoutSeconds}, []int{45, 0})
		},
		"a private agent is kept, rewritten, copied or dropped": func(t *testing.T, d *store.Docs) {
			id := create(d, StepInput{Task: "a"}, StepInput{Task: "b", Model: new("small")}, StepInput{Task: "c"}).ID
			w := patch(d, id, `{"steps":[{"agent_id":1},{"agent_id":2,"task":"new"},{"agent_id":2}]}`)
			equal(t, []int64{w.Steps[0].AgentID, w.Steps[1].AgentID, w.Steps[2].AgentID, w.Steps[0].ID}, []int64{1, 2, 4, 4})
			equal(t, []string{agentOf(d, w, 1).Task, agentOf(d, w, 1).Model, agentOf(d, w, 2).Task}, []string{"new", "small", "b"})
			equal(t, must(agents.Get(d, 3)), nil)
		},
		"another workflow gets a copy of a private agent": func(t *testing.T, d *store.Docs) {
			owner := create(d, StepInput{Task: "a"}, StepInput{Task: "b"})
			other := create(d, StepInput{AgentID: 1}, StepInput{AgentID: 2, Task: "changed"})
			equal(t, []string{agentOf(d, owner, 1).Task, agentOf(d, other, 1).Task}, []string{"b", "changed"})
			check(DeleteWorkflow(d, owner.ID))
			equal(t, agentOf(d, other, 0).Task, "a")
		},
		"a task never rewrites a reusable agent": func(t *testing.T, d *store.Docs) {
			w := create(d, StepInput{Task: "a", Name: "step", Title: "agent", Reusable: true})
			w = patch(d, w.ID, `{"steps":[{"agent_id":1,"task":"b","name":"step","title":"agent"}]}`)
			list := must(Agents(d))
			equal(t, len(list), 1)
			equal(t, []string{list[0].Title, list[0].Task, agentOf(d, w, 0).Title}, []string{"agent", "a", "step"})
		},
		"deleting takes all that is the workflow's own": func(t *testing.T, d *store.Docs) {
			w := create(d, StepInput{Task: "a"}, StepInput{Task: "b", Reusable: true})
			_, _, err := state.Set(d, w.Scope(), "seen", state.Text{Real: "1"})
			check(err)
			check(state.Post(d, state.Posting{Scope: w.Scope(), Run: "r", Artifacts: []state.Artifact{{}}}))
			check(DeleteWorkflow(d, w.ID))
			equal(t, []int{len(must(Workflows(d))), len(must(state.List(d, w.Scope()))), len(must(state.Board(d, w.Scope())))}, []int{0, 0, 0})
			equal(t, must(agents.All(d)), []*Agent{agentOf(d, w, 1)})
		},
		"only the newest token works": func(t *testing.T, d *store.Docs) {
			w := create(d)
			create(d)
			old, token := must(MintWebhook(d, w.ID)).WebhookToken, must(MintWebhook(d, w.ID)).WebhookToken
			equal(t, len(token), 32)
			equal(t, []int64{must(ByWebhook(d, token)).ID, must(Workflows(d))[0].ID}, []int64{w.ID, w.ID})
			must(RevokeWebhook(d, w.ID))
			equal(t, []bool{failure(ByWebhook(d, old)) == nil, failure(ByWebhook(d, token)) == nil}, []bool{false, false})
		},
	})
}

func TestAgentsRolesAndSettings(t *testing.T) {
	each(t, map[string]func(*testing.T, *store.Docs){
		"an agent is found and patched": func(t *testing.T, d *store.Docs) {
			a := must(CreateAgent(d, AgentInput{Task: "x", Model: "small", TokenBudget: 5, ApprovalPolicy: "manual", UseMCP: new(false)}))
			equal(t, []*Agent{must(FindAgent(d, "1")), must(FindAgent(d, a.PublicID))}, []*Agent{a, a})
			equal(t, must(PatchAgent(d, a.ID, body[AgentPatch](`{"title":null,"use_mcp":null}`))).AgentOptions, a.AgentOptions)
			a = must(PatchAgent(d, a.ID, body[AgentPatch](`{"task":"y","model":null,"token_budget":null,"approval_policy":null}`)))
			equal(t, a.AgentOptions, pipeline.AgentOptions{Title: "x", Task: "y", UseSkills: true, UseMemory: true, MaxSteps: 12})
		},
		"a deleted agent leaves its steps in place": func(t *testing.T, d *store.Docs) {
			gone, kept := must(CreateAgent(d, AgentInput{Task: "a"})), must(CreateAgent(d, AgentInput{Task: "b"}))
			id := create(d, StepInput{AgentID: gone.ID}, StepInput{AgentID: kept.ID}, StepInput{AgentID: kept.ID}).ID
			equal(t, must(Agents(d)), []*Agent{kept, gone})
			check(DeleteAgent(d, gone.ID))
			w := must(GetWorkflow(d, id))
			equal(t, w.Steps[0].AgentID, 0)
			equal(t, must(UsersOf(d, kept.ID)), []int64{w.ID})
			doc, ids, err := Document(d, w)
			check(err)
			steps := doc.Workflow.Steps
			equal(t, []*int{steps[0].Agent, steps[1].Agent, steps[2].Agent}, []*int{nil, new(0), new(0)})
			equal(t, ids, []int64{kept.ID})
		},
		"the default role is there once, and never inlined": func(t *testing.T, d *store.Docs) {
			editor := must(CreateRole(d, RoleInput{Name: "Editor"}))
			equal(t, must(Roles(d)), []*Role{defaultRole(), editor})
			changed := must(PatchRole(d, DefaultRoleID, RolePatch{Name: new("default"), SystemPrompt: new("Be brief")}))
			equal(t, must(Roles(d)), []*Role{changed, editor})
			equal(t, must(AgentDocument(d, &Agent{RoleID: DefaultRoleID})).Agents[0].Role, nil)
			equal(t, must(AgentDocument(d, &Agent{RoleID: editor.ID})).Agents[0].Role, &pipeline.Role{Name: "Editor"})
		},
		"a deleted role is no longer referred to": func(t *testing.T, d *store.Docs) {
			role := must(CreateRole(d, RoleInput{Name: "Editor"}))
			a := must(CreateAgent(d, AgentInput{Task: "x", RoleID: role.ID}))
			w := saved(CreateWorkflow(d, WorkflowInput{Name: "a", RoleID: role.ID}))
			check(DeleteRole(d, role.ID))
			equal(t, []int64{must(GetAgent(d, a.ID)).RoleID, must(GetWorkflow(d, w.ID)).RoleID}, []int64{0, 0})
		},
		"settings change one at a time": func(t *testing.T, d *store.Docs) {
			want := Settings{true, "auto", "balanced", "", 900, true, true, true, 0}
			equal(t, must(GetSettings(d)), want)
			must(PatchSettings(d, SettingsPatch{AgentsEnabled: new(false)}))
			must(PatchSettings(d, SettingsPatch{ApprovalPolicy: "manual", DefaultModel: new("")}))
			want.AgentsEnabled, want.ApprovalPolicy = false, "manual"
			equal(t, must(GetSettings(d)), want)
		},
	})
}
