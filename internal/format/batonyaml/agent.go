package batonyaml

import (
	"cmp"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

func (st *step) agent() {
	n := st.yaml
	action := &agent.Action{
		Services:  st.Agents,
		Runtime:   st.agentRuntime(),
		Prompt:    st.prompt(),
		Model:     program.Constant(""),
		MaxTokens: st.integer(n.Get("max_tokens"), "max_tokens", 1, 0),
		Idle:      st.duration(n.Get("idle_timeout"), "idle_timeout", agent.DefaultIdle),
		Limit:     st.limits.OutputBytes,
		Role:      st.text(n.Get("agent"), "agent"),
	}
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

func (st *step) agentRuntime() *agent.Runtime {
	at := st.yaml.Get("runtime")
	name, named := st.read(at, "runtime")
	if !named {
		return st.defaultRuntime()
	}
	runtime := st.namedRuntime(name)
	if runtime == nil {
		st.problems.Errorf(at.Pos, "reference", "no runtime is named %q", name).Suggest(name, append(keys(st.runtimes), keys(st.main.runtimes)...))
	}
	return runtime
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
