package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A step that does not complete leaves with one of the errors in this file, or
// with a [*journal.Failure]. Only a failure can be retried or passed over.

var (
	// errInterrupted unwinds a run that this process must let go of.
	errInterrupted = errors.New("interrupted")
	// errReplayed ends the replay of a finished step where its records end.
	errReplayed = errors.New("replayed")
)

// A suspension unwinds a branch that cannot go on yet.
type suspension struct {
	wakeAt   time.Time // when to walk it again, if no message comes first
	onTimer  bool
	onAnswer bool
}

func (*suspension) Error() string { return "suspended" }

func (s *suspension) join(other *suspension) *suspension {
	if s == nil {
		return other
	}
	return &suspension{earlier(s.wakeAt, other.wakeAt), s.onTimer || other.onTimer, s.onAnswer || other.onAnswer}
}

// A halt unwinds a run that was cancelled or stopped.
type halt struct {
	status journal.Status
	reason string
}

func (h *halt) Error() string { return h.reason }

// An expiry unwinds the steps inside a timeout that ran out. It becomes a
// failure at the step that set the timeout.
type expiry struct {
	// cancels marks the end of a fan-out whose first failure has come.
	cancels bool
	clock   journal.Path
	message string
	final   bool
}

func (e *expiry) Error() string { return e.message }

func (e *expiry) failure(path journal.Path) *journal.Failure {
	return &journal.Failure{Kind: journal.Ordinary, Step: path, Message: e.message, TimedOut: true, Final: e.final}
}

// isTransient reports whether err leaves the step to be walked again.
func isTransient(err error) bool {
	_, suspended := errors.AsType[*suspension](err)
	return suspended || errors.Is(err, errInterrupted) || errors.Is(err, errReplayed)
}

func isFailure(err error) bool {
	_, ok := errors.AsType[*journal.Failure](err)
	return ok
}

// isFailing is also true inside a timeout that has run out.
func isFailing(err error) bool {
	_, expired := errors.AsType[*expiry](err)
	return expired || isFailure(err)
}

// cause returns why ctx ended, or nil. A timeout is recorded at the moment that
// it first affects a step, so that replay knows who won the race.
func (r *run) cause(ctx context.Context) error {
	if ctx.Err() == nil {
		return nil
	}
	if r.alive.Err() != nil {
		return errInterrupted
	}
	err := context.Cause(ctx)
	if e, ok := errors.AsType[*expiry](err); ok {
		r.log.once(journal.Expire, e.clock, 0, journal.Body{Text: e.message})
	}
	return err
}

const longestMessage = 4000

// failure turns an error of the step at path into a failure, safe to show.
func (r *run) failure(path journal.Path, err error) *journal.Failure {
	message := r.Secrets.Text(err.Error()) // before the cut, which could split a secret
	if len(message) > longestMessage {
		message = message[:longestMessage] + "…"
	}
	failure := &journal.Failure{Kind: journal.Ordinary, Step: path, Message: strings.ToValidUTF8(message, "\uFFFD")}
	if coded, ok := errors.AsType[*program.Error](err); ok {
		failure.Code, failure.Final = coded.Code, coded.Final
	}
	return failure
}

func (r *run) failuref(path journal.Path, format string, args ...any) *journal.Failure {
	return r.failure(path, fmt.Errorf(format, args...))
}

// ending returns the record of an attempt's end. err is not transient.
func ending(y yield, path journal.Path, err error) journal.Body {
	body := journal.Body{Status: journal.Completed, Outputs: y.outputs, Digest: y.digest, Message: y.message, Kept: y.kept}
	if err != nil {
		body.Key = y.key
	}
	if failure, ok := errors.AsType[*journal.Failure](err); ok {
		body.Status, body.Failure = journal.Failed, failure
	} else if e, ok := errors.AsType[*expiry](err); ok {
		if body.Status, body.Expired = journal.Failed, e.clock; e.cancels {
			body.Status = journal.Cancelled
		}
		body.Failure = e.failure(path)
	} else if h, ok := errors.AsType[*halt](err); ok {
		body.Status, body.Text = h.status, h.reason
	}
	return body
}

// exitOf is the inverse of ending.
func exitOf(body journal.Body) error {
	switch {
	case body.Expired != "":
		return &expiry{cancels: body.Status == journal.Cancelled, clock: body.Expired, message: body.Failure.Message, final: body.Failure.Final}
	case body.Failure != nil:
		return body.Failure
	case body.Status == journal.Cancelled, body.Status == journal.Stopped:
		return &halt{status: body.Status, reason: body.Text}
	}
	return nil
}
