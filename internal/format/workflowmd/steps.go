package workflowmd

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/baton/baton/internal/action/cache"
	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// node compiles a step, but for where it leads and what undoes it.
func (f *flow) node(s *manifest.Step) *program.Node {
	n := &program.Node{ID: NodeID(s.ID.Text), Slot: s.ID.Text, Title: s.Title, Pos: s.ID.Pos, Expect: expecting(s.Outputs), Body: &program.Block{}}
	class := s.Approval
	f.cacheable[n] = s.Cacheable
	switch s.Kind {
	case manifest.Tool:
		f.tool(n, s)
		return n
	case manifest.Approval:
		approval(n, s)
		return n
	case manifest.Agent:
		f.agent(n, s)
		class = cmp.Or(class, f.Approval)
	case manifest.Gate:
		f.gate(n, s)
		class = cmp.Or(class, f.Approval)
	default:
		n.Timeout, n.TimeoutEach, n.Retry = s.Timeout, s.Timeout > 0, retryOf(s.Retry)
		if f.control(n, s); s.Kind == manifest.Subworkflow {
			class = cmp.Or(class, f.Approval) // the child's steps go by its own class
		}
	}
	if asks(class, class == manifest.OnMutate && reaches(n, f.mutating)) {
		prompt := fmt.Sprintf("Run the %s step %q?", s.Kind, s.ID.Text)
		n.Consent, f.settled[s.ID] = program.Constant(program.Question{Prompt: prompt}), Settled{Question: prompt}
	}
	return n
}

// asks reports whether a class needs a person. No policy file is read, so one that
// defers to a policy always does.
func asks(class manifest.Class, mutates bool) bool {
	return class == manifest.Always || class == manifest.OnMutate && mutates || strings.HasPrefix(string(class), "policy:")
}

func retryOf(r *manifest.Retry) *program.Retry {
	if r == nil || r.Attempts < 2 {
		return nil
	}
	return &program.Retry{Max: r.Attempts - 1, Backoff: r.Initial, Doubles: r.Exponential}
}

func (f *flow) tool(n *program.Node, s *manifest.Step) {
	tool := f.tools.Bind(s)
	if tool == nil {
		return
	}
	input, timeout := valueOf(s.Inputs), tool.Timeout
	if s.Timeout > 0 {
		timeout = min(s.Timeout, cmp.Or(timeout, s.Timeout))
	}
	mutates := len(tool.Mutates) > 0
	f.mutating[n] = mutates
	action, settled := tool.Action(input), Settled{Timeout: timeout, Retry: cmp.Or(s.Retry, tool.Retry, f.Retry), AsksAgain: mutates && !tool.Idempotent}
	if call, ok := action.(*driver.Action); ok {
		settled.Tool = call.Tool
	}
	n.Body, n.Retry, f.settled[s.ID] = &program.Do{Action: f.cached(s, action), Timeout: timeout, Ask: settled.AsksAgain}, retryOf(settled.Retry), settled
	if !asks(cmp.Or(s.Approval, f.Approval), mutates) && !asks(tool.Approval, mutates) {
		return
	}
	prompt := fmt.Sprintf("Run the tool %q?", tool.ID)
	if mutates {
		prompt += " It changes " + strings.Join(tool.Mutates, ", ") + "."
	}
	settled.Question = prompt
	f.settled[s.ID] = settled
	n.Consent = func(scope program.Scope) (program.Question, error) {
		given, _ := input(scope)
		return program.Question{Prompt: prompt, Show: []any{given}}, tool.Validate(given)
	}
}

func (f *flow) cached(s *manifest.Step, action program.Action) program.Action {
	if !s.Cacheable || f.CacheKey == "" {
		return action
	}
	return &cache.Action{Action: action, Store: f.Offer.Base.Services.Store, Slot: func(scope program.Scope) (string, error) {
		return value.JSON([]any{f.CacheKey, s.ID.Text, string(s.Kind), scope.Var(program.VarIndex)}), nil
	}}
}

func approval(n *program.Node, s *manifest.Step) {
	body := &program.Approval{Prompt: textOf(s.Prompt), Timeout: s.Patience, Lapses: true, Show: func(scope program.Scope) ([]any, error) {
		shown, _ := s.Artifacts.Get(scope)
		list, _ := shown.([]any)
		return list, nil
	}}
	for _, who := range s.Approvers {
		body.Approvers = append(body.Approvers, cmp.Or(who.UserID, program.RolePrefix+who.Role))
	}
	n.Body, n.Shape = body, func(result any, _ program.Scope) any {
		outputs := map[string]any{"approved": value.Get(result, "approved"), "who": value.Get(result, "who")}
		if note := value.Text(value.Get(result, "note")); note != "" {
			outputs["note"] = note
		}
		if value.Get(result, "lapsed") == true {
			outputs["timedOut"] = true
		}
		return outputs
	}
}

// control compiles the kinds that do no work of their own.
func (f *flow) control(n *program.Node, s *manifest.Step) {
	switch s.Kind {
	case manifest.Branch:
		n.Body, n.Mute = &program.Compute{Label: "branch", Value: program.Constant[any](nil)}, true
	case manifest.Suspend:
		suspend(n, s)
	case manifest.Parallel:
		f.parallel(n, s)
	case manifest.Map:
		f.each(n, s)
	case manifest.Loop:
		f.loop(n, s)
	case manifest.Subworkflow:
		f.call(n, s)
	case manifest.Transform:
		f.transform(n, s)
	default:
		n.Body = f.list(s.Steps)
	}
}

func suspend(n *program.Node, s *manifest.Step) {
	n.Body = &program.Await{Event: program.Constant(s.Events[0]), Name: s.Events[0], Others: s.Events[1:], Timeout: s.Patience, Lapses: true}
	n.Shape = func(result any, _ program.Scope) any {
		outputs := map[string]any{}
		payload, _ := value.Get(result, "payload").(map[string]any)
		maps.Copy(outputs, payload)
		outputs["eventName"], outputs["eventPayload"] = value.Get(result, "event"), value.Get(result, "payload")
		return outputs
	}
}

func (f *flow) call(n *program.Node, s *manifest.Step) {
	child := f.child(s.Workflow)
	if child == nil {
		return
	}
	refs := expr.Refs(s.Inputs)
	n.Body = &program.Call{Workflow: child, With: func(scope program.Scope) (map[string]any, error) {
		given := scope.Var(program.VarInputs)
		for _, ref := range refs {
			if _, present := ref.Get(scope); !present {
				return nil, namesNothing(ref)
			}
		}
		if s.Inputs != nil {
			given, _ = s.Inputs.Get(scope)
		}
		inputs, ok := given.(map[string]any)
		if !ok {
			return nil, &program.Error{Code: "invalid-input", Message: "a workflow's input must be an object", Final: true}
		}
		return inputs, nil
	}}
}

func (f *flow) transform(n *program.Node, s *manifest.Step) {
	compute, input := f.Code.Transforms[TransformKey(f.ID.Text, s.ID.Text)], valueOf(s.Inputs)
	if compute == nil && !f.Converting {
		f.problems.Errorf(s.ID.Pos, "unsupported", "the transform %q needs code: its entry module, which Baton cannot run, or a Go function", s.ID.Text)
	}
	n.Body = &program.Compute{Label: "transform", Value: func(scope program.Scope) (any, error) {
		given, _ := input(scope)
		return compute(given)
	}}
}
