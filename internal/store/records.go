package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// largeBody is the size from which a record's outputs are stored as a blob.
const largeBody = 16 << 10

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
	// Blob names the outputs, if they are stored apart.
	Blob string `json:"blob,omitempty"`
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
	if value.Size(body.Outputs) >= largeBody {
		outputs, err := value.Encode(body.Outputs)
		if err != nil {
			return nil, err
		}
		large := blob{name: s.blobName(outputs, sealed), data: s.sealIf(sealed, outputs)}
		stored.Outputs, stored.Blob, r.blobs = nil, large.name, append(r.blobs, large)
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
	type apart struct {
		index  int
		name   string
		sealed bool
	}
	var records []journal.Record
	var large []apart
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
		if stored.Blob != "" {
			large = append(large, apart{len(records), stored.Blob, isSealed})
		}
		rec.Time, rec.Body = fromMicros(at), stored.Body
		records = append(records, rec)
		return err
	}, `SELECT seq, kind, path, attempt, at, body, sealed FROM records WHERE run = $1 AND seq > $2 ORDER BY seq`, id, after)

	decoded := map[string]any{}
	for _, each := range large {
		outputs, seen := decoded[each.name]
		if err == nil && !seen {
			var data []byte
			if data, err = s.readBlob(ctx, each.name, each.sealed); err == nil {
				err = value.Decode(data, &outputs)
			}
		}
		records[each.index].Outputs, decoded[each.name] = outputs, outputs
	}
	if err != nil {
		return nil, fmt.Errorf("read the journal of run %s: %w", id, err)
	}
	return records, nil
}
