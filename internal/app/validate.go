package app

import (
	"errors"

	"github.com/baton/baton/internal/diag"
)

// Validate returns all that is wrong with a file, even if that is only that it
// cannot be read.
func (a *App) Validate(from Source) diag.List {
	loaded, err := a.Load(from)
	if err == nil && from.Strict && (loaded.Flow == nil || loaded.Flow.Stages != nil) {
		err = errors.New("--strict is for a WORKFLOW.md, and this is none")
	}
	if err == nil {
		return loaded.Warnings
	}
	problems, inFile := errors.AsType[diag.List](err)
	if !inFile {
		problems.Errorf(diag.Pos{File: diag.NewFile(from.File, ""), Line: 1, Column: 1}, "file", "%v", err)
	}
	return problems
}
