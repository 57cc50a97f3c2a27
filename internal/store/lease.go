package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// ErrFenced refuses a write from a process that no longer owns the run.
var ErrFenced = errors.New("another process has taken over the run")

// A Lease is the ownership of one run, and the way to its journal.
type Lease struct {
	store *Store
	id    string
	epoch int64
	was   journal.Status
	fresh bool // nothing is stored for the run but its row
	bell  chan struct{}
	// broken is the error of a lost write. Only the writer touches it. A later
	// write would leave a hole in the journal, so none is made.
	broken error
}

// Was returns the run's status when the lease was taken.
func (l *Lease) Was() journal.Status { return l.was }

// Records returns the run's journal, unmasked.
func (l *Lease) Records(ctx context.Context) ([]journal.Record, error) {
	if l.fresh {
		return nil, nil
	}
	return l.store.Unsealed(ctx, l.id)
}

// Messages returns the messages that follow the one numbered after.
func (l *Lease) Messages(ctx context.Context, after int64) ([]journal.Message, error) {
	if l.fresh {
		l.fresh = false // any message that has come will ring the bell
		return nil, nil
	}
	return l.store.Messages(ctx, l.id, after)
}

// Post leaves a message in the run's own inbox.
func (l *Lease) Post(_ context.Context, m journal.Message) error {
	_, err := l.store.Post(l.id, m)
	return err
}

// Bell receives when there may be a new message.
func (l *Lease) Bell() <-chan struct{} { return l.bell }

// Append queues records behind all earlier ones; wait returns once they are durable.
func (l *Lease) Append(records []journal.Record) (wait func() error) {
	rows, err := l.store.packRecords(records)
	return l.write(func(t *tx) error {
		if err != nil {
			return err
		}
		return l.insert(t, rows)
	})
}

func (l *Lease) write(apply func(*tx) error) (wait func() error) {
	return l.store.writer.enqueue(func(t *tx) error {
		if l.broken != nil {
			return refusal{l.broken}
		}
		return apply(t)
	}, func(err error) { l.broken = err })
}

// Settle stores the run's state and, unless told to hold it, gives the run up.
// It refuses to park a run that has unread messages, with [journal.ErrUnread].
func (l *Lease) Settle(state journal.State, hold bool) error {
	outputs, err := value.Encode(state.Outputs)
	if err != nil {
		return err
	}
	var owner string
	if hold {
		owner = l.store.owner.id
	}
	ended := sql.NullInt64{Int64: toMicros(time.Now()), Valid: state.Status.Ended()}
	parking := state.Status == journal.Waiting || state.Status == journal.Paused
	read := sql.NullInt64{Int64: state.Read, Valid: parking}
	err = l.write(func(t *tx) error {
		settled, err := t.exec(`UPDATE runs SET status = $1, owner = $2, outputs = $3, error = $4, wake_at = $5, ended_at = $6
			WHERE id = $7 AND epoch = $8 AND mail = coalesce($9, mail)`,
			string(state.Status), owner, outputs, state.Error, toMicros(state.WakeAt), ended, l.id, l.epoch, read)
		if err != nil || settled {
			return err
		}
		var epoch int64
		if err := t.get(`SELECT epoch FROM runs WHERE id = $1`, []any{l.id}, &epoch); err != nil {
			return err
		}
		if epoch != l.epoch {
			return refusal{ErrFenced}
		}
		return refusal{journal.ErrUnread}
	})()
	if !errors.Is(err, journal.ErrUnread) && (err != nil || !hold) {
		l.store.bells.remove(l)
	}
	return err
}

// Abandon leaves a run interrupted, even if its journal has failed. A daemon takes
// it up again at the given time, if any.
func (l *Lease) Abandon(until time.Time) error {
	l.store.bells.remove(l)
	return l.store.writer.do(func(t *tx) error {
		_, err := t.exec(`UPDATE runs SET status = 'interrupted', owner = '', wake_at = $1
			WHERE id = $2 AND epoch = $3 AND owner <> ''`, toMicros(until), l.id, l.epoch)
		return err
	})
}
