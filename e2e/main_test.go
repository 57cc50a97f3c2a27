// Package e2e tests the real binary, as a user runs it.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/app"
	_ "github.com/baton/baton/internal/cli" // so that a change to it voids cached results
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// binary is the path of the baton that the tests run.
var binary string

func TestMain(m *testing.M) {
	if name := os.Getenv(ledgerVar); name != "" {
		serveLedger(name)
		return
	}
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "baton-e2e")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "baton")
	if out, err := exec.Command("go", "build", raceFlag, "-o", binary, "../cmd/baton").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build baton: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// A user has a folder, a home and an environment of their own, built from nothing.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	home := t.TempDir()
	return &user{t: t, dir: t.TempDir(), env: baseEnv(home)}
}

func baseEnv(home string) []string {
	return []string{
		"PATH=" + filepath.Dir(binary) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home, "USER=ada", "BATON_HOME=" + filepath.Join(home, "data"),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
	}
}

func (u *user) write(name, text string) {
	u.t.Helper()
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

// lines returns the lines of a file in the user's folder, which need not exist.
func (u *user) lines(name string) []string {
	text, _ := os.ReadFile(filepath.Join(u.dir, name))
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// awaitLines waits until a file has at least n lines.
func (u *user) awaitLines(name string, n int) []string {
	u.t.Helper()
	testkit.Eventually(u.t, fmt.Sprintf("%s has %d lines", name, n), func() bool { return len(u.lines(name)) >= n })
	return u.lines(name)
}

// A process is a baton that has been started.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
	// wait returns the exit status, or -1 after a signal.
	wait func() int
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

func (u *user) start(args ...string) *process {
	u.t.Helper()
	return u.startProgram(binary, args...)
}

func (u *user) startProgram(path string, args ...string) *process {
	u.t.Helper()
	p := &process{t: u.t, cmd: u.command(args...)}
	p.cmd.Path = path
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	if err := p.cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	p.wait = sync.OnceValue(func() int {
		_ = p.cmd.Wait() // the status tells
		return p.cmd.ProcessState.ExitCode()
	})
	u.t.Cleanup(func() { p.signal(syscall.SIGKILL) })
	return p
}

// signal sends a signal, and waits for the process to end.
func (p *process) signal(sig syscall.Signal) {
	if err := p.cmd.Process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.t.Error(err)
	}
	p.wait()
}

// expect waits for the process, and checks its exit status.
func (p *process) expect(status int) *process {
	p.t.Helper()
	if got := p.wait(); got != status {
		p.t.Fatalf("%v: exit status %d, want %d\n%s%s", p.cmd.Args[1:], got, status, &p.stdout, &p.stderr)
	}
	return p
}

// report reads the run that the process printed with -o json.
func (p *process) report() *app.Report {
	p.t.Helper()
	var report app.Report
	if err := value.Decode(p.stdout.Bytes(), &report); err != nil {
		p.t.Fatalf("%v: %v\n%s%s", p.cmd.Args[1:], err, &p.stdout, &p.stderr)
	}
	return &report
}

// run runs a command that prints a run, and checks its exit status.
func (u *user) run(status int, args ...string) *app.Report {
	u.t.Helper()
	return u.start(append(args, "-o", "json")...).expect(status).report()
}
