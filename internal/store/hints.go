package store

import (
	"context"
	"time"
)

// Hint returns when a hint expires, or the zero time if it is not set.
func (s *Store) Hint(ctx context.Context, name string) (time.Time, error) {
	var expires int64
	err := s.db.QueryRowContext(ctx, `SELECT coalesce(max(expires_at), 0) FROM hints WHERE name = $1 AND expires_at > $2`,
		s.key.Name([]byte(name)), toMicros(time.Now())).Scan(&expires)
	return fromMicros(expires), err
}

// SetHint remembers name for a time, unless it is set for longer. Only its hash is stored.
func (s *Store) SetHint(name string, keep time.Duration) error {
	return s.writer.do(func(t *tx) error {
		_, err := t.exec(`INSERT INTO hints (name, expires_at) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at WHERE excluded.expires_at > hints.expires_at`,
			s.key.Name([]byte(name)), toMicros(time.Now().Add(keep)))
		return err
	})
}
