// Package store keeps runs, their journals and their inboxes in a database.
// All of Baton's SQL is here, in the dialect that SQLite and PostgreSQL share;
// what is particular to SQLite is in sqlite.go.
//
// Any number of processes may open one data directory.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/baton/baton/internal/secret"
)

// A Store is an open data directory. It is safe for concurrent use.
type Store struct {
	db     *sql.DB
	writer *writer
	key    *secret.Key
	owner  *owner
	bells  *bells
	pinned sync.Map // the names of the sources that are known to be stored
}

// Open opens the data directory, creating or migrating it as needed. keyFile
// holds the key that seals secrets.
func Open(ctx context.Context, dir, keyFile string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	db, err := openSQLite(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open the database in %s: %w", dir, err)
	}
	s := &Store{db: db, owner: newOwner(filepath.Join(dir, "owners"))}
	if s.key, err = s.loadKey(ctx, keyFile); err == nil {
		s.writer, err = newWriter(ctx, db)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.bells = newBells(s)
	return s, nil
}

// Close gives up every run that this process still owns.
func (s *Store) Close() error {
	s.bells.close()
	return errors.Join(s.writer.close(), s.db.Close(), s.owner.close())
}

// Digest names data without revealing it.
func (s *Store) Digest(data []byte) string { return s.key.Name(data) }

func (s *Store) loadKey(ctx context.Context, path string) (*secret.Key, error) {
	key, err := secret.ReadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	var used bool
	if err := s.db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM runs) OR EXISTS (SELECT 1 FROM documents)`).Scan(&used); err != nil {
		return nil, err
	}
	// A new key would silently cut off every stored run.
	if !used {
		if err := secret.WriteKey(path); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, fmt.Errorf("create the key: %w", err)
		}
	}
	if key, err = secret.ReadKey(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the key that seals the stored runs is missing: restore %s, or set BATON_KEY_FILE", path)
	}
	return key, err
}

// query runs a statement and calls scan for each row.
func (s *Store) query(ctx context.Context, scan func(*sql.Rows) error, statement string, args ...any) error {
	return query(ctx, s.db, scan, statement, args...)
}

// A querier is the pool of readers, or the writer's connection.
type querier interface {
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
}

func query(ctx context.Context, from querier, scan func(*sql.Rows) error, statement string, args ...any) error {
	rows, err := from.QueryContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func toMicros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func fromMicros(n int64) time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.UnixMicro(n).UTC()
}
