package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/store"
)

// A Posting is what one step of a pipeline published in one run.
type Posting struct {
	ID       int64  `json:"id"`
	Scope    string `json:"scope"`
	Run      string `json:"run"`
	Position int    `json:"position"`
	// Agent is the key of the agent that published it.
	Agent     string     `json:"agent"`
	Artifacts []Artifact `json:"artifacts"`
	Time      time.Time  `json:"time"`
	// Withdrawn keeps it off the board.
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// An Artifact is a titled piece of work.
type Artifact struct {
	Title Text `json:"title"`
	Body  Text `json:"body"`
}

// Place implements [store.Document].
func (p Posting) Place() store.Place {
	return store.Place{ID: p.ID, Parent: p.Scope, Name: fmt.Sprintln(p.Run, p.Position, p.Scope)}
}

const postings store.Collection[Posting] = "posting"

// Board returns a pipeline's postings, oldest first.
func Board(d *store.Docs, scope string) ([]*Posting, error) {
	all, err := postings.Under(d, scope)
	return slices.DeleteFunc(all, func(p *Posting) bool { return p.Withdrawn }), err
}

// Post replaces what the same step published earlier in the same run. With no
// artifacts, it only takes that down.
func Post(d *store.Docs, p Posting) error {
	old, err := postings.Named(d, p.Place().Name)
	if old != nil {
		err = postings.Delete(d, old.ID)
	}
	if err != nil || len(p.Artifacts) == 0 {
		return err
	}
	if p.ID, err = postings.NextID(d); err != nil {
		return err
	}
	p.Time = time.Now().UTC()
	return postings.Put(d, &p)
}

// SetWithdrawn takes what a step published in a run off the board, or puts it back.
func SetWithdrawn(d *store.Docs, scope, run string, position int, withdrawn bool) error {
	p, err := postings.Named(d, Posting{Scope: scope, Run: run, Position: position}.Place().Name)
	if p == nil || p.Withdrawn == withdrawn {
		return err
	}
	p.Withdrawn = withdrawn
	return postings.Put(d, p)
}

// TakeOver is [Wipe] for a run that calls it before each of its postings. Only the
// first call has to read the whole board.
func TakeOver(d *store.Docs, scope, run string) error {
	oldest, err := postings.Oldest(d, scope, 1)
	if len(oldest) == 0 || oldest[0].Run == run {
		return err
	}
	return Wipe(d, scope, run)
}

// Wipe takes down a pipeline's postings, but for those of the given run.
func Wipe(d *store.Docs, scope, spared string) error {
	board, err := postings.Under(d, scope)
	for i := 0; i < len(board) && err == nil; i++ {
		if board[i].Run != spared {
			err = postings.Delete(d, board[i].ID)
		}
	}
	return err
}
