package store

import (
	"context"
	"database/sql"
	"sync"
	"time"
)

// pollEvery bounds how long a message from another process goes unnoticed.
const pollEvery = 50 * time.Millisecond

// bells tells the runs that this process owns when they have mail. One query
// serves them all.
type bells struct {
	store   *Store
	stop    context.CancelFunc
	polling sync.WaitGroup

	mu   sync.Mutex
	hung map[string]*bell
}

type bell struct {
	lease *Lease
	rung  int64 // the last message that it rang for
}

func newBells(s *Store) *bells {
	ctx, stop := context.WithCancel(context.Background())
	b := &bells{store: s, stop: stop, hung: map[string]*bell{}}
	b.polling.Go(func() {
		ticker := time.NewTicker(pollEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				b.poll(context.WithoutCancel(ctx))
			case <-ctx.Done():
				return
			}
		}
	})
	return b
}

func (b *bells) hang(l *Lease) {
	l.bell = make(chan struct{}, 1)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hung[l.id] = &bell{lease: l}
}

func (b *bells) remove(l *Lease) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if hung, ok := b.hung[l.id]; ok && hung.lease == l {
		delete(b.hung, l.id)
	}
}

func (b *bells) ring(id string, mail int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if hung, ok := b.hung[id]; ok && mail > hung.rung {
		hung.rung = mail
		select {
		case hung.lease.bell <- struct{}{}:
		default:
		}
	}
}

func (b *bells) poll(ctx context.Context) {
	b.mu.Lock()
	idle := len(b.hung) == 0
	b.mu.Unlock()
	if idle {
		return
	}
	// If this fails the next poll tries again, and parking checks the inbox itself.
	_ = b.store.query(ctx, func(rows *sql.Rows) error {
		var id string
		var mail int64
		err := rows.Scan(&id, &mail)
		b.ring(id, mail)
		return err
	}, `SELECT id, mail FROM runs WHERE owner = $1 AND ended_at IS NULL AND mail > 0`, b.store.owner.id)
}

func (b *bells) close() {
	b.stop()
	b.polling.Wait()
}
