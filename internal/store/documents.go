package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/baton/baton/internal/value"
)

// An Opener gives the store when it is first needed. Programs are compiled
// before the data directory is touched.
type Opener func(ctx context.Context) (*Store, error)

// A Document is a small record that is read and written whole, as sealed JSON.
type Document interface {
	Place() Place
}

// A Place says how a document is found.
type Place struct {
	ID int64
	// Parent, if set, is what it is listed under.
	Parent string
	// Name, if set, is unique in its collection.
	Name string
}

// A Collection names the documents of one type. The name is stored.
type Collection[T Document] string

// Docs is the way to documents: for reading, or for the length of one edit.
type Docs struct {
	store *Store
	ctx   context.Context
	from  querier
	tx    *tx // nil unless editing
}

// Docs returns the documents, for reading.
func (s *Store) Docs(ctx context.Context) *Docs { return &Docs{store: s, ctx: ctx, from: s.db} }

// Edit makes all the changes of edit, durably, or none if it fails. No other
// write happens meanwhile, so edit must be quick, and must use the store only
// through its argument. It may be called more than once.
func (s *Store) Edit(edit func(*Docs) error) error {
	return s.writer.do(func(t *tx) error { return s.edit(t, edit) })
}

// Edit is [Store.Edit] for an edit that gives something.
func Edit[T any](s *Store, edit func(*Docs) (T, error)) (result T, err error) {
	err = s.Edit(func(d *Docs) (err error) {
		result, err = edit(d)
		return err
	})
	return result, err
}

func (s *Store) edit(t *tx, edit func(*Docs) error) error {
	if _, err := t.exec(`SAVEPOINT edit`); err != nil {
		return err
	}
	refused := func() (err error) {
		defer func() { // the writer's turn must be given back, or no run could go on
			if p := recover(); p != nil {
				err = fmt.Errorf("internal error: %v", p)
			}
		}()
		return edit(&Docs{store: s, ctx: context.Background(), from: t.conn, tx: t})
	}()
	if refused != nil {
		if _, err := t.exec(`ROLLBACK TO edit`); err != nil {
			return refused
		}
	}
	if _, err := t.exec(`RELEASE edit`); err != nil || refused == nil {
		return err
	}
	return refusal{refused}
}

// Get returns the document with that id, or nil.
func (c Collection[T]) Get(d *Docs, id int64) (*T, error) {
	return first(c.find(d, `AND id = $2`, id))
}

// Named returns the document with that name, or nil.
func (c Collection[T]) Named(d *Docs, name string) (*T, error) {
	return first(c.find(d, `AND name = $2`, d.hash(name)))
}

// All returns every document, oldest first.
func (c Collection[T]) All(d *Docs) ([]*T, error) { return c.find(d, `ORDER BY id`) }

// Under returns the documents of a parent, oldest first.
func (c Collection[T]) Under(d *Docs, parent string) ([]*T, error) {
	return c.Oldest(d, parent, math.MaxInt32)
}

// Oldest returns the first few documents of a parent.
func (c Collection[T]) Oldest(d *Docs, parent string, limit int) ([]*T, error) {
	return c.find(d, `AND parent = $2 ORDER BY id LIMIT $3`, d.hash(parent), limit)
}

// Newest returns the last few documents of a parent, newest first.
func (c Collection[T]) Newest(d *Docs, parent string, limit int) ([]*T, error) {
	return c.find(d, `AND parent = $2 ORDER BY id DESC LIMIT $3`, d.hash(parent), limit)
}

// Count counts the documents of a parent.
func (c Collection[T]) Count(d *Docs, parent string) (n int, err error) {
	err = query(d.ctx, d.from, func(rows *sql.Rows) error { return rows.Scan(&n) },
		`SELECT count(*) FROM documents WHERE kind = $1 AND parent = $2`, string(c), d.hash(parent))
	return n, err
}

func (c Collection[T]) find(d *Docs, condition string, args ...any) ([]*T, error) {
	found := []*T{}
	err := query(d.ctx, d.from, func(rows *sql.Rows) error {
		var sealed sql.RawBytes
		if err := rows.Scan(&sealed); err != nil {
			return err
		}
		body, err := d.store.key.Open(sealed)
		if err != nil {
			return err
		}
		found = append(found, new(T))
		return value.Decode(body, found[len(found)-1])
	}, `SELECT body FROM documents WHERE kind = $1 `+condition, append([]any{string(c)}, args...)...)
	return found, err
}

func first[T any](found []*T, err error) (*T, error) {
	if len(found) == 0 || err != nil {
		return nil, err
	}
	return found[0], nil
}

// NextID returns an id, from 1, that the collection has never had. It needs an edit.
func (c Collection[T]) NextID(d *Docs) (id int64, err error) {
	err = d.tx.get(`INSERT INTO counters (kind, last) VALUES ($1, 1)
		ON CONFLICT (kind) DO UPDATE SET last = counters.last + 1 RETURNING last`, []any{string(c)}, &id)
	return id, err
}

// Put adds or replaces a document. It needs an edit.
func (c Collection[T]) Put(d *Docs, doc *T) error {
	body, err := value.Encode(doc)
	if err != nil {
		return err
	}
	place := (*doc).Place()
	_, err = d.tx.exec(`INSERT INTO documents (kind, id, parent, name, body) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (kind, id) DO UPDATE SET parent = excluded.parent, name = excluded.name, body = excluded.body`,
		string(c), place.ID, d.hash(place.Parent), sql.NullString{String: d.hash(place.Name), Valid: place.Name != ""}, d.store.key.Seal(body))
	return err
}

// Delete removes a document, if it is there. It needs an edit.
func (c Collection[T]) Delete(d *Docs, id int64) error {
	_, err := d.tx.exec(`DELETE FROM documents WHERE kind = $1 AND id = $2`, string(c), id)
	return err
}

// Clear removes the documents of a parent. It needs an edit.
func (c Collection[T]) Clear(d *Docs, parent string) error {
	_, err := d.tx.exec(`DELETE FROM documents WHERE kind = $1 AND parent = $2`, string(c), d.hash(parent))
	return err
}

func (d *Docs) hash(name string) string { return d.store.key.Name([]byte(name)) }

// Run is [Store.Run]. In an edit, the run stays as it is until the edit ends.
func (d *Docs) Run(id string) (Run, error) { return d.store.run(d.ctx, d.from, id) }
