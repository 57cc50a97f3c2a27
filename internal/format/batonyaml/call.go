package batonyaml

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (st *step) call() {
	n := st.yaml
	st.callWorkflow(cmp.Or(n.Get("call"), n.Get("workflow"), n.Get("use")), n.Get("import"), n.Get("with"))
}

func (st *step) callWorkflow(target, from, with *yamldoc.Node) *program.Call {
	body := &program.Call{}
	st.node.Body = body
	var given *shape
	body.With, given = st.arguments(with)
	if !st.isText(target, "the workflow to call") {
		return body
	}
	if source := st.expandSettings(target.Text, target); strings.Contains(source, "{{") {
		if from != nil {
			st.problems.Errorf(from.Pos, "key", "import needs a workflow whose name is known before the run")
		}
		t, _ := st.template(source, target, st.scope)
		body.Name, st.choosers = t.Text, append(st.choosers, st.flow)
		return body
	}
	callee := st.findCallee(target, from)
	if callee == nil {
		return body
	}
	if callee.abstract {
		st.problems.Errorf(target.Pos, "call", "the workflow %q has no steps", callee.Name)
	}
	body.Workflow, st.outputs, callee.callers = callee.Workflow, callee.outputs, append(callee.callers, st.flow)
	if with == nil || with.Kind == yamldoc.Null || with.Kind == yamldoc.Map {
		body.With = withTexts(body.With, st.checkArguments(callee.Workflow, target, with, given))
	}
	return body
}

// arguments compiles with: a map, or one reference to a map.
func (st *step) arguments(n *yamldoc.Node) (program.Expr[map[string]any], *shape) {
	if !n.Is(yamldoc.Scalar) || !strings.Contains(n.Text, "{{") {
		return st.mapping(n, st.scope, "with")
	}
	whole, known := st.value(n, st.scope)
	if !value.Map.Accepts(known.kind()) {
		st.problems.Errorf(n.Pos, "type", "with needs a map, but %s is %s", n.Text, known.kind().Article())
	}
	return func(s program.Scope) (map[string]any, error) {
		v, err := whole(s)
		if err == nil && v != nil {
			v, err = value.Map.Convert(v)
		}
		given, _ := v.(map[string]any)
		return given, err
	}, nil
}

// withTexts replaces some of a call's arguments.
func withTexts(with program.Expr[map[string]any], texts map[string]any) program.Expr[map[string]any] {
	return func(s program.Scope) (map[string]any, error) {
		given, err := with(s)
		maps.Copy(given, texts)
		return given, err
	}
}

// checkArguments returns the arguments that look like something else, such as
// True, but are for an input that takes text.
func (st *step) checkArguments(w *program.Workflow, target, with *yamldoc.Node, given *shape) map[string]any {
	texts := map[string]any{}
	for _, field := range st.fields(with, "with") {
		name, arg := field.Key.Text, field.Value
		i := slices.IndexFunc(w.Inputs, func(input program.Input) bool { return input.Name == name })
		switch _, isLiteral := arg.Literal(); {
		case i < 0 && !w.OpenInputs:
			st.problems.Errorf(field.Key.Pos, "call", "%s has no input %q", w.Name, name).Suggest(name, w.InputNames())
		case i < 0 || arg.Kind == yamldoc.Null:
		case w.Inputs[i].Type == value.String && isLiteral:
			texts[name] = arg.Text
		case arg.Kind == yamldoc.Scalar && !strings.Contains(st.expandSettings(arg.Text, arg), "{{"):
			if _, err := st.literalAs(w.Inputs[i].Type, arg); err != nil {
				st.problems.Errorf(arg.Pos, "type", "input %q of %s: %v", name, w.Name, err)
			}
		case !w.Inputs[i].Type.Accepts(given.fields[name].kind()):
			st.problems.Errorf(arg.Pos, "type", "input %q of %s: want %s, got %s", name, w.Name, w.Inputs[i].Type.Article(), given.fields[name].kind().Article())
		}
	}
	misspelled := func(name string) bool { return !w.OpenInputs && misspells(without(with, w.InputNames()...), name) }
	for _, input := range w.Inputs {
		if arg := with.Get(input.Name); input.Required && input.Default == nil && (arg == nil && !misspelled(input.Name) || arg.Is(yamldoc.Null)) {
			st.problems.Errorf(target.Pos, "call", "%s needs the input %q", w.Name, input.Name).WithHint("pass it under with")
		}
	}
	return texts
}

// findCallee resolves a name, a name with an import, or the path of a file.
func (st *step) findCallee(target, from *yamldoc.Node) *flow {
	name, ok := st.read(target, "call")
	if !ok {
		return nil
	}
	search := []*unit{st.unit, st.main}
	if ext := filepath.Ext(name); from == nil && (ext == ".yaml" || ext == ".yml" || strings.Contains(name, "/")) && st.lookup(name, search) == nil {
		return st.onlyWorkflow(target)
	}
	if from != nil {
		if search = []*unit{st.calledUnit(from)}; search[0] == nil {
			return nil
		}
	}
	callee := st.lookup(name, search)
	if callee == nil && !st.unread {
		var names []string
		for _, u := range search {
			if st.advises() {
				names = append(names, u.callable()...)
			}
		}
		st.problems.Errorf(target.Pos, "call", "no workflow is named %q", name).Suggest(name, names)
	}
	return callee
}

func (st *step) lookup(name string, search []*unit) *flow {
	for _, u := range search {
		if f := u.workflow(name); f != nil {
			return f
		}
		if u.single != nil && u.singleName() == name {
			return u.singleWorkflow()
		}
	}
	return nil
}

func (u *unit) callable() []string {
	if u.single != nil {
		return append(keys(u.workflows), u.singleName())
	}
	return keys(u.workflows)
}

func (st *step) onlyWorkflow(path *yamldoc.Node) *flow {
	u := st.calledUnit(path)
	switch {
	case u == nil:
	case u.single != nil:
		return u.singleWorkflow()
	case len(u.workflows) == 1:
		return u.workflow(keys(u.workflows)[0])
	case len(u.workflows) == 0:
		st.problems.Errorf(path.Pos, "call", "%s defines no workflow", u.file)
	default:
		st.problems.Errorf(path.Pos, "call", "%s defines several workflows: %s", u.file, strings.Join(keys(u.workflows), ", ")).
			WithHint("name one with call: NAME, import: %s", path.Text)
	}
	return nil
}

// calledUnit loads a file that a call names. The path is read from the main
// file's folder or, if nothing is there, from that of the file with the call.
func (st *step) calledUnit(at *yamldoc.Node) *unit {
	path, ok := st.read(at, "a path")
	if !ok {
		return nil
	}
	name := beside(filepath.Dir(st.main.file), path)
	if _, err := st.files.ReadFile(name); err != nil {
		name = beside(filepath.Dir(at.Pos.File.Name), path)
	}
	if u := st.units[name]; u != nil {
		return u
	}
	tree := st.load(name, at)
	if tree == nil {
		return nil
	}
	return st.newUnit(name, tree)
}
