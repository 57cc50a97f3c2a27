// Saga is the saga in Go. It takes the words of the baton command: run, approve and resume.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/baton/baton"
)

type deed struct{ Verb, Thing string }

type proof struct {
	Receipt string `json:"receipt"`
}

func act(ctx context.Context, d deed) (p proof, err error) {
	cmd := exec.CommandContext(ctx, "sh", "act.sh", d.Verb, d.Thing)
	cmd.Env = append(os.Environ(), "BATON_IDEMPOTENCY_KEY="+baton.CallFrom(ctx).IdempotencyKey)
	out, err := cmd.Output()
	if err == nil {
		err = json.Unmarshal(out, &p)
	}
	return p, err
}

func step(verb, thing, undo string) baton.Step {
	return baton.Step{ID: verb, Kind: baton.ToolCall{Tool: "act"}, Inputs: deed{verb, thing}, Compensation: undo}
}

func main() {
	ctx := context.Background()
	saga, err := baton.DefineWorkflow(baton.Definition{ID: "saga", Version: "1.0.0"}).
		Step(baton.Step{ID: "each", Kind: baton.Map{Over: "$input.seats", Steps: []baton.Step{
			step("hold", "$item", "free"), step("free", "$steps.hold.receipt", ""),
		}}}).
		Approval("agree", baton.Approval{Prompt: "Pay?", Approvers: []baton.Approver{{Role: "finance"}}}).
		Step(step("pay", "card", "refund"), step("refund", "$steps.pay.receipt", ""), step("ship", "parcel", "")).
		Commit(baton.DefineTool("act", act))
	check(err)
	engine, err := baton.Open(ctx, baton.Config{DataDir: os.Getenv("BATON_HOME"), Workflows: []*baton.Workflow{saga}})
	check(err)
	id := os.Args[2]
	switch os.Args[1] {
	case "run":
		id, err = engine.Start(ctx, saga, map[string][]string{"seats": {"a", "b", "c"}}, nil)
	case "approve":
		err = engine.Approve(ctx, id, baton.Decision{Who: "ada"})
	}
	check(err)
	run, err := engine.WaitIdle(ctx, id)
	check(err)
	check(engine.Close(ctx))
	fmt.Println(run.Status)
	os.Exit(map[baton.Status]int{baton.Failed: 1, baton.Waiting: 3}[run.Status])
}

func check(err error) {
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
}
