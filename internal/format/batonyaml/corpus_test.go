package batonyaml_test

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

var update = flag.Bool("update", false, "rewrite what the cases in testdata expect")

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

var (
	expectation = regexp.MustCompile(`(?m)^#>.*\n`)
	fileMarker  = regexp.MustCompile(`(?m)^-- (.+) --\n`)
	runLine     = regexp.MustCompile(`(?m)^# run ?([\w-]*) ?(\{.*\})?$`)
)

// TestCorpus checks each case in testdata/*.txtar: a YAML file at the top of the
// archive, or a main.yaml in a folder. The other files are there to be imported.
//
// A case is compiled, and then run once for each "# run [NAME] [INPUTS]" line in
// it. Its "#>" lines say what must come of that, so one with none must load cleanly.
func TestCorpus(t *testing.T) {
	for _, a := range archives(t) {
		updated := a.comment
		for _, file := range a.files {
			got := withoutExpectations(file.text)
			if isCase(file.name) {
				t.Run(strings.TrimSuffix(filepath.Base(a.path), ".txtar")+"/"+file.name, func(t *testing.T) {
					for line := range strings.Lines(outcome(t, a.dir, file.name, got)) {
						got += "#> " + line
					}
					if diff := gocmp.Diff(strings.TrimSpace(file.text), strings.TrimSpace(got)); diff != "" && !*update {
						t.Errorf("(-want +got; to accept, run with -update)\n%s", diff)
					}
					file.text = got
				})
			}
			updated += "-- " + file.name + " --\n" + strings.TrimRight(file.text, "\n") + "\n\n"
		}
		if *update {
			write(t, a.path, strings.TrimSuffix(updated, "\n"))
		}
	}
}

// An archive is a txtar file, unpacked in dir.
type archive struct {
	path, dir, comment string
	files              []file
}

type file struct{ name, text string }

func archives(t *testing.T) []archive {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.txtar")
	var all []archive
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts := fileMarker.Split(string(data), -1)
		a := archive{path: path, dir: t.TempDir(), comment: texts[0]}
		for i, marker := range fileMarker.FindAllStringSubmatch(string(data), -1) {
			a.files = append(a.files, file{marker[1], texts[i+1]})
			write(t, filepath.Join(a.dir, marker[1]), withoutExpectations(texts[i+1]))
		}
		all = append(all, a)
	}
	return all
}

func isCase(name string) bool {
	return filepath.Ext(name) == ".yaml" && (filepath.Dir(name) == "." || filepath.Base(name) == "main.yaml")
}

func withoutExpectations(text string) string {
	return strings.TrimRight(expectation.ReplaceAllString(text, ""), "\n") + "\n"
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func compile(dir, name string) (*batonyaml.Result, error) {
	env := map[string]string{"PATH": "/usr/bin:/bin", "HOME": dir, "FROM_ENV": "env"}
	return batonyaml.Compile(source.Open(dir, name, program.DefaultLimits(), env, nil), batonyaml.Options{Env: env})
}

func outcome(t *testing.T, dir, name, text string) string {
	t.Helper()
	result, err := compile(dir, name)
	if problems, ok := errors.AsType[diag.List](err); ok {
		return describe(problems, name)
	} else if err != nil {
		return err.Error() + "\n"
	}
	report := describe(result.Warnings, name)
	for _, line := range runLine.FindAllStringSubmatch(text, -1) {
		var inputs map[string]any
		if err := value.Decode([]byte(cmp.Or(line[2], "{}")), &inputs); err != nil {
			t.Fatal(err)
		}
		state, log := run(t, result, line[1], inputs)
		report += strings.TrimSpace(string(state.Status)+" "+state.Error) + "\n" + log
		outputs, _ := state.Outputs.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(outputs)) {
			report += fmt.Sprintf("  %s = %s\n", key, value.JSON(outputs[key]))
		}
	}
	return report
}

// describe shows each problem with the text that it underlines.
func describe(problems diag.List, main string) string {
	var report strings.Builder
	for _, d := range problems {
		line := []rune(d.Excerpt)
		marked := line[min(d.Column-1, len(line)):min(d.Column-1+d.Width, len(line))]
		place := strings.TrimPrefix(fmt.Sprintf("%s:%d:%d", d.File, d.Line, d.Column), main+":")
		fmt.Fprintf(&report, "%s ‹%s› %s: %s [%s]\n", place, string(marked), d.Severity, d.Message, d.Rule)
		if d.Hint != "" {
			fmt.Fprintf(&report, "    %s\n", d.Hint)
		}
	}
	return report.String()
}

// run returns how a run ends, and what its log steps wrote.
func run(t *testing.T, result *batonyaml.Result, entry string, given map[string]any) (state journal.State, log string) {
	t.Helper()
	w := cmp.Or(result.Program.Entries[entry], result.Program.Main)
	if w == nil {
		return journal.State{Status: "absent"}, ""
	}
	inputs, err := w.Bind(given)
	if err != nil {
		return journal.State{Status: "refused", Error: err.Error()}, ""
	}
	state, err = engine.Advance(t.Context(), engine.Run{
		ID: "test", Program: result.Program, Workflow: w, Inputs: inputs, Secrets: result.Secrets,
		Digest: func([]byte) string { return "" },
		Observe: func(record journal.Record) {
			if record.Kind == journal.Log && record.Name == "" {
				log += "  log " + value.JSON(record.Text) + "\n"
			}
		},
	}, &journal.Memory{}, "")
	if err != nil {
		t.Fatal(err)
	}
	return state, log
}
