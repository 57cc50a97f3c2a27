package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A bench is a workspace on disk.
type bench struct {
	*testing.T
	Options
	dir      string
	files    *source.Set
	problems diag.List
}

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{T: t, dir: t.TempDir()}
	b.Options = Options{Workspace: ".", Env: map[string]string{"PATH": os.Getenv("PATH"), "HOME": t.TempDir()}}
	b.files = source.Open(b.dir, "WORKFLOW.md", program.DefaultLimits(), b.Env, nil)
	return b
}

func (b *bench) write(name, text string) {
	b.Helper()
	path := filepath.Join(b.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		b.Fatal(err)
	}
}

// manifest writes a file of these lines, and of each default whose key they lack.
func (b *bench) manifest(name string, lines []string, defaults ...string) {
	b.Helper()
	text := "---\n" + strings.Join(lines, "\n") + "\n"
	for _, line := range defaults {
		if key, _, _ := strings.Cut(line, " "); !strings.Contains(text, "\n"+key) {
			text += line + "\n"
		}
	}
	b.write(name, text+"---\n")
}

func (b *bench) tool(id string, lines ...string) {
	b.Helper()
	b.manifest(".tools/"+id+"/TOOL.md", lines, "id: "+id, "name: A tool", "description: It works.", "version: 1.2.0", "inputs: {}", "outputs: {}")
}

func (b *bench) action(slug string, lines ...string) {
	b.Helper()
	b.manifest(".actions/"+slug+"/ACTION.md", lines, "id: "+strings.ReplaceAll(slug, "-", ":"), "schema: action/v1", "description: A verb.")
}

// driver writes one that, unless the lines say otherwise, runs echo for the tool "job".
func (b *bench) driver(id string, lines ...string) {
	b.Helper()
	defaults := []string{"id: " + id, "name: A driver", "description: It drives.", "version: 1.0.0", "kind: cli", "implements: [{tool: job, version: ^1}]"}
	if text := "\n" + strings.Join(lines, "\n"); !strings.Contains(text, "\nkind:") {
		defaults = append(defaults, "bin: echo")
	}
	b.manifest(".drivers/"+id+"/DRIVER.md", lines, defaults...)
}

// implements returns the line with which a driver of a kind offers the tool "job".
func implements(kind, metadata string, more ...string) string {
	return fmt.Sprintf("implements: [{tool: job, version: ^1, metadata: {%s: {%s}}, %s}]", kind, metadata, strings.Join(more, ", "))
}

func name(text string) manifest.Name {
	return manifest.Name{Text: text, Pos: diag.Pos{File: diag.NewFile("WORKFLOW.md", text), Line: 1, Column: 1}}
}

func job() *manifest.Step { return &manifest.Step{Tool: name("job")} }

func (b *bench) open() *Catalog {
	b.problems = nil
	return Open(b.files, b.Options, &b.problems)
}

// bind resolves a step, of which nothing but the given warnings must be said.
func (b *bench) bind(s *manifest.Step, warnings ...string) *Binding {
	b.Helper()
	bound := b.open().Bind(s)
	if b.expect(warnings...); bound == nil || b.problems.Errors() > 0 {
		b.Fatalf("it is not bound:\n%v", b.problems)
	}
	return bound
}

func (b *bench) refuse(s *manifest.Step, problems ...string) {
	b.Helper()
	b.open().Bind(s)
	if b.expect(problems...); b.problems.Errors() == 0 {
		b.Error("it is not refused")
	}
}

// expect takes a part of each problem, in reading order.
func (b *bench) expect(want ...string) {
	b.Helper()
	got := b.problems.Sorted()
	if len(got) != len(want) {
		b.Fatalf("got %d problems, want %q:\n%v", len(got), want, got)
	}
	for i, d := range got {
		if line := fmt.Sprintf("%s:%d:%d: %s (%s)", d.File, d.Line, d.Column, d.Message, d.Hint); !strings.Contains(line, want[i]) {
			b.Errorf("got %s\nwant %s", line, want[i])
		}
	}
}

// A task is as much of the engine as a driver uses.
type task struct {
	program.Task
	id program.Identity
}

func (t task) Identity() program.Identity { return t.id }
func (task) Output(string) io.Writer      { return io.Discard }
func (task) Mask(text string) string      { return strings.ReplaceAll(text, "made-up-key", "***") }
func (task) Unblock()                     {}

func (b *bench) resolve(bound *Binding, input string) (program.Effect, error) {
	b.Helper()
	given, err := value.Parse(input)
	if err != nil {
		b.Fatal(err)
	}
	return bound.Action(program.Constant(given)).Resolve(nil)
}

func (b *bench) perform(ctx context.Context, bound *Binding, input, key string) (any, error) {
	b.Helper()
	effect, err := b.resolve(bound, input)
	if err != nil {
		return nil, err
	}
	return effect.Perform(ctx, task{id: program.Identity{Run: filepath.Base(filepath.Dir(b.dir)), Path: "step", Attempt: 1, Key: key}})
}

func (b *bench) gives(bound *Binding, input, want string) {
	b.Helper()
	if got, err := b.perform(b.Context(), bound, input, "key-1"); err != nil || value.JSON(got) != want {
		b.Errorf("for %s got %s, %v\nwant %s", input, value.JSON(got), err, want)
	}
}

// fails takes the error as "final CODE: part of its message", or with "retry" first.
func (b *bench) fails(bound *Binding, input, want string) {
	b.Helper()
	output, err := b.perform(b.Context(), bound, input, "key-1")
	got, ok := errors.AsType[*program.Error](err)
	sort, part, _ := strings.Cut(want, ": ")
	if !ok || map[bool]string{true: "final ", false: "retry "}[got.Final]+got.Code != sort || !strings.Contains(got.Message, part) {
		b.Errorf("for %s got %v, %#v\nwant %s", input, output, err, want)
	}
}
