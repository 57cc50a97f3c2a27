package batonyaml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/spend"
)

func (st *step) agent() {
	n := st.yaml
	action := &agent.Action{Agent: st.baseAgent(), Prompt: st.prompt(), Model: program.Constant(""), Title: st.text(n.Get("agent"), "agent")}
	if runtime, named := pick(st, n.Get("runtime"), "runtime", st.allRuntimes()); named {
		action.Runtime = runtime
	}
	st.equip(&action.Agent)
	st.restrain(&action.Agent)
	if model := n.Get("model"); model == nil && action.Runtime != nil && action.Runtime.Model == "" {
		st.problems.Errorf(startOf(n), "required", "this step's runtime has no default model").
			WithHint("set model on the step, or models: { default: NAME } on the runtime")
	} else if model != nil && (model.Kind == yamldoc.List || model.Kind == yamldoc.Map || strings.Contains(model.Text, "*")) {
		st.problems.Errorf(model.Pos, "unsupported", "fleets and wildcards are not supported: name one model")
	} else {
		action.Model = st.textExpr(model, st.scope, "model")
	}
	if at := n.Get("checkout"); at != nil && st.text(at, "checkout") != "none" {
		st.problems.Errorf(at.Pos, "unsupported", "only checkout: none is supported; a model API works on no files")
	}
	st.outputs = openObject(fields{"text": nil})
	if at := n.Get("output_schema"); st.expect(at, yamldoc.Map, "output_schema") {
		action.Schema = st.schema(at)
	}
	st.node.Body, st.outputs = &program.Do{Action: action}, st.outputs.with(fields{"agent_id": aString})
}

// pick returns the entry that n names, and whether it names any.
func pick[V any](st *step, n *yamldoc.Node, what string, entries map[string]V) (entry V, named bool) {
	name, named := st.read(n, what)
	entry, found := entries[name]
	if named && !found && !st.unread {
		st.problems.Errorf(n.Pos, "reference", "no %s is named %q", what, name).Suggest(name, keys(entries))
	}
	return entry, named
}

// equip gives an agent what its step names, and nothing else.
func (st *step) equip(a *agent.Agent) {
	n := st.yaml
	for _, at := range oneOrMore(n.Get("mcp")) {
		servers := st.allServers()
		server, _ := pick(st, at, "MCP server", servers)
		if _, declared := servers[at.Text]; declared && server == nil {
			st.problems.Errorf(at.Pos, "reference", "the MCP server %q is disabled", at.Text)
		} else if server != nil && !slices.Contains(a.Servers, server) {
			a.Servers = append(a.Servers, server)
		}
	}
	for _, at := range oneOrMore(n.Get("skills")) {
		if skill, named := pick(st, at, "skill", st.allSkills()); named && !slices.Contains(a.Skills, skill) {
			a.Skills = append(a.Skills, skill)
		}
	}
	role, _ := pick(st, n.Get("role"), "role", st.allRoles())
	a.System = agent.ExpandSkills(role, a.Skills)
	if at := n.Get("memory"); at.Is(yamldoc.Map) {
		st.problems.Errorf(at.Pos, "unsupported", "scopes, tags and limit are not supported in memory").WithHint("write memory: true")
	} else {
		a.Memory = st.boolean(at, "memory")
	}
}

// restrain sets how far an agent may go.
func (st *step) restrain(a *agent.Agent) {
	n := st.yaml
	a.Permissions = agent.Policy(st.choice(n.Get("permissions"), "permissions", string(agent.Manual), string(agent.Balanced), string(agent.Autonomous)))
	a.MaxCalls = st.integer(n.Get("max_steps"), "max_steps", 1, a.MaxCalls)
	a.MaxTokens = st.integer(n.Get("max_tokens"), "max_tokens", 1, 0)
	a.Idle = st.duration(n.Get("idle_timeout"), "idle_timeout", a.Idle)
	if at := n.Get("token_budget"); at != nil {
		a.Allowance = &spend.Budget{Name: "the step's token_budget", Remedy: editTheFile, MaxTokens: st.tokens(at, "token_budget")}
		keepLive(st.live.Budgets, st.liveName(at, "step "+st.node.ID+" of "+st.Name), a.Allowance)
	}
}

// prompt joins the step's prompt and its guidance.
func (st *step) prompt() program.Expr[string] {
	var guidance []program.Expr[string]
	for _, n := range oneOrMore(st.yaml.Get("guidance")) {
		if n.Kind == yamldoc.Map && st.object(n, only("guidance", "replace")) {
			guidance, n = nil, n.Get("replace")
		}
		guidance = append(guidance, st.textExpr(n, st.scope, "guidance"))
	}
	prompt := st.textExpr(st.require(st.yaml, "prompt", "an agent step"), st.scope, "prompt")
	return func(s program.Scope) (string, error) {
		text, err := prompt(s)
		for _, expr := range guidance {
			more, moreErr := expr(s)
			if err = cmp.Or(err, moreErr); more != "" {
				text = strings.TrimRight(text, "\n") + "\n\n" + more
			}
		}
		return text, err
	}
}

func (st *step) schema(n *yamldoc.Node) *agent.Schema {
	document, _ := st.data(n).(map[string]any)
	st.outputs = schemaShape(document)
	before := len(st.problems)
	if st.checkKeywords(n); len(st.problems) > before {
		return nil // the validator would say the same, less exactly
	}
	schema, err := agent.NewSchema(document)
	if err != nil {
		st.problems.Errorf(startOf(n), "schema", "output_schema is not a valid JSON Schema: %v", err)
	} else if typ := n.Get("type"); typ != nil && typ.Text != "object" {
		st.problems.Errorf(typ.Pos, "schema", "output_schema must describe an object, whose keys become the step's outputs")
	}
	return schema
}

var schemaKeywords = words(`type enum const properties required additionalProperties patternProperties propertyNames
	minProperties maxProperties items prefixItems contains minContains maxContains minItems maxItems uniqueItems minLength maxLength
	pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf allOf anyOf oneOf not if then else
	dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties title description default examples definitions`)

// checkKeywords finds misspelled types and keywords. JSON Schema itself would
// ignore such a keyword, and with it the rule that the author meant.
func (st *step) checkKeywords(n *yamldoc.Node) {
	for _, field := range n.Fields {
		key := field.Key.Text
		if near, ok := diag.Nearest(key, schemaKeywords); ok && near != key && key[0] != '$' {
			st.problems.Errorf(field.Key.Pos, "schema", "%q is not a keyword of JSON Schema", key).Suggest(key, schemaKeywords)
		}
		switch key {
		case "type":
			for _, name := range oneOrMore(field.Value) {
				st.choice(name, "type", words("object array string number integer boolean null")...)
			}
		case "items", "additionalProperties", "allOf", "anyOf", "oneOf", "not":
			for _, inner := range oneOrMore(field.Value) {
				st.checkKeywords(inner)
			}
		case "properties", "$defs", "definitions":
			for _, inner := range field.Value.Fields {
				st.checkKeywords(inner.Value)
			}
		}
	}
}

func mayAskModel(n *program.Node) bool {
	switch body := n.Body.(type) {
	case *program.Do:
		_, asks := body.Action.(*agent.Action)
		return asks
	case *program.Call:
		return true
	}
	return false
}
