package batonyaml

import (
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// A form is one of the things that a step can do.
type form struct {
	// marks are the keys that make a step this form.
	marks   []string
	keys    keySet
	compile func(*step)
}

func newForm(what, marks, more string, compile func(*step)) *form {
	return &form{words(marks), only(what, marks+" "+more), compile}
}

// forms is filled by init, because compiling a block leads back to it.
var (
	forms       []*form
	agentForm   *form
	commandForm *form
	anyStepKey  []string
)

func init() {
	commandForm = newForm("a command step", "command", "type args env pass_env workdir stdin on_interrupt", (*step).command)
	agentForm = newForm("an agent step", "agent", `type prompt output_schema model runtime guidance max_tokens idle_timeout checkout
		mcp permissions max_steps token_budget role skills memory`, (*step).agent)
	agentForm.keys.unsupported = words(`workspace workdir env background handoff watch expect_push session skill
		isolation thinking mode wait_timeout outcome_feedback outcome_key decide backend trust`)
	agentForm.keys.ignored = words("archive_when_done labels")
	forms = []*form{
		commandForm, agentForm,
		newForm("a call", "call workflow use", "with import", (*step).call),
		newForm("a verb step", "uses", "options", (*step).verb),
		newForm("a block", "steps", "", (*step).block),
		newForm("a parallel step", "parallel", "", (*step).parallel),
		newForm("a loop", "loop", "", (*step).loop),
		newForm("a switch", "switch", "", (*step).choose),
		newForm("an approval", "approval", "", (*step).approval),
		newForm("an await step", "await", "", (*step).await),
		newForm("a sleep step", "sleep", "", (*step).sleep),
		newForm("a log step", "log", "", (*step).log),
		newForm("a set step", "set", "", (*step).set),
		newForm("an assert step", "assert", "", (*step).assert),
		newForm("a fail step", "fail", "", (*step).fail),
	}
	anyStepKey = slices.Concat(hookKeys.known, stepKeys.unsupported, agentForm.keys.unsupported)
	for _, f := range forms {
		anyStepKey = append(anyStepKey, f.keys.known...)
	}
}

// formWith returns the form that has a key, or nil.
func formWith(key string) *form {
	i := slices.IndexFunc(forms, func(f *form) bool { return slices.Contains(f.keys.known, key) })
	if i < 0 {
		return nil
	}
	return forms[i]
}

// form finds the step's one form, and checks its keys against it.
func (st *step) form(common keySet) *form {
	var chosen *form
	var first *yamldoc.Node
	for _, field := range st.fields(st.yaml, "") {
		if name := unsupportedForm(field); name != "" {
			d := st.problems.Errorf(field.Key.Pos, "unsupported", "%s are not supported", name)
			if field.Key.Text == "run" {
				d.WithHint(`to run a script, write command: [sh, -c, "..."]`)
			}
			return nil
		}
		switch marked := st.markedBy(field); {
		case marked == nil:
		case chosen == nil:
			chosen, first = marked, field.Key
		case marked != chosen || first.Text != "type" && field.Key.Text != "type":
			hint := "split it into two steps"
			if first.Text == "loop" && field.Key.Text == "steps" {
				hint = "steps belongs inside loop"
			}
			st.problems.Errorf(field.Key.Pos, "form", "a step does one thing, but this one has both %q and %q", first.Text, field.Key.Text).
				WithHint("%s", hint)
			st.lacksSteps = true
			return nil
		}
	}
	if chosen == nil {
		return st.formless(common)
	}
	st.object(st.yaml, common.plus(chosen.keys))
	return chosen
}

func unsupportedForm(field yamldoc.Field) string {
	switch key := field.Key.Text; {
	case key == "team", key == "wait_for":
		return key + " steps"
	case key == "run", key == "code",
		key == "use" && slices.Contains(words("cli sh bash python3 node ruby perl php go js lua risor go-embed"), field.Value.Text):
		return "code steps (" + key + ":)"
	}
	return ""
}

func (st *step) markedBy(field yamldoc.Field) *form {
	key := field.Key.Text
	switch {
	case key == "type" && formWith(field.Value.Text) != nil && field.Value.Text != "agent" && field.Value.Text != "command":
		st.problems.Errorf(field.Value.Pos, "value", "type cannot be %q", field.Value.Text).WithHint("leave type out, and write %s: as a key", field.Value.Text)
		return nil
	case key == "type":
		return map[string]*form{"agent": agentForm, "command": commandForm}[st.choice(field.Value, "type", "agent", "command")]
	case key == "parallel" && field.Value.Kind != yamldoc.List: // the switch of for_each
		return nil
	}
	if f := formWith(key); f != nil && slices.Contains(f.marks, key) {
		return f
	}
	return nil
}

// formless reports a step that has no form. If the form is misspelled and holds
// other steps, it is returned all the same, so that they are checked and in scope.
func (st *step) formless(common keySet) *form {
	all := common
	var marks []string
	for _, f := range forms {
		all.known, marks = slices.Concat(all.known, f.keys.known), append(marks, f.marks[0])
	}
	before := len(st.problems)
	st.object(st.yaml, all)
	if guess := mended(st.yaml, all.known, "steps parallel loop switch"); guess != st.yaml {
		st.yaml = guess
		return st.markedBy(guess.Fields[len(guess.Fields)-1])
	}
	if base := st.yaml.Get("extends"); len(st.problems) > before || st.yaml.Get("type") != nil || base != nil && base.Kind != yamldoc.Map {
		return nil // what has been reported is the likely cause
	}
	d := st.problems.Errorf(startOf(st.yaml), "form", "this step does nothing")
	if d.WithHint("give it one of %s", strings.Join(marks, ", ")); st.yaml.Get("prompt") != nil {
		d.WithHint("add type: agent")
	}
	return nil
}

func (st *step) sleep() {
	st.node.Body, st.outputs = &program.Sleep{For: st.duration(st.yaml.Get("sleep"), "sleep", 0)}, object(nil)
}

func (st *step) log() {
	st.node.Body, st.outputs = &program.Log{Message: st.textExpr(st.yaml.Get("log"), st.scope, "log")}, object(nil)
}

func (st *step) set() {
	if n := st.yaml.Get("set"); st.expect(n, yamldoc.Map, "set") {
		body := &program.Compute{Label: "set"}
		body.Value, st.outputs = st.value(n, st.scope)
		st.node.Body = body
	}
}

func (st *step) assert() {
	cond := st.cond(st.yaml.Get("assert"), st.scope, "assert")
	st.outputs = object(nil)
	st.node.Body = &program.Compute{Label: "assert", Value: func(s program.Scope) (any, error) {
		if !cond.Test(s) {
			return nil, errors.New("assertion failed: " + cond.Source)
		}
		return map[string]any{}, nil
	}}
}

func (st *step) fail() {
	message := st.textExpr(st.yaml.Get("fail"), st.scope, "fail")
	st.outputs = object(nil)
	st.node.Body = &program.Compute{Label: "fail", Value: func(s program.Scope) (any, error) {
		text, err := message(s)
		if err != nil {
			return nil, err
		}
		return nil, errors.New(text)
	}}
}
