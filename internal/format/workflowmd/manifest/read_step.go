package manifest

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/yamldoc"
)

func readList(s section, fewest int) *List {
	list := &List{}
	for _, n := range s.RequiredItems("steps", fewest) {
		list.Steps = append(list.Steps, s.step(n))
	}
	return list
}

func (r *reader) step(n *yamldoc.Node) *Step {
	written := cmp.Or(n.Get("kind"), &yamldoc.Node{})
	kind := Kind(written.Text)
	if instead, refused := refusedKinds[kind]; refused {
		r.problems.Errorf(written.Pos, "unsupported", "steps of kind %s are not supported", kind).WithHint("%s", instead)
		return &Step{}
	}
	if slices.Contains(extensionKinds, kind) {
		r.extension(written.Pos, "the kind "+written.Text)
	}
	s := r.open(n, stepShape(kind))
	if d := s.Require("kind"); d != nil {
		d.WithHint("choose from %s", strings.Join(kindNames(), ", "))
	}
	step := &Step{
		ID:           s.id(),
		Kind:         Kind(s.Choice("kind", kindNames()...)),
		Title:        s.text("name", 80),
		Inputs:       readStepInputs(s, "inputs"),
		Outputs:      s.schema(s.Get("outputs"), "outputs"),
		Next:         Route{Name: s.name("next")},
		Approval:     ReadClass(s.Get("approval"), s.Problems),
		Timeout:      s.duration("timeout_ms", 1),
		Retry:        s.retry(s.Get("retry")),
		Compensation: s.name("compensation"),
		Parallelism:  1,
	}
	s.text("description", 1000)
	s.integer("risk_level", 0, 3, 0)
	readKind(s, step)
	adviseStep(s, step)
	return step
}

func readKind(s section, step *Step) {
	switch step.Kind {
	case Tool:
		readTool(s, step)
	case Branch:
		readBranch(s, step)
	case Parallel:
		readParallel(s, step)
	case Suspend:
		s.Require("resume")
		readResume(s.child("resume", resumeShape), step)
	case Approval:
		readApproval(s, step)
	case Map:
		readMap(s, step)
	case Loop:
		s.Require("max_iterations")
		step.While, step.MaxIterations, step.Steps = s.condition("while"), s.integer("max_iterations", 1, 1000, 1), readList(s, 0)
		step.Lenient = s.Choice("on_max_iterations", "fail", "continue") == "continue"
	case Subworkflow:
		if step.Workflow = s.requiredName("workflow"); s.Get("with") != nil && s.oneOf("inputs", "with") == "with" {
			step.Inputs = readStepInputs(s, "with")
		}
	case Agent:
		readAgent(s, step)
	case Gate:
		step.Check = readCheck(s)
	case Group:
		step.Steps = readList(s, 0)
	case Transform: // its code is found by its id
	}
}

// adviseStep warns of the keys that any step may have, and that its kind does not use.
func adviseStep(s section, step *Step) {
	if step.Kind == "" {
		return
	}
	where := "on " + s.What
	if !slices.Contains([]Kind{Tool, Subworkflow, Transform}, step.Kind) {
		s.noEffect("inputs", where)
	}
	if step.Kind == Approval || step.Kind != Tool && step.Approval == OnMutate {
		s.noEffect("approval", where)
	}
	if step.Kind == Approval || step.Kind == Branch {
		s.noEffect("retry", where)
	}
	if step.Kind == Branch {
		s.noEffect("timeout_ms", where)
		s.noEffect("outputs", where)
	}
}

func readStepInputs(s section, key string) expr.Value {
	n := s.Get(key)
	if n.Is(yamldoc.Scalar) && strings.HasPrefix(n.Text, "$") {
		s.extension(n.Pos, "one reference for all of "+key)
	} else if !s.Expect(n, yamldoc.Map, key) {
		return nil
	}
	return s.mapping(n)
}

