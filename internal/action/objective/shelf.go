package objective

import (
	"cmp"
	"context"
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

func (s openShelf) read(ctx context.Context) (outside Outside, err error) {
	err = s.view(ctx, func(d *store.Docs) error {
		if outside.State, err = state.List(d, s.Scope); err == nil && s.Cumulative {
			outside.Board, err = state.Board(d, s.Scope)
		}
		return err
	})
	outside.Board = slices.DeleteFunc(outside.Board, func(p *state.Posting) bool { return p.Run == s.Run })
	return outside, err
}

// publish does no harm if it is repeated.
func (s openShelf) publish(ctx context.Context, artifacts []Artifact) error {
	posting := state.Posting{Scope: s.Scope, Run: s.Run, Position: s.Position, Agent: s.Agent}
	for _, a := range artifacts {
		posting.Artifacts = append(posting.Artifacts, state.Artifact{Title: state.NewText(a.Title, s.mask), Body: state.NewText(a.Body, s.mask)})
	}
	return s.edit(ctx, func(d *store.Docs) error {
		if !s.Cumulative {
			if err := state.Wipe(d, s.Scope, s.Run); err != nil {
				return err
			}
		}
		return state.Post(d, posting)
	})
}

// A Withdrawal takes rejected work off a cumulative board, where later runs would find it.
type Withdrawal struct {
	Store     store.Opener
	Shelf     Shelf
	Positions program.Expr[[]int]
}

// Label implements [program.Action].
func (w *Withdrawal) Label() string { return "withdraw rejected artifacts" }

// Resolve implements [program.Action].
func (w *Withdrawal) Resolve(s program.Scope) (program.Effect, error) {
	positions, err := w.Positions(s)
	return &withdrawing{positions, w}, err
}

type withdrawing struct {
	Positions []int `json:"positions"`
	action    *Withdrawal
}

func (w *withdrawing) Rehearse() (string, map[string]any) { return w.action.Label(), map[string]any{} }

func (w *withdrawing) Perform(ctx context.Context, task program.Task) (any, error) {
	shelf := w.action.Shelf.open(w.action.Store, task)
	for _, shelf.Position = range w.Positions {
		if err := shelf.publish(ctx, nil); err != nil {
			return nil, err
		}
	}
	return map[string]any{}, nil
}
