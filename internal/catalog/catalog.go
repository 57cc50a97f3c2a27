// Package catalog stores the definitions behind Precursor's REST API: workflows,
// agents, roles, settings, schedules and webhook tokens. It knows nothing of runs.
//
// A function that writes needs the documents of an edit, and counts on that edit
// being undone when it fails. Since an edit may be repeated, none changes its
// arguments.
//
// The tags of a request type hold its lengths and ranges, which are those of the
// file format, and whoever decodes a request enforces them. The functions check
// what a tag cannot say.
package catalog

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/store"
)

// An Error refuses a request. Any other error is the database's.
type Error struct {
	Kind Kind
	// Field, if set, is the place in the request, such as "steps[2].kind".
	Field   string
	Message string
}

func (e *Error) Error() string { return e.Message }

// A Kind says why a request was refused.
type Kind int

// The kinds of refusal.
const (
	Invalid    Kind = iota + 1 // the request makes no sense
	Missing                    // it names something that is not there
	Conflict                   // it is at odds with what is stored
	OutOfRange                 // a field has a value that it cannot take
)

func refuse(kind Kind, field, format string, args ...any) error {
	return &Error{kind, field, fmt.Sprintf(format, args...)}
}

// A Warning is about a request that was carried out all the same.
type Warning struct {
	Code    string `json:"code" enum:"repaired,model,mcp,schedule"`
	Message string `json:"message"`
}

// get returns a document, or refuses with the given words if there is none.
func get[T store.Document](d *store.Docs, c store.Collection[T], id int64, absent string) (*T, error) {
	doc, err := c.Get(d, id)
	if doc == nil && err == nil {
		return nil, &Error{Kind: Missing, Message: absent}
	}
	return doc, err
}

// maxName bounds the name of a workflow and the title of an agent, in characters.
const maxName = 200

// setText stores a trimmed text that must not be blank, if one was sent.
func setText(dst, sent *string, field string) error {
	if sent == nil {
		return nil
	}
	if *dst = strings.TrimSpace(*sent); *dst == "" {
		return refuse(OutOfRange, field, "%s must not be blank", field)
	}
	return nil
}

// set stores a value, if one was sent.
func set[T any](dst, sent *T) {
	if sent != nil {
		*dst = *sent
	}
}

// fold gives the form in which names are compared.
func fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// shorten keeps at most n characters of a text.
func shorten(text string, n int) string {
	runes := []rune(text)
	return strings.TrimSpace(string(runes[:min(n, len(runes))]))
}
