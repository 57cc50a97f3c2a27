package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// Answering or controlling a run leaves a message in its inbox. If no live
// process owns the run, this one then carries it forward; otherwise it returns
// once the owner has read the message.

const (
	// pollEvery is how often another process's progress is looked at.
	pollEvery  = 25 * time.Millisecond
	slowRounds = 120
)

// reload compiles a stored run again, from its pin.
func (a *App) reload(ctx context.Context, id string) (engine.Run, error) {
	p, given, err := a.pinned(ctx, id)
	if err != nil {
		return engine.Run{}, err
	}
	l, err := a.compile(p)
	if err != nil {
		return engine.Run{}, err
	}
	return l.run(id, given), nil
}

func (a *App) claim(ctx context.Context, run engine.Run, w Watcher) error {
	s, err := a.Store(ctx)
	if err != nil {
		return err
	}
	lease, err := s.Claim(ctx, run.ID)
	if errors.Is(err, store.ErrEnded) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = a.carry(ctx, run, lease, w)
	return err
}

func (a *App) post(ctx context.Context, id string, message journal.Message) (int64, error) {
	s, err := a.Store(ctx)
	if err != nil {
		return 0, err
	}
	seq, err := s.Post(id, message)
	if errors.Is(err, store.ErrEnded) {
		row, _ := s.Run(ctx, id) // only for the wording
		return 0, endedError(id, row.Status)
	}
	return seq, err
}

func (a *App) deliver(ctx context.Context, id string, message journal.Message, w Watcher) error {
	run, err := a.reload(ctx, id)
	if err != nil {
		return err
	}
	seq, err := a.post(ctx, id, message)
	if err != nil {
		return err
	}
	for after, round := int64(0), 0; ; round++ {
		// The owner may die at any moment, so each round tries to take its place.
		err := a.claim(ctx, run, w)
		if _, owned := errors.AsType[*store.OwnedError](err); !owned {
			return err
		}
		if round == slowRounds && w.Stalls != nil {
			w.Stalls(err)
		}
		if message.Request != journal.Cancel {
			var read bool
			if read, after, err = a.hasRead(ctx, id, seq, after); read || err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil // the message stands
		case <-time.After(pollEvery):
		}
	}
}

// hasRead looks through the records that follow after for the receipt of a message.
func (a *App) hasRead(ctx context.Context, id string, seq, after int64) (read bool, last int64, err error) {
	s, err := a.Store(ctx)
	if err != nil {
		return false, after, err
	}
	records, err := s.Records(ctx, id, after)
	for _, rec := range records {
		read, after = read || rec.Kind == journal.Mail && rec.Message >= seq, rec.Seq
	}
	return read, after, err
}

func endedError(id string, status journal.Status) error {
	return fmt.Errorf("run %s has already ended: it is %s", id, status)
}