func readTool(s section, step *Step) {
	s.oneOf("tool", "action")
	if n := s.Get("tool"); n.Get("entry") != nil {
		s.Problems.Errorf(n.Pos, "unsupported", "a tool cannot be an entry of a code module").WithHint("give the id of a TOOL.md")
	} else {
		step.Tool = s.name("tool")
	}
	if strings.Contains(step.Tool.Text, "_") {
		s.extension(step.Tool.Pos, "a tool id with _")
	}
	step.Action, step.PinnedProvider, step.Cacheable = s.name("action"), s.name("pinned_provider"), keyed.Or(s.Boolean("cacheable"), false)
}

func readBranch(s section, step *Step) {
	for _, n := range s.RequiredItems("branches", 1) {
		arm := s.open(n, armShape)
		step.Arms = append(step.Arms, Arm{When: arm.condition("when"), Next: Route{Name: arm.requiredName("next")}})
	}
	step.Default, step.Join, step.Fallthrough = s.name("default"), s.name("join"), keyed.Or(s.Boolean("fallthrough"), false)
	if step.Fallthrough {
		s.oneOf("fallthrough", "join")
	}
}

func readParallel(s section, step *Step) {
	for _, n := range s.RequiredItems("branches", 2) {
		fork := s.open(n, forkShape)
		step.Branches = append(step.Branches, Fork{ID: fork.requiredName("id"), Steps: readList(fork, 0), Next: fork.name("next")})
	}
}

func readResume(s section, step *Step) {
	for _, n := range s.RequiredItems("on", 1) {
		step.Events = append(step.Events, s.nameAt(n, "an event").Text)
	}
	step.Patience, step.OnTimeout = s.duration("timeout_ms", 1), readOnTimeout(s)
}

func readOnTimeout(s section) Route {
	if s.Get("timeout_ms") == nil && !s.Misspells("timeout_ms") {
		s.noEffect("on_timeout", "without a timeout_ms beside it")
	}
	return Route{Name: s.name("on_timeout")}
}

func readApproval(s section, step *Step) {
	step.Patience, step.Timeout, step.OnTimeout = step.Timeout, 0, readOnTimeout(s)
	if step.Prompt = s.prompt(); len(expr.Refs(step.Prompt)) > 0 {
		s.extension(s.Get("prompt").Pos, "a prompt with references")
	}
	for _, n := range s.RequiredItems("approvers", 1) {
		who := s.open(n, approverShape)
		who.oneOf("role", "userId")
		step.Approvers = append(step.Approvers, Approver{Role: who.name("role").Text, UserID: who.name("userId").Text})
	}
	for _, n := range s.Items("artifacts") {
		if !isText(n) {
			s.extension(n.Pos, "an artifact that is not text")
		}
		step.Artifacts = append(step.Artifacts, s.mapping(n))
	}
	route := func(key string) Name { return s.child(key, shape{what: key, keys: "next"}).name("next") }
	step.OnApprove, step.OnReject = route("on_approve"), Route{Name: route("on_reject")}
}

func readMap(s section, step *Step) {
	s.Require("over")
	switch n := s.Get("over"); {
	case n == nil:
	case n.Is(yamldoc.List):
		s.extension(n.Pos, "a list under over")
	case !strings.HasPrefix(n.Text, "$") || strings.HasPrefix(n.Text, "$$"):
		s.Problems.Errorf(n.Pos, "value", "over must be a reference or a list, not %s", n.Describe()).WithHint("write one such as $input.items")
	}
	step.Over, step.Steps = s.mapping(s.Get("over")), readList(s, 0)
	step.Parallelism, step.Collects = s.integer("parallelism", 0, math.MaxInt, 1), s.Choice("onError", "throw", "collect") == "collect"
}

func readCheck(s section) *Check {
	command, onFail := s.requiredName("command"), s.child("on_fail", onFailShape)
	check := &Check{
		Command: command.Text, Dir: s.word(s.Get("cwd"), "cwd"), Report: s.name("report").Text,
		Reprompt: onFail.requiredName("reprompt"), With: s.mapping(onFail.Get("with")),
	}
	for _, n := range s.Items("args") {
		check.Args = append(check.Args, s.word(n, "an item of args"))
	}
	if program, _, spaced := strings.Cut(command.Text, " "); spaced && !strings.Contains(program, "/") {
		s.Problems.Warnf(command.Pos, "value", "no shell splits a command, so all of %q names one program", command.Text).
			WithHint("write command: %s, and the rest under args", program)
	}
	return check
}
