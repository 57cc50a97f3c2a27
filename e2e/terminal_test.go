package e2e

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

// A terminal is a baton that a person is watching.
type terminal struct {
	t    *testing.T
	keys *os.File
	wait func() int

	mu    sync.Mutex
	shown bytes.Buffer
}

func (u *user) terminal(args ...string) *terminal {
	cmd := u.command(args...)
	keys, err := pty.Start(cmd)
	if err != nil {
		u.t.Fatal(err)
	}
	term, drained := &terminal{t: u.t, keys: keys}, make(chan struct{})
	go func() {
		_, _ = io.Copy(term, keys) // it ends with an error when the process does
		close(drained)
	}()
	term.wait = sync.OnceValue(func() int {
		_ = cmd.Wait() // the status tells
		<-drained
		return cmd.ProcessState.ExitCode()
	})
	u.t.Cleanup(func() {
		_ = cmd.Process.Kill()
		term.wait()
		_ = keys.Close()
	})
	return term
}

func (term *terminal) Write(p []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.Write(p)
}

func (term *terminal) screen() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.String()
}

// answer types keys once the screen has shown a prompt for the nth time.
func (term *terminal) answer(prompt string, n int, keys string) {
	term.t.Helper()
	testkit.Eventually(term.t, "the screen shows "+prompt, func() bool { return strings.Count(term.screen(), prompt) >= n })
	if _, err := term.keys.WriteString(keys); err != nil {
		term.t.Fatal(err)
	}
}

const reviewFlow = `
outputs: {text: "{{.draft.text}}"}
steps:
  - {id: draft, command: [printf, 'draft:%s\033[2J', "{{.sign.note}}"]}
  - {id: sign, approval: {prompt: "Send?", show: ["{{.draft.text}}"], on_reject: rework}}`

func TestApprovalsAreAskedInPlace(t *testing.T) {
	t.Parallel()
	for name, colour := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, name, "TERM=xterm")
			u.write("flow.yaml", reviewFlow)
			term := u.terminal("run", "flow.yaml")
			term.answer("Approve?", 1, "n\n")
			term.answer("Note", 1, "shorter\n")
			term.answer("Approve?", 2, "y\n")
			status, screen := term.wait(), term.screen()
			if status != 0 || !strings.Contains(screen, "│ draft:shorter") || strings.Contains(screen, "\x1b[32m") != colour {
				t.Errorf("exit status %d, and the screen shows %q", status, screen)
			}
			if strings.Contains(screen, "\x1b[2J") {
				t.Error("a command's output could clear the screen")
			}
		})
	}
}

func TestAQuestionOnTheScreenCanBeLeftOrAnsweredElsewhere(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", reviewFlow)
	term := u.terminal("run", "flow.yaml")
	term.answer("Approve?", 1, "\x03")
	if status, r := term.wait(), u.run(0, "runs", "last"); status != 3 || r.Status != journal.Waiting && r.Status != journal.Interrupted {
		t.Fatalf("after Ctrl-C: exit status %d, and the run is %s", status, r.Status)
	}
	term = u.terminal("resume", "last")
	term.answer("Approve?", 1, "")
	u.run(0, "approve", "last")
	if status := term.wait(); status != 0 {
		t.Errorf("exit status %d, and the screen shows %q", status, term.screen())
	}
}
