package batonyaml

import (
	"cmp"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (st *step) block() {
	inner := st.scope.child()
	block := st.steps(st.yaml.Get("steps"), inner)
	st.publish(inner, st.scope)
	st.node.Body, st.outputs = block, shapeOfSteps(block, inner)
	st.node.Shape = func(_ any, s program.Scope) any { return outputsOfSteps(block, s) }
}

// outputsOfSteps returns the outputs of a block's steps by id.
func outputsOfSteps(block *program.Block, s program.Scope) map[string]any {
	outputs := make(map[string]any, len(block.Steps))
	for _, n := range block.Steps {
		if v := s.Step(n.Slot); v != nil {
			outputs[n.ID] = v
		}
	}
	return outputs
}

func shapeOfSteps(block *program.Block, s *scope) *shape {
	known := object(fields{})
	for _, n := range block.Steps {
		known.fields[n.ID] = s.names[n.ID].shape
	}
	return known
}

// shapeAs gives a body's result as the one field of the step's outputs.
func (st *step) shapeAs(field string, known *shape, of func(result any) any) {
	st.outputs = object(fields{field: known})
	st.node.Shape = func(result any, _ program.Scope) any { return map[string]any{field: of(result)} }
}

func itself(result any) any { return result }

func (st *step) parallel() {
	n, body := st.yaml.Get("parallel"), &program.Parallel{}
	if len(n.Items) == 0 {
		st.problems.Errorf(n.Pos, "required", "parallel has no branches")
	} else if limit := st.limits.FanOut; len(n.Items) > limit.Max {
		st.problems.Errorf(n.Pos, "limit", "%d branches are over %s", len(n.Items), limit)
	}
	scopes := make([]*scope, len(n.Items))
	for i, branch := range n.Items {
		if branch.Kind == yamldoc.Map { // a branch of one step
			branch = &yamldoc.Node{Kind: yamldoc.List, Pos: branch.Pos, Items: []*yamldoc.Node{branch}}
		}
		scopes[i] = st.scope.child()
		body.Branches = append(body.Branches, st.steps(branch, scopes[i]))
	}
	for _, branch := range scopes {
		st.publish(branch, st.scope)
		st.hide(branch, "that step has not finished at this point, or runs in another branch of the same parallel step")
	}
	st.node.Body = body
	st.shapeAs("branches", anInt, func(any) any { return value.Int(len(body.Branches)) })
}

func (st *step) loop() {
	n := mended(st.yaml.Get("loop"), innerKeySet("loop").known, "steps")
	if !st.object(n, innerKeySet("loop")) {
		return
	}
	first := len(st.loose)
	inner := st.scope.with("loop", variable(program.VarLoop, object(fields{"index": anInt}))).child()
	body := &program.Loop{Max: st.integer(st.require(n, "max", "a loop"), "max", 1, 1)}
	body.Steps = st.steps(st.require(n, "steps", "a loop"), inner)
	st.comeRound(first, inner)
	body.Until = st.cond(n.Get("until"), inner, "until")
	st.publish(inner, st.scope)
	st.node.Body = body
	st.shapeAs("passes", anInt, func(result any) any { return value.Get(result, "passes") })
}

// choose compiles a switch. Only one arm runs, so its arms may share ids.
func (st *step) choose() {
	n, body := st.yaml.Get("switch"), &program.Branch{}
	arms := st.items(n, "switch")
	if len(arms) == 0 && (n.Kind == yamldoc.List || n.Kind == yamldoc.Null) {
		st.problems.Errorf(n.Pos, "required", "switch has no arms")
	}
	joined := st.scope.child()
	for i, arm := range arms {
		if !st.object(arm, only("an arm of a switch", "if steps")) {
			continue
		}
		if len(arm.Fields) == 1 && arm.Get("steps") != nil && i < len(arms)-1 {
			st.problems.Errorf(startOf(arm), "form", "this arm has no if, so the arms after it can never run").WithHint("move it to the end")
		}
		inner := st.scope.child()
		cond := st.cond(arm.Get("if"), st.scope, "if")
		body.Arms = append(body.Arms, program.Arm{If: cond, Steps: st.steps(st.require(arm, "steps", "an arm of a switch"), inner)})
		for id, sym := range inner.names {
			shared := *sym
			shared.shape = either(cmp.Or(joined.names[id], sym).shape, sym.shape)
			if sym.explicit {
				joined.names[id] = &shared
			}
		}
	}
	st.publish(joined, st.scope)
	st.hide(joined, "that step has not finished at this point, or is in another arm of the same switch")
	st.node.Body = body
	st.shapeAs("arm", anInt, itself)
}
