package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// beginWrite takes the write lock at once. A transaction that read first could
// be refused later, with no way to wait.
const beginWrite = `BEGIN IMMEDIATE`

const databaseFile = "baton.db"

// Exists reports whether anything may have been stored in a data directory.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return !errors.Is(err, fs.ErrNotExist)
}

func openSQLite(ctx context.Context, dir string) (*sql.DB, error) {
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	// FULL syncs the log at each commit. NORMAL could forget finished work in a
	// power cut. A journal is appended to, so a cache of 512 KiB holds all that is hot.
	settings := url.Values{"_pragma": {"busy_timeout(60000)", "synchronous(FULL)", "cache_size(-512)"}}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: settings.Encode()}).String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4) // the writer's, and readers: each has a page cache
	db.SetMaxIdleConns(4)
	if err := migrate(ctx, db, path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// createPrivate makes the database file, whose mode SQLite gives to its others.
// It links the file into place, because closing any descriptor of an open
// database would drop this process's locks on it.
func createPrivate(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".db")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := file.Close(); err != nil {
		return err
	}
	if err := os.Link(file.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func migrate(ctx context.Context, db *sql.DB, path string) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	names, err := fs.Glob(files, "*.sql")
	if err != nil {
		return err
	}
	var version int
	// On a new database this fails, and the version is rightly zero.
	_ = db.QueryRowContext(ctx, `SELECT max(version_id) FROM schema_versions`).Scan(&version)
	if version == len(names) {
		return nil
	}
	if version > len(names) {
		return fmt.Errorf("it has format %d, from a newer Baton; this one reads up to %d", version, len(names))
	}

	// Neither the switch to WAL nor goose can wait for another process.
	lock, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files,
		goose.WithTableName("schema_versions"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
