package pipelines

import (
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
	if s, err := k.Standing(ctx, id); err != nil {
		return nil, err
	} else if s.Status == Running && patch.Steps != nil {
		return nil, refuse(catalog.Conflict, "The steps cannot be edited while the workflow is running")
	}
	return store.Edit(k.store, func(d *store.Docs) ([]catalog.Warning, error) {
		_, warnings, err := catalog.PatchWorkflow(d, id, patch)
		return warnings, err
	})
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
	return catalog.Preview(k.Docs(ctx), doc, k.local(0))
}

// Import stores a document.
func (k *Desk) Import(ctx context.Context, doc *pipeline.Document, resolutions []catalog.Resolution) (*catalog.TransferResult, error) {
	preview, err := k.Preview(ctx, doc)
	if err != nil {
		return nil, err
	}
	var running int64
	for _, collision := range preview.Conflicts {
		if collision.Index != nil {
			continue
		}
		if s, err := k.Standing(ctx, collision.ExistingID); err == nil && s.Status == Running {
			running = s.ID
		}
	}
	return store.Edit(k.store, func(d *store.Docs) (*catalog.TransferResult, error) {
		return catalog.Import(d, doc, resolutions, k.local(running))
	})
}

func (k *Desk) local(running int64) catalog.Local {
	return catalog.Local{
		HasModel: func(name string) bool {
			_, _, known := k.config.Offer.Choose(name)
			return known
		},
		HasServer: func(name string) bool { return slices.Contains(pipeline.ServerNames(k.config.Offer), name) },
		Running:   func(id int64) (bool, error) { return id == running, nil },
	}
}
