package e2e

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/testkit"
)

func TestOnErrorDoesNotRetryAWriteThatIsInDoubt(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "", inOrder(toolCalls("post rent"), testkit.Reply{Text: "done"}))
	u.write("baton.yaml", "mcp_servers: { "+ledgerEntry("ledger", "")+" }")
	u.write("hang", "")
	d := u.serve()
	d.call(t, http.StatusOK, "PUT /api/settings", `{"agents_watchdog_timeout_seconds": 2, "agents_approval_policy": "autonomous"}`)
	d.call(t, http.StatusCreated, "POST /api/workflows", `{"name": "pay", "steps": [{"task": "Pay.", "on_error": "retry", "max_retries": 3}]}`)
	d.call(t, http.StatusOK, "POST /api/workflows/1/run", "")
	d.await(t, "/api/workflows/1", "status", "failed")
	u.expectLines("calls", "post rent")
}

func TestARunThatCannotStartLeavesTheParkedOneAlone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "OPENAI_BASE_URL="+testkit.NewModel(t, inOrder()).URL)
	d := u.serve("--model", "openai/small")
	d.call(t, http.StatusCreated, "POST /api/workflows", `{"name": "ask", "steps": [{"kind": "approval"}, {"task": "Go."}]}`)
	d.call(t, http.StatusOK, "POST /api/workflows/1/run", "")
	d.await(t, "/api/workflows/1", "status", "awaiting_approval")
	d.signal(syscall.SIGTERM)

	d = u.serve()
	d.call(t, http.StatusConflict, "POST /api/workflows/1/run", "")
	if status := d.call(t, http.StatusOK, "GET /api/workflows/1", "").at("status"); status != "awaiting_approval" {
		t.Errorf("the workflow is %s", status)
	}
}
