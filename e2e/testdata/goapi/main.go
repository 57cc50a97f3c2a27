// Command goapi is a program of another module that embeds Baton. With no argument it
// starts a run and leaves it waiting; with a run's id it sees that run to its end.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/baton/baton"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	thank := baton.DefineTool("thank", func(_ context.Context, who string) (string, error) { return "thanks, " + who, nil })
	w, err := baton.DefineWorkflow(baton.Definition{ID: "thanks", Version: "1.0.0"}).
		Approval("ask", baton.Approval{Prompt: "Go on?", Approvers: []baton.Approver{{Role: "staff"}}}).
		Step(baton.Step{ID: "thank", Kind: baton.ToolCall{Tool: "thank"}, Inputs: "$steps.ask.who"}).
		Commit(thank)
	if err != nil {
		return err
	}
	engine, err := baton.Open(ctx, baton.Config{DataDir: os.Getenv("BATON_HOME"), Workflows: []*baton.Workflow{w}})
	if err != nil {
		return err
	}
	defer engine.Close(ctx)
	if len(os.Args) > 1 {
		var text string
		err = engine.Wait(ctx, os.Args[1], &text)
		fmt.Println(text)
		return err
	}
	id, err := engine.Start(ctx, w, nil, nil)
	if err == nil {
		_, err = engine.WaitIdle(ctx, id)
	}
	fmt.Println(id)
	return err
}
