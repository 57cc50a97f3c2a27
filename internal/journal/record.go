// Package journal defines what is remembered of a run: the records that its
// owner writes, and the messages that anyone may leave for it.
//
// The names and JSON tags here are a storage format. A stored run must read
// the same in every later release.
package journal

import "time"

// A Kind says what a record tells.
type Kind string

// Records that replay depends on.
const (
	Start   Kind = "start"   // an attempt at a step began
	Launch  Kind = "launch"  // an effect or a piece of one, which must not repeat unasked, is about to begin
	Part    Kind = "part"    // a piece of an effect, such as one model call, finished
	Retry   Kind = "retry"   // an attempt failed, or was not ready, and another may follow
	Result  Kind = "result"  // a step ended
	Wait    Kind = "wait"    // a step began to wait
	Release Kind = "release" // a step that was held went on
	Clock   Kind = "clock"   // a timeout began to count
	Expire  Kind = "expire"  // a timeout ran out
	Halt    Kind = "halt"    // a step stopped the whole run
	Resume  Kind = "resume"  // the run was taken up after an interruption or a pause
	Key     Kind = "key"     // an effect did not complete in the run that this one retries
)

// Records that are only for people.
const (
	Log    Kind = "log"    // a line from the workflow or from Baton
	Output Kind = "output" // lines from a command or an agent
	Spend  Kind = "spend"  // a model call was paid for, and gave no result
	Mail   Kind = "mail"   // the owner read a message
	Fail   Kind = "fail"   // why the run failed, which need be no step's result
	Change Kind = "status" // the run's status changed
)

// A Record is one entry in a run's journal.
type Record struct {
	Seq     int64 // orders the run's records; there may be gaps
	Kind    Kind
	Path    Path
	Attempt int
	Time    time.Time
	Body
	// Masked is the body as people may see it, if the real one holds a secret.
	Masked *Body
}

// Public returns the record with its secrets masked.
func (r Record) Public() Record {
	if r.Masked != nil {
		r.Body, r.Masked = *r.Masked, nil
	}
	return r
}

// A Body is the content of a record. Each kind uses a few of the fields.
type Body struct {
	Status  Status   `json:"status,omitempty"`
	Outputs any      `json:"outputs,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	Text    string   `json:"text,omitempty"`
	// Name is that of a part, of an output stream, or of what a wait is for.
	Name string `json:"name,omitempty"`
	// Digest covers a step's definition and resolved inputs. Only steps whose
	// result cannot be computed again have one.
	Digest string `json:"digest,omitempty"`
	// Key is the idempotency key of an effect that did not complete.
	Key string `json:"key,omitempty"`
	// Message is the number of the message that answered a wait.
	Message int64 `json:"message,omitempty"`
	// Choices are the events that a wait takes, or those who may decide it.
	Choices []string `json:"choices,omitempty"`
	// Until is when a wait ends at the latest.
	Until time.Time `json:"until,omitzero"`
	// Span is how long a step took, or how long the run lay idle.
	Span time.Duration `json:"span,omitempty"`
	// Usage is counted, in the commit that stores it, by the run's meter and by Meters.
	Usage  Usage    `json:"usage,omitzero"`
	Meters []string `json:"meters,omitempty"`
	// Launched marks a part that finishes what a launch announced.
	Launched bool `json:"launched,omitempty"`
	// Continued marks a failure that the run went past.
	Continued bool `json:"continued,omitempty"`
	// Expired names the enclosing timeout that ended this step.
	Expired Path `json:"expired,omitempty"`
	// Kept marks a result carried over from the run that this one retries.
	Kept bool `json:"kept,omitempty"`
	// Secrets are those in a body that is sealed. The process that replays it may
	// have other credentials, or none, and must still mask these.
	Secrets []string `json:"secrets,omitempty"`
}

// Warning is the name of a [Log] record that tells of something amiss.
const Warning = "warning"

// What a wait can be for.
const (
	ForApproval   = "approval"
	ForEvent      = "event"
	ForTimer      = "timer"
	ForPermission = "permission" // to use a tool
	ForSetup      = "setup"      // something outside must be put right, and the run resumed
	ForInput      = "input"      // an agent cannot go on without a person's word
	ForQuota      = "quota"
	ForBudget     = "budget"
)

// IsDecision reports whether a wait is for an approval or a rejection.
func IsDecision(wait string) bool { return wait == ForApproval || wait == ForPermission }

// IsHold reports whether a wait is one that timeouts do not count.
func IsHold(wait string) bool {
	return wait == ForSetup || wait == ForInput || wait == ForQuota || wait == ForBudget
}

// A FailureKind tells a hook what sort of failure it is handling.
type FailureKind string

// The kinds of failure.
const (
	Ordinary FailureKind = "ordinary"
	GaveUp   FailureKind = "gave_up"
	Internal FailureKind = "internal"
)

// A Failure is why a step or a run failed. Its message is already masked.
type Failure struct {
	Kind    FailureKind `json:"kind"`
	Message string      `json:"message"`
	// Code, if set, is for programs, and is also at the start of the message.
	Code     string `json:"code,omitempty"`
	Step     Path   `json:"step,omitempty"`
	TimedOut bool   `json:"timed_out,omitempty"`
	// Final marks a failure that no retry policy may answer.
	Final bool `json:"final,omitempty"`
}

func (f *Failure) Error() string {
	if f.Step == "" {
		return f.Message
	}
	return "step " + string(f.Step) + ": " + f.Message
}
