package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/secret"
)

// leave creates a run, and settles it unless it is to stay running.
func leave(t *testing.T, s *Store, run NewRun, state journal.State, hold bool) string {
	t.Helper()
	run.ID, run.Pin = NewID(), Pin{Source: []byte("the source")}
	wantError(t, "settle", must(s.Create(run)).Settle(state, hold), nil)
	return run.ID
}

func wantIDs(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func paged(t *testing.T, s *Store, f Filter) (ids []string) {
	for {
		page := must(s.List(t.Context(), f))
		for _, run := range page {
			ids, f.Before = append(ids, run.ID), run.ID
		}
		if len(page) < f.Limit {
			return ids
		}
	}
}

func TestListAgreesWithEachRun(t *testing.T) {
	dir := t.TempDir()
	s, doomed := open(t, dir), open(t, dir)
	statuses := []journal.Status{journal.Running, journal.Waiting, journal.Paused, journal.Interrupted, journal.Completed, journal.Failed}
	var ids []string
	for _, workflow := range []string{"a", "b", "a"} {
		for _, status := range statuses {
			run, state := NewRun{Workflow: workflow}, journal.State{Status: status}
			ids = append(ids, leave(t, s, run, state, false))
			if status == journal.Running || status == journal.Waiting {
				ids = append(ids, leave(t, s, run, state, true), leave(t, doomed, run, state, true), leave(t, doomed, run, state, true))
			}
		}
	}
	wantError(t, "close", doomed.Close(), nil)
	slices.Reverse(ids)
	for _, workflow := range []string{"", "a", "none"} {
		for _, status := range append(statuses, "") {
			want := slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
				run := must(s.Run(t.Context(), id))
				return workflow != "" && run.Workflow != workflow || status != "" && run.Status != status
			})
			for _, limit := range []int{1, 3, 100} {
				wantIDs(t, workflow+" "+string(status), paged(t, s, Filter{Workflow: workflow, Status: status, Limit: limit}), want...)
			}
		}
	}
}

func TestDue(t *testing.T) {
	s, now := open(t, t.TempDir()), time.Now()
	waiting := func(served bool, in time.Duration, hold bool) string {
		return leave(t, s, NewRun{Served: served}, journal.State{Status: journal.Waiting, WakeAt: now.Add(in)}, hold)
	}
	recent, old, other := waiting(true, -time.Second, false), waiting(true, -time.Hour, false), waiting(false, -2*time.Hour, false)
	waiting(false, -time.Second, false) // still left to its command
	waiting(true, -time.Hour, true)     // in hand
	later := waiting(true, time.Hour, false)
	leave(t, s, NewRun{Served: true}, journal.State{Status: journal.Waiting}, false)
	wantIDs(t, "due", must(s.Due(t.Context(), now, now.Add(-time.Minute))), other, old, recent)

	must(s.Post(later, journal.Message{Request: journal.Pause}))
	wantError(t, "settle", must(s.Claim(t.Context(), old)).Settle(journal.State{Status: journal.Completed}, false), nil)
	wantIDs(t, "after mail", must(s.Due(t.Context(), time.Now(), now.Add(-time.Minute))), other, recent, later)
}

func TestInterrupted(t *testing.T) {
	dir := t.TempDir()
	s, doomed := open(t, dir), open(t, dir)
	running := journal.State{Status: journal.Running}
	killed, own := leave(t, doomed, NewRun{Served: true}, running, true), leave(t, doomed, NewRun{}, running, true)
	stopped := leave(t, s, NewRun{Served: true}, journal.State{Status: journal.Interrupted}, false)
	wantError(t, "abandon", create(s).Abandon(time.Now().Add(time.Hour)), nil)
	wantIDs(t, "with the owner alive", must(s.Interrupted(t.Context(), false)), stopped)
	wantError(t, "close", doomed.Close(), nil)
	wantIDs(t, "all", must(s.Interrupted(t.Context(), false)), killed, own, stopped)
	wantIDs(t, "served", must(s.Interrupted(t.Context(), true)), killed, stopped)
}

func TestARunLeftToADaemonIsInterruptedWithoutOne(t *testing.T) {
	dir := t.TempDir()
	s, daemon := open(t, dir), open(t, dir)
	wantError(t, "serve", daemon.Serve(), nil)
	id := leave(t, s, NewRun{Served: true}, journal.State{Status: journal.Running, WakeAt: time.Now()}, false)
	wantIDs(t, "running", paged(t, s, Filter{Status: journal.Running, Limit: 9}), id)
	wantError(t, "close", daemon.Close(), nil)
	wantIDs(t, "interrupted", paged(t, s, Filter{Status: journal.Interrupted, Limit: 9}), id)

	var askers sync.WaitGroup
	for range 4 {
		askers.Go(func() {
			for range 500 {
				if s.IsServed() {
					t.Error("one who asks was taken for a daemon")
					return
				}
			}
		})
	}
	askers.Wait()
}

// A planner is a database that notes SQLite's plan for each query.
type planner struct {
	driver.Connector
	driver.Conn
	db    *sql.DB
	plans map[string]string
}

func (p *planner) Connect(context.Context) (driver.Conn, error) { return p, nil }

func (p *planner) Close() error { return nil }

var errPlanned = errors.New("only planned")

