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
	pollEvery  = 25 * time.Millisecond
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
	var seq int64
	for _, message := range messages {
		if seq, err = a.post(ctx, id, message); err != nil {
			return err
		}
	}
	cancels := messages[0].Request == journal.Cancel
	for after, round := int64(0), 0; ; round++ {
		// The owner may die at any moment, so each round tries to take its place.
		err := a.Continue(ctx, id, w)
		_, owned := errors.AsType[*store.OwnedError](err)
		switch {
		case ctx.Err() != nil && errors.Is(err, ctx.Err()):
			return nil // the message stands
		case !owned && (err != nil || !cancels || a.daemon == nil || a.hasEnded(ctx, id)):
			return err
		case owned && round == slowRounds:
			w.notice("the request is stored; waiting, because " + err.Error())
		}
		if !cancels {
			var read bool
			if read, after, err = a.hasRead(context.WithoutCancel(ctx), id, seq, after); read || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollEvery):
		}
	}
}

func (a *App) hasEnded(ctx context.Context, id string) bool {
	run, err := a.store.Run(ctx, id)
	return err == nil && run.Status.Ended()
}

// hasRead looks through the records that follow after for the receipt of a message.
func (a *App) hasRead(ctx context.Context, id string, seq, after int64) (read bool, last int64, err error) {
	records, err := a.store.Records(ctx, id, after)
	for _, rec := range records {
		read, after = read || rec.Kind == journal.Mail && rec.Message >= seq, rec.Seq
	}
	return read, after, err
}
