package store

import (
	"context"
	"database/sql"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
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
	// Records are the start of its journal, and Messages of its inbox.
	Records  []journal.Record
	Messages []journal.Message
}

var idEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// NewID returns a run id: the time, so that ids sort by age, and then chance.
func NewID() string {
	id := binary.BigEndian.AppendUint64(nil, uint64(time.Now().UnixMicro())<<11|rand.Uint64N(1<<11))
	return idEncoding.EncodeToString(binary.BigEndian.AppendUint16(id, uint16(rand.Uint32())))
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
	params := s.key.Seal(run.Pin.Params)
	err = s.writer.do(func(t *tx) error {
		if err := checkSoleRetry(t, run); err != nil {
			return err
		}
		if source.data != nil {
			if err := t.putBlob(source); err != nil {
				return err
			}
		}
		_, err := t.exec(`INSERT INTO runs (id, workflow, status, owner, epoch, source, params, retry_of, created_at)
			VALUES ($1, $2, 'running', $3, 1, $4, $5, $6, $7)`,
			run.ID, run.Workflow, s.owner.id, source.name, params, run.RetryOf, toMicros(time.Now()))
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

func checkSoleRetry(t *tx, run NewRun) error {
	if run.RetryOf == "" {
		return nil
	}
	var overtaken bool
	err := t.get(`SELECT EXISTS (SELECT 1 FROM runs WHERE id > $1 AND retry_of = $2)`, []any{max(run.RetryOf, run.LastRetry), run.RetryOf}, &overtaken)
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
			return nil, &OwnedError{Run: id, Owner: run.owner}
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
	if err != nil {
		return Pin{}, err
	}
	var pin Pin
	if pin.Params, err = s.key.Open(params); err != nil {
		return Pin{}, fmt.Errorf("run %s: %w", id, err)
	}
	pin.Source, err = s.readBlob(ctx, source, true)
	return pin, err
}

const selectRuns = `SELECT id, workflow, status, owner, epoch, retry_of, outputs, error,
	created_at, wake_at, coalesce(ended_at, 0) FROM runs `

// Run returns one run, or [ErrNotFound].
func (s *Store) Run(ctx context.Context, id string) (Run, error) { return s.run(ctx, s.db, id) }

func (s *Store) run(ctx context.Context, from querier, id string) (Run, error) {
	runs, err := s.runs(ctx, from, selectRuns+`WHERE id = $1`, id)
	if err != nil {
		return Run{}, err
	}
	if len(runs) == 0 {
		return Run{}, ErrNotFound
	}
	return runs[0], nil
}

// Runs returns the newest runs whose ids start with prefix, newest first.
func (s *Store) Runs(ctx context.Context, prefix string, limit int) ([]Run, error) {
	return s.runs(ctx, s.db, selectRuns+`WHERE id >= $1 AND id <= $2 ORDER BY id DESC LIMIT $3`,
		prefix, prefix+"zzzzzzzzzzzzzzzz", limit)
}

// Unfinished returns the runs that have not ended, in no particular order.
func (s *Store) Unfinished(ctx context.Context) ([]Run, error) {
	return s.runs(ctx, s.db, selectRuns+`WHERE ended_at IS NULL`)
}

func (s *Store) runs(ctx context.Context, from querier, statement string, args ...any) ([]Run, error) {
	var runs []Run
	err := query(ctx, from, func(rows *sql.Rows) error {
		var run Run
		var outputs []byte
		var created, wake, ended int64
		err := rows.Scan(&run.ID, &run.Workflow, &run.stored, &run.owner, &run.epoch,
			&run.RetryOf, &outputs, &run.Error, &created, &wake, &ended)
		if err == nil && len(outputs) > 0 {
			err = value.Decode(outputs, &run.Outputs)
		}
		run.Created, run.WakeAt, run.Ended = fromMicros(created), fromMicros(wake), fromMicros(ended)
		runs = append(runs, run)
		return err
	}, statement, args...)
	for i := 0; i < len(runs) && err == nil; i++ {
		err = s.checkOwner(ctx, from, &runs[i])
	}
	return runs, err
}

// checkOwner fills in what depends on whether the run's owner is alive.
func (s *Store) checkOwner(ctx context.Context, from querier, run *Run) error {
	run.Status, run.Owned = run.stored, run.owner != "" && s.owner.isAlive(run.owner)
	if run.owner == "" || run.Owned {
		return nil
	}
	// The owner may have settled the run and left since the row was read.
	var owner string
	err := query(ctx, from, func(rows *sql.Rows) error { return rows.Scan(&owner) }, `SELECT owner FROM runs WHERE id = $1`, run.ID)
	if err == nil && owner != run.owner {
		*run, err = s.run(ctx, from, run.ID)
	} else {
		run.Status = journal.Interrupted
	}
	return err
}

// Retries returns the runs that retry the given one, newest first.
func (s *Store) Retries(ctx context.Context, id string) ([]Run, error) {
	return s.runs(ctx, s.db, selectRuns+`WHERE id > $1 AND retry_of = $1 ORDER BY id DESC`, id)
}
