package baton

import (
	"errors"
	"fmt"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/store"
)

// An engine's errors match these with [errors.Is].
var (
	// ErrInvalid refuses a request that makes no sense, such as an input that does not
	// fit its schema, or an event that no step awaits.
	ErrInvalid = errors.New("invalid request")
	// ErrNotFound means that there is no such run, or that the engine was not opened
	// with such a workflow.
	ErrNotFound = errors.New("not found")
	// ErrConflict refuses a request that does not fit how things stand, such as the
	// approval of a run that has ended.
	ErrConflict = errors.New("conflict")
	// ErrCancelled matches the [*RunError] of a run that was cancelled.
	ErrCancelled = errors.New("the run was cancelled")
	// ErrClosed means that [Engine.Close] has been called.
	ErrClosed = errors.New("the engine is closed")
)

// A RunError says why a run ended without completing.
type RunError struct {
	RunID  string
	Status Status
	// Step is the path of the step that failed, if one did. Code is that of its
	// [StepError], or one of Baton's own, such as "approval_rejected", or empty.
	Step, Code string
	// Message is the whole reason, with secrets masked.
	Message string
}

func (e *RunError) Error() string {
	if e.Message == "" {
		return fmt.Sprintf("run %s %s", e.RunID, e.Status)
	}
	return fmt.Sprintf("run %s %s: %s", e.RunID, e.Status, e.Message)
}

// Is makes the error of a cancelled run match [ErrCancelled].
func (e *RunError) Is(target error) bool { return target == ErrCancelled && e.Status == Cancelled }

// A refusal has the text of its reason, and also matches its class.
type refusal struct{ class, reason error }

func (r refusal) Error() string   { return r.reason.Error() }
func (r refusal) Unwrap() []error { return []error{r.class, r.reason} }

func refuse(class error, format string, args ...any) error {
	return refusal{class, fmt.Errorf(format, args...)}
}

// classify has an error of the app match the one that callers know.
func classify(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return refusal{ErrNotFound, err}
	}
	r, refused := errors.AsType[*app.Refusal](err)
	switch {
	case !refused:
		return err
	case r.Kind == app.Invalid:
		return refusal{ErrInvalid, err}
	case r.Kind == app.Missing:
		return refusal{ErrNotFound, err}
	}
	return refusal{ErrConflict, err}
}
