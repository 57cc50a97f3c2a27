package objective

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

// A Shelf is a step's way to what its pipeline keeps between runs.
type Shelf struct {
	Scope string
	// WorkflowID is that of a stored pipeline, or zero.
	WorkflowID int64
	// Tools attaches the built-in server.
	Tools bool
	// Cumulative keeps the artifacts of earlier runs.
	Cumulative bool
	// Run, if set, is the run that this one goes on from, and publishes as.
	Run      string
	Position int
	Agent    string
}

// An openShelf is a shelf in the hands of a task.
type openShelf struct {
	Shelf
	store store.Opener
	mask  func(string) string
}

func (s Shelf) open(opener store.Opener, task program.Task) openShelf {
	s.Run = cmp.Or(s.Run, task.Identity().Run)
	return openShelf{s, opener, task.Mask}
}

func (s openShelf) view(ctx context.Context, view func(*store.Docs) error) error {
	opened, err := s.store(ctx)
	if err != nil {
		return err
	}
	return view(opened.Docs(ctx))
}

func (s openShelf) edit(ctx context.Context, edit func(*store.Docs) error) error {
	opened, err := s.store(ctx)
	if err != nil {
		return err
	}
	return opened.Edit(edit)
}

// origin returns the run that this one publishes as. To the board, a run and its
// retries are one: a retry keeps some of the work, and replaces or rejects the rest.
func (s openShelf) origin(d *store.Docs) (string, error) {
	for id := s.Run; ; {
		run, err := d.Run(id)
		if errors.Is(err, store.ErrNotFound) {
			return id, nil
		} else if err != nil || run.RetryOf == "" {
			return id, err
		}
		id = run.RetryOf
	}
}

// editBoard gives edit the run's origin.
func (s openShelf) editBoard(ctx context.Context, edit func(d *store.Docs, run string) error) error {
	return s.edit(ctx, func(d *store.Docs) error {
		run, err := s.origin(d)
		if err != nil {
			return err
		}
		return edit(d, run)
	})
}

func (s openShelf) read(ctx context.Context) (outside Outside, err error) {
	err = s.view(ctx, func(d *store.Docs) error {
		if outside.State, err = state.List(d, s.Scope); err == nil && s.Cumulative {
			outside.Board, err = s.earlier(d)
		}
		return err
	})
	return outside, err
}

// earlier returns what other runs have published.
func (s openShelf) earlier(d *store.Docs) ([]*state.Posting, error) {
	run, err := s.origin(d)
	if err != nil {
		return nil, err
	}
	board, err := state.Board(d, s.Scope)
	return slices.DeleteFunc(board, func(p *state.Posting) bool { return p.Run == run }), err
}

// publish does no harm if it is repeated.
func (s openShelf) publish(ctx context.Context, artifacts []Artifact) error {
	posting := state.Posting{Scope: s.Scope, Position: s.Position, Agent: s.Agent}
	for _, a := range artifacts {
		posting.Artifacts = append(posting.Artifacts, state.Artifact{Title: state.NewText(a.Title, s.mask), Body: state.NewText(a.Body, s.mask)})
	}
	return s.editBoard(ctx, func(d *store.Docs, run string) error {
		if posting.Run = run; !s.Cumulative {
			if err := state.TakeOver(d, s.Scope, run); err != nil {
				return err
			}
		}
		return state.Post(d, posting)
	})
}
