// Package workload defines the workloads once, for every contender. A contender
// is a program that calls [Main]; the benchmark starts it afresh for each figure.
package workload

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// The sizes of the workloads.
const (
	ChainSteps   = 1000
	Runs         = 1000
	StepsPerRun  = 10
	Clients      = 64
	FanOutItems  = 1000
	WaitingRuns  = 10_000
	Commands     = 200
	FewCommands  = 3
	PayloadBytes = 200
)

// Padding makes {"data": Padding} as long as PayloadBytes.
var Padding = strings.Repeat("x", PayloadBytes-len(`{"data":""}`))

// A Run starts one durable run, and returns when it has ended or is waiting.
type Run func() error

// An Engine prepares runs. Preparing is not timed.
type Engine interface {
	Chain(steps int) (Run, error)
	FanOut(items int) (Run, error)
	Commands(n int) (Run, error)
	// Waiting gives a run that waits for an event, or [errors.ErrUnsupported].
	Waiting() (Run, error)
	// Syncs counts the commits so far, or is negative if they cannot be counted.
	Syncs() int64
	Close() error
}

// A Server is an engine that can be reached over HTTP.
type Server interface {
	// Serve offers a workflow named chain to whoever has [Token]. It prints its
	// address, and returns when standard input ends.
	Serve(steps int) error
}

// Token is the made-up token of a [Server].
const Token = "made-up-for-the-benchmark"

// A Result is one measurement.
type Result struct {
	Figure float64
	Syncs  int64
}

// Main measures the workload that the command line names, and prints the result.
func Main(open func(dir string) (Engine, error)) {
	profile := flag.String("cpuprofile", "", "write a CPU profile to this file")
	flag.Parse()
	if *profile != "" {
		file, err := os.Create(*profile)
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	engine, err := open(flag.Arg(1))
	check(err)
	if server, ok := engine.(Server); ok && flag.Arg(0) == "serve" {
		check(errors.Join(server.Serve(StepsPerRun), engine.Close()))
		return
	}
	result, err := measure(engine, flag.Arg(0))
	if !errors.Is(err, errors.ErrUnsupported) {
		check(err)
		check(json.NewEncoder(os.Stdout).Encode(result))
	}
	if flag.Arg(0) != "W5" { // ending 10,000 waits is no part of it
		check(engine.Close())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func measure(e Engine, name string) (Result, error) {
	millis := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	timed := func(run Run, err error) func(runs, clients int, figure func(time.Duration) float64) (Result, error) {
		return func(runs, clients int, figure func(time.Duration) float64) (Result, error) {
			if err == nil {
				err = run() // to warm up
			}
			if err != nil {
				return Result{}, err
			}
			syncs, began := e.Syncs(), time.Now()
			err = Repeat(run, runs, clients)
			return Result{figure(time.Since(began)), e.Syncs() - syncs}, err
		}
	}
	switch name {
	case "W1":
		return timed(e.Chain(ChainSteps))(1, 1, func(d time.Duration) float64 { return millis(d) / ChainSteps })
	case "W2":
		return timed(e.Chain(StepsPerRun))(Runs, Clients, func(d time.Duration) float64 { return Runs * StepsPerRun / d.Seconds() })
	case "W3":
		return timed(e.FanOut(FanOutItems))(1, 1, millis)
	case "W4": // timed from outside
		run, err := e.Commands(FewCommands)
		if err == nil {
			err = run()
		}
		return Result{}, err
	case "W5":
		return waiting(e)
	case "W6":
		return timed(e.Commands(Commands))(1, 1, millis)
	}
	return Result{}, fmt.Errorf("no workload is named %q", name)
}

// Repeat makes a number of runs, from that many clients at once.
func Repeat(run Run, runs, clients int) error {
	var started atomic.Int64
	var group sync.WaitGroup
	errs := make([]error, clients)
	for i := range clients {
		group.Go(func() {
			for errs[i] == nil && started.Add(1) <= int64(runs) {
				errs[i] = run()
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// waiting gives the resident memory that the waiting runs add, in MB.
func waiting(e Engine) (Result, error) {
	run, err := e.Waiting()
	if err == nil {
		err = run()
	}
	if err != nil {
		return Result{}, err
	}
	idle, err := resident()
	if err == nil {
		err = Repeat(run, WaitingRuns, 8)
	}
	if err != nil {
		return Result{}, err
	}
	busy, err := resident()
	return Result{Figure: busy - idle}, err
}

func resident() (megabytes float64, err error) {
	debug.FreeOSMemory()
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, err
	}
	var size, pages float64
	_, err = fmt.Sscan(string(text), &size, &pages)
	return pages * float64(os.Getpagesize()) / 1e6, err
}
