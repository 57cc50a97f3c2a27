package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// Post leaves a message in a run's inbox, and returns its number. It fails with
// [ErrEnded], or with [journal.ErrDecided] for a second decision on one wait.
func (s *Store) Post(id string, m journal.Message) (seq int64, err error) {
	err = s.writer.do(func(t *tx) (err error) {
		seq, err = s.post(t, id, m)
		return err
	})
	if err == nil {
		s.bells.ring(id, seq)
	}
	return seq, err
}

func (s *Store) post(t *tx, id string, m journal.Message) (seq int64, err error) {
	body, err := value.Encode(m)
	if err != nil {
		return 0, err
	}
	var decided bool
	err = t.get(`SELECT EXISTS (SELECT 1 FROM messages WHERE run = $1 AND wait = $2 AND wait <> '')`, []any{id, string(m.Wait)}, &decided)
	if err != nil {
		return 0, err
	} else if decided {
		return 0, refusal{journal.ErrDecided}
	}
	// A parked run is due at once, in case the sender dies before advancing it.
	now := toMicros(time.Now())
	err = t.get(`UPDATE runs SET mail = mail + 1, wake_at = $1 WHERE id = $2 AND ended_at IS NULL RETURNING mail`, []any{now, id}, &seq)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, refusal{ErrEnded}
	} else if err != nil {
		return 0, err
	}
	// It is always sealed, because only the run knows what its secrets are.
	_, err = t.exec(`INSERT INTO messages (run, seq, wait, at, body) VALUES ($1, $2, $3, $4, $5)`, id, seq, string(m.Wait), now, s.key.Seal(body))
	return seq, err
}

// Messages returns the messages in a run's inbox that follow the one numbered after.
func (s *Store) Messages(ctx context.Context, id string, after int64) ([]journal.Message, error) {
	var messages []journal.Message
	err := s.query(ctx, func(rows *sql.Rows) error {
		var m journal.Message
		var at int64
		var sealed []byte
		if err := rows.Scan(&m.Seq, &at, &sealed); err != nil {
			return err
		}
		body, err := s.key.Open(sealed)
		if err == nil {
			err = value.Decode(body, &m)
		}
		m.Time = fromMicros(at)
		messages = append(messages, m)
		return err
	}, `SELECT seq, at, body FROM messages WHERE run = $1 AND seq > $2 ORDER BY seq`, id, after)
	return messages, err
}
