package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
)

// The writer commits everything that is queued in one transaction, so a sync is
// shared by all the runs that are ready for one. It has no goroutine: whoever
// waits for a write takes a turn at committing, and a lone run pays for no
// hand-over.
type writer struct {
	turn    chan struct{} // held while committing
	tx      tx
	commits atomic.Int64

	mu    sync.Mutex
	queue []*write
}

// A write is one caller's share of a transaction.
type write struct {
	// apply may be called more than once, each time in a new transaction.
	apply func(*tx) error
	// failed, if set, hears of an error before any later write is applied.
	failed func(error)
	done   chan struct{}
	err    error
}

// A refusal is an error from a write that changed nothing, and so need not
// disturb the others in its transaction.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func newWriter(ctx context.Context, db *sql.DB) (*writer, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &writer{turn: make(chan struct{}, 1), tx: tx{conn: conn, prepared: map[string]*sql.Stmt{}}}, nil
}

// do applies a write, and returns once it is durable.
func (w *writer) do(apply func(*tx) error) error { return w.enqueue(apply, nil)() }

func (w *writer) enqueue(apply func(*tx) error, failed func(error)) (wait func() error) {
	mine := &write{apply: apply, failed: failed, done: make(chan struct{})}
	w.mu.Lock()
	w.queue = append(w.queue, mine)
	w.mu.Unlock()
	return func() error {
		select {
		case <-mine.done:
		case w.turn <- struct{}{}:
			select {
			case <-mine.done:
			default:
				w.commitQueue()
			}
			<-w.turn
		}
		return mine.err
	}
}

func (w *writer) commitQueue() {
	w.mu.Lock()
	batch := w.queue
	w.queue = nil
	w.mu.Unlock()

	if w.commit(batch) != nil {
		// One write may have spoiled the transaction, so each gets its own.
		for i, alone := range batch {
			if err := w.commit(batch[i : i+1]); err != nil {
				alone.err = fmt.Errorf("write to the database: %w", err)
				if alone.failed != nil {
					alone.failed(alone.err)
				}
			}
		}
	}
	for _, finished := range batch {
		close(finished.done)
	}
}

func (w *writer) commit(batch []*write) (err error) {
	if _, err := w.tx.exec(beginWrite); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_, _ = w.tx.exec(`ROLLBACK`) // some errors have rolled back already
		}
	}()
	for _, each := range batch {
		each.err = each.apply(&w.tx)
		if _, refused := errors.AsType[refusal](each.err); each.err != nil && !refused {
			return each.err
		}
	}
	if _, err = w.tx.exec(`COMMIT`); err == nil {
		w.commits.Add(1)
	}
	return err
}

func (w *writer) close() error {
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	var errs []error
	for _, statement := range w.tx.prepared {
		errs = append(errs, statement.Close())
	}
	return errors.Join(append(errs, w.tx.conn.Close())...)
}

// Commits counts the transactions, and so the syncs, since the store was opened.
func (s *Store) Commits() int64 { return s.writer.commits.Load() }

// tx is the writer's connection. A write is never abandoned half-way, so its
// methods take no context.
type tx struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

func (t *tx) prepare(statement string) (*sql.Stmt, error) {
	if prepared, ok := t.prepared[statement]; ok {
		return prepared, nil
	}
	prepared, err := t.conn.PrepareContext(context.Background(), statement)
	if err == nil {
		t.prepared[statement] = prepared
	}
	return prepared, err
}

// exec reports whether the statement changed any row.
func (t *tx) exec(statement string, args ...any) (changed bool, err error) {
	prepared, err := t.prepare(statement)
	if err != nil {
		return false, err
	}
	result, err := prepared.ExecContext(context.Background(), args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

// get scans the one row that the statement gives.
func (t *tx) get(statement string, args []any, dest ...any) error {
	prepared, err := t.prepare(statement)
	if err != nil {
		return err
	}
	return prepared.QueryRowContext(context.Background(), args...).Scan(dest...)
}
