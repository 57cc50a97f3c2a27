package tools

import (
	"cmp"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/schema"
)

const defaultTimeout = 30 * time.Second

// A tool is a TOOL.md, a Go function, or the second laid over the first.
type tool struct {
	Contract
	version         string
	inputs, outputs *schema.Schema
	// file and head are empty without a TOOL.md, and function without a [Func].
	file     string
	head     *node
	function *route
	// floor is the approval class of its action.
	floor manifest.Class
	// routes has what each DRIVER.md offers for it, once that has been read.
	routes map[*document][]*route
}

var (
	costClasses = []string{"trivial", "metered", "expensive"}

	versionRule = such("a version such as 1.0.0", func(n *node) bool {
		_, err := semver.StrictNewVersion(n.Text)
		return err == nil
	})
	driverID     = styled("2 to 80 lower-case letters, digits, dots and dashes", `^[a-z0-9][a-z0-9.-]{1,79}$`)
	kindRule     = oneOf("cli", "http", "mcp", "sdk", "builtin")
	backoffRule  = oneOf("fixed", "exponential")
	approvalRule = matching("auto, on-mutate, always or policy:REF", `^(auto|on-mutate|always|policy:[\w./-]+)$`)
	mutatesRule  = listOf(styled("class:scope, as in database:orders", `^[a-z]+:\S+$`))
	requiresRule = described(object(keys{"network": listOf(text), "secrets": listOf(text), "tools": listOf(text)}))

	toolRule = object(keys{
		"name": prose(80), "description": prose(2000), "version": versionRule,
		"id":     styled("2 to 80 lower-case letters and digits, with dots and dashes inside", `^[a-z0-9][a-z0-9.-]{0,78}[a-z0-9]$`),
		"inputs": anyMap, "outputs": anyMap, "implements": anything,
		"mutates": mutatesRule, "requires": requiresRule, "approval": approvalRule, "risk_level": integer(0, 3),
		"cost_class": oneOf(costClasses...), "timeout_ms": integer(1, unbounded), "idempotent": boolean,
		"retry": object(keys{"max_attempts": integer(1, 20), "backoff": backoffRule, "initial_ms": integer(0, unbounded)}, "max_attempts", "backoff"),

		"default_implementation": orNull(driverID),
		"driver_constraints":     object(keys{"forbid": setOf(kindRule), "require_kind": setOf(kindRule)}),

		"tags":     described(setOf(styled("lower-case letters, digits and dashes", `^[a-z0-9][a-z0-9-]*$`))),
		"examples": described(listOf(object(keys{"name": text, "input": anything, "output": anything, "note": text}, "name", "input"))),
		"metadata": described(anyMap), "schema": extension(anything),

		"code": moved, "run": moved, "runner": moved, "secrets": moved, "network": moved, "entry": moved,
	}, "name", "id", "description", "version", "inputs", "outputs")
)

func orNull(inner rule) rule {
	return func(r *reader, n *node, what string) *node {
		if n.Kind == yamldoc.Null {
			return nil
		}
		return inner(r, n, what)
	}
}

func moved(r *reader, n *node, what string) *node {
	r.problems.Errorf(n.Pos, "unsupported", "a TOOL.md is only a contract, so it cannot have %s", what).WithHint("say how the tool runs in a DRIVER.md")
	return nil
}

// tool returns the tool of an id that the catalog has, or nil if that has mistakes.
func (c *Catalog) tool(id string) *tool {
	t, known := c.tools[id]
	if known {
		return t
	}
	t = &tool{Contract: Contract{ID: id}}
	if d := c.index(toolFile)[id]; d != nil {
		t = c.readTool(d)
	}
	if f := c.options.Funcs[id]; f != nil && t != nil {
		t.overlay(f)
	}
	c.tools[id] = t
	return t
}

func (c *Catalog) readTool(d *document) *tool {
	r := c.open(d)
	if r == nil {
		return nil
	}
	head := toolRule(r, d.head, "a tool")
	t := &tool{
		Contract: Contract{ID: d.id, Timeout: cmp.Or(millisecondsOf(head.Get("timeout_ms")), defaultTimeout), Retry: retryOf(head.Get("retry"))},
		version:  textOf(head.Get("version")), inputs: r.schema(head, "inputs"), outputs: r.schema(head, "outputs"),
		file: d.file, head: head, routes: map[*document][]*route{},
	}
	inherited := c.implemented(head.Get("implements"), d.file)
	if inherited == nil {
		return nil
	}
	own := r.tighten(head, inherited)
	t.Mutates, t.Approval, t.floor = own.mutates, own.approval, inherited.approval
	t.Idempotent = head.Get("idempotent") != nil && head.Get("idempotent").Data() == true
	if r.failed() {
		return nil
	}
	return t
}

func (r *reader) schema(head *node, key string) *schema.Schema {
	n := head.Get(key)
	if n == nil {
		return nil
	}
	document, _ := n.Data().(map[string]any)
	compiled, err := schema.New(document)
	if err != nil {
		r.problems.Errorf(n.Pos, "schema", "%s is not a valid JSON Schema: %v", key, err)
	}
	return compiled
}

// overlay makes a Go function the tool, which keeps what that leaves unset.
func (t *tool) overlay(f *Func) {
	t.function = &route{driver: &driver.Driver{ID: "go", Kind: driver.KindBuiltin, Func: f.Call}}
	t.inputs, t.outputs = cmp.Or(f.Inputs, t.inputs), cmp.Or(f.Outputs, t.outputs)
	t.Timeout, t.Retry = cmp.Or(f.Timeout, t.Timeout), cmp.Or(f.Retry, t.Retry)
	if t.Idempotent = t.Idempotent || t.head == nil; len(f.Mutates) > 0 {
		t.Mutates = f.Mutates
	}
	if t.Approval = stricter(cmp.Or(f.Approval, t.Approval), t.floor); t.Approval == "" && len(t.Mutates) > 0 {
		t.Approval = manifest.OnMutate
	}
}
