package store

import (
	"context"
	"time"
)

// HasHint reports whether a hint is set and has not expired.
func (s *Store) HasHint(ctx context.Context, name string) (bool, error) {
	var set bool
	err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM hints WHERE name = $1 AND expires_at > $2)`,
		s.key.Name([]byte(name)), toMicros(time.Now())).Scan(&set)
	return set, err
}

// SetHint remembers name for a time. Only its hash is stored.
func (s *Store) SetHint(name string, keep time.Duration) error {
	return s.writer.do(func(t *tx) error {
		_, err := t.exec(`INSERT INTO hints (name, expires_at) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at`,
			s.key.Name([]byte(name)), toMicros(time.Now().Add(keep)))
		return err
	})
}
