package tools

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A conduct is what a tool inherits from its action.
type conduct struct {
	mutates []string
	// approval is empty if none was written.
	approval manifest.Class
	risk     int
}

var (
	actionKeys = keys{
		"schema": oneOf("action/v1"), "description": prose(2000),
		"id":      styled("lower-case words, as in mail:send", `^[a-z0-9][a-z0-9.:-]*$`),
		"mutates": mutatesRule, "requires": requiresRule, "approval": approvalRule, "risk_level": integer(0, 3), "*": anything,
	}
	actionRule = object(actionKeys, "schema", "id", "description")
	inlineRule = object(keys{"inline": object(actionKeys, "id"), "ref": text, "file": text})
)

func conductOf(head *node) *conduct {
	return &conduct{mutates: textsOf(head.Get("mutates")), approval: manifest.Class(textOf(head.Get("approval"))), risk: intOf(head.Get("risk_level"))}
}

// referenceIn returns the id or the path in a tool's implements, if it has one.
func referenceIn(implements *node) manifest.Name {
	return nameOf(cmp.Or(implements.Get("ref"), implements.Get("file"), implements))
}

// findAction returns the ACTION.md that an id, a path or @owner/library/slug means in
// the file from, or nil. No registry is asked: a slug must be in the workspace.
func (c *Catalog) findAction(reference, from string) *document {
	all := c.index(actionFile)
	if all[reference] != nil || !strings.Contains(reference, "/") && filepath.Ext(reference) != ".md" {
		return all[reference]
	}
	if !strings.HasPrefix(reference, "@") {
		for _, file := range c.places(reference, from, actionFile) {
			if _, err := c.files.ReadFile(file); err == nil {
				return c.document(file)
			}
		}
		return nil
	}
	for _, id := range all.ids() {
		if slices.Contains([]string{id, strings.ReplaceAll(id, ":", "-"), filepath.Base(filepath.Dir(all[id].file))}, path.Base(reference)) {
			return all[id]
		}
	}
	return nil
}

// implemented returns what a tool inherits, or nil if that has mistakes.
func (c *Catalog) implemented(implements *node, from string) *conduct {
	if implements == nil {
		return &conduct{}
	}
	if implements.Is(yamldoc.Map) {
		if implements = inlineRule(c.reader(), implements, "implements"); implements.Get("inline") != nil {
			return conductOf(implements.Get("inline"))
		}
	}
	reference := referenceIn(implements)
	if reference.Text == "" {
		c.problems.Errorf(implements.Pos, "type", "implements must be an action's id, its path or {inline: ...}")
		return nil
	}
	d := c.findAction(reference.Text, from)
	if d == nil {
		c.missing(reference, "action", actionFile, c.index(actionFile).ids())
		return nil
	}
	if _, known := c.actions[d]; !known {
		c.actions[d] = nil
		if r := c.open(d); r != nil {
			if head := actionRule(r, d.head, "an action"); !r.failed() {
				c.actions[d] = conductOf(head)
			}
		}
	}
	return c.actions[d]
}

// tighten returns a tool's conduct, with what it inherits.
func (r *reader) tighten(head *node, inherited *conduct) *conduct {
	own, class, risk := conductOf(head), head.Get("approval"), head.Get("risk_level")
	if risk != nil && own.risk < inherited.risk {
		r.problems.Errorf(risk.Pos, "value", "a tool cannot lower its action's risk_level of %d", inherited.risk).WithHint("leave it out, to inherit that")
	}
	if class != nil && !isPolicy(own.approval) && strictness(own.approval) < strictness(inherited.approval) {
		r.problems.Errorf(class.Pos, "value", "a tool cannot relax its action's approval of %s", inherited.approval).WithHint("leave it out, to inherit that")
	}
	if r.strict && own.approval == manifest.Auto && len(own.mutates) > 0 {
		r.frown(class.Pos, "the spec does not let a tool with mutates have approval: auto").WithHint("use on-mutate")
	}
	added := slices.DeleteFunc(own.mutates, func(item string) bool { return slices.Contains(inherited.mutates, item) })
	own.mutates, own.approval = slices.Concat(inherited.mutates, added), stricter(own.approval, inherited.approval)
	if own.approval == "" && len(own.mutates) > 0 {
		own.approval = manifest.OnMutate
		r.frown(cmp.Or(head.Get("mutates"), head.Get("implements")).Pos, "the tool has mutates and no approval, so a person is asked before each call").
			WithHint("write approval: on-mutate")
	}
	return own
}

func isPolicy(class manifest.Class) bool { return strings.HasPrefix(string(class), "policy:") }

func strictness(class manifest.Class) int {
	if isPolicy(class) {
		class = "policy"
	}
	return slices.Index([]manifest.Class{manifest.Auto, manifest.OnMutate, "policy", manifest.Always}, class)
}

func stricter(a, b manifest.Class) manifest.Class {
	if strictness(b) > strictness(a) {
		return b
	}
	return a
}

// actionID returns the id of the action that a TOOL.md implements, or "".
func (c *Catalog) actionID(d *document) string {
	implements := d.head.Get("implements")
	reference := referenceIn(implements).Text
	if action := c.findAction(reference, d.file); action != nil {
		return action.id
	}
	return cmp.Or(textOf(implements.Get("inline").Get("id")), reference)
}

// toolFor returns the cheapest of the tools that implement a step's action, and that
// have a driver for the step.
func (c *Catalog) toolFor(s *manifest.Step) *tool {
	id, all := s.Action.Text, c.index(toolFile)
	action := c.findAction(id, c.files.Main)
	if action != nil {
		id = action.id
	}
	ids := slices.DeleteFunc(all.ids(), func(tool string) bool { return c.actionID(all[tool]) != id })
	switch {
	case len(ids) == 0 && action == nil:
		c.missing(s.Action, "action", actionFile, c.index(actionFile).ids())
		return nil
	case len(ids) == 0:
		c.problems.Errorf(s.Action.Pos, "reference", "no tool implements the action %q", id).WithHint("add implements: %s to a TOOL.md", id)
		return nil
	}
	cost := func(tool string) int {
		return max(0, slices.Index(costClasses, textOf(all[tool].head.Get("cost_class"))))
	}
	slices.SortStableFunc(ids, func(a, b string) int { return cost(a) - cost(b) })
	for _, id := range ids {
		t := c.tool(id)
		if t == nil || t.function != nil {
			return t
		}
		if found := c.survey(t, s); found.broken || len(found.routes) > 0 {
			return t
		}
	}
	return c.tool(ids[0])
}
