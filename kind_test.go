package baton_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/baton/baton"
)

func TestEachKindRuns(t *testing.T) {
	t.Parallel()
	next := baton.DefineTool("next", func(_ context.Context, in struct{ N int }) (int, error) {
		if in.N == 13 {
			return 0, errors.New("unlucky")
		}
		return in.N + 1, nil
	})
	double := baton.DefineTransform("double", "$input.n", func(n int) (int, error) { return 2 * n, nil })
	grandchild := commit(t, baton.DefineWorkflow(baton.Definition{ID: "grandchild", Version: "1.0.0"}).Step(double))
	child := commit(t, baton.DefineWorkflow(baton.Definition{ID: "child", Version: "2.0.0"}).
		Step(baton.Step{ID: "sub", Kind: baton.Subworkflow{Workflow: "grandchild"}}, call("add", "next", data{"N": "$steps.sub"})), grandchild, next)
	kind := func(k baton.Kind) baton.Step { return baton.Step{ID: "it", Kind: k} }
	item := steps{call("add", "next", data{"N": "$item"})}
	arms := steps{call("big", "echo", baton.Literal("big")), call("small", "echo", baton.Literal("small"))}
	ifBig := []baton.Arm{{When: "$input.n > 3", Next: "big"}}
	for name, c := range map[string]struct {
		builder baton.Builder
		want    string
	}{
		"branch":      {define(kind(baton.Branch{Arms: ifBig, Default: "small"})).Step(arms...), `"big"`},
		"fallthrough": {define(kind(baton.Branch{Arms: ifBig, Default: "small", Fallthrough: true})).Step(arms...), `"small"`},
		"start":       {baton.DefineWorkflow(baton.Definition{ID: "flow", Version: "1.0.0", Start: "one", Steps: steps{arms[0], {ID: "one", Kind: arms[0].Kind, Inputs: baton.Literal(1), Next: baton.End}, arms[1]}}), `1`},
		"parallel":    {define().Parallel("it", baton.Fork{ID: "left", Steps: arms[:1]}, baton.Fork{ID: "right", Steps: arms[1:]}), `{"left":"big","right":"small"}`},
		"map":         {define(kind(baton.Map{Over: "$input.list", Steps: item, Parallelism: baton.Unlimited})), `[2,3]`},
		"collect":     {define(kind(baton.Map{Over: "$input.mixed", Steps: item, Collect: true}), call("count", "echo", "$steps.it.failed")), `1`},
		"loop":        {define(kind(baton.Loop{While: "$steps.add < 3", MaxIterations: 5, Steps: steps{call("add", "next", data{"N": 2})}})), `3`},
		"loop at max": {define(kind(baton.Loop{While: "true", MaxIterations: 2, ContinueAtMax: true, Steps: arms})), `"small"`},
		"suspend":     {define(kind(baton.Suspend{Events: []string{"go"}, Timeout: time.Microsecond, OnTimeout: "continue"})), `{"eventName":null,"eventPayload":null}`},
		"approval":    {define(kind(baton.Approval{Prompt: "?", Approvers: anyone, Timeout: time.Millisecond, OnTimeout: "continue"}), call("who", "echo", "$steps.it.who")), `"timeout"`},
		"child":       {define(baton.Step{ID: "it", Kind: baton.Subworkflow{Workflow: "child"}, Inputs: data{"n": 20}}), `41`},
		"group":       {define(baton.DefineGroup("it", arms...), call("after", "echo", "$steps.big")), `"big"`},
		"transform":   {define(double), `8`},
		"gate":        {define(baton.DefineGate("it", baton.Gate{Command: "echo", Args: []string{"$input.n"}}), call("report", "echo", "$steps.it.report")), `4`},
		"literal":     {define(call("it", "echo", baton.Literal("$input"))), `"$input"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := commit(t, c.builder, echo, next, child)
			e := openWith(t, baton.Config{DataDir: t.TempDir(), Workflows: []*baton.Workflow{w}, Env: []string{"PATH=" + os.Getenv("PATH")}})
			expect(t, e, start(t, e, w, data{"n": 4, "list": []int{1, 2}, "mixed": []int{1, 13}}), c.want)
		})
	}
}

func TestAGateGetsItsFilesAndVariables(t *testing.T) {
	t.Parallel()
	workspace := t.TempDir()
	must(t, os.WriteFile(filepath.Join(workspace, "a.txt"), []byte("from "), 0o600))
	w := commit(t, baton.DefineWorkflow(baton.Definition{
		ID: "flow", Version: "1.0.0", Env: []string{"WHO"},
		InputFiles: map[string]string{"in": "a.txt"}, OutputFiles: map[string]string{"out": "b.txt"},
	}).Step(baton.DefineGate("copy", baton.Gate{Command: "sh", Args: []string{"-c", `{ cat in; printf %s "$WHO"; } > out`}, Dir: "$run.workspace"})), baton.Workspace(workspace))
	e := openWith(t, baton.Config{DataDir: t.TempDir(), Workflows: []*baton.Workflow{w}, Env: []string{"PATH=" + os.Getenv("PATH"), "WHO=somebody"}})
	must(t, e.Wait(t.Context(), start(t, e, w, nil), nil))
	if got, err := os.ReadFile(filepath.Join(workspace, "b.txt")); string(got) != "from somebody" {
		t.Errorf("got %q, %v", got, err)
	}
}
