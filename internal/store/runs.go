package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/journal"
)

// Errors about a run as a whole.
var (
	ErrNotFound = errors.New("no such run")
	ErrEnded    = errors.New("the run has ended")
	ErrRetried  = errors.New("another process has just retried the run")
)

// A Run is a run's row. It holds no secret.
type Run struct {
	ID       string
	Workflow string
	// Status is interrupted if the run's owner has died.
	Status  journal.Status
	Outputs any
	Error   string
	RetryOf string
	Created time.Time
	WakeAt  time.Time
	Ended   time.Time
	// Served is set if a daemon started it.
	Served bool
	// Owned is set while a live process is advancing the run.
	Owned bool

	owner  string
	epoch  int64
	stored journal.Status
}

// A Pin is what a run needs in order to be compiled and started again. Both
// parts are sealed.
type Pin struct {
	// Source is shared by the runs of one program, and stored once.
	Source []byte
	Params []byte
}

// A NewRun describes a run to be created.
type NewRun struct {
	ID       string
	Workflow string
	Pin      Pin
	// RetryOf is the run that this one retries, and LastRetry the newest retry of
	// that which the caller knows of. If there is a newer, the run is refused.
	RetryOf, LastRetry string
	Served             bool
	// Key, if set, is one that no other run may have been created with.
	Key string
	// With, if set, is an edit that the run's creation stands or falls with.
	With func(d *Docs, run string) error
	// Records are the start of its journal, and Messages of its inbox.
	Records  []journal.Record
	Messages []journal.Message
}

// IDEncoding spells the ten bytes of a run's id.
var IDEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// lastID sorts after every id.
const lastID = "zzzzzzzzzzzzzzzzz"

// NewID returns a run id: the time, so that ids sort by age, and then chance.
func NewID() string {
	id := binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMicro())<<11|rand.Uint64N(1<<11))
	return IDEncoding.EncodeToString(binary.BigEndian.AppendUint16(id, uint16(rand.Uint32())))
}

// Create stores a run, owned by this process.
func (s *Store) Create(run NewRun) (*Lease, error) {
	if err := s.owner.appear(); err != nil {
		return nil, err
	}
	rows, err := s.packRecords(run.Records)
	if err != nil {
		return nil, err
	}
	l := &Lease{store: s, id: run.ID, epoch: 1, fresh: len(rows)+len(run.Messages) == 0, was: journal.Running}
	source := blob{name: s.blobName(run.Pin.Source, true)}
	if _, stored := s.pinned.Load(source.name); !stored {
		source.data = s.key.Seal(run.Pin.Source)
	}
	params, key := s.key.Seal(run.Pin.Params), s.startKey(run.Key)
	err = s.writer.do(func(t *tx) error {
		if err := checkSoleRetry(t, run); err != nil {
			return err
		}
		if err := checkFirst(t, key); err != nil {
			return err
		}
		if run.With != nil {
			if err := s.edit(t, func(d *Docs) error { return run.With(d, run.ID) }); err != nil {
				return err
			}
		}
		if source.data != nil {
			if err := t.putBlob(source); err != nil {
				return err
			}
		}
		_, err := t.exec(`INSERT INTO runs (id, workflow, status, owner, epoch, source, params, retry_of, created_at, served, start_key)
			VALUES ($1, $2, 'running', $3, 1, $4, $5, $6, $7, $8, $9)`,
			run.ID, run.Workflow, s.owner.id, source.name, params, run.RetryOf, toMicros(time.Now()), run.Served, key)
		for i := 0; i < len(run.Messages) && err == nil; i++ {
			_, err = s.post(t, run.ID, run.Messages[i])
		}
		if err != nil {
			return err
		}
		return l.insert(t, rows)
	})
	if err != nil {
		return nil, err
	}
	s.pinned.Store(source.name, true)
	s.bells.hang(l)
	return l, nil
}

// A RepeatError refuses a run whose key an earlier one was created with.
type RepeatError struct {
	Run string
}

func (e *RepeatError) Error() string { return "that key has already made run " + e.Run }

func (s *Store) startKey(key string) sql.NullString {
	if key == "" {
		return sql.NullString{}
	}
	return sql.NullString{String: s.key.Name([]byte(key)), Valid: true}
}

// Keyed returns the id of the run that was created with a key, or "".
func (s *Store) Keyed(ctx context.Context, key string) (id string, err error) {
	err = s.query(ctx, func(rows *sql.Rows) error { return rows.Scan(&id) }, selectKeyed, s.startKey(key))
	return id, err
}

const selectKeyed = `SELECT id FROM runs WHERE start_key = $1`

func checkFirst(t *tx, key sql.NullString) error {
	if !key.Valid {
		return nil
	}
	repeat := &RepeatError{}
	err := t.get(selectKeyed, []any{key}, &repeat.Run)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return cmp.Or(err, error(refusal{repeat}))
}

func checkSoleRetry(t *tx, run NewRun) error {
	if run.RetryOf == "" {
		return nil
	}
	var overtaken bool
	err := t.get(`SELECT EXISTS (SELECT 1 FROM runs WHERE id > $1 AND retry_of = $2 AND retry_of <> '')`, []any{max(run.RetryOf, run.LastRetry), run.RetryOf}, &overtaken)
	if overtaken {
		return refusal{ErrRetried}
	}
	return err
}

// Claim makes this process the owner of a run. It fails with [ErrEnded] or an
// [*OwnedError] if the run cannot be had.
func (s *Store) Claim(ctx context.Context, id string) (*Lease, error) {
	if err := s.owner.appear(); err != nil {
		return nil, err
	}
	for {
		run, err := s.Run(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case run.Status.Ended():
			return nil, ErrEnded
		case run.Owned:
			return nil, run.InOtherHands()
		}
		var won bool
		err = s.writer.do(func(t *tx) (err error) {
			won, err = t.exec(`UPDATE runs SET owner = $1, epoch = epoch + 1, status = 'running'
				WHERE id = $2 AND epoch = $3 AND status = $4`, s.owner.id, id, run.epoch, string(run.stored))
			return err
		})
		if err != nil {
			return nil, err
		}
		if won {
			l := &Lease{store: s, id: id, epoch: run.epoch + 1, was: run.Status}
			s.bells.hang(l)
			return l, nil
		}
	}
}

// Pin returns what was pinned when the run was created.
func (s *Store) Pin(ctx context.Context, id string) (Pin, error) {
	var source string
	var params []byte
	err := s.db.QueryRowContext(ctx, `SELECT source, params FROM runs WHERE id = $1`, id).Scan(&source, &params)
	if errors.Is(err, sql.ErrNoRows) {
		return Pin{}, ErrNotFound
	} else if err != nil {
		return Pin{}, err
	}
	var pin Pin
	if pin.Params, err = s.key.Open(params); err != nil {
		return Pin{}, fmt.Errorf("run %s: %w", id, err)
	}
	pin.Source, err = s.readBlob(ctx, source, true)
	return pin, err
}
