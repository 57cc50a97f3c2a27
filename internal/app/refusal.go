package app

import (
	"fmt"

	"github.com/baton/baton/internal/journal"
)

// A Refusal turns down a request, which has changed nothing.
type Refusal struct {
	Kind RefusalKind
	error
}

// A RefusalKind says why a request was turned down.
type RefusalKind int

// The kinds of refusal.
const (
	Invalid  RefusalKind = iota // it makes no sense
	Missing                     // it names something that is not there
	Conflict                    // it does not fit how things stand
)

func (r *Refusal) Unwrap() error { return r.error }

func refuse(kind RefusalKind, format string, args ...any) error {
	return &Refusal{kind, fmt.Errorf(format, args...)}
}

func endedError(id string, status journal.Status) error {
	return refuse(Conflict, "run %s has already ended: it is %s", id, status)
}

// A StorageError means that a run's journal could not be read or written.
type StorageError struct {
	Run string
	Err error
}

func (e *StorageError) Error() string {
	return fmt.Sprintf("run %s is interrupted, and keeps all that it had recorded: %v", e.Run, e.Err)
}

func (e *StorageError) Unwrap() error { return e.Err }
