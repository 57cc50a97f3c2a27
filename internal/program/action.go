package program

import (
	"context"
	"io"

	"github.com/baton/baton/internal/journal"
)

// An Action is a kind of work outside the engine, as one step configures it.
type Action interface {
	// Label names the action in a word or two, for people.
	Label() string
	// Resolve fills in the action's expressions. It changes nothing outside.
	Resolve(Scope) (Effect, error)
}

// A Checker is an action that can tell, before a run starts, that it would fail.
type Checker interface {
	Check() error
}

// An Effect is an action ready to happen. Its JSON form must hold all that
// decides what it does: a retry keeps its result only while that is unchanged.
type Effect interface {
	// Perform does the work and returns a value. It may return one beside an
	// error. It must stop, with all that it started, when ctx ends.
	Perform(ctx context.Context, task Task) (any, error)
	// Rehearse says what Perform would do, and returns a stand-in for its result.
	Rehearse() (description string, result map[string]any)
}

// A Task is the engine as one attempt at an effect sees it.
type Task interface {
	Identity() Identity
	// Output returns a writer whose lines go to the run's log until Perform returns.
	Output(stream string) io.Writer
	// Once runs do, unless this attempt finished a part of that name before it was
	// interrupted. The part is on disk when Once returns, and all that came
	// before it is on disk when do starts. An error is not recorded.
	Once(name string, do func() (any, journal.Usage, error)) (any, error)
}

// Identity says which attempt at which step a task is.
type Identity struct {
	Run     string
	Path    journal.Path
	Attempt int
	// Key is the same for each attempt at this visit, and for nothing else.
	Key string
}

// Blocked is the error of an effect that could not begin, for a reason that a
// person can put right. The step waits for a resume instead of failing.
type Blocked struct {
	Reason string
}

func (b *Blocked) Error() string { return b.Reason }
