package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestWorkflowsInTheDocsAndExamplesLoad(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	pages, _ := filepath.Glob("../docs/*.md")
	files, _ := filepath.Glob("../examples/*.yaml")
	for i, file := range files {
		files[i], _ = filepath.Abs(file)
	}
	block := regexp.MustCompile("(?s)```yaml\n(.*?)```")
	for _, page := range append(pages, "../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for i, match := range block.FindAllStringSubmatch(string(text), -1) {
			name := fmt.Sprintf("%s-%d.yaml", filepath.Base(page), i+1)
			u.write(name, match[1])
			files = append(files, name)
			for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(match[1], -1) {
				u.env = append(u.env, variable[1]+"=made-up")
			}
		}
	}
	if p := u.start(append([]string{"validate"}, files...)...).expect(0); p.stderr.Len() > 0 || len(files) < 10 {
		t.Errorf("checked %d files:\n%s", len(files), &p.stderr)
	}
}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	// A package may import its own subpackages, and those of earlier layers.
	layers := [][]string{
		{"value", "diag", "journal", "process", "testkit"}, {"secret", "program", "schema"}, {"engine", "store", "graph"},
		{"spend", "state"}, {"action"}, {"dispatch", "format"}, {"catalog"}, {"app"}, {"server"}, {"cli"},
	}
	const internal = "github.com/baton/baton/internal/"
	place := func(path string) (family string, layer int) {
		family, _, _ = strings.Cut(strings.TrimPrefix(path, internal), "/")
		return family, slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, family) })
	}
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		family, layer := place(paths[0])
		if layer < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			other, otherLayer := place(imported)
			isSDK := strings.HasPrefix(imported, internal+"action/agent/")
			if strings.HasPrefix(imported, internal) && other != family && otherLayer >= layer || isSDK && family != "cli" {
				t.Errorf("%s must not import %s", paths[0], imported)
			}
		}
	}
}
