package e2e

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/baton/baton"
)

func TestCommandsReachALiveProgram(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, u, dir := t.Context(), newUser(t), t.TempDir()
	u.env = append(u.env, "BATON_HOME="+dir)
	join := baton.DefineTool("join", func(_ context.Context, in struct{ Text, Who string }) (string, error) {
		return in.Text + " " + in.Who, nil
	})
	w, err := baton.DefineWorkflow(baton.Definition{ID: "greet", Version: "1.0.0"}).
		Approval("ask", baton.Approval{Prompt: "Go on?", Approvers: []baton.Approver{{UserID: "ada"}}}).
		Suspend("wait", baton.Suspend{Events: []string{"word"}}).
		Step(baton.Step{ID: "join", Kind: baton.ToolCall{Tool: "join"}, Inputs: map[string]string{"Text": "$steps.wait.text", "Who": "$steps.ask.who"}}).
		Commit(join)
	must(err)
	engine, err := baton.Open(ctx, baton.Config{DataDir: dir, Workflows: []*baton.Workflow{w}, Env: []string{}, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	must(err)
	defer engine.Close(ctx)
	u.serve()
	asked := func() string {
		id, err := engine.Start(ctx, w, nil, nil)
		must(err)
		_, err = engine.WaitIdle(ctx, id)
		must(err)
		return id
	}

	id := asked()
	u.start("pause", id).wait()
	u.start("approve", id).wait()
	u.start("signal", id, "word", "--json", `{"text": "hello"}`).wait()
	if run, err := engine.WaitIdle(ctx, id); err != nil || run.Status != baton.Paused {
		t.Fatalf("got %+v, %v", run, err)
	}
	must(engine.Resume(ctx, id, nil))
	var got string
	if must(engine.Wait(ctx, id, &got)); got != "hello ada" || u.run(0, "runs", id).Outputs != got {
		t.Errorf("the output is %q", got)
	}

	id = asked()
	u.start("cancel", id).wait()
	if err := engine.Wait(ctx, id, nil); !errors.Is(err, baton.ErrCancelled) {
		t.Errorf("after baton cancel, Wait gave %v", err)
	}
}
