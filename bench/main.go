// Bench measures Baton beside DBOS and a bare journal, at equal durability.
// Run it from this folder: go run .
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/bench/workload"
)

var (
	rounds   = flag.Int("rounds", 5, "take the median of this many measurements")
	only     = flag.String("only", "", "run just these workloads, such as W2,H1")
	parent   = flag.String("dir", "", "put the databases under this folder, which must be on a real disk")
	postgres = flag.String("postgres", "", "also try DBOS on the PostgreSQL database at this URL")
)

type spec struct {
	name, title string
	moreIsBest  bool
}

var specs = []spec{
	{"W1", "1,000 steps in a row, ms a step", false},
	{"W2", "1,000 runs of 10 steps, 64 at once, steps/s", true},
	{"W3", "fan-out to 1,000 items, ms", false},
	{"W4", "process start to exit, 3 commands, ms", false},
	{"W5", "memory added by 10,000 waiting runs, MB", false},
	{"W6", "200 commands in a row, ms", false},
}

// bench is the scratch folder, which holds the programs and their data.
type bench string

func main() {
	flag.Parse()
	dir, err := os.MkdirTemp(*parent, "baton-bench")
	if err != nil {
		log.Fatal(err)
	}
	err = bench(dir).run()
	if err := cmp.Or(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func (b bench) path(name string) string { return filepath.Join(string(b), name) }

func (b bench) run() error {
	for _, build := range [][]string{{"-o", string(b), "./baton", "./embedded", "./dbos", "./bare", "./empty"}, {"-C", "..", "-o", b.path("cli"), "./cmd/baton"}} {
		if out, err := exec.Command("go", append([]string{"build"}, build...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, out)
		}
	}
	fmt.Println("| Workload | Baton | Bare journal | DBOS | Against DBOS | Against bare | Syncs: Baton, bare |\n|---|--:|--:|--:|--:|--:|--:|")
	for _, s := range specs {
		if wanted(s.name) {
			if err := b.compare(s); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	for _, more := range []struct {
		name string
		run  func() error
	}{{"F1", b.byFormat}, {"H1", b.overHTTP}, {"H2", b.atScale}} {
		if wanted(more.name) {
			if err := more.run(); err != nil {
				return fmt.Errorf("%s: %w", more.name, err)
			}
		}
	}
	start, err := timeProcess(func() *exec.Cmd { return exec.Command(b.path("empty")) })
	fmt.Printf("\nAn empty Go program starts and exits in %.2f ms.\n", start.Figure)
	return err
}

func wanted(name string) bool { return *only == "" || strings.Contains(*only, name) }

// compare prints one row. DBOS is shown at its best setting.
func (b bench) compare(s spec) error {
	contenders := [][]string{{"baton"}, {"bare"}, {"dbos", "-connections=1"}, {"dbos", "-connections=8"}}
	if *postgres != "" && s.name != "W5" { // waiting runs would be left in that database
		contenders = append(contenders, []string{"dbos", "-postgres=" + *postgres})
	}
	medians, err := b.medians(s.name, contenders)
	if err != nil {
		return err
	}
	baton, bare, dbos := medians[0], medians[1], medians[2]
	for _, other := range medians[3:] {
		if other.Figure > dbos.Figure == s.moreIsBest {
			dbos = other
		}
	}
	syncs := ""
	if baton.Syncs > 0 {
		syncs = fmt.Sprintf("%d, %d", baton.Syncs, bare.Syncs)
	}
	fmt.Printf("| %s: %s | %s | %s | %s | %s | %s | %s |\n", s.name, s.title,
		figure(baton), figure(bare), figure(dbos), s.ratio(baton, dbos), s.ratio(baton, bare), syncs)
	return nil
}

// byFormat sets the ways to write a workflow side by side.
func (b bench) byFormat() error {
	fmt.Println("\n| F1 | Go API | WORKFLOW.md | Baton YAML | WORKFLOW.md against Go | YAML against Go |\n|---|--:|--:|--:|--:|--:|")
	for _, s := range specs[:3] {
		medians, err := b.medians(s.name, [][]string{{"embedded"}, {"embedded", "-manifest"}, {"baton"}})
		if err != nil {
			return err
		}
		api, manifest, yaml := medians[0], medians[1], medians[2]
		fmt.Printf("| %s: %s | %s | %s | %s | %s | %s |\n", s.name, s.title,
			figure(api), figure(manifest), figure(yaml), s.ratio(manifest, api), s.ratio(yaml, api))
	}
	return nil
}

// medians has the contenders take turns, so that a busy moment on the machine falls on them all.
func (b bench) medians(name string, contenders [][]string) (medians []workload.Result, err error) {
	results := make([][]workload.Result, len(contenders))
	for range *rounds {
		for i, contender := range contenders {
			result, err := b.measure(name, contender)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", contender[0], err)
			}
			results[i] = append(results[i], result)
		}
	}
	for _, each := range results {
		medians = append(medians, median(each))
	}
	return medians, nil
}

func (b bench) measure(name string, contender []string) (workload.Result, error) {
	var result workload.Result
	dir, err := os.MkdirTemp(string(b), "data")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	args := slices.Concat(contender[1:], []string{name, dir})
	program := b.path(contender[0])
	if name == "W4" && contender[0] == "baton" { // the binary that users run
		program, args = b.path("cli"), []string{"run", filepath.Join(dir, "flow.yaml")}
		if err := os.WriteFile(args[1], []byte("steps:\n"+strings.Repeat("- command: [\"true\"]\n", workload.FewCommands)), 0o600); err != nil {
			return result, err
		}
	}
	command := func() *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir}
		return cmd
	}
	if name == "W4" {
		return timeProcess(command)
	}
	cmd := command()
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err == nil && len(out) > 0 {
		err = json.Unmarshal(out, &result)
	}
	return result, err
}

// timeProcess takes a median, so the first start, which makes the database, does not count.
func timeProcess(command func() *exec.Cmd) (workload.Result, error) {
	var results []workload.Result
	for range 21 {
		began := time.Now()
		if err := command().Run(); err != nil {
			return workload.Result{}, err
		}
		results = append(results, workload.Result{Figure: time.Since(began).Seconds() * 1000})
	}
	return median(results), nil
}

func median(results []workload.Result) workload.Result {
	slices.SortFunc(results, func(a, b workload.Result) int { return cmp.Compare(a.Figure, b.Figure) })
	return results[len(results)/2]
}

func figure(r workload.Result) string {
	switch {
	case r.Figure == 0:
		return ""
	case r.Figure >= 100:
		return fmt.Sprintf("%.0f", r.Figure)
	}
	return fmt.Sprintf("%.3g", r.Figure)
}

func (s spec) ratio(baton, other workload.Result) string {
	if baton.Figure <= 0 || other.Figure <= 0 {
		return ""
	}
	gain := other.Figure / baton.Figure
	if s.moreIsBest {
		gain = 1 / gain
	}
	if gain < 1 {
		return fmt.Sprintf("%.2f× worse", 1/gain)
	}
	return fmt.Sprintf("%.1f× better", gain)
}
