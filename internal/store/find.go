package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

const selectRuns = `SELECT id, workflow, status, owner, epoch, retry_of, outputs, error,
	created_at, wake_at, coalesce(ended_at, 0), served FROM runs `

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
		prefix, prefix+lastID, limit)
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
			&run.RetryOf, &outputs, &run.Error, &created, &wake, &ended, &run.Served)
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
	if run.owner == "" && run.stored == journal.Running && !s.IsServed() {
		run.Status = journal.Interrupted // it was left to a daemon, which has gone
	}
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
	return s.runs(ctx, s.db, selectRuns+`WHERE retry_of = $1 AND retry_of <> '' ORDER BY id DESC`, id)
}

// A Filter picks a page of runs.
type Filter struct {
	Workflow string
	Status   journal.Status
	// Before is the id of the last run of the page before.
	Before string
	Limit  int
}

// List returns runs, newest first. A page costs the same wherever it lies.
func (s *Store) List(ctx context.Context, f Filter) ([]Run, error) {
	f.Before = cmp.Or(f.Before, lastID)
	if f.Status == journal.Running || f.Status == journal.Interrupted {
		// Which of the two a run is depends on whether its owner is alive.
		runs, err := s.inHand(ctx)
		runs = slices.DeleteFunc(runs, f.excludes)
		slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(b.ID, a.ID) })
		return runs[:min(len(runs), f.Limit)], err
	}
	// A run that is stored as waiting drops out if its owner has died.
	var page []Run
	for len(page) < f.Limit {
		stored, err := s.listStored(ctx, f)
		if err != nil {
			return nil, err
		}
		if page = append(page, slices.DeleteFunc(slices.Clone(stored), f.excludes)...); len(stored) < f.Limit {
			break
		}
		f.Before = stored[len(stored)-1].ID
	}
	return page[:min(len(page), f.Limit)], nil
}

func (f Filter) excludes(run Run) bool {
	return run.ID >= f.Before || f.Status != "" && run.Status != f.Status || f.Workflow != "" && run.Workflow != f.Workflow
}

func (s *Store) listStored(ctx context.Context, f Filter) ([]Run, error) {
	where, args := `WHERE id < $1`, []any{f.Before, f.Limit}
	if f.Workflow != "" {
		args = append(args, f.Workflow)
		where += fmt.Sprintf(` AND workflow = $%d`, len(args))
	}
	if f.Status == journal.Completed {
		where += ` AND status = 'completed'`
	} else if f.Status != "" {
		args = append(args, string(f.Status))
		where += fmt.Sprintf(` AND status = $%d AND status <> 'completed'`, len(args)) // which lets the index serve
	}
	return s.runs(ctx, s.db, selectRuns+where+` ORDER BY id DESC LIMIT $2`, args...)
}

// inHand returns the runs that have an owner, alive or dead, or are in want of one.
func (s *Store) inHand(ctx context.Context) ([]Run, error) {
	return s.runs(ctx, s.db, selectRuns+`WHERE ended_at IS NULL AND owner > '' UNION ALL `+
		selectRuns+`WHERE status IN ('interrupted', 'running') AND status <> 'completed' AND owner = ''`)
}

// Interrupted returns the ids of the interrupted runs that have no time set at which
// to go on, oldest first.
func (s *Store) Interrupted(ctx context.Context, onlyServed bool) ([]string, error) {
	runs, err := s.inHand(ctx)
	var ids []string
	for _, run := range runs {
		if run.Status == journal.Interrupted && (run.Served || !onlyServed) && (run.owner != "" || run.WakeAt.IsZero()) {
			ids = append(ids, run.ID)
		}
	}
	slices.Sort(ids)
	return ids, err
}

// Due returns the ids of the parked runs that were due by a time: served, or other.
func (s *Store) Due(ctx context.Context, served, other time.Time) ([]string, error) {
	var ids []string
	err := s.query(ctx, func(rows *sql.Rows) error {
		ids = append(ids, "")
		return rows.Scan(&ids[len(ids)-1])
	}, `SELECT id FROM runs WHERE wake_at > 0 AND wake_at <= $1 AND owner = '' AND (served OR wake_at <= $2) ORDER BY wake_at`,
		toMicros(served), toMicros(other))
	return ids, err
}

// Census counts the runs that are waiting and those that are paused.
func (s *Store) Census(ctx context.Context) (waiting, paused int64, err error) {
	const count = `(SELECT count(*) FROM runs WHERE status <> 'completed' AND status = `
	err = s.db.QueryRowContext(ctx, `SELECT `+count+`'waiting'), `+count+`'paused')`).Scan(&waiting, &paused)
	return waiting, paused, err
}
