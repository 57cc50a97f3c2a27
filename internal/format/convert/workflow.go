package convert

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

// A flow is a workflow while it is being written.
type flow struct {
	*draft
	*manifest.Workflow
	site
	name  string
	steps map[string]*manifest.Step
	plans map[*manifest.List][]*item
	ids   map[idKey]string
	// scope holds the steps that can be read here, and whether each is sure to have run.
	scope map[*manifest.Step]bool
	item  term
	// kept holds, for a map, what a set step at the end of each item stands for.
	kept map[*manifest.Step]term
	// nested holds the steps that are written inside another, for a retry or a switch.
	nested map[*manifest.Step]bool

	inputs []string
	// heirs are the workflows that are called with its whole input, and usesWhole says that a step of its own takes that.
	heirs     []*flow
	usesWhole bool
	// body has the steps and the outputs, and result is what those stand for.
	body   *node
	result term
}

func (d *draft) convert(m *manifest.Workflow, name string) *flow {
	f := &flow{
		draft: d, Workflow: m, name: name, item: absent{}, steps: map[string]*manifest.Step{},
		plans: map[*manifest.List][]*item{}, ids: map[idKey]string{}, scope: map[*manifest.Step]bool{},
		kept: map[*manifest.Step]term{}, nested: map[*manifest.Step]bool{},
	}
	for s := range m.All() {
		f.steps[s.ID.Text] = s
		f.id(s, "") // the source's own ids come first
	}
	for _, name := range slices.Sorted(maps.Keys(f.properties())) {
		f.declare(name)
	}
	f.planList(m.Steps, m.Result == nil)
	steps := f.list(m.Steps)
	if len(m.InputFiles)+len(m.OutputFiles) > 0 {
		steps = slices.Insert(steps, 0, f.failure(loss{m.ID.Pos, NotCarried, "inputsFiles and outputsFiles cannot be copied, since " + noFolder.why}))
	}
	f.body = entry("steps", block(steps))
	f.outputs()
	return f
}

func (f *flow) outputs() {
	pos := f.ID.Pos
	if refs := expr.Refs(f.Result); len(refs) > 0 {
		pos = refs[0].Pos
	}
	written := f.at(pos, func() {
		if f.result = f.listOutput(f.Steps); f.Result != nil {
			f.result = f.term(f.Result)
		}
		if r, ok := f.result.(reply); ok {
			if o, listed := r.listed(); listed {
				f.result = o
			}
		}
		if p, ok := f.result.(path); ok && isClosed(p.schema) && len(p.properties()) > 0 {
			f.result = p.listed(p)
		}
		outputs := f.value(f.result)
		if _, isMap := f.result.(object); !isMap {
			if outputs = entry("result", outputs); f.Workflow == f.Manifest {
				f.differs("the output is under the key result, since outputs are a map with known keys")
			}
		}
		put(f.body, "outputs", outputs)
	})
	f.note(f.body.Content[len(f.body.Content)-2], written.losses...)
}

// resultAt returns the workflow's output, for a caller whose step has its outputs at p.
func (f *flow) resultAt(p path) term {
	if _, isMap := f.result.(object); !isMap {
		p = p.always("result", nil)
	}
	return stored(f.result, p)
}

// header writes what stands before the steps. Callers may add inputs, so it comes last.
func (f *flow) header() *node {
	n, inputs := entry("description", unlessEmpty(constant(strings.TrimSpace(f.Description)))), mapping()
	for _, name := range f.inputs {
		put(inputs, name, f.inputSpec(name))
	}
	put(n, "inputs", unlessEmpty(inputs))
	f.note(f.body.Content[0], f.at(f.ID.Pos, func() {
		put(n, "timeout", duration(f.timeout()))
		f.review()
	}).losses...)
	return n
}

const defaultTimeout = 10 * time.Minute

func (f *flow) timeout() time.Duration {
	if f.Timeout > 0 || f.Stages != nil {
		return f.Timeout
	}
	for s := range f.All() {
		if s.Kind == manifest.Approval || s.Kind == manifest.Suspend || s.Kind == manifest.Subworkflow || f.Settled[s.ID].Question != "" {
			f.differs("there is no time limit, where the source allows 10 minutes of work and any amount of waiting")
			return 0
		}
	}
	return defaultTimeout
}

