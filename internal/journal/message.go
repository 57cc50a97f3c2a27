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
	Lapse   Request = "lapse" // the time for a decision ran out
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
	// Wait is the approval that the message decides. An inbox takes one message
	// for each, so the first to arrive is the one that counts.
	Wait    Path   `json:"wait,omitempty"`
	Who     string `json:"who,omitempty"`
	Note    string `json:"note,omitempty"`
	Event   string `json:"event,omitempty"`
	Payload any    `json:"payload,omitempty"`
}

// ErrDecided refuses a second decision on one approval.
var ErrDecided = errors.New("the approval has already been decided")
