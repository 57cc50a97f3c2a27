package journal

import (
	"errors"
	"time"
)

// A Request is what a message asks of a run.
type Request string

// The requests.
const (
	Approve Request = "approve"
	Reject  Request = "reject"
	Answer  Request = "answer" // to an agent that needs input
	Lapse   Request = "lapse"  // the time for a decision ran out
	Signal  Request = "signal"
	Pause   Request = "pause"
	Unpause Request = "resume"
	Cancel  Request = "cancel"
)

// A Message is an entry in a run's inbox.
type Message struct {
	Seq     int64     `json:"-"` // from 1, without gaps
	Time    time.Time `json:"-"`
	Request Request   `json:"request"`
	// Wait is the question that the message decides, or the one wait that a signal is
	// for. An inbox takes one message for each, so the first to arrive counts.
	Wait Path   `json:"wait,omitempty"`
	Who  string `json:"who,omitempty"`
	Note string `json:"note,omitempty"`
	// Choice refines a decision.
	Choice Choice `json:"choice,omitempty"`
	// Budget, if set, is from now on the most that the run may spend.
	Budget  Money  `json:"budget,omitempty"`
	Event   string `json:"event,omitempty"`
	Payload any    `json:"payload,omitempty"`
}

// A Choice says what is to follow from a decision.
type Choice string

// The choices.
const (
	Always Choice = "always" // permit that tool for the rest of the attempt
	Rework Choice = "rework" // these three replace an approval's own on_reject
	Stop   Choice = "stop"
	Skip   Choice = "skip"
)

// ErrDecided refuses a second decision on one approval.
var ErrDecided = errors.New("that has already been decided")
