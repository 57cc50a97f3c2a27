package workflowmd

import (
	"slices"

	"github.com/baton/baton/internal/action/scratch"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// [NodeID] gives no step these ids.
const (
	copyInID  = "$inputs"
	copyOutID = "$outputs"
)

func (f *flow) hasFolder() bool {
	return len(f.InputFiles)+len(f.OutputFiles) > 0 || slices.ContainsFunc(f.Refs(), func(ref *expr.Ref) bool { return ref.Root == expr.Workspace })
}

// tendFolder fills and empties a workflow's folder. The main workflow removes those of
// the whole run, since a child that has ended may yet need its own to be undone.
func (f *flow) tendFolder(w *program.Workflow, isMain bool) {
	if f.hasFolder() {
		w.Before, f.hasFolders = f.copying(copyInID, f.InputFiles, scratch.Action{}), true
	} else if !isMain || !f.hasFolders {
		return
	}
	out := scratch.Action{Out: true}
	if isMain {
		out.Clears = f.Scratch
	}
	// A run that fails still gives what it has made. One that is cancelled gives nothing.
	partial := slices.Clone(f.OutputFiles)
	for i := range partial {
		partial[i].Required = false
	}
	w.After, w.Hooks = f.copying(copyOutID, f.OutputFiles, out), []program.Hook{{At: program.AtFail, Node: f.copying(copyOutID, partial, out)}}
	if isMain {
		w.Hooks = append(w.Hooks, program.Hook{At: program.AtStop, Node: f.copying(copyOutID, nil, out)})
	}
}

func (f *flow) copying(id string, files []manifest.File, action scratch.Action) *program.Node {
	action.Workspace, action.Workflow = f.files.Abs(f.workspace), f.ID.Text
	action.Folder = func(s program.Scope) (string, error) {
		return value.Text(value.Get(s.Var(program.VarInputs), expr.WorkspaceKey)), nil
	}
	for _, file := range files {
		action.Files = append(action.Files, scratch.File(file))
	}
	return &program.Node{ID: id, Slot: hiddenSlot(id), Body: &program.Do{Action: &action}}
}
