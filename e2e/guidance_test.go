package e2e

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/journal"
)

func TestAToolIsAllowedInPlace(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, ledgerFlow(""), inOrder(toolCalls("post a", "post b", "post c", "post d")))
	term := u.terminal("run", "w.yaml")
	term.answer("Approve? [yes/no/always]", 1, "no\n")
	term.answer("Note", 1, "\n")
	term.answer("Approve?", 2, "a\n")
	status, screen := term.wait(), term.screen()
	if status != 0 || strings.Count(screen, "needs permission") != 2 || !strings.Contains(screen, `│   "entry": "a"`) {
		t.Errorf("exit status %d, and the screen shows %q", status, screen)
	}
	u.expectLines("calls", "post b", "post c", "post d")
}

func TestApprovingNamesWhatTheRunNeedsInstead(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "mcp_servers: { gone: { command: no-such-server } }\nsteps: [ { type: agent, prompt: Work., mcp: [gone] } ]", inOrder())
	r := u.parks(journal.ForSetup, "gone", "run", "w.yaml")
	expectRefusal(u, "it goes on with baton resume "+r.ID, "approve", "last")
}

func TestABriefWithoutItsFlagIsExplained(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("p.yaml", "kind: workflow\nworkflow: { name: Sign, steps: [ { kind: approval } ] }")
	expectRefusal(u, "write --brief 'Q3 churn'", "run", "p.yaml", "Q3 churn")
}

func expectRefusal(u *user, advice string, args ...string) {
	u.t.Helper()
	term := u.terminal(args...)
	if status := term.wait(); status != 2 || !strings.Contains(term.screen(), advice) {
		u.t.Errorf("exit status %d, and the screen shows %q", status, term.screen())
	}
}
