package app

import (
	"fmt"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/convert"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd"
)

// Convert writes a WORKFLOW.md or stages as Baton YAML.
func (a *App) Convert(from Source) (*convert.Result, error) {
	from.converting = true
	l, err := a.Load(from)
	if err != nil {
		return nil, err
	}
	return convert.ToBaton(convert.Source{Result: l.Flow, Files: l.pin.Files, Offer: l.Offer, Env: a.config.Env, Secrets: l.Secrets})
}

func checkConvertible(files *source.Set) error {
	switch _, err := files.ReadFile(files.Main); {
	case err != nil:
		return fmt.Errorf("read %s: %w", files.Main, err)
	case workflowmd.Is(files):
		return nil
	case isPipeline(files):
		return refuse(Invalid, "%s is a pipeline: only a WORKFLOW.md or stages can be converted", files.Main)
	}
	var problems diag.List
	if files.Tree(files.Main, &problems); problems.Errors() > 0 {
		return problems
	}
	return refuse(Invalid, "%s is read as Baton YAML: only a WORKFLOW.md or stages can be converted", files.Main)
}