func (p *planner) QueryContext(ctx context.Context, statement string, named []driver.NamedValue) (driver.Rows, error) {
	var args []any
	for _, arg := range named {
		args = append(args, arg.Value)
	}
	return nil, errors.Join(errPlanned, query(ctx, p.db, func(rows *sql.Rows) error {
		var step string
		err := rows.Scan(new(int), new(int), new(int), &step)
		p.plans[statement] += step + "\n"
		return err
	}, `EXPLAIN QUERY PLAN `+statement, args...))
}

func TestNoQueryReadsEveryRun(t *testing.T) {
	ctx, now := t.Context(), time.Now()
	opened := open(t, t.TempDir())
	p := &planner{db: opened.db, plans: map[string]string{}}
	s := &Store{db: sql.OpenDB(p), key: opened.key}
	defer s.db.Close()
	list := func(f Filter) func() {
		f.Limit = 9
		return func() { _, _ = s.List(ctx, f) }
	}
	// Only an index of the unfinished runs may be read whole. The primary key serves
	// lists that stop at their limit.
	const byID = "sqlite_autoindex_runs_1"
	for name, c := range map[string]struct {
		ask     func()
		indexes string
	}{
		"run":         {func() { _, _ = s.Run(ctx, "a") }, byID},
		"runs":        {func() { _, _ = s.Runs(ctx, "a", 9) }, byID},
		"keyed":       {func() { _, _ = s.Keyed(ctx, "a") }, "runs_started_once"},
		"unfinished":  {func() { _, _ = s.Unfinished(ctx) }, "runs_open"},
		"retries":     {func() { _, _ = s.Retries(ctx, "a") }, "runs_retrying"},
		"interrupted": {func() { _, _ = s.Interrupted(ctx, true) }, "runs_open runs_by_status"},
		"due":         {func() { _, _ = s.Due(ctx, now, now) }, "runs_due"},
		"census":      {func() { _, _, _ = s.Census(ctx) }, "runs_by_status runs_by_status"},
		"all":         {list(Filter{}), byID},
		"completed":   {list(Filter{Status: journal.Completed}), byID},
		"failed":      {list(Filter{Status: journal.Failed}), "runs_by_status"},
		"running":     {list(Filter{Status: journal.Running}), "runs_open runs_by_status"},
		"of one":      {list(Filter{Workflow: "w"}), "runs_of_workflow"},
		"one's good":  {list(Filter{Workflow: "w", Status: journal.Completed}), "runs_of_workflow"},
		"one's bad":   {list(Filter{Workflow: "w", Status: journal.Failed}), "runs_by_status"},
	} {
		clear(p.plans)
		if c.ask(); len(p.plans) != 1 {
			t.Fatalf("%s: the plans are %q", name, p.plans)
		}
		for _, plan := range p.plans {
			var used []string
			for _, match := range indexInPlan.FindAllStringSubmatch(plan, -1) {
				used = append(used, match[1])
			}
			scans := strings.Contains(strings.ReplaceAll(plan, "SCAN runs USING INDEX runs_open", ""), "SCAN runs")
			if scans || strings.Contains(plan, "TEMP B-TREE") || strings.Join(used, " ") != c.indexes {
				t.Errorf("%s should use %s, and has the plan\n%s", name, c.indexes, plan)
			}
		}
	}
}

var indexInPlan = regexp.MustCompile(`INDEX (\w+)`)

func TestAWaitingRunOfFormatOneGoesOn(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	wantError(t, "key", secret.WriteKey(filepath.Join(dir, "key")), nil)
	old := &Store{db: must(sql.Open("sqlite", filepath.Join(dir, databaseFile))), key: must(secret.ReadKey(filepath.Join(dir, "key")))}
	files := must(fs.Sub(migrations, "migrations"))
	must(must(goose.NewProvider(goose.DialectSQLite3, old.db, files, goose.WithTableName("schema_versions"))).UpTo(ctx, 1))
	source := old.blobName([]byte("the source"), true)
	must(old.db.Exec(`INSERT INTO blobs VALUES ($1, $2)`, source, old.key.Seal([]byte("the source"))))
	must(old.db.Exec(`INSERT INTO runs (id, workflow, status, owner, epoch, source, params, retry_of, created_at, wake_at)
		VALUES ('a', 'w', 'waiting', '', 1, $1, $2, '', 1, 2)`, source, old.key.Seal([]byte("the params"))))
	must(old.db.Exec(`INSERT INTO records VALUES ('a', 1, 'wait', 'sign', 0, 1, '{"name":"approval"}', NULL)`))
	wantError(t, "close", old.db.Close(), nil)

	s := open(t, dir)
	if run, pin := must(s.Run(ctx, "a")), must(s.Pin(ctx, "a")); run.Served || string(pin.Source) != "the source" || string(pin.Params) != "the params" {
		t.Errorf("got %+v and %q", run, pin)
	}
	wantIDs(t, "waiting", paged(t, s, Filter{Workflow: "w", Status: journal.Waiting, Limit: 9}), "a")
	wantIDs(t, "due", must(s.Due(ctx, time.Now(), time.Now())), "a")
	lease := must(s.Claim(ctx, "a"))
	wantError(t, "append", lease.Append(result(2, "done"))(), nil)
	wantError(t, "settle", lease.Settle(journal.State{Status: journal.Completed}, false), nil)
	if records := must(s.Records(ctx, "a", 0)); len(records) != 2 || records[0].Name != journal.ForApproval {
		t.Errorf("got %+v", records)
	}
}
