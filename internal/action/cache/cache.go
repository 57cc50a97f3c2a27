// Package cache lets a step take over what it gave in an earlier run, if it would
// do just the same.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// An Action is another one, behind a cache.
type Action struct {
	program.Action
	Store store.Opener
	// Slot names the one entry that the step reads and replaces.
	Slot program.Expr[string]
}

// An entry is sealed like every document, since the result may hold a secret.
type entry struct {
	ID     int64  `json:"id"`
	Slot   string `json:"slot"`
	Hash   string `json:"hash"`
	Result any    `json:"result"`
}

func (e entry) Place() store.Place { return store.Place{ID: e.ID, Name: e.Slot} }

const entries store.Collection[entry] = "cache"

// Check implements [program.Checker].
func (a *Action) Check() error {
	if checker, ok := a.Action.(program.Checker); ok {
		return checker.Check()
	}
	return nil
}

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	inner, err := a.Action.Resolve(s)
	if err != nil {
		return nil, err
	}
	slot, err := a.Slot(s)
	return &effect{Effect: inner, slot: slot, store: a.Store}, err
}

type effect struct {
	program.Effect `json:"effect"`
	slot           string
	store          store.Opener
}

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	s, err := e.store(ctx)
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256([]byte(value.JSON(e.Effect)))
	hash := hex.EncodeToString(sum[:])
	// The look is recorded, so that a step which has begun its work finishes it.
	hit, err := program.Record(task, "cache", func() (*entry, error) {
		old, err := entries.Named(s.Docs(ctx), e.slot)
		if old == nil || old.Hash != hash {
			return nil, err
		}
		_, _ = task.Output("log").Write([]byte("taken from the cache\n"))
		return old, nil
	})
	if err != nil {
		return nil, err
	} else if hit != nil {
		return hit.Result, nil
	}
	result, err := e.Effect.Perform(ctx, task)
	if err == nil {
		_ = s.Edit(func(d *store.Docs) error { return put(d, entry{Slot: e.slot, Hash: hash, Result: result}) }) // the work is done either way
	}
	return result, err
}

func put(d *store.Docs, e entry) error {
	old, err := entries.Named(d, e.Slot)
	if old != nil {
		e.ID = old.ID
	} else if err == nil {
		e.ID, err = entries.NextID(d)
	}
	if err != nil {
		return err
	}
	return entries.Put(d, &e)
}
