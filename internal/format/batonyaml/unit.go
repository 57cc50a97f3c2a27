package batonyaml

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// A unit is a file together with all that it imports: the main file, or one that
// a call names. What another unit does not define, it takes from the main one.
type unit struct {
	*compiler
	file     string
	settings map[string]*yamldoc.Node
	pasted   map[string]string
	imported map[string]bool

	single    *yamldoc.Node // the top level, if it is itself a workflow
	workflows section
	compiled  map[string]*flow
	extended  map[string]bool // the workflows that others extend
	top       *flow           // single, once it is compiled
	offers
	// configures is set if it offers anything, and so need have nothing to run.
	configures bool
	triggered  *yamldoc.Node
	dryRun     bool
	// connectors are those that the file declares, though none is supported.
	connectors []string
}

func (c *compiler) newUnit(file string, root *yamldoc.Node) *unit {
	u := &unit{
		compiler: c, file: file, settings: map[string]*yamldoc.Node{}, pasted: map[string]string{},
		imported: map[string]bool{file: true}, compiled: map[string]*flow{},
	}
	if c.units[file] = u; c.main == nil {
		c.main = u
	}
	if u != c.main && isBareWorkflows(root) {
		u.workflows = u.section("workflows", withoutAnchors(root))
		return u
	}
	if !u.expect(root, yamldoc.Map, "a workflow file") {
		c.unread = true
		return u
	}
	doc := u.document(root)
	u.object(doc, documentKeys)
	u.dryRun = u.boolean(doc.Get("dry_run"), "dry_run")
	if n := doc.Get("connectors"); n != nil {
		for _, field := range n.Fields {
			u.connectors = append(u.connectors, field.Key.Text)
		}
	}
	u.readPolicy(doc.Get("policy"))
	u.readOffers(doc)
	u.configures = slices.ContainsFunc(offerKeys, func(key string) bool { return doc.Get(key) != nil })
	u.workflows, u.triggered = u.section("workflows", doc.Get("workflows")), doc.Get("triggers")
	u.readSingle(doc)
	if u != c.main {
		for _, key := range []string{"policy", "pricing", "dry_run"} {
			if field, ok := doc.Field(key); ok {
				u.problems.Errorf(field.Key.Pos, "key", "%s holds for a whole run, so a called file cannot set it", key)
			}
		}
	}
	return u
}

// isBareWorkflows recognises a file of name: definition entries.
func isBareWorkflows(root *yamldoc.Node) bool {
	return root.Is(yamldoc.Map) && root.Get("workflows") == nil && !root.Get("steps").Is(yamldoc.List) &&
		slices.ContainsFunc(withoutAnchors(root).Fields, func(field yamldoc.Field) bool {
			return field.Value.Get("steps") != nil || field.Value.Get("extends") != nil
		})
}

func withoutAnchors(root *yamldoc.Node) *yamldoc.Node {
	if !root.Is(yamldoc.Map) {
		return root
	}
	return root.WithFields(slices.DeleteFunc(slices.Clone(root.Fields), func(field yamldoc.Field) bool {
		return strings.HasPrefix(field.Key.Text, "x-")
	}))
}

func (u *unit) readSingle(doc *yamldoc.Node) {
	if doc.Get("steps") != nil {
		u.single = doc
		return
	}
	for _, key := range []string{"inputs", "outputs", "hooks", "timeout"} {
		if field, ok := doc.Field(key); ok && doc.Get("workflows") == nil && doc.Get("triggers") == nil {
			u.require(doc, "steps", "a workflow")
		} else if ok {
			u.problems.Errorf(field.Key.Pos, "key", "%q belongs to a workflow, but the top level has no steps", key)
		}
	}
}

func (u *unit) readPolicy(n *yamldoc.Node) {
	if !u.object(n, policyKeys) {
		return
	}
	if u.budget = u.windowBudget(n.Get("budget"), "policy.budget"); n.Get("max_fan_out") != nil {
		const name = "policy.max_fan_out"
		u.limits.FanOut = program.Limit{Name: name, Max: u.integer(n.Get("max_fan_out"), name, 1, u.limits.FanOut.Max)}
	}
}
