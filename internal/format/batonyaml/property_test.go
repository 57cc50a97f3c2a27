package batonyaml_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/graph"
	"github.com/baton/baton/internal/program"
)

// TestMutatedFiles damages the cases of the corpus at random. Each must then be
// refused with positions, or compile to a whole program.
func TestMutatedFiles(t *testing.T) {
	for _, a := range archives(t) {
		var texts []string
		for _, file := range a.files {
			if isCase(file.name) && !strings.Contains(file.name, "bomb") && yaml.Unmarshal([]byte(file.text), &yaml.Node{}) == nil {
				texts = append(texts, withoutExpectations(file.text))
			}
		}
		t.Run(filepath.Base(a.path), rapid.MakeCheck(func(t *rapid.T) {
			var root yaml.Node
			_ = yaml.Unmarshal([]byte(rapid.SampledFrom(texts).Draw(t, "case")), &root)
			for range rapid.IntRange(1, 4).Draw(t, "mutations") {
				mutate(t, &root)
			}
			text, err := yaml.Marshal(&root)
			if err != nil {
				t.Skip()
			}
			t.Logf("%s", text)
			if err := os.WriteFile(filepath.Join(a.dir, "mutant.yaml"), text, 0o644); err != nil {
				t.Fatal(err)
			}
			result, err := compile(a.dir, "mutant.yaml")
			if _, positioned := errors.AsType[diag.List](err); positioned {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			for _, w := range result.Program.Entries {
				graph.Mermaid(w, result.Secrets.Text)
				result.Program.Reach(func(n *program.Node) {
					if call, ok := n.Body.(*program.Call); ok && call.Workflow == nil && call.Name == nil {
						t.Fatalf("%s calls nothing", n.ID)
					}
				}, w)
			}
		}))
	}
}

var (
	strayValues = []string{"", "null", "[]", "{}", "[[]]", "[null]", "[{}]", "{a: }", `""`, "0", "true", "x", `"{{.a}}"`, `"${NONE}"`, "!reset", "!override []"}
	strayKeys   = strings.Fields(`id steps extends import imports for_each parallel loop switch call with uses options hooks at compensate
		approval await retry command args env stdin set type agent inputs outputs on name workflows triggers settings runtimes default <<`)
)

func mutate(t *rapid.T, root *yaml.Node) {
	var parents []*yaml.Node
	for queue := []*yaml.Node{root}; len(queue) > 0; queue = append(queue[1:], queue[0].Content...) {
		if len(queue[0].Content) > 0 {
			parents = append(parents, queue[0])
		}
	}
	if len(parents) == 0 {
		return
	}
	parent := parents[rapid.IntRange(0, len(parents)-1).Draw(t, "parent")]
	i := rapid.IntRange(0, len(parent.Content)-1).Draw(t, "child")
	choices := strayValues
	if parent.Kind == yaml.MappingNode && i%2 == 0 {
		if choices = strayKeys; rapid.Bool().Draw(t, "remove") {
			parent.Content = append(parent.Content[:i], parent.Content[i+2:]...)
			return
		}
	}
	var stray yaml.Node
	_ = yaml.Unmarshal([]byte("- "+rapid.SampledFrom(choices).Draw(t, "stray")), &stray)
	parent.Content[i] = stray.Content[0].Content[0]
}
