package workflowmd

import (
	"cmp"

	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (f *flow) parallel(n *program.Node, s *manifest.Step) {
	body := &program.Parallel{FailFast: true}
	for _, fork := range s.Branches {
		body.Branches = append(body.Branches, f.list(fork.Steps))
	}
	n.Body, n.Shape = body, func(result any, _ program.Scope) any {
		results, _ := result.([]any)
		outputs := make(map[string]any, len(results))
		for i, output := range results {
			outputs[s.Branches[i].ID.Text] = output
		}
		return outputs
	}
}

func (f *flow) each(n *program.Node, s *manifest.Step) {
	steps := f.list(s.Steps)
	body := &program.Map{FailFast: true, Shares: f.sessionsAround(s), Each: &program.Node{ID: n.ID, Slot: hiddenSlot("item"), Body: steps}}
	body.Over = func(scope program.Scope) ([]any, error) {
		over, _ := s.Over.Get(scope)
		items, ok := over.([]any)
		if !ok {
			return nil, &program.Error{Code: "invalid-input", Message: "over must give an array, not " + describe(over), Final: true}
		}
		return items, nil
	}
	if s.Parallelism != 1 {
		body.Width = cmp.Or(s.Parallelism, f.limits.FanOut.Max)
	}
	if n.Body = body; s.Collects {
		collect(n, body)
	} else if len(steps.Steps) == 1 && steps.First == 0 && len(steps.Steps[0].Next) == 0 {
		body.Each = steps.Steps[0] // the engine commits such items together
	}
}

func describe(v any) string {
	if v == nil {
		return "null"
	}
	return value.TypeOf(v).Article()
}

// collect has every item run, and gives how each went.
func collect(n *program.Node, body *program.Map) {
	body.Each.ContinueOnError = true
	body.Each.Shape = func(result any, _ program.Scope) any { return map[string]any{"value": result} }
	n.Shape = func(result any, scope program.Scope) any {
		items, _ := body.Over(scope)
		outcomes, _ := result.([]any)
		results, failed := make([]any, len(outcomes)), 0
		for i, outcome := range outcomes {
			results[i] = map[string]any{"status": "fulfilled", "index": value.Int(i), "value": value.Get(outcome, "value")}
			if value.Get(outcome, "failed") == true {
				results[i] = map[string]any{"status": "rejected", "index": value.Int(i), "item": items[i], "error": value.Get(outcome, "error")}
				failed++
			}
		}
		return map[string]any{"results": results, "succeeded": value.Int(len(results) - failed), "failed": value.Int(failed), "skipped": value.Int(0)}
	}
}

func (f *flow) loop(n *program.Node, s *manifest.Step) {
	while := condOf(s.While)
	body := &program.Loop{
		Steps: f.list(s.Steps), Max: s.MaxIterations, Lenient: s.Lenient,
		Until: &program.Cond{Source: "!(" + while.Source + ")", Holds: func(scope program.Scope) bool { return !while.Holds(scope) }},
	}
	if !s.RunsFirst {
		body.If = while
	}
	n.Body, n.Shape = body, func(result any, _ program.Scope) any { return value.Get(result, "last") }
}
