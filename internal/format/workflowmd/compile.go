// Package workflowmd compiles agentproto's WORKFLOW.md to a program. Stages and
// workflows that are defined in Go become manifests first, and come the same way.
package workflowmd

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/format/workflowmd/tools"
	"github.com/baton/baton/internal/program"
)

const (
	defaultTimeout  = 10 * time.Minute
	defaultMaxSteps = 100
)

// Options are what a program gets from outside its files.
type Options struct {
	Offer *agent.Offer
	// Env is Baton's environment, for what stays live.
	Env map[string]string
	// Scratch is the folder that holds the runs' own folders.
	Scratch string
	// CacheKey, if set, lets cacheable steps take over results from runs with the same one.
	CacheKey string
	// Strict holds the files to the published spec.
	Strict bool
	Code   Code
	// Converting says that the program will not run, so a transform needs no code.
	Converting bool
}

// Code is what a Go program adds to manifests.
type Code struct {
	Tools map[string]*tools.Func
	// Transforms are keyed by [TransformKey].
	Transforms map[string]func(input any) (any, error)
	// Workflows names, by id, the file of the set that holds each workflow.
	Workflows map[string]string
}

// TransformKey names a transform step.
func TransformKey(workflow, step string) string { return workflow + "/" + step }

// A Result is what was compiled, beside the program.
type Result struct {
	Manifest *manifest.Workflow
	// Stages is set if the manifest was made from those.
	Stages *stages.Request
	// Workspace is the folder in which its tools were looked for.
	Workspace string
	Secrets   []string
	// Children holds the workflows that are called, at any depth, by the id that calls
	// them. Settled has each step of them all, by its id.
	Children map[string]*manifest.Workflow
	Settled  map[manifest.Name]Settled
}

// Settled is what the compiler has worked out for a step from several files.
type Settled struct {
	// Tool, Timeout and Retry are those of a tool step.
	Tool    *driver.Tool
	Timeout time.Duration
	Retry   *manifest.Retry
	// AsksAgain has a person decide whether a call that was cut off is made again.
	AsksAgain bool
	// Question, if set, is what a person must agree to before the step runs.
	Question string
}

// Is reports whether the main file of a set is a manifest or stages.
func Is(files *source.Set) bool {
	return isMarkdown(files.Main) || stages.Is(files.Tree(files.Main, &diag.List{}))
}

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

type compiler struct {
	Options
	files     *source.Set
	problems  *diag.List
	limits    program.Limits
	workspace string
	tools     *tools.Catalog
	secrets   []string
	children  map[string]*manifest.Workflow
	settled   map[manifest.Name]Settled
	// compiled holds each workflow by its file: nil if that has mistakes.
	compiled map[string]*program.Workflow
	index    map[string][]string // the workspace's files, by id
	// mutating and cacheable hold the nodes whose own work is so.
	mutating, cacheable map[*program.Node]bool
	hasFolders          bool
}

// Compile makes the main file of a set the one entry of a program. It gives nil if
// it has added an error to problems.
func Compile(files *source.Set, into *program.Program, options Options, problems *diag.List) *Result {
	c := &compiler{Options: options, files: files, problems: problems, limits: into.Limits, compiled: map[string]*program.Workflow{}}
	c.workspace = c.findWorkspace()
	c.tools = tools.Open(files, tools.Options{Workspace: c.workspace, Env: c.Env, Funcs: c.Code.Tools, Strict: c.Strict}, problems)
	c.children, c.settled = map[string]*manifest.Workflow{}, map[manifest.Name]Settled{}
	c.mutating, c.cacheable = map[*program.Node]bool{}, map[*program.Node]bool{}
	result := &Result{Workspace: c.workspace, Children: c.children, Settled: c.settled}
	if isMarkdown(files.Main) {
		result.Manifest = c.read(files.Main)
	} else if result.Stages = stages.Read(files.Tree(files.Main, problems), problems); result.Stages != nil {
		result.Manifest, c.CacheKey = result.Stages.Manifest(), cmp.Or(c.CacheKey, result.Stages.CacheKey)
		manifest.Wire(result.Manifest, problems)
	}
	if result.Manifest == nil || result.Stages != nil && problems.Errors() > 0 {
		return nil
	}
	w := c.workflow(files.Main, result.Manifest, result.Stages)
	program.CheckCalls(slices.DeleteFunc(append([]*program.Workflow{w}, sorted(c.compiled)...), isNil), c.limits.CallDepth, problems)
	if problems.Errors() > 0 {
		return nil
	}
	into.Entries, into.Main = map[string]*program.Workflow{w.Name: w}, w
	result.Secrets = slices.Concat(c.secrets, c.tools.Secrets())
	return result
}

