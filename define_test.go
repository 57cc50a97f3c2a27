package baton_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/baton/baton"
)

// places lists where the problems of an error are, as "step/field".
func places(t *testing.T, err error) (list []string) {
	t.Helper()
	e, ok := errors.AsType[*baton.DefinitionError](err)
	if !ok {
		t.Fatalf("got %v, want a DefinitionError", err)
	}
	for _, p := range e.Problems {
		list = append(list, p.Step+"/"+p.Field)
	}
	return list
}

func TestCommitNamesTheStepAndTheField(t *testing.T) {
	t.Parallel()
	one := call("one", "echo", nil)
	edit := func(s baton.Step, change func(*baton.Step)) baton.Step { change(&s); return s }
	kind := func(k baton.Kind) baton.Step { return baton.Step{ID: "it", Kind: k} }
	for name, c := range map[string]struct {
		builder baton.Builder
		want    string
	}{
		"no steps":     {define(), "/Steps"},
		"no kind":      {define(baton.Step{ID: "it"}), "it/Kind"},
		"version":      {baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1", Steps: steps{one}}), "/Version"},
		"start":        {baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", Start: "two", Steps: steps{one}}), "/Start"},
		"result":       {baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", Result: data{"a_b": "$steps.no"}, Steps: steps{one}}), "/Result.a_b"},
		"schema text":  {baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", InputSchema: baton.JSONSchema("{"), Steps: steps{one}}), "/InputSchema"},
		"schema":       {baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", InputSchema: baton.JSONSchema(`{"type": "thing"}`), Steps: steps{one}}), "/InputSchema.type"},
		"same id":      {define(one, one), "one/ID"},
		"compensation": {define(edit(one, func(s *baton.Step) { s.Compensation = "undo" })), "one/Compensation"},
		"cycle":        {define(one, edit(call("two", "echo", nil), func(s *baton.Step) { s.Next = "one" })), "two/Next"},
		"timeout":      {define(edit(one, func(s *baton.Step) { s.Timeout = -time.Microsecond })), "one/Timeout"},
		"retry":        {define(edit(one, func(s *baton.Step) { s.Retry.Delay = time.Second })), "one/Retry.MaxAttempts"},
		"not data":     {define(call("it", "echo", make(chan int))), "it/Inputs"},
		"later step":   {define(call("it", "echo", data{"x": []string{"a", "$steps.one"}}), one), "it/Inputs.x[1]"},
		"expression":   {define(kind(baton.Branch{Arms: []baton.Arm{{When: "true", Next: "one"}, {When: "1 +", Next: "one"}}}), one), "it/Arms[1].When"},
		"other fork": {
			define().Parallel("both", baton.Fork{ID: "left", Steps: steps{one}}, baton.Fork{ID: "right", Steps: steps{call("two", "echo", "$steps.one")}}),
			"two/Inputs",
		},
		"on reject":  {define(kind(baton.Approval{Prompt: "?", Approvers: anyone, OnReject: "no"})), "it/OnReject"},
		"on timeout": {define(kind(baton.Suspend{Events: []string{"go"}, Timeout: time.Hour, OnTimeout: "no"})), "it/OnTimeout"},
		"no events":  {define(kind(baton.Suspend{})), "it/Events"},
		"child":      {define(kind(baton.Subworkflow{Workflow: "flow"})), "it/Workflow"},
		"action":     {define(kind(baton.ToolCall{Action: "mail:send"})), "it/Action"},
		"agent":      {define(baton.DefineAgent("it", baton.Agent{Prompt: "Hello"})), "it/Adapter"},
		"all at once": {
			define(kind(baton.Loop{While: "true", Steps: steps{call("inner", "gone", nil)}}), baton.Step{ID: "each", Kind: baton.Map{Over: "$input", Parallelism: -2, Steps: steps{one}}}),
			"it/MaxIterations each/Parallelism inner/Tool",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, err := c.builder.Commit(echo)
			if got := strings.Join(places(t, err), " "); got != c.want || w != nil || strings.Contains(err.Error(), "line ") {
				t.Errorf("got %s, want %s:\n%v", got, c.want, err)
			}
		})
	}
}

func TestCommitRefusesDependenciesThatCannotWork(t *testing.T) {
	t.Parallel()
	child := func(uses ...baton.Dependency) *baton.Workflow {
		return commit(t, baton.DefineWorkflow(baton.Definition{ID: "child", Version: "1.0.0"}).Step(awaitGo), uses...)
	}
	for want, uses := range map[string][]baton.Dependency{
		"is nil, or was not made":    {nil, (*baton.Tool)(nil), &baton.Workflow{}},
		"its function is nil":        {baton.DefineTool[any, any]("none", nil)},
		"chan int is unsupported":    {baton.DefineTool("pipe", func(context.Context, any) (chan int, error) { return nil, nil })},
		"two tools with the id":      {echo, child(echo.With(baton.ToolPolicy{}))},
		"two workflows with the id":  {child(), child()},
		"two workspaces":             {baton.Workspace("a"), child(baton.Workspace("b"))},
		"is not an approval class":   {echo.With(baton.ToolPolicy{Approval: "often"})},
		"must be from 1 to 20":       {echo.With(baton.ToolPolicy{Retry: baton.Retry{MaxAttempts: 21}})},
		`no transform step "nobody"`: {baton.TransformFunc("nobody", func(any) (any, error) { return nil, nil })},
	} {
		if _, err := define(awaitGo).Commit(uses...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDefineStepChecksOnlyTheStep(t *testing.T) {
	t.Parallel()
	body := steps{call("inner", "later", "$steps.elsewhere")}
	for _, kind := range []baton.Kind{
		baton.ToolCall{Tool: "later"}, baton.Subworkflow{Workflow: "later"}, baton.Suspend{Events: []string{"go"}},
		baton.Branch{Arms: []baton.Arm{{When: "$steps.elsewhere.ok", Next: "there"}}},
		baton.Parallel{Forks: []baton.Fork{{ID: "left", Steps: body}, {ID: "right", Steps: steps{asking("ask")}}}},
		baton.Approval{Prompt: "{{steps.elsewhere.text}}", Approvers: anyone, OnReject: "there"},
		baton.Map{Over: "$steps.elsewhere", Steps: body}, baton.Loop{While: "true", MaxIterations: 2, Steps: body},
	} {
		if _, err := baton.DefineStep(baton.Step{ID: "it", Kind: kind, Next: "there"}); err != nil {
			t.Errorf("%T: %v", kind, err)
		}
	}
	for want, step := range map[string]baton.Step{
		"it/Kind":      baton.DefineGroup("it", body...),
		"it/While":     {ID: "it", Kind: baton.Loop{While: "(", MaxIterations: 2, Steps: body}},
		"it/Approvers": {ID: "it", Kind: baton.Approval{Prompt: "?"}},
		"it/Timeout":   {ID: "it", Kind: asking("").Kind, Timeout: time.Hour},
	} {
		if _, err := baton.DefineStep(step); strings.Join(places(t, err), " ") != want {
			t.Errorf("got %v, want a problem at %s", err, want)
		}
	}
}

func TestTheChainAndTheListGiveOneWorkflow(t *testing.T) {
	t.Parallel()
	branch := baton.Branch{Arms: []baton.Arm{{When: "$input.big", Next: "both"}}, Default: "ask"}
	forks := []baton.Fork{{ID: "left", Steps: steps{call("aa", "echo", nil)}}, {ID: "right", Steps: steps{call("bb", "echo", nil)}}}
	approval, suspend := baton.Approval{Prompt: "?", Approvers: anyone}, baton.Suspend{Events: []string{"go"}}
	base := define().Step(call("first", "echo", nil)).Branch("size", branch).Parallel("both", forks...)
	chained := base.Approval("ask", approval).Suspend("wait", suspend)
	base.Step(asking("stray"))
	listed := define(call("first", "echo", nil), baton.Step{ID: "size", Kind: branch}, baton.Step{ID: "both", Kind: baton.Parallel{Forks: forks}},
		baton.Step{ID: "ask", Kind: approval}, baton.Step{ID: "wait", Kind: suspend})
	if diff := cmp.Diff(baton.TextOf(commit(t, listed, echo)), baton.TextOf(commit(t, chained, echo))); diff != "" {
		t.Error(diff)
	}
}

const head = "---\nname: Flow\nid: flow\ndescription: A flow.\nversion: 1.0.0\ninputs: {}\noutputs: {}\nsteps:\n"

func TestAManifestsProblemsHaveItsLinesAndKeys(t *testing.T) {
	t.Parallel()
	_, err := baton.ParseWorkflowManifest([]byte(head + "  - { id: one, kind: tool, tool: echo, timeout_ms: soon, next: one }\n---\n"))
	if want := "workflow flow: line 9: step one: timeout_ms: "; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	for _, text := range []string{"", "# Notes", "---\n---\n", "---\n[\n---\n", "---\n- a\n---\n", head + "  - 7\n---\n"} {
		if _, err := baton.ParseWorkflowManifest([]byte(text)); len(places(t, err)) == 0 {
			t.Errorf("%q has no problem", text)
		}
	}
	m, err := baton.ParseWorkflowManifest([]byte(head + "  - { id: one, kind: tool, tool: echo }\n  - { id: two, kind: transform }\n---\n"))
	must(t, err)
	if _, err = m.Commit(); strings.Join(places(t, err), " ") != "one/tool two/kind" {
		t.Error(err)
	}
}

func TestOpenChecksTheWorkspace(t *testing.T) {
	t.Parallel()
	workspace, dir := t.TempDir(), filepath.Join(t.TempDir(), "data")
	w := commit(t, define(baton.Step{ID: "sub", Kind: baton.Subworkflow{Workflow: "on-disk"}}, call("count", "gone", "$steps.sub")), baton.Workspace(workspace), echo)
	_, err := baton.Open(t.Context(), baton.Config{DataDir: dir, Workflows: []*baton.Workflow{w}, Env: []string{}})
	if _, made := os.Stat(dir); strings.Join(places(t, err), " ") != "sub/Workflow count/Tool" || made == nil {
		t.Errorf("got %v, and for the data directory %v", err, made)
	}

	for name, text := range map[string]string{
		".workflows/on-disk/WORKFLOW.md": strings.Replace(head, "id: flow", "id: on-disk", 1) + "  - { id: one, kind: tool, tool: echo, inputs: { n: 7 } }\n---\n",
		".tools/gone/TOOL.md":            "---\n{name: Say, id: gone, description: Says., version: 1.0.0, inputs: {}, outputs: {}}\n---\n",
		".tools/gone/DRIVER.md": `---
{name: Say, id: say, description: Says., version: 1.0.0, kind: cli, bin: printf,
 implements: [{tool: gone, version: ^1.0.0, metadata: {cli: {argv: ["n=%s", "${input.n}"]}}}]}
---
`,
	} {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(workspace, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(workspace, name), []byte(text), 0o600))
	}
	e := openWith(t, baton.Config{DataDir: dir, Workflows: []*baton.Workflow{w}, Env: []string{"PATH=" + os.Getenv("PATH")}})
	expect(t, e, start(t, e, w, nil), `"n=7"`)
}

func TestAnyTextSurvivesADefinition(t *testing.T) {
	t.Parallel()
	awkward := rapid.SampledFrom([]string{"$input", "${{ x }}", "\n---\n", "\u0085\u2028\ufeff\x7f\x00", "<<", "null", "007", "# no", `\/`, "😀"})
	text := rapid.OneOf(rapid.String(), awkward)
	want := rapid.SliceOfN(rapid.MapOf(text, text), 200, 200).Example(1)
	w := commit(t, define(call("it", "echo", baton.Literal(want))), echo)
	e := open(t, t.TempDir(), w)
	var got []map[string]string
	must(t, e.Wait(t.Context(), start(t, e, w, nil), &got))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
