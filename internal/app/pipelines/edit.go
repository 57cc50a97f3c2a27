package pipelines

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// These are the changes to the catalog that have to do with runs.

// Patch changes a workflow. Its steps cannot be replaced while it is running. A
// parked run goes on with those that it began with.
func (k *Desk) Patch(ctx context.Context, id int64, patch catalog.WorkflowPatch) ([]catalog.Warning, error) {
	s, err := k.Standing(ctx, id)
	if err != nil {
		return nil, err
	}
	return store.Edit(k.store, func(d *store.Docs) ([]catalog.Warning, error) {
		if running, err := isRunning(d, id, s.Run); err != nil || running && patch.Steps != nil {
			return nil, cmp.Or(err, refuse(catalog.Conflict, "The steps cannot be edited while the workflow is running"))
		}
		_, warnings, err := catalog.PatchWorkflow(d, id, patch)
		return warnings, err
	})
}

// isRunning is for an edit, which cannot read journals. It goes by the run that was
// seen just before, if any, and takes one that has begun since for running.
func isRunning(d *store.Docs, id int64, seen *Run) (bool, error) {
	_, l, err := newestLeg(d, catalog.Workflow{ID: id}.Scope())
	if l == nil || err != nil || seen != nil && seen.Engine == l.Engine && seen.Status != Running {
		return false, err
	}
	if err = checkEnded(d, l.Engine); isBusy(err) {
		return true, nil
	}
	return false, err
}

// Delete ends a workflow's run, and removes the workflow with all that it keeps.
func (k *Desk) Delete(ctx context.Context, id int64) error {
	defer k.withhold(id)()
	for {
		s, err := k.Standing(ctx, id)
		if err == nil {
			err = k.Cancel(ctx, s)
		}
		if err != nil {
			return err
		}
		err = k.store.Edit(func(d *store.Docs) error {
			if _, err := idleHead(d, s.Scope()); err != nil {
				return err
			}
			return errors.Join(catalog.DeleteWorkflow(d, id), forget(d, s.Scope()), replays.Delete(d, id))
		})
		if !isBusy(err) { // else a run began meanwhile
			return err
		}
	}
}

// Preview says what importing a document would meet.
func (k *Desk) Preview(ctx context.Context, doc *pipeline.Document) (*catalog.TransferPreview, error) {
	return catalog.Preview(k.Docs(ctx), doc, k.local())
}

// Import stores a document.
func (k *Desk) Import(ctx context.Context, doc *pipeline.Document, resolutions []catalog.Resolution) (*catalog.TransferResult, error) {
	preview, err := k.Preview(ctx, doc)
	if err != nil {
		return nil, err
	}
	var seen *Run
	if i := slices.IndexFunc(preview.Conflicts, func(c catalog.Collision) bool { return c.Index == nil }); i >= 0 {
		if seen, err = k.newestRun(ctx, catalog.Workflow{ID: preview.Conflicts[i].ExistingID}.Scope()); err != nil {
			return nil, err
		}
	}
	return store.Edit(k.store, func(d *store.Docs) (*catalog.TransferResult, error) {
		local := k.local()
		local.Running = func(id int64) (bool, error) { return isRunning(d, id, seen) }
		return catalog.Import(d, doc, resolutions, local)
	})
}

func (k *Desk) local() catalog.Local {
	return catalog.Local{
		HasModel: func(name string) bool {
			_, _, known := k.config.Offer.Choose(name)
			return known
		},
		HasServer: func(name string) bool { return slices.Contains(pipeline.ServerNames(k.config.Offer), name) },
	}
}
