// Package state holds what agents keep from one run to the next: a pipeline's
// named values and artifacts, and the notes that all agents share.
//
// A scope names a pipeline. Text that came from a run is kept in two forms if it
// holds a secret: as it is for later steps, and masked for people.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/store"
)

// The limits on one pipeline's state. Lengths count characters.
const (
	MaxKeyLength   = 120
	MaxValueLength = 100_000
	MaxKeys        = 200
)

// ErrFull refuses a new key when a pipeline has [MaxKeys].
var ErrFull = fmt.Errorf("a workflow holds at most %d state keys: delete one first", MaxKeys)

// An InvalidError refuses a key or a value.
type InvalidError struct {
	Field  string
	Reason string
}

func (e *InvalidError) Error() string { return "the " + e.Field + " " + e.Reason }

// IsRefusal reports whether err is about the request, and not the database.
func IsRefusal(err error) bool {
	_, invalid := errors.AsType[*InvalidError](err)
	return invalid || errors.Is(err, ErrFull)
}

// Text is something that an agent wrote.
type Text struct {
	Real   string `json:"real"`
	Masked string `json:"masked,omitempty"`
}

// NewText pairs text with what mask makes of it.
func NewText(text string, mask func(string) string) Text {
	if masked := mask(text); masked != text {
		return Text{text, masked}
	}
	return Text{Real: text}
}

// Public returns the text as people may see it.
func (t Text) Public() string { return cmp.Or(t.Masked, t.Real) }

// An Entry is one named value.
type Entry struct {
	ID      int64     `json:"id"`
	Scope   string    `json:"scope"`
	Key     string    `json:"key"`
	Value   Text      `json:"value"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
}

// Place implements [store.Document].
func (e Entry) Place() store.Place {
	return store.Place{ID: e.ID, Parent: e.Scope, Name: e.Key + " " + e.Scope}
}

// Size counts the characters of the value.
func (e *Entry) Size() int { return utf8.RuneCountInString(e.Value.Real) }

const entries store.Collection[Entry] = "state"

var keyPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

// Key returns a key as it is stored: trimmed and in lower case.
func Key(given string) (string, error) {
	key := strings.ToLower(strings.TrimSpace(given))
	if !keyPattern.MatchString(key) {
		return key, &InvalidError{"key", "must start with a letter or a digit, and have only those, dots, _ and -"}
	}
	if len(key) > MaxKeyLength {
		return key, &InvalidError{"key", fmt.Sprintf("must have at most %d characters", MaxKeyLength)}
	}
	return key, nil
}

// List returns a pipeline's entries, sorted by key.
func List(d *store.Docs, scope string) ([]*Entry, error) {
	list, err := entries.Under(d, scope)
	slices.SortFunc(list, func(a, b *Entry) int { return cmp.Compare(a.Key, b.Key) })
	return list, err
}

// Get returns an entry, or nil.
func Get(d *store.Docs, scope, key string) (*Entry, error) {
	key, err := Key(key)
	if err != nil {
		return nil, err
	}
	return entries.Named(d, Entry{Scope: scope, Key: key}.Place().Name)
}

// Set stores a value, and reports whether its key is new.
func Set(d *store.Docs, scope, key string, value Text) (entry *Entry, created bool, err error) {
	if utf8.RuneCountInString(value.Real) > MaxValueLength {
		return nil, false, &InvalidError{"value", fmt.Sprintf("must have at most %d characters", MaxValueLength)}
	}
	if entry, err = Get(d, scope, key); err != nil {
		return nil, false, err
	}
	now := time.Now().UTC()
	if created = entry == nil; created {
		if n, err := entries.Count(d, scope); err != nil || n >= MaxKeys {
			return nil, false, cmp.Or(err, ErrFull)
		}
		entry = &Entry{Scope: scope, Created: now}
		entry.Key, _ = Key(key)
		if entry.ID, err = entries.NextID(d); err != nil {
			return nil, false, err
		}
	}
	entry.Value, entry.Updated = value, now
	return entry, created, entries.Put(d, entry)
}

// Delete removes an entry, and reports whether it was there.
func Delete(d *store.Docs, scope, key string) (bool, error) {
	entry, err := Get(d, scope, key)
	if entry == nil {
		return false, err
	}
	return true, entries.Delete(d, entry.ID)
}

// Clear removes all of a pipeline's entries.
func Clear(d *store.Docs, scope string) error { return entries.Clear(d, scope) }