func isNil(w *program.Workflow) bool { return w == nil }

func sorted(byName map[string]*program.Workflow) (list []*program.Workflow) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, byName[name])
	}
	return list
}

func (c *compiler) read(file string) *manifest.Workflow {
	head, _ := c.files.FrontMatter(file, c.problems)
	if head == nil {
		return nil
	}
	readPrompt := func(name string) ([]byte, error) { return c.files.ReadFile(beside(file, name)) }
	return manifest.Read(head, manifest.Options{Strict: c.Strict, ReadFile: readPrompt}, c.problems)
}

func beside(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// A flow is a workflow while it is being compiled.
type flow struct {
	*compiler
	*manifest.Workflow
	// staged is set if it was made from stages.
	staged *stages.Request
	// continued holds the agent steps that open a session which another goes on with.
	continued map[*manifest.Step]bool
}

func (c *compiler) workflow(file string, m *manifest.Workflow, staged *stages.Request) *program.Workflow {
	w := &program.Workflow{
		Name: m.ID.Text, Description: m.Description, Pos: m.ID.Pos, Steps: &program.Block{},
		Timeout: cmp.Or(m.Timeout, defaultTimeout), OnlyWork: m.Timeout == 0, Expect: expecting(m.Outputs),
	}
	c.compiled[file] = w // a workflow that calls itself gets this, and the cycle is reported later
	f := &flow{compiler: c, Workflow: m, staged: staged, continued: continuedIn(m)}
	f.review(file)
	f.admit(w)
	if w.Steps = f.list(m.Steps); m.Result != nil {
		w.Outputs = valueOf(m.Result)
	}
	if f.tendFolder(w, file == c.files.Main); staged != nil {
		w.Timeout, w.Hooks = 0, f.notifications()
	}
	return w
}

// review reports what the manifest asks of its host, and does not get.
func (f *flow) review(file string) {
	for _, trigger := range f.Triggers {
		f.problems.Warnf(trigger.Pos, "trigger", "this %s trigger does not fire: Baton starts a WORKFLOW.md only when asked", trigger.Text)
	}
	for _, id := range f.Tools {
		if !f.tools.Has(id.Text) {
			f.problems.Errorf(id.Pos, "reference", "the workflow requires the tool %q, which is not in %s", id.Text, f.workspace)
		}
	}
	for _, name := range f.Needs {
		if f.secrets = append(f.secrets, f.Env[name.Text]); !f.files.WasSet(name.Text) {
			f.problems.Warnf(name.Pos, "variable", "the workflow requires %s, which is not set", name.Text)
		}
	}
	if entry := f.Entry; entry.Text != "" {
		module := beside(file, entry.Text)
		if found, _ := f.files.Glob(filepath.Dir(module), filepath.Base(module)); len(found) > 0 {
			f.problems.Errorf(entry.Pos, "unsupported", "the workflow needs its entry module, and Baton runs no JavaScript").
				WithHint("if the manifest is complete, remove entry")
		} else {
			f.problems.Warnf(entry.Pos, "entry", "the entry module is not there, so the manifest runs as it is")
		}
	}
}
