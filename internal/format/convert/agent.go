package convert

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/batonyaml/shell"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/value"
)

func (f *flow) agent(n *node, s *manifest.Step) *node {
	spec := s.Session
	switch {
	case spec.Sandbox.Text != "":
		defer f.pointAt(spec.Sandbox.Pos)()
		f.refuse("Baton YAML has no sandbox")
		return n
	case spec.Ref.Text != "":
		defer f.pointAt(spec.Ref.Pos)()
		f.refuse("an agent of Baton YAML cannot go on with the session of %q", spec.Ref.Text)
		return n
	case spec.Adapter.Text == "":
		f.refuse("it has neither adapter nor sessionRef")
		return n
	}
	f.hasAgents = true
	f.runtime(put(n, "type", text("agent")), spec)
	put(n, "role", unlessEmpty(constant(spec.Role.Text)))
	put(put(n, "mcp", names(spec.Tools)), "skills", names(spec.Skills))
	put(n, "prompt", f.prompt(s.Prompt).node())
	if spec.Schema == nil {
		f.differs("an agent's empty reply or question does not fail its step, and a JSON reply with a text key gives only that as text")
	} else {
		f.differs("an answer is fitted to output_schema in Baton YAML's own three calls, whatever maxRetries says")
		put(n, "output_schema", data(spec.Schema.Document, constant))
	}
	if awaiting := spec.Policy.Awaiting; awaiting == manifest.AutoAllow || awaiting == manifest.Escalate {
		f.differs("an agent cannot stop to ask, so the policy %s is left out", awaiting)
	}
	return n
}

// runtime says who answers. A provider that the config does not declare is declared in the file.
func (f *flow) runtime(n *node, spec *manifest.Session) {
	name, inAdapter, _ := strings.Cut(spec.Adapter.Text, "/")
	_, fallback := f.Offer.Adapter(spec.Adapter.Text)
	model, declared := cmp.Or(spec.Model.Text, inAdapter), f.Offer.Runtimes[name] != nil
	if model == "" && fallback == "" {
		defer f.pointAt(spec.Adapter.Pos)()
		f.refuse("it names no model, so convert with --model %s/NAME", name)
		return
	}
	if !declared {
		if model = cmp.Or(model, fallback); !slices.Contains(f.providers, name) {
			f.providers = append(f.providers, name)
		}
	}
	put(put(n, "runtime", constant(name)), "model", unlessEmpty(template{{text: model}}.node()))
}

func names(list []manifest.Name) *node {
	n := sequence()
	for _, name := range list {
		n.Content = append(n.Content, constant(name.Text))
	}
	return unlessEmpty(inline(n))
}

func agentOutput(s *manifest.Step, p path) term {
	answer := member{"text", p.always("text", typed("string"))}
	if schema := s.Session.Schema; schema != nil {
		answer = member{"output", reply{path: path{keys: p.keys, schema: schema.Document, sure: p.sure}}}
	}
	return object{of: &p, members: []member{{"sessionId", p.always("agent_id", typed("string"))}, answer}}
}

func (f *flow) gate(n *node, s *manifest.Step) *node {
	words := []template{{{text: s.Check.Command}}}
	for _, arg := range s.Check.Args {
		words = append(words, f.prompt(arg))
	}
	if shell.IsShell(filepath.Base(s.Check.Command)) && hasValueInScript(s.Check) {
		f.differs("a value in a shell script stays one piece of data, where the source pastes it in as code")
	}
	put(put(n, "command", command(words)), "pass_env", names(f.Needs))
	put(n, "workdir", f.workdir(f.prompt(s.Check.Dir)))
	retry := cmp.Or(s.Retry, f.Retry)
	if s.Check.Agent != nil && isRetried(retry) {
		restore := f.pointAt(s.Check.Reprompt.Pos)
		f.differs("the gate %q fails at once, where the source has %q put things right and tries again", s.ID.Text, s.Check.Reprompt.Text)
		restore()
		retry = nil
	}
	return f.attempts(f.undoable(s, n), cmp.Or(s.Timeout, defaultTimeout), retry)
}

// demand writes the steps that fail a gate if a reference in its words or its folder gives nothing.
func (f *flow) demand(s *manifest.Step) (steps []*node) {
	t := &tester{flow: f, id: f.id(s, "words"), values: mapping()}
	for _, word := range append(slices.Clip(s.Check.Args), s.Check.Dir) {
		for _, ref := range expr.Refs(word) {
			if there := t.isNotNull(f.term(ref)); !there.equals(fixed(true)) {
				steps = append(steps, put(entry("if", there.not().node()), "fail", template{{text: ref.Source + " names nothing"}}.node()))
			}
		}
	}
	return append(t.prelude(), steps...)
}

func (t *tester) isNotNull(v term) cond {
	switch v := v.(type) {
	case path:
		v.sure = v.vacant || v.sure && v.kind() != value.Any
		return t.hasValue(v)
	case formula:
		if !v.isUntyped() {
			return t.hasValue(v.of)
		}
		return comparison(t.hoist(v.name, t.json(v)), "==", `"null"`).not()
	}
	return t.hasValue(v)
}

func hasValueInScript(check *manifest.Check) bool {
	args := make([]string, len(check.Args))
	for i, arg := range check.Args {
		if args[i] = "value"; len(expr.Refs(arg)) == 0 {
			constant, _ := arg.Get(nil)
			args[i] = value.Text(constant)
		}
	}
	script := shell.CodeArgument(filepath.Base(check.Command), args)
	return script >= 0 && len(expr.Refs(check.Args[script])) > 0
}

// workdir writes a folder that the source reads from its workspace, and Baton YAML from the run's own.
func (f *flow) workdir(dir template) *node {
	switch {
	case len(dir) == 0 && f.Workspace == ".":
		return nil
	case len(dir) == 0:
		return template{{text: f.Workspace}}.node()
	case f.Workspace == ".", filepath.IsAbs(dir[0].text), strings.HasPrefix(dir[0].text, "~"):
		return dir.node()
	case dir[0].action != "":
		f.differs("a relative cwd is read from the folder in which the run starts, and not from %s", f.Workspace)
		return dir.node()
	}
	return append(template{{text: f.Workspace + "/"}}, dir...).node()
}

func gateOutput(s *manifest.Step, p path) term {
	code := p.always("exit_code", typed("integer"))
	ok, report := term(literal{true}), term(reply{path{keys: p.keys}, true})
	if !p.sure {
		ok = formula{pipeline: "eq " + code.operand() + " 0", of: p, name: "ok", schema: typed("boolean")}
	}
	if s.Check.Report != "" {
		report = unsayable{"a command does not read the report in " + s.Check.Report}
	}
	return object{of: &p, members: []member{{"ok", ok}, {"exitCode", code}, {"report", report}}}
}
