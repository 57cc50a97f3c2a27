package batonyaml

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const runVerb = "workflow.run"

func (st *step) verb() {
	at, options := st.yaml.Get("uses"), st.yaml.Get("options")
	name, ok := st.read(at, "uses")
	family, _, _ := strings.Cut(name, ".")
	switch verb := st.Verbs[name]; {
	case !ok:
	case name == runVerb:
		st.runWorkflow(at, options)
	case verb != nil:
		expr, _ := st.mapping(options, st.scope, "options")
		st.node.Body = &program.Do{Action: verb(expr)}
	case slices.Contains(words("kv sql blob memory conductor baton"), family), name == "workflow.list", name == "workflow.save":
		st.problems.Errorf(at.Pos, "unsupported", "the verb %q is not supported", name)
	case slices.Contains(st.main.connectors, family): // they have been refused
	default:
		st.problems.Errorf(at.Pos, "reference", "unknown verb %q", name).Suggest(name, append(keys(st.Verbs), runVerb))
	}
}

// runWorkflow compiles workflow.run, which is a call or a block by another name.
func (st *step) runWorkflow(at, options *yamldoc.Node) {
	if options != nil && !st.object(options, only("the options of "+runVerb, "name with steps reason")) {
		return
	}
	name, steps := options.Get("name"), options.Get("steps")
	switch {
	case name == nil && steps == nil && misspells(options, "name", "steps"):
	case (name == nil) == (steps == nil):
		st.problems.Errorf(at.Pos, "form", "%s needs either name or steps in its options", runVerb)
	case steps != nil:
		st.object(options, only("the options of "+runVerb+" with steps", "steps reason"))
		st.runInline(steps, options.Get("reason"))
	default:
		call := st.callWorkflow(name, nil, options.Get("with"))
		if reason := options.Get("reason"); reason != nil {
			call.Reason = st.textExpr(reason, st.scope, "reason")
		}
	}
}

func (st *step) runInline(steps, reason *yamldoc.Node) {
	inner := st.private(st.scope)
	block := st.steps(steps, inner)
	st.hide(inner, "that step is inside "+runVerb+": read ."+st.node.ID+".outputs")
	deterministic := true
	for n := range block.Children() {
		n.Walk(func(n *program.Node) { deterministic = deterministic && !mayAskModel(n) })
	}
	st.node.Body = block
	if reason != nil {
		note := &program.Node{ID: "reason", Pos: reason.Pos, Body: &program.Log{Message: st.textExpr(reason, st.scope, "reason")}}
		st.node.Body = &program.Block{Steps: []*program.Node{note, {ID: "steps", Pos: steps.Pos, Body: block}}}
	}
	st.outputs = object(fields{
		"outputs": shapeOfSteps(block, inner), "steps": anInt, "executed": anInt, "revisions": anInt, "deterministic": aBoolean,
	})
	st.node.Shape = func(_ any, s program.Scope) any {
		outputs := outputsOfSteps(block, s)
		return map[string]any{
			"outputs": outputs, "steps": value.Int(len(block.Steps)), "executed": value.Int(len(outputs)),
			"revisions": value.Int(0), "deterministic": deterministic,
		}
	}
}
