package convert

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite what the cases in testdata expect")

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

const (
	tillKey = "made-up-till-key"
	wanted  = ".want"
)

// TestCorpus converts each file in testdata/*.txtar, and compares the YAML and the
// places of its losses with the file NAME.want after it. A Markdown file is front
// matter alone, without the keys that every manifest must have.
func TestCorpus(t *testing.T) {
	dir := t.TempDir()
	for _, f := range readArchive(t, "testdata/workspace.txtar") {
		f.write(t, dir)
	}
	for _, archive := range []string{"testdata/flow.txtar", "testdata/work.txtar"} {
		var updated []string
		files := readArchive(t, archive)
		for i, f := range files {
			if strings.HasSuffix(f.name, wanted) {
				continue
			}
			t.Run(f.name, func(t *testing.T) {
				f.write(t, dir)
				got := describe(t, convertFile(t, dir, f.name))
				updated = append(updated, "-- "+f.name+" --\n"+f.text, "-- "+f.name+wanted+" --\n"+got)
				if diff := gocmp.Diff(files[min(i+1, len(files)-1)].text, got); diff != "" && !*update {
					t.Errorf("(-want +got; to accept, run with -update)\n%s", diff)
				}
			})
		}
		if *update && !t.Failed() {
			file{archive, strings.Join(updated, "\n")}.write(t, ".")
		}
	}
}

func describe(t *testing.T, result *Result) string {
	t.Helper()
	described, comments := result.YAML, strings.Join(strings.Fields(strings.ReplaceAll(result.YAML, "# ", "")), " ")
	for _, l := range result.Losses {
		if !strings.Contains(comments, l.Message) {
			t.Errorf("no comment says %q", l.Message)
		}
		described += fmt.Sprintf("#> %s:%d:%d %s\n", l.File, l.Line, l.Column, l.Rule)
	}
	if strings.Contains(fmt.Sprintf("%s %+v", result.YAML, excerpts(result.Losses)), tillKey) {
		t.Error("a secret is shown")
	}
	return described
}

func excerpts(losses diag.List) (lines []string) {
	for _, l := range losses {
		lines = append(lines, l.Excerpt)
	}
	return lines
}

func convertFile(t *testing.T, dir, name string) *Result {
	t.Helper()
	env := map[string]string{"TILL_KEY": tillKey}
	files := source.Open(dir, name, program.DefaultLimits(), env, nil)
	if name == "agents.md" {
		files.Config = "agents.yaml"
	}
	config, err := batonyaml.Configure(files, batonyaml.Options{Env: env})
	if err != nil {
		t.Fatal(err)
	}
	var problems diag.List
	flow := workflowmd.Compile(files, config.Program, workflowmd.Options{Offer: config.Offer, Env: env, Converting: true}, &problems)
	if flow == nil {
		t.Fatal(problems)
	}
	result, err := ToBaton(Source{Result: flow, Files: files, Offer: config.Offer, Env: env, Secrets: config.Secrets.With(flow.Secrets)})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

type file struct{ name, text string }

var fileMarker = regexp.MustCompile(`(?m)^-- (.+) --\n`)

func readArchive(t *testing.T, path string) (files []file) {
	t.Helper()
	archive, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	texts := fileMarker.Split(string(archive), -1)
	for i, marker := range fileMarker.FindAllStringSubmatch(string(archive), -1) {
		files = append(files, file{marker[1], strings.TrimRight(texts[i+1], "\n") + "\n"})
	}
	return files
}

func (f file) write(t *testing.T, dir string) {
	t.Helper()
	if filepath.Ext(f.name) == ".md" {
		usual := []string{"id: sample", "name: Sample", "description: A sample.", "version: 1.0.0", "inputs: {}", "outputs: {}"}
		if filepath.Base(f.name) == "DRIVER.md" {
			usual = usual[:4]
		}
		for _, line := range usual {
			if key, _, _ := strings.Cut(line, " "); !strings.Contains("\n"+f.text, "\n"+key) {
				f.text += line + "\n"
			}
		}
		f.text = "---\n" + f.text + "---\n"
	}
	path := filepath.Join(dir, f.name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(f.text), 0o644)); err != nil {
		t.Fatal(err)
	}
}
