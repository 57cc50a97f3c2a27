package store

import (
	"context"
	"fmt"
)

// A blob is a large value, stored once however many records refer to it.
type blob struct {
	name string
	data []byte
}

func (s *Store) blobName(content []byte, sealed bool) string {
	if sealed {
		return s.key.Name(content) + ".sealed"
	}
	return s.key.Name(content)
}

func (t *tx) putBlob(b blob) error {
	_, err := t.exec(`INSERT INTO blobs (name, data) VALUES ($1, $2) ON CONFLICT (name) DO NOTHING`, b.name, b.data)
	return err
}

func (s *Store) readBlob(ctx context.Context, name string, sealed bool) ([]byte, error) {
	var data []byte
	if err := s.db.QueryRowContext(ctx, `SELECT data FROM blobs WHERE name = $1`, name).Scan(&data); err != nil {
		return nil, fmt.Errorf("blob %s: %w", name, err)
	}
	if sealed {
		return s.key.Open(data)
	}
	return data, nil
}
