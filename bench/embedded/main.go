// Embedded runs the workloads through package baton, as a user's program would.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"

	"github.com/baton/baton"
	"github.com/baton/baton/bench/workload"
)

var manifest = flag.Bool("manifest", false, "write the workflows as WORKFLOW.md, not with the builder")

func main() {
	workload.Main(func(dir string) (workload.Engine, error) { return &engine{dir: dir}, nil })
}

type payload struct {
	Data string `json:"data"`
}

var nothing = baton.DefineTool("nothing", func(context.Context, struct{}) (payload, error) {
	return payload{workload.Padding}, nil
})

// An engine opens when its one workflow is known.
type engine struct {
	dir  string
	open *baton.Engine
}

func (e *engine) Chain(length int) (workload.Run, error) {
	steps, text := make([]baton.Step, length), new(strings.Builder)
	for i := range steps {
		steps[i] = baton.Step{ID: fmt.Sprint("step-", i), Kind: baton.ToolCall{Tool: "nothing"}}
		fmt.Fprintf(text, "- {id: step-%d, kind: tool, tool: nothing}\n", i)
	}
	return e.prepare(steps, text.String(), nil)
}

func (e *engine) FanOut(items int) (workload.Run, error) {
	each := baton.Map{Over: "$input.items", Parallelism: items, Steps: []baton.Step{{ID: "item", Kind: baton.ToolCall{Tool: "nothing"}}}}
	text := fmt.Sprintf("- {id: each, kind: map, over: $input.items, parallelism: %d, steps: [{id: item, kind: tool, tool: nothing}]}\n", items)
	return e.prepare([]baton.Step{{ID: "each", Kind: each}}, text, map[string][]int{"items": make([]int, items)})
}

func (*engine) Commands(int) (workload.Run, error) { return nil, errors.ErrUnsupported }
func (*engine) Waiting() (workload.Run, error)     { return nil, errors.ErrUnsupported }
func (*engine) Syncs() int64                       { return -1 }

func (e *engine) Close() error {
	if e.open == nil {
		return nil
	}
	return e.open.Close(context.Background())
}

func (e *engine) prepare(steps []baton.Step, text string, input any) (workload.Run, error) {
	ctx := context.Background()
	workflow, err := commit(steps, text)
	if err != nil {
		return nil, err
	}
	e.open, err = baton.Open(ctx, baton.Config{DataDir: e.dir, Workflows: []*baton.Workflow{workflow}})
	return func() error {
		id, err := e.open.Start(ctx, workflow, input, nil)
		if err != nil {
			return err
		}
		return e.open.Wait(ctx, id, nil)
	}, err
}

func commit(steps []baton.Step, text string) (*baton.Workflow, error) {
	if !*manifest {
		return baton.DefineWorkflow(baton.Definition{ID: "bench", Version: "1.0.0", MaxSteps: len(steps), Steps: steps}).Commit(nothing)
	}
	const head = "---\nname: Bench\nid: bench\ndescription: Does nothing.\nversion: 1.0.0\ninputs: {}\noutputs: {}\nmax_steps: %d\nsteps:\n%s---\n"
	parsed, err := baton.ParseWorkflowManifest(fmt.Appendf(nil, head, len(steps), text))
	if err != nil {
		return nil, err
	}
	return parsed.Commit(nothing)
}
