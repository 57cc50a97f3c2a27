package baton

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/format/workflowmd/tools"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A Workflow is checked and ready to run. It never changes, and engines can share it.
type Workflow struct {
	document *document
	// The rest includes what its children have, since they are compiled with it.
	workspace  string
	tools      map[string]*Tool
	transforms map[string]*function // by [workflowmd.TransformKey]
	children   map[string]*Workflow
}

// ID returns the workflow's id.
func (w *Workflow) ID() string { return w.document.id }

// Version returns the workflow's version.
func (w *Workflow) Version() string { return w.document.version }

// String returns "id@version".
func (w *Workflow) String() string { return w.ID() + "@" + w.Version() }

// A Dependency is something that a workflow's steps name: a [*Tool], a child
// [*Workflow], a [TransformFunc] or a [Workspace].
type Dependency interface {
	addTo(parent *Workflow) error
}

// A Workspace is the folder whose .tools and .workflows hold whatever a workflow names
// and is not given in Go. [Open] looks for those. Gates and drivers run there, and
// without a workspace, in the working directory.
type Workspace string

func (dir Workspace) addTo(w *Workflow) error {
	if w.workspace != "" && dir != "" && w.workspace != string(dir) {
		return fmt.Errorf("there are two workspaces, %s and %s", w.workspace, dir)
	}
	w.workspace = cmp.Or(w.workspace, string(dir))
	return nil
}

func (w *Workflow) addTo(parent *Workflow) error {
	if w == nil || w.document == nil {
		return errNotDefined
	}
	if known := parent.children[w.ID()]; known != nil && known != w || w.ID() == parent.ID() {
		return fmt.Errorf("there are two workflows with the id %q", w.ID())
	}
	parent.children[w.ID()] = w
	maps.Copy(parent.transforms, w.transforms)
	err := Workspace(w.workspace).addTo(parent)
	for _, id := range slices.Sorted(maps.Keys(w.tools)) {
		err = cmp.Or(err, w.tools[id].addTo(parent))
	}
	for _, id := range slices.Sorted(maps.Keys(w.children)) {
		err = cmp.Or(err, w.children[id].addTo(parent))
	}
	return err
}

func (d *document) commit(uses []Dependency) (*Workflow, error) {
	w := &Workflow{document: d, tools: map[string]*Tool{}, transforms: map[string]*function{}, children: map[string]*Workflow{}}
	head, problems := d.check()
	uses = slices.Clone(uses)
	for _, t := range d.transforms {
		uses = append(uses, t)
	}
	for _, use := range uses {
		err := errNotDefined
		if use != nil {
			err = use.addTo(w)
		}
		if t, ok := use.(*transform); ok && head != nil && !slices.ContainsFunc(stepsOf(head), t.isFor) {
			err = fmt.Errorf("there is no transform step %q", t.step)
		}
		if err != nil {
			problems = append(problems, Problem{Workflow: d.id, Message: err.Error()})
		}
	}
	if problems = append(problems, d.locate(head, w.missing(head))...); len(problems) > 0 {
		return nil, errorOf(problems)
	}
	return w, nil
}

// missing reports what the steps name, and the workflow has not been given. It reads
// the tree, and not the manifest, so that other mistakes do not hide these.
func (w *Workflow) missing(head *yamldoc.Node) (found diag.List) {
	need := func(name *yamldoc.Node, what string, given []string) {
		if id := textOf(name); id != "" && w.workspace == "" && !slices.Contains(given, id) {
			if d := found.Errorf(name.Pos, "reference", "Commit was given no %s %q, and no Workspace", what, id); len(given) > 0 {
				d.Suggest(id, given)
			}
		}
	}
	toolIDs, childIDs := slices.Sorted(maps.Keys(w.tools)), slices.Sorted(maps.Keys(w.children))
	for _, name := range itemsOf(head.Get("requires").Get("tools")) {
		need(name, "tool", toolIDs)
	}
	for _, step := range stepsOf(head) {
		need(step.Get("tool"), "tool", toolIDs)
		need(step.Get("action"), "action", nil)
		need(step.Get("workflow"), "workflow", childIDs)
		if id := textOf(step.Get("id")); textOf(step.Get("kind")) == "transform" && w.transforms[workflowmd.TransformKey(w.ID(), id)] == nil {
			found.Errorf(step.Get("kind").Pos, "reference", "Commit was given no TransformFunc for the step")
		}
	}
	return found
}

// documents returns the texts that are compiled together, by file.
func (w *Workflow) documents() map[string]*document {
	all := map[string]*document{w.document.file(): w.document}
	for _, child := range w.children {
		all[child.document.file()] = child.document
	}
	return all
}

func (w *Workflow) code() workflowmd.Code {
	code := workflowmd.Code{Tools: map[string]*tools.Func{}, Transforms: map[string]func(any) (any, error){}, Workflows: map[string]string{}}
	for id, tool := range w.tools {
		code.Tools[id] = tool.compiled()
	}
	for key, f := range w.transforms {
		code.Transforms[key] = f.compute
	}
	for id, child := range w.children {
		code.Workflows[id] = child.document.file()
	}
	return code
}
