package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/internal/app"
)

// corpusTools gives what each tool of the published examples answers.
var corpusTools = map[string]string{
	"pricing-snapshot": `{"tiers": []}`, "text-summarise": `{"markdown": "cheap"}`, "append-to-notes": `{"path": "notes"}`,
	"stripe-customer-lookup": `{"n": 1}`, "hubspot-contact-lookup": `{"n": 2}`, "linear-issues-by-customer": `{"n": 3}`,
	"merge-objects": "$1", "send-email-brevo": `{}`, "provision-workspace": `{"workspaceId": "w1"}`,
}

func TestThePublishedManifests(t *testing.T) {
	t.Parallel()
	if os.Getenv("BATON_CORPUS") == "" {
		t.Skip("BATON_CORPUS is not set")
	}
	examples := os.DirFS(filepath.Join(os.Getenv("BATON_CORPUS"), "corpus", "workflow-md", "examples"))
	const (
		lookups  = "hubspot-contact-lookup linear-issues-by-customer merge-objects stripe-customer-lookup"
		welcomed = "3 --input customerId=c1 --input email=bo@example.com\n3 approve last\n"
	)
	for _, rule := range []manifestRule{
		{name: "pricing-snapshot-brief", do: "0 --input productUrl=https://example.com", log: "pricing-snapshot text-summarise append-to-notes", outputs: `{"path": "notes"}`},
		{name: "customer-360", do: "0 --input customerEmail=bo@example.com", log: "~" + lookups, outputs: `{"stripe": {"n": 1}, "hubspot": {"n": 2}, "linear": {"n": 3}}`},
		{name: "onboarding-after-payment", do: welcomed + "0 signal last stripe.charge.succeeded", log: "send-email-brevo provision-workspace", outputs: `{"workspaceId": "w1"}`},
		{name: "onboarding-after-payment", do: welcomed + "0 signal last stripe.subscription.cancelled", log: "send-email-brevo", statuses: "provision=skipped"},
		{name: "bulk-lead-triage", do: `0 --json {"emails":["a@example.com","b@example.com"]}`, log: "~a@example.com b@example.com", outputs: `[{"say": "a@example.com"}, {"say": "b@example.com"}]`},
		{name: "customer-renewal", do: "0 --input customerId=c1 --input customerEmail=bo@example.com", log: "~c1 " + lookups, outputs: `{"say": "c1"}`},
		{name: "stripe-invoice-sync", do: "2", says: "runtime"},
	} {
		t.Run(rule.name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			if err := os.CopyFS(filepath.Join(u.dir, ".workflows"), examples); err != nil {
				t.Fatal(err)
			}
			for id, answer := range corpusTools {
				u.addTool(id, shellTool{script: `printf %s "` + strings.ReplaceAll(answer, `"`, `\"`) + `"`})
			}
			u.addManifest(".workflows/lead-triage/WORKFLOW.md", "lead-triage", `steps: [{<say aa $input.email>}]`)
			u.addManifest(".workflows/contract-send/WORKFLOW.md", "contract-send", `steps: [{<say aa $input.customerId>}]`)
			rule.then = func(u *user, _ *app.Report) {
				logs := u.start("logs", "last").expect(0).stdout.String()
				if want := rule.name == "pricing-snapshot-brief" || rule.name == "bulk-lead-triage"; strings.Contains(logs, "does not fit") != want {
					t.Errorf("want an output warning: %v, in:\n%s", want, logs)
				}
			}
			rule.check(u, filepath.Join(".workflows", rule.name))
		})
	}
}
