// Package baton runs durable workflows inside a Go program.
//
// A workflow is a list of steps, as in a WORKFLOW.md. Write it with [DefineWorkflow]
// or read it with [ParseWorkflowManifest], and commit it with the functions that its
// steps call:
//
//	order, err := baton.DefineWorkflow(baton.Definition{ID: "order", Version: "1.0.0"}).
//		Step(baton.Step{ID: "pay", Kind: baton.ToolCall{Tool: "charge"}, Inputs: "$input"}).
//		Commit(baton.DefineTool("charge", charge))
//
// An [Engine] runs it, and stores the result of each step in a data directory:
//
//	engine, err := baton.Open(ctx, baton.Config{DataDir: "data", Workflows: []*baton.Workflow{order}})
//	id, err := engine.Start(ctx, order, Payment{Cents: 1250}, nil)
//	err = engine.Wait(ctx, id, &receipt)
//
// When the program starts again, its runs go on from where they were. A tool that was
// cut off is called again, with the same [CallInfo.IdempotencyKey].
//
// # Data
//
// Inputs, outputs and payloads pass through [encoding/json]. Numbers are never
// rounded on the way: one that is decoded into an interface is a [encoding/json.Number].
//
// A mapping, such as [Step.Inputs], is data in which a string that starts with $ is a
// reference: $input.name, $steps.quote.total, or inside a [Map], $item and $index. A
// condition compares references and constants, as in "$input.kg > 900 && !$input.urgent".
package baton