func (f *flow) review() {
	if f.Stages == nil {
		f.differs("data is not checked against the schemas of workflows and tools, beyond an input's type, and an input that is not declared is refused")
	} else if f.Stages.NotifyURL != "" {
		f.differs("notifyUrl is not told how the run ends")
	}
	if f.Stages != nil && f.Stages.Dir != "" {
		f.differs("cwd is not set: start the run in that folder")
	}
	if f.MaxSteps > 0 {
		f.differs("max_steps does not bound the run")
	}
	for _, trigger := range f.Triggers {
		f.pos = trigger.Pos
		f.differs("the %s trigger is left out", trigger.Text)
	}
}

func document(s *schema.Schema) map[string]any {
	if s == nil {
		return nil
	}
	return s.Document
}

func (f *flow) properties() map[string]any {
	properties, _ := document(f.Inputs)["properties"].(map[string]any)
	return properties
}

// input returns the inputs, of which one with a default is as sure as one that is required.
func (f *flow) input() input {
	required, _ := document(f.Inputs)["required"].([]any)
	for name, property := range f.properties() {
		if value.Get(property, "default") != nil {
			required = append(slices.Clip(required), name)
		}
	}
	return input{of: f, path: path{keys: []string{"inputs"}, sure: true, schema: map[string]any{"type": "object", "properties": f.properties(), "required": required}}}
}

func (f *flow) inputSpec(name string) *node {
	property, spec := f.input().field(name), mapping()
	fallback := value.Get(property.schema, "default")
	if kind := property.kind(); kind != value.Any && (fallback == nil || kind == value.TypeOf(fallback) || kind == family(value.TypeOf(fallback))) {
		put(spec, "type", text(string(kind)))
	}
	if fallback != nil {
		put(spec, "default", data(fallback, constant))
	} else if property.sure {
		put(spec, "required", bare(true))
	}
	return inline(put(spec, "description", unlessEmpty(constant(value.Text(value.Get(property.schema, "description"))))))
}

// child returns the workflow that a step calls, which is written once.
func (d *draft) child(s *manifest.Step) *flow {
	m := d.Children[s.Workflow.Text]
	if i := slices.IndexFunc(d.called, func(f *flow) bool { return f.Workflow == m }); i >= 0 {
		return d.called[i]
	}
	f := d.convert(m, "")
	f.name = unique(identifier(m.ID.Text), d.isWorkflow)
	d.called = append(d.called, f)
	return f
}

func (d *draft) isWorkflow(name string) bool {
	return name == d.Manifest.ID.Text || name == d.parser || d.config().Get("workflows").Get(name) != nil ||
		slices.ContainsFunc(d.called, func(f *flow) bool { return f.name == name })
}

func (d *draft) config() *yamldoc.Node {
	if d.Files.Config == "" {
		return nil
	}
	return d.Files.Tree(d.Files.Config, &diag.List{})
}

// An idKey names a step of the source or, with a suffix, one that is written for its sake.
type idKey struct{ of, suffix string }

var (
	reserved   = regexp.MustCompile(`^(inputs|steps|baton|run|item|index|loop|true|false|null|not|compensate|step\d+)$`)
	separators = regexp.MustCompile(`[^\pL\p{Nd}_]+`)
)

func (f *flow) id(s *manifest.Step, suffix string) string { return f.idFor(s.ID.Text, suffix) }

func (f *flow) idFor(of, suffix string) string {
	key := idKey{of, suffix}
	if f.ids[key] == "" {
		taken := slices.Collect(maps.Values(f.ids))
		f.ids[key] = unique(identifier(of+"-"+suffix), func(id string) bool { return reserved.MatchString(id) || slices.Contains(taken, id) })
	}
	return f.ids[key]
}

// identifier makes an id of any text, as a stage's label can be.
func identifier(s string) string {
	id := strings.Trim(separators.ReplaceAllString(s, "-"), "-")
	if !fieldName.MatchString(id) {
		return "step-" + cmp.Or(id, "1")
	}
	return id
}

func unique(name string, taken func(string) bool) string {
	choice := name
	for i := 2; taken(choice); i++ {
		choice = fmt.Sprint(name, "-", i)
	}
	return choice
}
