// Package scratch gives a workflow a folder of its own, and copies files between
// that and the workspace. No path leads out of either, not even through a link.
package scratch

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A File is Key in the folder, and Path in the workspace.
type File struct {
	Key      string `json:"key"`
	Path     string `json:"path"`
	Required bool   `json:"required,omitempty"`
}

// Folder returns the folder, under root, of the workflow at a path of a run.
func Folder(root, run string, at journal.Path) string {
	return filepath.Join(root, run, fmt.Sprintf("%.8x", sha256.Sum256([]byte(at))))
}

// An Action fills the folder or, with Out, copies out of it.
type Action struct {
	Folder    program.Expr[string]
	Workspace string
	// Workflow is the id that paths can name.
	Workflow string
	Files    []File
	Out      bool
	// Clears, if set, is the root from which all the run's folders are then removed.
	Clears string
}

// Label implements [program.Action].
func (a *Action) Label() string {
	if a.Out {
		return "copy the output files"
	}
	return "copy the input files"
}

// Check implements [program.Checker].
func (a *Action) Check() error {
	for i := 0; i < len(a.Files) && !a.Out; i++ {
		if _, err := os.Stat(filepath.Join(a.Workspace, a.Files[i].Path)); err != nil {
			return &program.Error{Code: "invalid-input", Message: fmt.Sprintf("the input file %s is missing", a.Files[i].Path), Final: true}
		}
	}
	return nil
}

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	folder, err := a.Folder(s)
	return &effect{folder, a.Files, a}, err
}

type effect struct {
	Folder string `json:"folder"`
	Files  []File `json:"files"`
	action *Action
}

func (e *effect) Rehearse() (string, map[string]any) { return e.action.Label(), map[string]any{} }

func (e *effect) Perform(_ context.Context, task program.Task) (any, error) {
	if !e.action.Out {
		return map[string]any{}, e.fill()
	}
	// Once this is recorded the folder can go, and a replay will not miss it.
	copied, err := program.Record(task, "copy", func() (map[string]string, error) { return e.copyOut(task) })
	if err != nil {
		return nil, err
	}
	outputs := map[string]any{}
	for key, path := range copied {
		outputs[key] = path
	}
	if e.action.Clears == "" {
		return outputs, nil
	}
	if err := os.RemoveAll(filepath.Join(e.action.Clears, task.Identity().Run)); err != nil { // no reason to fail, and undo, work that is done
		_, _ = fmt.Fprintf(task.Output("log"), "the run's folder was not removed: %v\n", err)
	}
	return outputs, nil
}

func (e *effect) fill() error {
	if err := errors.Join(e.action.Check(), os.MkdirAll(e.Folder, 0o700)); err != nil {
		return err
	}
	for _, file := range e.Files {
		if err := transfer(e.action.Workspace, file.Path, e.Folder, file.Key); err != nil {
			return fmt.Errorf("the input file %s: %w", file.Path, err)
		}
	}
	return nil
}

func (e *effect) copyOut(task program.Task) (map[string]string, error) {
	names := strings.NewReplacer("<runId>", task.Identity().Run, "<workflowId>", e.action.Workflow, "<isoDate>", time.Now().UTC().Format(time.DateOnly))
	copied := map[string]string{}
	var missed []error
	for _, file := range e.Files {
		path := names.Replace(file.Path)
		switch err := transfer(e.Folder, file.Key, e.action.Workspace, path); {
		case err == nil:
			copied[file.Key] = path
		case file.Required:
			missed = append(missed, fmt.Errorf("the output file %s: %w", file.Key, err))
		default:
			_, _ = fmt.Fprintf(task.Output("log"), "the output file %s was not copied: %v\n", file.Key, err)
		}
	}
	return copied, errors.Join(missed...)
}

// open looks before it opens, which for a pipe would never return.
func open(dir, name string) (*os.File, fs.FileMode, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("it is not a regular file")
	}
	file, err := root.Open(name)
	return file, info.Mode().Perm(), err
}

// transfer copies a file with its permissions. It appears whole or not at all.
func transfer(fromDir, from, toDir, to string) error {
	source, mode, err := open(fromDir, from)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("it is missing")
	} else if err != nil {
		return err
	}
	defer source.Close()
	root, err := os.OpenRoot(toDir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(to), ".baton-"+rand.Text())
	target, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode|0o600)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(draft) }() // it is gone if all went well
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Sync(), target.Close()); err != nil {
		return err
	}
	return root.Rename(draft, to)
}
