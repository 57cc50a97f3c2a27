package journal

import (
	"errors"
	"time"
)

// A Status is the condition of a run or of a step.
type Status string

// The statuses. Only a step can be skipped, and only a run paused.
const (
	Running     Status = "running"
	Waiting     Status = "waiting"
	Paused      Status = "paused"
	Interrupted Status = "interrupted"
	Completed   Status = "completed"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Stopped     Status = "stopped"
	Skipped     Status = "skipped"
)

// Ended reports whether s is final.
func (s Status) Ended() bool {
	return s != Running && s != Waiting && s != Paused && s != Interrupted
}

// A State is where a run stands when the engine has taken it as far as it can.
// It holds no secret.
type State struct {
	Status  Status
	Outputs any
	Error   string
	// WakeAt is when a waiting run must next be looked at, if ever.
	WakeAt time.Time
	// OnTimer is set if some branch needs nothing but time to go on, and
	// OnAnswer if some branch needs a decision or an event.
	OnTimer, OnAnswer bool
	// Read counts the messages that the engine has taken into account.
	Read int64
}

// ErrUnread refuses to park a run whose inbox has a message that it has not read.
var ErrUnread = errors.New("the run has unread messages")
