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
	Env map[string]string
	// Secrets are masked too, beside those that the files and Env hold.
	Secrets  []string
	Agents   *agent.Services
	Accounts agent.Accounts
	// The runtime of a step that names none is the first that is set of Model,
	// the entry called Runtime, the file's default, the config's, and FallbackModel.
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
	Secrets *secret.Masker
	// Offer is what the files offer to agents, and Live the part that is not pinned.
	Offer    *agent.Offer
	Live     agent.Live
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
	config   *unit // empty if there is none
	live     agent.Live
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
	c, err := configure(files, options)
	if err != nil {
		return nil, err
	}
	c.main = nil
	return c.result(c.program())
}

// Configure reads only the config of a set, for a main file of another format. The
// result's program has limits, and no workflows.
func Configure(files *source.Set, options Options) (*Result, error) {
	c, err := configure(files, options)
	if err != nil {
		return nil, err
	}
	return c.result(&program.Program{Limits: c.limits, DryRun: c.config.dryRun})
}

func configure(files *source.Set, options Options) (*compiler, error) {
	c := &compiler{
		Options: options, files: files, limits: files.Limits, live: agent.NewLive(),
		secrets: slices.Concat(options.Secrets, agent.Keys(options.Env), command.Environ(options.Env).Passwords()),
		trees:   map[string]*yamldoc.Node{}, units: map[string]*unit{},
	}
	if files.Config != "" {
		if _, err := files.ReadFile(files.Config); err != nil {
			return nil, fmt.Errorf("read %s: %w", files.Config, err)
		}
		if root := c.parse(files.Config); root != nil {
			c.newUnit(files.Config, root)
		}
	}
	c.main = cmp.Or(c.main, &unit{compiler: c})
	c.config = c.main
	return c, nil
}

func (c *compiler) result(p *program.Program) (*Result, error) {
	masker := secret.NewMasker(append(c.secrets, slices.Collect(maps.Values(c.files.Vars))...)...)
	problems := c.problems.Masked(masker.Text).Sorted()
	if problems.Errors() > 0 {
		return nil, problems
	}
	offer := c.main.offer()
	if c.Runtime != "" && offer.Runtimes[c.Runtime] == nil {
		return nil, fmt.Errorf("%s has no runtime %q under runtimes: %s", cmp.Or(c.files.Config, c.files.Main), c.Runtime,
			cmp.Or(diag.Suggestion(c.Runtime, keys(offer.Runtimes)), "declare one, or pass --model"))
	}
	return &Result{Program: p, Secrets: masker, Offer: offer, Live: c.live, Warnings: problems}, nil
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
	if c.problems.Errors() == 0 && len(c.flows) == 0 && !u.configures {
		c.problems.Errorf(root.Pos, "config", "the file has nothing to run").WithHint("add steps, workflows or triggers")
	}

	workflows := make([]*program.Workflow, len(c.flows))
	for i, f := range c.flows {
		workflows[i] = f.Workflow
	}
	c.bindContexts()
	program.CheckCalls(workflows, c.limits.CallDepth, &c.problems)
	p.Limits, p.DryRun = c.limits, u.dryRun || c.config.dryRun
	return p
}

// parse returns the tree of a file that is known to be readable, or nil.
func (c *compiler) parse(name string) *yamldoc.Node {
	tree, seen := c.trees[name]
	if !seen {
		tree = c.files.Tree(name, &c.problems)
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
