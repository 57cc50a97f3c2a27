package batonyaml

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

type flowKind int

const (
	singleFlow   flowKind = iota // the top level of a file
	reusableFlow                 // an entry under workflows
	triggerFlow
)

// A flow is a workflow while it is being compiled.
type flow struct {
	*unit
	*program.Workflow
	kind flowKind
	// abstract marks a workflow with no steps, which others only extend.
	abstract bool
	outputs  *shape
	// loose holds the references whose root was not in scope where they stand.
	loose []*use
	// ids says for each step why a reference to it may be out of scope.
	ids     map[string]string
	callers []*flow
	// lacksSteps is set if steps could not be read, so that any name may be one.
	lacksSteps bool
	// nearest remembers what each loose root is likely a misspelling of.
	nearest map[string]string
}

func (u *unit) newFlow(name string, n *yamldoc.Node, kind flowKind) *flow {
	f := &flow{unit: u, kind: kind, ids: map[string]string{}, nearest: map[string]string{}, Workflow: &program.Workflow{
		Name: name, Pos: n.Pos, Steps: &program.Block{}, OpenInputs: kind == triggerFlow && n.Get("inputs") == nil,
	}}
	u.flows = append(u.flows, f)
	return f
}

// workflow compiles the unit's workflow of that name, once. It gives nil for a
// name that the unit lacks. A workflow that calls itself gets back the one that
// is under way, and the cycle is reported later.
func (u *unit) workflow(name string) *flow {
	entry, ok := u.workflows[name]
	if f := u.compiled[name]; f != nil || !ok {
		return f
	}
	f := u.newFlow(name, entry.Key, reusableFlow)
	u.compiled[name] = f
	n := u.inherit(u.workflows, mended(entry.Value, workflowKeys.known, "inputs outputs extends"), "workflow", name)
	if !u.object(n, workflowKeys) {
		f.OpenInputs = true // so that its callers are not reported too
		return f
	}
	f.abstract = n.Get("steps") == nil && u.isExtended(name)
	if !f.abstract {
		f.compile(n, nil)
	}
	return f
}

func (u *unit) isExtended(name string) bool {
	if u.extended == nil {
		u.extended = map[string]bool{}
		for _, entry := range u.workflows {
			if base := entry.Value.Get("extends"); base != nil {
				u.extended[base.Text] = true
			}
		}
	}
	return u.extended[name]
}

// singleWorkflow compiles the top level of the unit's file, once.
func (u *unit) singleWorkflow() *flow {
	if u.top == nil {
		u.top = u.newFlow(u.singleName(), u.single, singleFlow)
		u.top.compile(u.single, nil)
	}
	return u.top
}

func (u *unit) singleName() string {
	base := filepath.Base(u.file)
	return cmp.Or(u.text(u.single.Get("name"), "name"), strings.TrimSuffix(base, filepath.Ext(base)))
}

func (f *flow) compile(n, moreHooks *yamldoc.Node) {
	f.Description = f.text(n.Get("description"), "description")
	f.Timeout = f.duration(n.Get("timeout"), "timeout", 0)
	inputs := f.readInputs(n.Get("inputs"))

	before := f.rootScope(inputs)
	after := before.child()
	what := "a workflow"
	if f.kind == triggerFlow {
		what = "a trigger"
	}
	f.Steps = f.steps(f.require(n, "steps", what), after)
	if outputs := n.Get("outputs"); outputs == nil || outputs.Kind == yamldoc.Null {
		f.Outputs, f.outputs = program.Constant[any](map[string]any{}), object(nil)
	} else if f.expect(outputs, yamldoc.Map, "outputs") {
		f.Outputs, f.outputs = f.value(outputs, after)
	}
	hooks := slices.Concat(f.items(n.Get("hooks"), "hooks"), f.items(moreHooks, "hooks"))
	f.Hooks = f.hooks(hooks, hookScopes{start: before, done: after, other: after})
}

var inputTypes = words("string integer number boolean list map any")

func (f *flow) readInputs(n *yamldoc.Node) *shape {
	if n.Is(yamldoc.List) || n.Is(yamldoc.Scalar) {
		f.problems.Errorf(n.Pos, "type", "inputs must be a map, not %s", n.Describe()).WithHint("write inputs: { NAME: { type: string } }")
		n, f.OpenInputs = nil, true // so that their uses are not reported too
	}
	inputs := &shape{typ: value.Map, fields: map[string]*shape{}, open: f.OpenInputs}
	for _, field := range f.fields(n, "inputs") {
		input := program.Input{Name: field.Key.Text, Type: value.Any}
		if spec := field.Value; spec.Kind == yamldoc.Scalar {
			key := "default"
			if slices.Contains(inputTypes, spec.Text) {
				key = "type"
			}
			f.problems.Errorf(spec.Pos, "type", "an input must be a map, not %s", spec.Describe()).WithHint("write { %s: %s }", key, spec.Text)
		} else if spec.Kind != yamldoc.Null && f.object(spec, only("an input", "type required default description")) {
			f.readInput(&input, spec)
		}
		f.Inputs, inputs.fields[input.Name] = append(f.Inputs, input), ofType(input.Type)
	}
	return inputs
}

func (f *flow) readInput(input *program.Input, n *yamldoc.Node) {
	input.Type = cmp.Or(value.Type(f.choice(n.Get("type"), "type", inputTypes...)), value.Any)
	input.Required = f.boolean(n.Get("required"), "required")
	input.Description = f.text(n.Get("description"), "description")
	at := n.Get("default")
	if at == nil || at.Kind == yamldoc.Null {
		return
	}
	var err error
	if input.Default, err = f.literalAs(input.Type, at); err != nil {
		f.problems.Errorf(at.Pos, "type", "the default of %q: %v", input.Name, err)
	}
}

// literalAs reads a value that the author wrote for an input of type t.
func (u *unit) literalAs(t value.Type, n *yamldoc.Node) (any, error) {
	gaps := u.gaps
	v := u.data(n)
	switch {
	case u.gaps > gaps: // reported already
		return v, nil
	case n.Kind != yamldoc.Scalar:
	case t == value.String:
		return u.text(n, ""), nil
	case t != value.Any && value.TypeOf(v) == value.String && !strings.Contains(n.Text, "${") && (!n.Plain || t == value.List):
		// Text from outside is converted, but an author can write the real thing.
		return nil, fmt.Errorf("want %s, got the text %s", t.Article(), n.Describe())
	}
	return t.Convert(v)
}
