package state

import (
	"fmt"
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
func Board(d *store.Docs, scope string) ([]*Posting, error) { return postings.Under(d, scope) }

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

// Wipe takes down a pipeline's postings, but for those of the given run.
func Wipe(d *store.Docs, scope, spared string) error {
	board, err := Board(d, scope)
	for i := 0; i < len(board) && err == nil; i++ {
		if board[i].Run != spared {
			err = postings.Delete(d, board[i].ID)
		}
	}
	return err
}
