package batonyaml

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A step is a node while it is being compiled.
type step struct {
	*flow
	yaml  *yamldoc.Node
	node  *program.Node
	scope *scope
	// outputs is the shape of what the step gives.
	outputs *shape
	// siblings is the list that the step stands in, or nil if it has no neighbours.
	siblings *stepList
}

// A stepList is a list of steps while it is being compiled.
type stepList struct {
	block *program.Block
	ids   map[string]*symbol
	// loose holds, for each step so far, how many references were loose before it.
	loose []int
	// rework is the earliest step that the one being compiled can go back to, or -1.
	rework int
}

// steps compiles a list of steps, and adds them to s.
func (f *flow) steps(n *yamldoc.Node, s *scope) *program.Block {
	list := &stepList{block: &program.Block{}, ids: map[string]*symbol{}}
	items := f.items(n, "steps")
	if len(items) == 0 && (n.Is(yamldoc.List) || n.Is(yamldoc.Null)) {
		f.problems.Errorf(n.Pos, "required", "a list of steps cannot be empty")
	} else if len(items) == 0 {
		f.lacksSteps = true
	}
	for i, item := range items {
		list.loose, list.rework = append(list.loose, len(f.loose)), -1
		node, sym := f.step(item, s, "step"+strconv.Itoa(i+1), list, stepKeys)
		if other := list.ids[node.ID]; other != nil && other.slot != sym.slot {
			f.problems.Errorf(sym.pos, "duplicate", "the id %q is taken by the step on line %d", node.ID, other.pos.Line).
				WithHint("a step with no id is named after its place in the list")
		}
		f.declare(s, node.ID, sym)
		list.ids[node.ID], list.block.Steps = sym, append(list.block.Steps, node)
		if list.rework >= 0 {
			f.comeRound(list.loose[list.rework], s)
		}
	}
	return list.block
}

// step compiles one step. The caller decides who sees the symbol.
func (f *flow) step(n *yamldoc.Node, s *scope, defaultID string, list *stepList, common keySet) (*program.Node, *symbol) {
	n = mended(f.extendStep(n), anyStepKey, "id for_each with output_schema extends")
	id, sym := f.identify(n, s, defaultID)
	node := &program.Node{ID: id, Slot: sym.slot, Pos: startOf(n), Body: &program.Block{}}
	if !f.expect(n, yamldoc.Map, "a step") {
		return node, sym
	}
	node.If = f.cond(n.Get("if"), s, "if")
	node.Timeout = f.duration(n.Get("timeout"), "timeout", 0)
	node.ContinueOnError = f.boolean(n.Get("continue_on_error"), "continue_on_error")
	node.Title = f.text(n.Get("name"), "name")

	// Start hooks cannot see the steps inside this one, which its body adds to s.
	hooks := f.items(n.Get("hooks"), "hooks")
	node.Hooks = f.hooks(hooks, hookScopes{start: s, onStep: true})
	st := &step{flow: f, yaml: n, node: node, scope: s, siblings: list}
	if n.Get("for_each") != nil {
		st.forEach(sym, common)
	} else {
		st.work(sym, common)
		st.refuseWithoutForEach()
	}
	if sym.shape = st.outputs; node.ContinueOnError {
		sym.shape = sym.shape.with(fields{"error": aString, "failed": aBoolean})
	}
	node.Hooks = append(node.Hooks, f.hooks(hooks, hookScopes{done: s.with(id, sym), other: s, onStep: true})...)
	return node, sym
}

func (s *scope) with(name string, sym *symbol) *scope {
	inner := s.child()
	inner.names[name] = sym
	return inner
}

func (f *flow) identify(n *yamldoc.Node, s *scope, defaultID string) (string, *symbol) {
	at := n.Get("id")
	id, explicit := f.read(at, "id")
	switch {
	case !explicit:
	case !lang.IsPath(id) || strings.Contains(id, "."):
		f.problems.Errorf(at.Pos, "value", "the id %q must start with a letter, and have only letters, digits, _ and -", id)
	case slices.Contains(words("inputs steps baton"), id):
		f.problems.Errorf(at.Pos, "value", "the id %q is reserved", id)
	default:
		if _, known := f.ids[id]; !known {
			f.ids[id] = "the step " + id + " has not finished at this point"
		}
		return id, f.stepSymbol(s, id, true, at.Pos)
	}
	return defaultID, f.stepSymbol(s, defaultID, false, startOf(n))
}

// work compiles what a step does once: its form, its retry and its undoing.
func (st *step) work(sym *symbol, common keySet) {
	if form := st.form(common); form != nil {
		form.compile(st)
	}
	st.node.Retry = st.retry(st.yaml.Get("retry"))
	if n := st.yaml.Get("compensate"); n != nil {
		own := *sym
		own.shape = st.outputs
		if n.Kind == yamldoc.List { // a block stands wherever a step does
			n = n.WithFields([]yamldoc.Field{madeUp("steps", n)})
		}
		inner := st.private(st.scope.with(st.node.ID, &own))
		undo, undoSym := st.step(n, inner, "compensate", nil, stepKeys)
		st.node.Compensate, inner.names[undo.ID] = undo, undoSym
		st.hide(inner, "that step is part of a compensation, and nothing else can read its outputs")
	}
}

func (st *step) retry(n *yamldoc.Node) *program.Retry {
	if !st.object(n, innerKeySet("retry")) {
		return nil
	}
	retry := &program.Retry{
		Max:      st.integer(n.Get("max"), "max", 0, 0),
		Backoff:  st.pause(n.Get("backoff"), "backoff", 10*time.Second),
		Interval: st.duration(n.Get("interval"), "interval", time.Minute),
		Timeout:  st.duration(n.Get("timeout"), "timeout", 15*time.Minute),
	}
	for key, needs := range map[string]string{"backoff": "max", "interval": "while_output_matches", "timeout": "while_output_matches"} {
		if n.Get(key) != nil {
			st.require(n, needs, "a retry with "+key)
		}
	}
	at := n.Get("while_output_matches")
	if pattern, ok := st.read(at, "while_output_matches"); ok {
		re, err := regexp.Compile(pattern)
		if e, ok := errors.AsType[*syntax.Error](err); ok { // its text could quote part of a secret
			st.problems.Errorf(at.Pos, "syntax", "while_output_matches is not a regular expression: %s", e.Code)
		}
		retry.While = func(result any) bool { return slices.ContainsFunc(rawOutputs(result), re.MatchString) }
	}
	return retry
}

// rawOutputs returns the texts in which while_output_matches looks.
func rawOutputs(result any) []string {
	outputs, _ := result.(map[string]any)
	if stdout, ok := outputs["stdout"].(string); ok {
		// Trimmed too, so that ^pending$ matches what echo printed.
		stderr := value.Text(outputs["stderr"])
		return []string{stdout + stderr, strings.TrimSpace(stdout), strings.TrimSpace(stdout + stderr)}
	}
	if text, ok := outputs["text"].(string); ok {
		return []string{text}
	}
	if result == nil {
		return nil
	}
	return []string{value.Text(result)}
}
