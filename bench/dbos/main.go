// Dbos runs the workloads through DBOS Transact, with a sync at each commit.
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"log/slog"
	"os/exec"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite"

	"github.com/baton/baton/bench/workload"
)

var (
	connections = flag.Int("connections", 1, "the size of the pool of SQLite connections")
	postgres    = flag.String("postgres", "", "use the PostgreSQL database at this URL")
)

func main() { workload.Main(open) }

type engine struct {
	ctx dbos.Context
	// waits hears from each run that is about to wait.
	waits chan struct{}
}

type payload struct {
	Data string `json:"data"`
}

func open(dir string) (workload.Engine, error) {
	config := dbos.Config{AppName: "bench", ApplicationVersion: "1", DatabaseURL: *postgres, Logger: slog.New(slog.DiscardHandler)}
	if *postgres == "" {
		// Given a URL, DBOS would lower the durability to synchronous=NORMAL.
		db, err := sql.Open("sqlite", "file:"+dir+"/dbos.db?_txlock=immediate&_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(*connections)
		db.SetMaxIdleConns(*connections)
		config.SQLiteSystemDB = db
	}
	ctx, err := dbos.NewContext(context.Background(), config)
	if err != nil {
		return nil, err
	}
	e := &engine{ctx: ctx, waits: make(chan struct{})}
	for _, workflow := range []dbos.Workflow[int, int]{chain, fanOut, commands, e.wait} {
		dbos.RegisterWorkflow(ctx, workflow)
	}
	return e, dbos.Launch(ctx)
}

func nothing(context.Context) (payload, error) { return payload{workload.Padding}, nil }

func sequence(ctx dbos.Context, n int, step dbos.Step[payload]) (done int, err error) {
	for ; done < n && err == nil; done++ {
		_, err = dbos.RunAsStep(ctx, step)
	}
	return done, err
}

func chain(ctx dbos.Context, n int) (int, error) { return sequence(ctx, n, nothing) }

func commands(ctx dbos.Context, n int) (int, error) {
	return sequence(ctx, n, func(context.Context) (payload, error) {
		out, err := exec.Command("true").Output()
		return payload{string(out)}, err
	})
}

func fanOut(ctx dbos.Context, n int) (int, error) {
	outcomes := make([]<-chan dbos.StepOutcome[payload], n)
	var err error
	for i := range n {
		if outcomes[i], err = dbos.Go(ctx, nothing); err != nil {
			return 0, err
		}
	}
	for _, outcome := range outcomes {
		err = errors.Join(err, (<-outcome).Err)
	}
	return n, err
}

func (e *engine) wait(ctx dbos.Context, _ int) (int, error) {
	_, err := dbos.RunAsStep(ctx, nothing)
	if e.waits <- struct{}{}; err != nil {
		return 0, err
	}
	return dbos.Recv[int](ctx, "go", time.Hour)
}

func (e *engine) run(workflow dbos.Workflow[int, int], n int) (workload.Run, error) {
	return func() error {
		handle, err := dbos.RunWorkflow(e.ctx, workflow, n)
		if err == nil {
			_, err = handle.GetResult()
		}
		return err
	}, nil
}

func (e *engine) Chain(steps int) (workload.Run, error) { return e.run(chain, steps) }

func (e *engine) FanOut(items int) (workload.Run, error) { return e.run(fanOut, items) }

func (e *engine) Commands(n int) (workload.Run, error) { return e.run(commands, n) }

func (e *engine) Waiting() (workload.Run, error) {
	return func() error {
		_, err := dbos.RunWorkflow(e.ctx, e.wait, 0)
		if err == nil {
			<-e.waits
		}
		return err
	}, nil
}

func (e *engine) Syncs() int64 { return -1 }

func (e *engine) Close() error { return dbos.Shutdown(e.ctx, time.Second) }
