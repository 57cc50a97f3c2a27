package baton_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/baton/baton"
)

type Order struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

type Quote struct {
	Cents int `json:"cents"`
}

func quote(_ context.Context, o Order) (Quote, error) { return Quote{Cents: 250 * o.Quantity}, nil }

func Example() {
	pricing, err := baton.DefineWorkflow(baton.Definition{ID: "pricing", Version: "1.0.0", InputSchema: baton.SchemaFor[Order]()}).
		Step(baton.Step{ID: "price", Kind: baton.ToolCall{Tool: "quote"}, Inputs: "$input"}).
		Commit(baton.DefineTool("quote", quote))
	check(err)

	dir, err := os.MkdirTemp("", "baton")
	check(err)
	defer os.RemoveAll(dir)
	ctx := context.Background()
	engine, err := baton.Open(ctx, baton.Config{DataDir: dir, Workflows: []*baton.Workflow{pricing}, Env: []string{}})
	check(err)
	defer engine.Close(ctx)

	id, err := engine.Start(ctx, pricing, Order{Item: "rope", Quantity: 4}, nil)
	check(err)
	var total Quote
	check(engine.Wait(ctx, id, &total))
	fmt.Println(total.Cents)
	// Output: 1000
}

// When a step fails for good, the steps before it are undone, newest first.
func Example_compensation() {
	say := baton.DefineTool("say", func(_ context.Context, text string) (string, error) {
		fmt.Println(text)
		return text, nil
	})
	pay := baton.DefineTool("pay", func(context.Context, struct{}) (any, error) {
		return nil, &baton.StepError{Code: "declined", Permanent: true, Err: errors.New("the card was declined")}
	})
	saying := baton.ToolCall{Tool: "say"}
	trip, err := baton.DefineWorkflow(baton.Definition{ID: "trip", Version: "1.0.0", Steps: []baton.Step{
		{ID: "seat", Kind: saying, Inputs: baton.Literal("hold the seat"), Compensation: "free-seat"},
		{ID: "room", Kind: saying, Inputs: baton.Literal("hold the room"), Compensation: "free-room"},
		{ID: "pay", Kind: baton.ToolCall{Tool: "pay"}, Retry: baton.Retry{MaxAttempts: 3}},
		{ID: "free-seat", Kind: saying, Inputs: baton.Literal("free the seat")},
		{ID: "free-room", Kind: saying, Inputs: baton.Literal("free the room")},
	}}).Commit(say, pay)
	check(err)
	ctx := context.Background()
	engine, done := scratchEngine(trip)
	defer done()

	id, err := engine.Start(ctx, trip, nil, nil)
	check(err)
	if failed, ok := errors.AsType[*baton.RunError](engine.Wait(ctx, id, nil)); ok {
		fmt.Println(failed.Step, failed.Code)
	}
	// Output:
	// hold the seat
	// hold the room
	// free the room
	// free the seat
	// pay declined
}

func ExampleBuilder_Commit() {
	_, err := baton.DefineWorkflow(baton.Definition{ID: "pricing", Version: "1.0.0"}).
		Step(baton.Step{ID: "price", Kind: baton.ToolCall{Tool: "qoute"}, Next: "bil"}).
		Suspend("bill", baton.Suspend{Events: []string{"paid"}}).
		Commit(baton.DefineTool("quote", quote))
	fmt.Println(err)
	// Output:
	// workflow pricing: step price: Next: there is no step "bil"; did you mean "bill"?
	// workflow pricing: step price: Tool: Commit was given no tool "qoute", and no Workspace; did you mean "quote"?
}

func ExampleParseWorkflowManifest() {
	manifest, err := baton.ParseWorkflowManifest([]byte(`---
name: Pricing
id: pricing
description: Prices an order.
version: 1.0.0
inputs: {}
outputs: {}
steps:
  - { id: price, kind: tool, tool: quote, inputs: { item: rope, quantity: $input.metres } }
  - { id: label, kind: transform, inputs: $steps.price }
---
`))
	check(err)
	label := func(q Quote) (string, error) { return fmt.Sprintf("$%d.%02d", q.Cents/100, q.Cents%100), nil }
	pricing, err := manifest.Commit(baton.DefineTool("quote", quote), baton.TransformFunc("label", label))
	check(err)
	ctx := context.Background()
	engine, done := scratchEngine(pricing)
	defer done()

	id, err := engine.Start(ctx, pricing, map[string]int{"metres": 3}, nil)
	check(err)
	var text string
	check(engine.Wait(ctx, id, &text))
	fmt.Println(pricing, text)
	// Output: pricing@1.0.0 $7.50
}

func ExampleEngine_Approve() {
	refund, err := baton.DefineWorkflow(baton.Definition{ID: "refund", Version: "1.0.0", Result: "$steps.agree.who"}).
		Approval("agree", baton.Approval{Prompt: "Refund {{input.cents}} cents?", Approvers: []baton.Approver{{Role: "finance"}}}).
		Commit()
	check(err)
	ctx := context.Background()
	engine, done := scratchEngine(refund)
	defer done()

	id, err := engine.Start(ctx, refund, Quote{Cents: 900}, nil)
	check(err)
	run, err := engine.WaitIdle(ctx, id)
	check(err)
	fmt.Println(run.Status, "for", run.Waits[0].For, "of:", run.Waits[0].Prompt)

	check(engine.Approve(ctx, id, baton.Decision{Who: "ada"}))
	var who string
	check(engine.Wait(ctx, id, &who))
	fmt.Println("approved by", who)
	// Output:
	// waiting for approval of: Refund 900 cents?
	// approved by ada
}

func ExampleEngine_Signal() {
	delivery, err := baton.DefineWorkflow(baton.Definition{ID: "delivery", Version: "1.0.0", Result: "$steps.parcel.door"}).
		Suspend("parcel", baton.Suspend{Events: []string{"delivered"}}).
		Commit()
	check(err)
	ctx := context.Background()
	engine, done := scratchEngine(delivery)
	defer done()

	id, err := engine.Start(ctx, delivery, nil, nil)
	check(err)
	check(engine.Signal(ctx, id, "delivered", map[string]string{"door": "back"}))
	var door string
	check(engine.Wait(ctx, id, &door))
	fmt.Println(door)
	// Output: back
}

// scratchEngine opens an engine on a folder that done removes.
func scratchEngine(workflows ...*baton.Workflow) (engine *baton.Engine, done func()) {
	dir, err := os.MkdirTemp("", "baton")
	check(err)
	engine, err = baton.Open(context.Background(), baton.Config{DataDir: dir, Workflows: workflows, Env: []string{}})
	check(err)
	return engine, func() { check(errors.Join(engine.Close(context.Background()), os.RemoveAll(dir))) }
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
