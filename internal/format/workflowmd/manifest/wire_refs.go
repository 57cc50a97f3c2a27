package manifest

import (
	"maps"
	"slices"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/expr"
)

func (c *wiring) checkRefs() {
	for _, v := range c.vertices {
		c.checkValue(v, "inputs", v.Inputs, atStart)
		c.checkValue(v, "prompt", v.Prompt, atStart)
		c.checkValue(v, "artifacts", v.Artifacts, atStart)
		c.checkValue(v, "over", v.Over, atStart)
		for _, arm := range v.Arms {
			c.checkValue(v, "when", arm.When.Value, atStart)
		}
		if v.Check != nil {
			c.checkGate(v)
		}
		c.checkWhile(v)
	}
	c.checkValue(nil, "result", c.Result, atEnd)
}

func (c *wiring) checkGate(v *vertex) {
	for _, arg := range v.Check.Args {
		c.checkValue(v, "args", arg, atStart)
	}
	c.checkValue(v, "cwd", v.Check.Dir, atStart)
	c.checkValue(v, "on_fail.with", v.Check.With, atStart)
}

// checkWhile lets a loop's condition read the body, which must then run before it.
func (c *wiring) checkWhile(v *vertex) {
	for _, ref := range expr.Refs(v.While.Value) {
		when := atStart
		if target := c.byID[ref.Step]; target != nil && target.inside(v) {
			v.RunsFirst, when = true, atEnd
		}
		c.checkRef(v, "while", ref, when)
	}
}

// checkValue checks the references of a field. v is nil for one of the workflow.
func (c *wiring) checkValue(v *vertex, field string, value expr.Value, when moment) {
	for _, ref := range expr.Refs(value) {
		c.checkRef(v, field, ref, when)
	}
}

func (c *wiring) checkRef(v *vertex, field string, ref *expr.Ref, when moment) {
	switch ref.Root {
	case expr.Steps:
		c.checkStepRef(v, field, ref, when)
	case expr.Item, expr.Index:
		if !v.hasItem() {
			c.missing(v, field, ref, "%s has a value only in the steps of a map", ref.Source)
		}
	case expr.Input:
		c.checkInputRef(v, field, ref)
	case expr.Workspace:
	}
}

// missing reports a reference that never has a value, which a prompt's tag survives.
func (c *wiring) missing(v *vertex, field string, ref *expr.Ref, format string, args ...any) *diag.Diagnostic {
	if ref.InTag() {
		return c.warnf(v, field, ref.Pos, "reference", format, args...)
	}
	return c.errorf(v, field, ref.Pos, "reference", format, args...)
}

func (c *wiring) checkStepRef(v *vertex, field string, ref *expr.Ref, when moment) {
	target := c.byID[ref.Step]
	if target == nil {
		c.suggestStep(c.missing(v, field, ref, "there is no step %q", ref.Step), ref.Step)
		return
	}
	var reason string
	if v == nil {
		reason = unseenAtLast(target)
	} else {
		reason = unseen(v, target, when)
	}
	if reason != "" {
		c.missing(v, field, ref, "%s reads %q, which %s", ref.Source, ref.Step, reason)
	} else if target.Kind == Branch {
		c.warnf(v, field, ref.Pos, "reference", "%s reads a branch step, which has no output", ref.Source).WithHint("read the steps of its arms")
	}
}

// checkInputRef warns of a key that the schema of the inputs lets nobody give.
func (c *wiring) checkInputRef(v *vertex, field string, ref *expr.Ref) {
	if c.Inputs == nil || len(ref.Path) == 0 {
		return
	}
	key, document := ref.Path[0], c.Inputs.Document
	properties, _ := document["properties"].(map[string]any)
	_, listed := properties[key]
	if listed || key == expr.WorkspaceKey || document["additionalProperties"] != false || document["patternProperties"] != nil {
		return
	}
	c.warnf(v, field, ref.Pos, "reference", "%s is always missing, since the workflow's inputs allow no key %q", ref.Source, key).
		Suggest(key, slices.Collect(maps.Keys(properties)))
}
