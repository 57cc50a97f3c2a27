package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/journal"
)

const modulePath = "github.com/baton/baton"

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func TestAProgramLinksOnlyWhatItAsksFor(t *testing.T) {
	t.Parallel()
	sdks := []string{"github.com/anthropics/", "github.com/openai/"}
	heavy := []string{
		"go.temporal.io/", "go-github", "gitlab", "gitea", "forgejo", "danielgtaylor/huma", "github.com/prometheus/", "go.opentelemetry.io/otel/exporters",
		"google.golang.org/grpc", "github.com/spf13/cobra", modulePath + "/internal/server", modulePath + "/internal/cli",
	}
	core, models := goTool(t, "..", "list", "-deps", "."), goTool(t, "..", "list", "-deps", "./models")
	for _, name := range slices.Concat(sdks, heavy) {
		if strings.Contains(core, name) {
			t.Errorf("package baton links %s", name)
		}
		if got := strings.Contains(models, name); got != slices.Contains(sdks, name) {
			t.Errorf("package models links %s: %v", name, got)
		}
	}
}

// buildProgram builds testdata/goapi as a module of its own, from the module cache.
func buildProgram(t *testing.T) string {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	root, _ := filepath.Abs("..")
	module := newUser(t)
	module.write("main.go", read("testdata/goapi/main.go"))
	module.write("go.sum", read("../go.sum"))
	module.write("go.mod", read("../go.mod")) // for the versions that the cache has
	goTool(t, module.dir, "mod", "edit", "-module=example.com/thanks", "-require="+modulePath+"@v0.0.0", "-replace="+modulePath+"="+root)
	goTool(t, module.dir, "build", "-o", "thanks")
	return filepath.Join(module.dir, "thanks")
}

func TestAnotherModuleRunsAWorkflow(t *testing.T) {
	t.Parallel()
	u, program := newUser(t), buildProgram(t)
	run := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = u.dir, u.env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	id := run()
	d := u.serve()
	if listed := u.start("runs").expect(0).stdout.String(); !strings.Contains(listed, "thanks") || !strings.Contains(listed, "waiting") {
		t.Errorf("baton runs printed:\n%s", listed)
	}

	// The command waits a few seconds for someone to read the decision. The daemon does not.
	approval := u.start("approve", id, "--who", "grace")
	approval.wait()
	if !strings.Contains(approval.stderr.String(), "needs the Go program that registers thanks@1.0.0") {
		t.Errorf("baton approve printed:\n%s", &approval.stderr)
	}
	d.await(t, "/api/v1/runs/"+id, "status", string(journal.Waiting))
	if got := run(id); got != "thanks, grace" {
		t.Errorf("the program printed %q", got)
	}
}
