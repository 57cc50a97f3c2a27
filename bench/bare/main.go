// Bare is the ceiling: one SQLite table, synced at each commit, and one writer
// that commits whatever is queued. It has no runs, owners, scopes or secrets.
package main

import (
	"context"
	"database/sql"
	"errors"
	"os/exec"
	"sync"
	"sync/atomic"

	_ "modernc.org/sqlite"

	"github.com/baton/baton/bench/workload"
)

func main() { workload.Main(open) }

type write struct {
	run, step int64
	done      chan error
}

type journal struct {
	db                    *sql.DB
	begin, insert, commit *sql.Stmt
	queue                 chan write
	runs, syncs           atomic.Int64
}

func open(dir string) (workload.Engine, error) {
	db, err := sql.Open("sqlite", "file:"+dir+"/bare.db?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	j := &journal{db: db, queue: make(chan write, workload.FanOutItems)}
	_, err = db.Exec(`CREATE TABLE IF NOT EXISTS journal (run INTEGER, step INTEGER, output BLOB, UNIQUE (run, step))`)
	prepare := func(statement string) (prepared *sql.Stmt) {
		if err == nil {
			prepared, err = db.PrepareContext(context.Background(), statement)
		}
		return prepared
	}
	j.begin, j.insert, j.commit = prepare(`BEGIN`), prepare(`INSERT OR REPLACE INTO journal VALUES (?, ?, ?)`), prepare(`COMMIT`)
	go j.write()
	return j, err
}

func (j *journal) write() {
	payload := []byte(`{"data":"` + workload.Padding + `"}`)
	for first := range j.queue {
		batch := []write{first}
		for len(j.queue) > 0 {
			batch = append(batch, <-j.queue)
		}
		_, err := j.begin.Exec()
		for i := 0; i < len(batch) && err == nil; i++ {
			_, err = j.insert.Exec(batch[i].run, batch[i].step, payload)
		}
		if err == nil {
			_, err = j.commit.Exec()
		}
		j.syncs.Add(1)
		for _, w := range batch {
			w.done <- err
		}
	}
}

func (j *journal) record(run int64, step int) error {
	w := write{run, int64(step), make(chan error, 1)}
	j.queue <- w
	return <-w.done
}

func (j *journal) sequence(steps int, effect func() error) (workload.Run, error) {
	return func() (err error) {
		run := j.runs.Add(1)
		for step := 0; step < steps && err == nil; step++ {
			err = errors.Join(effect(), j.record(run, step))
		}
		return err
	}, nil
}

func (j *journal) Chain(steps int) (workload.Run, error) {
	return j.sequence(steps, func() error { return nil })
}

func (j *journal) Commands(n int) (workload.Run, error) {
	path, err := exec.LookPath("true")
	if err != nil {
		return nil, err
	}
	return j.sequence(n, func() error { return exec.Command(path).Run() })
}

func (j *journal) FanOut(items int) (workload.Run, error) {
	return func() error {
		run, errs := j.runs.Add(1), make([]error, items)
		var group sync.WaitGroup
		for item := range items {
			group.Go(func() { errs[item] = j.record(run, item) })
		}
		group.Wait()
		return errors.Join(errs...)
	}, nil
}

func (j *journal) Waiting() (workload.Run, error) { return nil, errors.ErrUnsupported }

func (j *journal) Syncs() int64 { return j.syncs.Load() }

func (j *journal) Close() error { return j.db.Close() }
