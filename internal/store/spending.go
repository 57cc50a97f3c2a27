package store

import (
	"context"
	"time"

	"github.com/baton/baton/internal/journal"
)

// meter counts a record's usage in the commit that stores the record, so that no
// crash can count a call twice or not at all.
func (l *Lease) meter(t *tx, rec *journal.Record) error {
	u := rec.Usage
	if u.Calls == 0 {
		return nil
	}
	for _, meter := range append([]string{journal.RunMeter(l.id)}, rec.Meters...) {
		_, err := t.exec(`INSERT INTO spending (meter, second, sent, received, unpriced, cost) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (meter, second) DO UPDATE SET sent = spending.sent + excluded.sent, received = spending.received + excluded.received,
				unpriced = spending.unpriced + excluded.unpriced, cost = spending.cost + excluded.cost`,
			l.store.key.Name([]byte(meter)), rec.Time.Unix(), u.Sent(), u.OutputTokens, u.Unpriced, int64(u.Cost))
		if err != nil {
			return err
		}
	}
	return nil
}

// Spent sums what a meter has counted from the second of since on. It does not
// count calls, and gives cached tokens as input.
func (s *Store) Spent(ctx context.Context, meter string, since time.Time) (journal.Usage, error) {
	var u journal.Usage
	err := s.db.QueryRowContext(ctx, `SELECT coalesce(sum(sent), 0), coalesce(sum(received), 0), coalesce(sum(unpriced), 0), coalesce(sum(cost), 0)
		FROM spending WHERE meter = $1 AND second >= $2`, s.key.Name([]byte(meter)), since.Unix()).
		Scan(&u.InputTokens, &u.OutputTokens, &u.Unpriced, &u.Cost)
	return u, err
}
