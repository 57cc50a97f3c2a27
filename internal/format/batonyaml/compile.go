// Package batonyaml compiles Baton YAML to a program.
//
// Files are first put together as YAML trees (imports, then extends), and each
// workflow is then compiled in one pass that checks every reference against the
// scope where it stands. A mistake is noted and the pass goes on, so that all of
// them are reported at once.
package batonyaml

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/secret"
)

// Options are what a program gets from outside its files.
type Options struct {
	// Env is Baton's environment, for what stays live: commands and API keys.
	Env      map[string]string
	Agents   agent.Services
	Accounts agent.Accounts
	// The runtime of a step that names none is the first that is set of Model,
	// the entry called Runtime, the file's default, and FallbackModel.
	Model, FallbackModel *agent.Runtime
	Runtime              string
	// Verbs are those that uses: can name, beside workflow.run.
	Verbs map[string]Verb
}

// A Verb makes the action of a step from its options.
type Verb func(options program.Expr[map[string]any]) program.Action

// A Result is a compiled program.
type Result struct {
	Program *program.Program
	// Secrets masks the variables and credentials that the program can meet.
	Secrets  *secret.Masker
	HasAgent bool
	Warnings diag.List
}

type compiler struct {
	Options
	files    *source.Set
	limits   program.Limits
	problems diag.List
	secrets  []string
	trees    map[string]*yamldoc.Node // by file name; nil if it cannot be read
	main     *unit
	units    map[string]*unit
	flows    []*flow
	// choosers call a workflow whose name is only known at run time.
	choosers []*flow
	// These are set once a file could not be read, so that names which it may have
	// defined are not reported too.
	unread, badEnvFile bool
	// gaps counts the settings and variables that could not be filled in.
	gaps int
	// grown is how many bytes settings have added to the text.
	grown  int
	serial int
}

// Compile compiles the main file of a set. If a file has mistakes, the error is
// a [diag.List] of them all.
func Compile(files *source.Set, options Options) (*Result, error) {
	if _, err := files.ReadFile(files.Main); err != nil {
		return nil, fmt.Errorf("read %s: %w", files.Main, err)
	}
	c := &compiler{
		Options: options, files: files, limits: files.Limits,
		secrets: append(agent.Keys(options.Env), command.Environ(options.Env).Passwords()...),
		trees:   map[string]*yamldoc.Node{}, units: map[string]*unit{},
	}
	p := c.program()

	masker := secret.NewMasker(append(c.secrets, slices.Collect(maps.Values(files.Vars))...)...)
	for _, d := range c.problems {
		d.File, d.Message, d.Hint, d.Excerpt = masker.Text(d.File), masker.Text(d.Message), masker.Text(d.Hint), masker.Text(d.Excerpt)
	}
	problems := c.problems.Sorted()
	if problems.Errors() > 0 {
		return nil, problems
	}
	if _, ok := c.main.runtimes[c.Runtime]; c.Runtime != "" && !ok {
		return nil, fmt.Errorf("%s has no runtime %q under runtimes: %s", files.Main, c.Runtime,
			cmp.Or(diag.Suggestion(c.Runtime, keys(c.main.runtimes)), "declare one, or pass --model"))
	}
	return &Result{Program: p, Secrets: masker, HasAgent: c.main.defaultRuntime() != nil, Warnings: problems}, nil
}

func (c *compiler) program() *program.Program {
	p := &program.Program{Workflows: map[string]*program.Workflow{}, Entries: map[string]*program.Workflow{}}
	root := c.parse(c.files.Main)
	if root == nil {
		return p
	}
	u := c.newUnit(c.files.Main, root)
	for _, name := range keys(u.workflows) {
		if f := u.workflow(name); f != nil && !f.abstract {
			p.Workflows[name], p.Entries[name] = f.Workflow, f.Workflow
		}
	}
	for _, f := range u.triggers() {
		p.Entries[f.Name] = f.Workflow
	}
	if u.single != nil {
		f := u.singleWorkflow()
		p.Entries[f.Name], p.Main = f.Workflow, f.Workflow
	}
	if c.problems.Errors() == 0 && len(c.flows) == 0 {
		c.problems.Errorf(root.Pos, "config", "the file has nothing to run").WithHint("add steps, workflows or triggers")
	}

	workflows := make([]*program.Workflow, len(c.flows))
	for i, f := range c.flows {
		workflows[i] = f.Workflow
	}
	c.bindContexts()
	program.CheckCalls(workflows, c.limits.CallDepth, &c.problems)
	p.Limits, p.DryRun = c.limits, u.dryRun
	return p
}

// parse returns the tree of a file that is known to be readable, or nil.
func (c *compiler) parse(name string) *yamldoc.Node {
	tree, seen := c.trees[name]
	if !seen {
		text, _ := c.files.ReadFile(name)
		tree = yamldoc.Parse(name, text, c.limits, &c.problems)
		c.trees[name], c.unread = tree, c.unread || tree == nil
	}
	return tree
}

// load returns the tree of a file that the node at names, or nil.
func (c *compiler) load(name string, at *yamldoc.Node) *yamldoc.Node {
	if _, err := c.files.ReadFile(name); err != nil {
		if strings.Contains(at.Text, "${") {
			name = at.Text // a secret in a cleaned path would slip past the mask
		}
		c.problems.Errorf(at.Pos, "import", "cannot read %s: %v", name, err)
		return nil
	}
	return c.parse(name)
}

func (c *compiler) next() int {
	c.serial++
	return c.serial
}

// advises reports whether a hint is still worth a search through every name.
// Nobody reads past the first hundred problems, and the time would add up.
func (c *compiler) advises() bool { return len(c.problems) <= 100 }

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
