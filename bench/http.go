package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/baton/baton/bench/workload"
)

const (
	fewRuns  = 100
	manyRuns = 100_000
)

// A daemon is Baton serving in a process of its own. This one is its clients.
type daemon struct {
	url    string
	client *http.Client
	stop   func() error
}

func (b bench) serve() (*daemon, error) {
	dir, err := os.MkdirTemp(string(b), "data")
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(b.path("baton"), "serve", dir)
	cmd.Env, cmd.Stderr = []string{"HOME=" + dir}, os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	url, err := bufio.NewReader(stdout).ReadString('\n')
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workload.Clients}}
	return &daemon{strings.TrimSpace(url), client, func() error {
		client.CloseIdleConnections()
		return errors.Join(stdin.Close(), cmd.Wait(), os.RemoveAll(dir))
	}}, err
}

func (d *daemon) call(method, path, body string, into any) error {
	request, err := http.NewRequest(method, d.url+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+workload.Token)
	response, err := d.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(text, into)
}

type page struct{ Runs []struct{ ID string } }

// fill starts runs from all the clients, and returns when all have completed.
func (d *daemon) fill(runs int) error {
	start := func() error { return d.call("POST", "/api/v1/runs", `{"workflow":"chain"}`, nil) }
	err := workload.Repeat(start, runs, workload.Clients)
	for left := (page{}); err == nil; time.Sleep(time.Millisecond) {
		if err = d.call("GET", "/api/v1/runs?status=running&limit=1", "", &left); len(left.Runs) == 0 {
			break
		}
	}
	for _, status := range []string{"failed", "interrupted"} {
		var wrong page
		if err = errors.Join(err, d.call("GET", "/api/v1/runs?limit=1&status="+status, "", &wrong)); len(wrong.Runs) > 0 {
			return fmt.Errorf("run %s is %s", wrong.Runs[0].ID, status)
		}
	}
	return err
}

// overHTTP prints W2 through the API beside W2 in one process.
func (b bench) overHTTP() error {
	var direct, served []workload.Result
	for range *rounds {
		result, err := b.measure("W2", []string{"baton"})
		if err != nil {
			return err
		}
		d, err := b.serve()
		if err != nil {
			return err
		}
		err = d.fill(workload.Clients) // to warm up
		began := time.Now()
		err = errors.Join(err, d.fill(workload.Runs))
		rate := workload.Runs * workload.StepsPerRun / time.Since(began).Seconds()
		if err := errors.Join(err, d.stop()); err != nil {
			return err
		}
		direct, served = append(direct, result), append(served, workload.Result{Figure: rate})
	}
	fmt.Printf("\nH1: W2 over HTTP makes %s steps/s, which is %.2f of the %s in one process.\n",
		figure(median(served)), median(served).Figure/median(direct).Figure, figure(median(direct)))
	return nil
}

// atScale prints how long reads take with few stored runs and with many. The two
// daemons take turns.
func (b bench) atScale() (err error) {
	var daemons [2]*daemon
	var oldest [2]page
	for i, runs := range []int{fewRuns, manyRuns} {
		if daemons[i], err = b.serve(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, daemons[i].stop()) }()
		d := daemons[i]
		if err := errors.Join(d.fill(fewRuns), d.call("GET", "/api/v1/runs", "", &oldest[i]), d.fill(runs-fewRuns)); err != nil {
			return err
		}
	}
	fmt.Printf("\n| H2: ms for one request | %d runs | %d runs | Ratio |\n|---|--:|--:|--:|\n", fewRuns, manyRuns)
	for _, read := range []struct{ title, path string }{
		{"The first page of 50", "/api/v1/runs"},
		{"The last page", "/api/v1/runs?cursor=OLD"},
		{"A page of one workflow", "/api/v1/runs?workflow=chain"},
		{"A status that no run has", "/api/v1/runs?status=failed"},
		{"One old run with its steps", "/api/v1/runs/OLD"},
	} {
		var times [2][]workload.Result
		for n := range 1000 {
			i := n % 2
			path := strings.Replace(read.path, "OLD", oldest[i].Runs[len(oldest[i].Runs)-1].ID, 1)
			began := time.Now()
			if err := daemons[i].call("GET", path, "", nil); err != nil {
				return err
			}
			times[i] = append(times[i], workload.Result{Figure: time.Since(began).Seconds() * 1000})
		}
		few, many := median(times[0]), median(times[1])
		fmt.Printf("| %s | %s | %s | %.2f |\n", read.title, figure(few), figure(many), many.Figure/few.Figure)
	}
	return nil
}
