package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A row is a record, ready to be inserted. Rows are made by the run that owns
// them, so that the writer spends its turn on SQL alone.
type row struct {
	*journal.Record
	body, sealed []byte
	blobs        []blob
}

// storedBody is the JSON in a row.
type storedBody struct {
	journal.Body
	apart
}

func (s *Store) packRecords(records []journal.Record) ([]row, error) {
	rows := make([]row, len(records))
	for i := range records {
		r := &rows[i]
		r.Record = &records[i]
		var err error
		if r.body, err = s.pack(r, r.Public().Body, false); err == nil && r.Masked != nil {
			r.sealed, err = s.pack(r, r.Body, true)
		}
		if err != nil {
			return nil, fmt.Errorf("encode the record of %s: %w", r.Path, err)
		}
	}
	return rows, nil
}

func (s *Store) pack(r *row, body journal.Body, sealed bool) ([]byte, error) {
	stored := storedBody{Body: body}
	stored.Meters = nil // they have counted it
	if value.Size(body.Outputs) >= largeValue {
		p := packer{store: s, sealed: sealed, blobs: &r.blobs}
		var err error
		if stored.Outputs, stored.apart, err = p.pack(body.Outputs); err != nil {
			return nil, err
		}
	}
	data, err := value.Encode(&stored)
	return s.sealIf(sealed, data), err
}

func (s *Store) sealIf(sealed bool, data []byte) []byte {
	if sealed {
		return s.key.Seal(data)
	}
	return data
}

func (l *Lease) insert(t *tx, rows []row) error {
	for _, r := range rows {
		owned, err := t.exec(`INSERT INTO records (run, seq, kind, path, attempt, at, body, sealed)
			SELECT id, $1, $2, $3, $4, $5, $6, $7 FROM runs WHERE id = $8 AND epoch = $9`,
			r.Seq, string(r.Kind), string(r.Path), int64(r.Attempt), toMicros(r.Time), r.body, r.sealed, l.id, l.epoch)
		if err != nil {
			return err
		}
		if !owned {
			return refusal{ErrFenced}
		}
		if err := l.meter(t, r.Record); err != nil {
			return err
		}
		for _, large := range r.blobs {
			if err := t.putBlob(large); err != nil {
				return err
			}
		}
	}
	return nil
}

// Records returns the records of a run that follow the one numbered after, masked.
func (s *Store) Records(ctx context.Context, id string, after int64) ([]journal.Record, error) {
	return s.records(ctx, id, after, false)
}

// Unsealed returns a run's journal as replay needs it, secrets included.
func (s *Store) Unsealed(ctx context.Context, id string) ([]journal.Record, error) {
	return s.records(ctx, id, 0, true)
}

func (s *Store) records(ctx context.Context, id string, after int64, unseal bool) ([]journal.Record, error) {
	type packed struct {
		apart
		index  int
		sealed bool
	}
	var records []journal.Record
	var large []packed
	err := s.query(ctx, func(rows *sql.Rows) error {
		var rec journal.Record
		var at int64
		var data, sealed sql.RawBytes
		err := rows.Scan(&rec.Seq, &rec.Kind, &rec.Path, &rec.Attempt, &at, &data, &sealed)
		isSealed := unseal && len(sealed) > 0
		if err == nil && isSealed {
			data, err = s.key.Open(sealed)
		}
		var stored storedBody
		if err == nil {
			err = value.Decode(data, &stored)
		}
		if stored.Blob != "" || stored.Texts != nil {
			large = append(large, packed{stored.apart, len(records), isSealed})
		}
		rec.Time, rec.Body = fromMicros(at), stored.Body
		records = append(records, rec)
		return err
	}, `SELECT seq, kind, path, attempt, at, body, sealed FROM records WHERE run = $1 AND seq > $2 ORDER BY seq`, id, after)

	// Blobs are read once the rows are closed, so that one connection is enough.
	u := unpacker{store: s, texts: map[string]string{}}
	for i := 0; i < len(large) && err == nil; i++ {
		rec := &records[large[i].index]
		rec.Outputs, err = u.unpack(ctx, rec.Outputs, large[i].apart, large[i].sealed)
	}
	if err != nil {
		return nil, fmt.Errorf("read the journal of run %s: %w", id, err)
	}
	return records, nil
}
