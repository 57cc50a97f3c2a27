package app

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// Answering or controlling a run leaves a message in its inbox. If the run is in
// nobody's hands, this process then carries it; otherwise the operation returns
// once the owner has read the message.

const (
	// pollEvery is how often another process's progress is looked at.
	pollEvery = 25 * time.Millisecond
	// slowRounds is the number of polls after which the caller is told why it waits.
	slowRounds = 120
)

func (a *App) post(ctx context.Context, id string, message journal.Message) (int64, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return 0, err
	}
	seq, err := s.Post(id, message)
	if errors.Is(err, store.ErrEnded) {
		row, err := s.Run(ctx, id)
		if err != nil {
			return 0, err
		}
		return 0, endedError(id, row.Status)
	} else if errors.Is(err, journal.ErrDecided) {
		return 0, &Refusal{Conflict, err}
	}
	return seq, err
}

func (a *App) deliver(ctx context.Context, id string, w Watcher, messages ...journal.Message) (err error) {
	r := receipt{run: id, cancels: messages[0].Request == journal.Cancel}
	for _, message := range messages {
		if r.message, err = a.post(ctx, id, message); err != nil {
			return err
		}
	}
	for round := 0; ; round++ {
		// The owner may die at any moment, so each round tries to take its place.
		err := a.Continue(ctx, id, w)
		_, owned := errors.AsType[*store.OwnedError](err)
		if owned = owned || isForeign(err); isForeign(err) && round == slowRounds {
			w.notice("the request is stored, but " + err.Error())
			return nil
		} else if owned && round == slowRounds {
			w.notice("the request is stored; waiting, because " + err.Error())
		} else if !owned && (err != nil || !r.cancels || a.daemon == nil || a.daemon.IsStopping()) {
			return err
		}
		select {
		case <-ctx.Done():
			return nil // the message stands
		case <-time.After(pollEvery):
		}
		if done, err := r.isDone(context.WithoutCancel(ctx), a.store); done || err != nil {
			return err
		}
	}
}

// A receipt follows a message that somebody else is to act on.
type receipt struct {
	run     string
	message int64
	cancels bool

	seen int64 // the last record that was looked at
	read bool
}

// isDone reports whether the message has been read. A cancel must also have ended
// the run, unless one of its stop hooks has parked it.
func (r *receipt) isDone(ctx context.Context, s *store.Store) (bool, error) {
	records, err := s.Records(ctx, r.run, r.seen)
	for _, rec := range records {
		r.seen, r.read = rec.Seq, r.read || rec.Kind == journal.Mail && rec.Message >= r.message
	}
	if err != nil || !r.cancels {
		return r.read, err
	}
	run, err := s.Run(ctx, r.run)
	return run.Status.Ended() || r.read && run.Status == journal.Waiting && !run.Owned, err
}
