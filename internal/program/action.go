package program

import (
	"context"
	"io"
	"time"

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
	// Mask hides the run's secrets in text that is kept outside the journal.
	Mask(text string) string
	// Budget returns the most that the run may spend, or zero for the default.
	Budget() journal.Money

	// Unblock ends the wait of a step that was blocked. Beginning a part does that too.
	Unblock()

	// An attempt that waits or is interrupted is performed again from its start.
	// The methods below let it find its place. Their errors must be passed on.

	// Once runs do, unless this attempt has finished a part of that name. The part
	// is on disk when Once returns, and all that came before it is on disk when do
	// starts. With an error, only the usage is recorded.
	Once(name string, do func() (Part, error)) (any, error)
	// Recall returns the result of a finished part.
	Recall(name string) (result any, finished bool)
	// Launch durably records that the attempt is about to do its nth thing, and
	// that doing it twice could do harm: unless the next part finishes, no retry
	// policy answers a failure of this attempt. Once ctx has ended, it records
	// nothing. Launched reports whether it has been recorded.
	Launch(ctx context.Context, n int, what string) error
	Launched(n int) bool
	// Ask returns the answer to the attempt's nth question, or has the step wait.
	Ask(ctx context.Context, n int, q Question) (journal.Message, error)
	// Guidance returns, as a part of that name, the notes with which people have
	// resumed the run and which no step has taken.
	Guidance(name string) string
}

// A Part is a finished piece of an effect, such as one model call.
type Part struct {
	Result any
	Usage  journal.Usage
	// Meters count the usage, beside the run's own.
	Meters []string
}

// A Question is put to a person. For is [journal.ForPermission] or [journal.ForInput].
type Question struct {
	For    string
	Prompt string
	Show   []any
	// Timeout, if set, is how long until the answer is a [journal.Lapse].
	Timeout time.Duration
	// Announce, if set, is called once the question is on disk, and at most once.
	Announce func()
}

// Identity says which attempt at which step a task is.
type Identity struct {
	Run     string
	Path    journal.Path
	Attempt int
	// Key is the same for each attempt at this visit, and for nothing else.
	Key string
}

// Blocked is the error of an effect that cannot go on, for a reason that a person
// or time can put right. The step waits instead of failing, and spends no retry.
type Blocked struct {
	// For is [journal.ForQuota], [journal.ForBudget] or, if empty, [journal.ForSetup].
	For    string
	Reason string
	// Until, if set, is when to try again without being asked.
	Until time.Time
}

func (b *Blocked) Error() string { return b.Reason }
