package state

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/store"
)

// MaxNoteLength bounds a note, in characters. Each is sent with every call of
// every agent that uses memory.
const MaxNoteLength = 4000

// A Note is something that every agent with memory is told.
type Note struct {
	ID      int64     `json:"id"`
	Kind    string    `json:"kind"`
	Text    string    `json:"text"`
	Created time.Time `json:"created_at"`
}

// Place implements [store.Document].
func (n Note) Place() store.Place { return store.Place{ID: n.ID} }

const notes store.Collection[Note] = "note"

var kindPattern = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// Notes returns every note, oldest first.
func Notes(d *store.Docs) ([]*Note, error) { return notes.All(d) }

// Remember adds a note. Its kind is a word such as "fact", which is the default.
func Remember(d *store.Docs, kind, text string) (note *Note, err error) {
	note = &Note{Kind: cmp.Or(strings.ToLower(strings.TrimSpace(kind)), "fact"), Text: strings.TrimSpace(text), Created: time.Now().UTC()}
	switch {
	case !kindPattern.MatchString(note.Kind):
		return nil, &InvalidError{"kind", "must be one word of at most 40 letters, digits, _ and -"}
	case note.Text == "" || utf8.RuneCountInString(note.Text) > MaxNoteLength || !utf8.ValidString(note.Text):
		return nil, &InvalidError{"text", fmt.Sprintf("must have from 1 to %d characters", MaxNoteLength)}
	}
	if note.ID, err = notes.NextID(d); err != nil {
		return nil, err
	}
	return note, notes.Put(d, note)
}

// Forget removes a note, and reports whether it was there.
func Forget(d *store.Docs, id int64) (bool, error) {
	note, err := notes.Get(d, id)
	if note == nil {
		return false, err
	}
	return true, notes.Delete(d, id)
}
