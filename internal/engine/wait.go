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

// shortWait is the longest timer that is cheaper to sit through than to park
// and replay.
const shortWait = time.Second

func (r *run) sleep(v visit, b *program.Sleep) outside {
	return outside{
		inputs: b.For,
		perform: func(ctx context.Context, _ string) (yield, error) {
			wait := r.openWait(v.work(), journal.Body{Name: journal.ForTimer}, b.For)
			if err := r.sleepUntil(ctx, wait.Until); err != nil {
				return yield{}, err
			}
			return yield{outputs: map[string]any{}}, nil
		},
		rehearse: func() (string, map[string]any) { return "sleep for " + b.For.String(), map[string]any{} },
	}
}

func (r *run) sleepUntil(ctx context.Context, due time.Time) error {
	left := time.Until(due)
	if left > 0 && left <= shortWait {
		select {
		case <-time.After(left):
			return nil
		case <-ctx.Done():
		}
	}
	if err := r.cause(ctx); err != nil || left <= 0 {
		return err
	}
	return &suspension{wakeAt: due, onTimer: true}
}

// openWait records a wait when the walk first comes to it, fixing its deadline.
func (r *run) openWait(path journal.Path, wait journal.Body, limit time.Duration) *journal.Record {
	if limit > 0 {
		wait.Until = time.Now().Add(limit).UTC().Truncate(time.Microsecond)
	}
	return r.log.once(journal.Wait, path, 0, wait)
}

func hasPassed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

func (r *run) approval(v visit, b *program.Approval) (outside, error) {
	prompt, err := evaluate(r, v, b.Prompt)
	if err != nil {
		return outside{}, err
	}
	shown, err := evaluate(r, v, b.Show)
	if err != nil {
		return outside{}, err
	}
	return outside{
		inputs: journal.Body{Text: prompt, Outputs: shown},
		perform: func(ctx context.Context, _ string) (yield, error) {
			decision, err := r.ask(ctx, v.work(), journal.Body{Name: journal.ForApproval, Text: prompt, Outputs: shown, Choices: b.Approvers}, b.Timeout)
			if err != nil {
				return yield{}, err
			}
			return r.obey(v, b, decision)
		},
		rehearse: func() (string, map[string]any) {
			return "ask for approval: " + prompt, map[string]any{"approved": true, "who": "", "note": ""}
		},
	}, nil
}

// ask returns the decision on a question, or suspends until there is one. When
// time runs out the run posts a lapse to its own inbox, which takes one message
// for each question, so a late decision and the lapse cannot both count.
func (r *run) ask(ctx context.Context, path journal.Path, question journal.Body, limit time.Duration) (journal.Message, error) {
	wait := r.openWait(path, question, limit)
	if _, decided := r.inbox.decision(path); !decided && hasPassed(wait.Until) {
		err := r.inbox.journal.Post(context.WithoutCancel(ctx), journal.Message{Request: journal.Lapse, Wait: path})
		if err != nil && !errors.Is(err, journal.ErrDecided) {
			r.log.fail(err)
		}
		r.readInbox()
	}
	decision, decided := r.inbox.decision(path)
	if decision.Request == journal.Lapse {
		decision.Time = wait.Until // however late it was noticed
	}
	if decided && inTime(ctx, decision.Time) {
		return decision, nil
	}
	return journal.Message{}, r.waitForAnswer(ctx, wait)
}

func (r *run) waitForAnswer(ctx context.Context, wait *journal.Record) error {
	if err := r.cause(ctx); err != nil {
		return err
	}
	return &suspension{wakeAt: wait.Until, onAnswer: wait.Name != journal.ForInput}
}

func (r *run) obey(v visit, b *program.Approval, decision journal.Message) (yield, error) {
	if decision.Request == journal.Lapse && b.Lapses {
		return yield{outputs: map[string]any{"approved": false, "who": "timeout", "lapsed": true}}, nil
	} else if decision.Request == journal.Lapse {
		return yield{}, r.timedOut(v, "nobody decided", b.Timeout)
	}
	approved := decision.Request == journal.Approve
	outputs := map[string]any{"approved": approved, "who": decision.Who, "note": decision.Note}
	y, stops := yield{outputs: outputs}, b.StopOnReject
	if b.Open && decision.Choice != "" {
		outputs["choice"], stops = string(decision.Choice), decision.Choice == journal.Stop
	}
	if approved || !stops {
		return y, nil
	}
	return y, r.halt(v, journal.Stopped, fmt.Sprintf("step %q was rejected", v.path.ID()))
}

// halt ends the whole run from the step at v. A hook or a compensation only fails.
func (r *run) halt(v visit, status journal.Status, reason string) error {
	if v.aside {
		return r.failuref(v.path, "%s", reason)
	}
	stop := &halt{status: status, reason: reason}
	if r.work.Err() == nil {
		r.log.once(journal.Halt, "", 0, journal.Body{Status: status, Text: reason})
		r.stop(stop)
		r.inbox.stir()
	}
	return stop
}

func (r *run) timedOut(v visit, what string, limit time.Duration) error {
	failure := r.failuref(v.path, "timed out: %s within %s", what, limit)
	failure.TimedOut = true
	return failure
}

func (r *run) await(v visit, b *program.Await) (outside, error) {
	event, err := evaluate(r, v, b.Event)
	if err != nil {
		return outside{}, err
	}
	events := append([]string{event}, b.Others...)
	event = strings.Join(events, " or ")
	return outside{
		inputs: event,
		perform: func(ctx context.Context, _ string) (yield, error) {
			wait := r.openWait(v.work(), journal.Body{Name: journal.ForEvent, Text: event, Choices: events}, b.Timeout)
			lapsed := hasPassed(wait.Until)
			if lapsed {
				r.readInbox() // a signal sent in time counts, even if its bell is late
			}
			counts := func(m journal.Message) bool {
				return inTime(ctx, m.Time) && (wait.Until.IsZero() || !m.Time.After(wait.Until))
			}
			if signal, ok := r.inbox.take(v.work(), events, counts); ok {
				return yield{outputs: map[string]any{"event": signal.Event, "payload": signal.Payload}, message: signal.Seq}, nil
			}
			switch {
			case !lapsed || !inTime(ctx, wait.Until):
				return yield{}, r.waitForAnswer(ctx, wait)
			case b.Lapses:
				return yield{outputs: map[string]any{"event": nil, "payload": nil}}, nil
			}
			return yield{}, r.timedOut(v, "no "+event+" event came", b.Timeout)
		},
		rehearse: func() (string, map[string]any) {
			return "wait for the event " + event, map[string]any{"event": events[0], "payload": nil}
		},
	}, nil
}
