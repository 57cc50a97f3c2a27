package objective

import (
	"context"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

// A Withdrawal takes rejected work off a cumulative board, where later runs would find it.
type Withdrawal struct {
	Store     store.Opener
	Shelf     Shelf
	Positions program.Expr[[]int]
	// Upheld, if set, gives the steps whose work goes back on the board: a retry may
	// accept what the run before it withdrew.
	Upheld program.Expr[[]int]
}

// Label implements [program.Action].
func (w *Withdrawal) Label() string { return "withdraw rejected artifacts" }

// Resolve implements [program.Action].
func (w *Withdrawal) Resolve(s program.Scope) (_ program.Effect, err error) {
	effect := &withdrawing{action: w}
	if effect.Positions, err = w.Positions(s); err == nil && w.Upheld != nil {
		effect.Upheld, err = w.Upheld(s)
	}
	return effect, err
}

type withdrawing struct {
	Positions []int `json:"positions"`
	Upheld    []int `json:"upheld"`
	action    *Withdrawal
}

func (w *withdrawing) Rehearse() (string, map[string]any) { return w.action.Label(), map[string]any{} }

func (w *withdrawing) Perform(ctx context.Context, task program.Task) (any, error) {
	shelf := w.action.Shelf.open(w.action.Store, task)
	return map[string]any{}, shelf.editBoard(ctx, func(d *store.Docs, run string) error {
		for withdrawn, positions := range map[bool][]int{true: w.Positions, false: w.Upheld} {
			for _, position := range positions {
				if err := state.SetWithdrawn(d, shelf.Scope, run, position, withdrawn); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
