package convert

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

// mostChoices bounds the conditions in one command, each of which doubles its versions.
const mostChoices = 3

// tool writes a tool step as a command. A command's words are fixed, so a tool whose
// words depend on its input becomes a switch with an arm for each version.
func (f *flow) tool(s *manifest.Step) []*node {
	settled := f.Settled[s.ID]
	d := settled.Tool.Driver
	if !f.isCommand(s, d) {
		return nil
	}
	c := &call{tester: &tester{flow: f, id: f.id(s, "values"), values: mapping()}, Tool: settled.Tool, given: object{}}
	if s.Inputs != nil {
		c.given = c.term(s.Inputs)
	}
	words, choices := []word{{text: template{{text: c.program()}}}}, []cond{}
	for _, arg := range d.CLI.Args {
		words = append(words, c.words(arg)...)
	}
	for _, w := range words {
		if w.when != nil && !slices.ContainsFunc(choices, w.when.equals) {
			choices = append(choices, *w.when)
		}
	}
	if len(choices) > mostChoices {
		f.refuse("a command has fixed words, and those of this one depend on %d conditions", len(choices))
		return nil
	}
	version := func(chosen []cond) *node {
		var kept []template
		for _, w := range words {
			if w.when == nil || slices.ContainsFunc(chosen, w.when.equals) {
				kept = append(kept, w.text)
			}
		}
		n := f.head(s)
		if d.CLI.JSON {
			n = entry("id", text(f.id(s, "run")))
		}
		put(put(n, "command", command(kept)), "env", c.env())
		put(put(n, "pass_env", c.passed()), "workdir", f.workdir(nil))
		if settled.AsksAgain {
			put(n, "on_interrupt", text("ask"))
		}
		if !d.CLI.JSON {
			f.undoable(s, n)
		}
		return f.attempts(n, settled.Timeout, settled.Retry)
	}
	var run *node
	if len(choices) == 0 {
		run = version(nil)
	} else {
		run = entry("switch", versions(choices, version))
	}
	if f.nested[s] = !d.CLI.JSON && (len(choices) > 0 || isRetried(settled.Retry)); d.CLI.JSON {
		return append(c.prelude(), run, f.undoable(s, f.parse(s, d.CLI.Stream)))
	}
	return append(c.prelude(), run)
}

func (f *flow) isCommand(s *manifest.Step, d *driver.Driver) bool {
	defer f.pointAt(s.Tool.Pos)()
	if d.CLI == nil {
		f.refuse("the driver %q is of the kind %s, and only cli has a counterpart", d.ID, d.Kind)
		return false
	}
	for status, meaning := range d.CLI.ExitCodes {
		if (meaning == "ok") != (status == "0") {
			f.refuse("a command succeeds on the exit status 0 and no other, and the driver %q has other rules", d.ID)
			return false
		}
	}
	f.differs("a command also sees the user, locale, terminal and proxy variables, which a driver must declare")
	if len(d.Needs) > 0 {
		f.differs("a command starts even if a credential under pass_env is not set")
	}
	return true
}

// versions returns an arm for each set of conditions. One with more of them comes
// first, so none needs to say which do not hold.
func versions(choices []cond, write func(chosen []cond) *node) *node {
	arms := sequence()
	for set := 1<<len(choices) - 1; set >= 0; set-- {
		var chosen []cond
		for i, c := range choices {
			if set&(1<<i) != 0 {
				chosen = append(chosen, c)
			}
		}
		arm := mapping()
		if len(chosen) > 0 {
			all := chosen[0]
			for _, c := range chosen[1:] {
				all = joined(all, "&&", c)
			}
			put(arm, "if", all.node())
		}
		arms.Content = append(arms.Content, put(arm, "steps", sequence(write(chosen))))
	}
	return arms
}

func command(words []template) *node {
	n := sequence()
	for _, w := range words {
		n.Content = append(n.Content, w.node())
	}
	return inline(n)
}

// program returns what to run. A file in the workspace is named from there, so that the two can move together.
func (c *call) program() string {
	program := c.Driver.CLI.Program.Path()
	if inner, err := filepath.Rel(c.Host.Workspace, program); err == nil && filepath.IsLocal(inner) {
		return "./" + inner
	}
	return program
}

func (c *call) env() *node {
	env := mapping()
	for _, name := range slices.Sorted(maps.Keys(c.Driver.CLI.Env)) {
		t := c.Driver.CLI.Env[name]
		if t.IsLone() {
			filled := c.fill(t.Pieces[0])
			if l, ok := filled.(literal); isAbsent(filled) || ok && l.value == nil {
				continue
			} else if !isSure(filled) {
				c.differs("a variable under env whose value is missing is empty, where the source leaves it unset")
			}
		}
		put(env, name, c.text(t).node())
	}
	return unlessEmpty(inline(env))
}

func (c *call) passed() *node {
	n := sequence()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Driver.Needs, c.Driver.Passes)))) {
		if name != "PATH" && name != "HOME" {
			n.Content = append(n.Content, constant(name))
		}
	}
	return unlessEmpty(inline(n))
}

func (f *flow) toolOutput(s *manifest.Step, p path) term {
	tool := f.Settled[s.ID].Tool
	switch cli := tool.Driver.CLI; {
	case cli == nil: // it is about to be refused
		return absent{}
	case cli.JSON:
		return p.always(parsedKey, document(tool.Outputs))
	default:
		return p.always(cli.Stream, typed("string"))
	}
}
