package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestAToolLoopOutlivesItsProcessOnEachAPI(t *testing.T) {
	t.Parallel()
	// The quote is escaped in the call's arguments, and again where an API nests those in JSON.
	const account = `made-up"account`
	url := testkit.Aimock(t, "testdata/agent/ledger.json", modelKey)
	for _, api := range modelAPIs {
		t.Run(api.name, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "MODEL_KEY="+modelKey, "ACCOUNT="+account)
			u.write("p.yaml", pipelineRule{steps: stepA}.file())
			u.write("baton.yaml", fmt.Sprintf(`
runtimes: { mock: { %s, base_url: %q, api_key: "${MODEL_KEY}", models: { default: small } } }
mcp_servers: { %s }`, api.runtime, url+"/v1", ledgerEntry("ledger", `ACCOUNT: "${ACCOUNT}"`)))

			u.parks(journal.ForPermission, `"post"`, "run", "p.yaml", "--runtime", "mock")
			u.expectLines("calls", "read rent")
			if r := u.run(0, "approve", "last"); value.Get(r.Outputs, "text") != "The rent is paid." || r.Usage.Calls != 3 {
				t.Errorf("got %v, with the usage %+v", r.Outputs, r.Usage)
			}
			u.expectLines("calls", "read rent", "post "+account)
			u.expectLines("starts", "ledger", "ledger")
			u.expectNoServers()

			requests := aimockJournal(t, url, api.path)
			if len(requests) != 3 {
				t.Fatalf("got the requests %v", requests)
			}
			before, after := requests[1].at("messages").([]any), requests[2].at("messages").([]any)
			if len(after) != len(before)+2 || value.JSON(after[:len(before)]) != value.JSON(before) {
				t.Errorf("the conversation\n%s\nwent on as\n%s", value.JSON(before), value.JSON(after))
			}
			call, result := value.Get(after[len(before)], "tool_calls", "0", "id"), value.Get(after[len(before)+1], "tool_call_id")
			if call == nil || call != result {
				t.Errorf("the call %v was answered as %v", call, result)
			}
			logs := u.start("logs", "last", "-o", "json").expect(0)
			if strings.Contains(logs.stdout.String(), "made-up") || strings.Contains(string(u.dataDirectory()), "made-up") {
				t.Errorf("a secret is on disk, or in the log:\n%s", &logs.stdout)
			}
		})
	}
}
