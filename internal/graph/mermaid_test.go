package graph_test

import (
	"flag"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/graph"
	"github.com/baton/baton/internal/program"
)

var update = flag.Bool("update", false, "rewrite the expected chart")

func TestMermaid(t *testing.T) {
	const golden = "testdata/release.mmd"
	files := source.Open("testdata", "release.yaml", program.DefaultLimits(), map[string]string{"TOKEN": "a <secret> value"}, nil)
	result, err := batonyaml.Compile(files, batonyaml.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := graph.Mermaid(result.Program.Main, result.Secrets.Text)
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%v (-want +got; to accept, run with -update)\n%s", err, diff)
	}
}
