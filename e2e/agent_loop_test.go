package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestPermissionPolicies(t *testing.T) {
	t.Parallel()
	for keys, asked := range map[string][]string{
		"permissions: manual": {"read", "post"}, "permissions: balanced": {"post"}, "": {"post"}, "permissions: autonomous": nil,
	} {
		t.Run(keys, func(t *testing.T) {
			t.Parallel()
			u, model := agentUser(t, ledgerFlow(keys), inOrder(toolCalls("read a", "post a")))
			next := []string{"run", "w.yaml"}
			for _, tool := range asked {
				r := u.parks(journal.ForPermission, tool, next...)
				want := `[{"arguments":{"entry":"a"},"server":"ledger","tool":"` + tool + `"}]`
				if got := value.JSON(r.Waits[0].Show); got != want || slices.Contains(u.lines("calls"), tool+" a") {
					t.Fatalf("the request shows %s, and the server got %q", got, u.lines("calls"))
				}
				u.parks(journal.ForPermission, tool, "resume", "last") // which is no approval
				next = []string{"approve", "last"}
			}
			u.answers("did read a; did post a", next...)
			u.expectLines("calls", "read a", "post a")
			expectModelCalls(t, model, 2)
			u.expectNoServers()
		})
	}
}

func TestAPermissionRequestOutlivesAKill(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, "mcp_servers: { "+ledgerEntry("ledger", "")+` }
steps:
  - parallel:
      - [ { id: work, type: agent, prompt: Work., mcp: [ledger] } ]
      - [ { command: [sh, -c, "`+holdUntilGo+`"] } ]`, inOrder(toolCalls("post a")))
	p := u.start("run", "w.yaml")
	u.awaitLines("starts", 1)
	testkit.Eventually(t, "the request is open", func() bool { return u.stepStatus("work") == journal.Waiting })
	p.signal(syscall.SIGKILL)
	u.write("go", "")
	u.run(0, "approve", "last")
	u.expectLines("calls", "post a")
	u.expectNoServers()
}

func TestRejectingAToolAndApprovingOneAlways(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, ledgerFlow(""), inOrder(toolCalls("post a"), toolCalls("post b"), toolCalls("post c", "void d"), toolCalls("post e")))
	u.parks(journal.ForPermission, `"post"`, "run", "w.yaml")
	u.parks(journal.ForPermission, `"post"`, "reject", "last", "--note", "Wrong account")
	u.parks(journal.ForPermission, `"void"`, "approve", "last", "--always")
	u.answers("They said: Wrong account; did post b; did post c; did void d; did post e", "approve", "last")
	u.expectLines("calls", "post b", "post c", "void d", "post e")
}

func TestMaxStepsAsksBeforeGoingOn(t *testing.T) {
	t.Parallel()
	read := toolCalls("read")
	u, model := agentUser(t, ledgerFlow("max_steps: 2"), inOrder(read, read, read, read))
	u.parks(journal.ForInput, "2 model calls without an answer (max_steps)", "run", "w.yaml")
	expectModelCalls(t, model, 2)
	u.parks(journal.ForInput, "4 model calls", "resume", "last", "--note", "Wrap it up")
	u.run(0, "resume", "last")
	if expectModelCalls(t, model, 5); model.Requests()[2].Last != "Wrap it up" || len(u.lines("calls")) != 4 {
		t.Errorf("the model was asked %+v", model.Requests())
	}
}

func TestAnAgentGetsOnlyWhatItsStepNames(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, `
roles: { clerk: You keep the books. }
skills: [skills]
steps:
  - { type: agent, prompt: bare }
  - { type: agent, prompt: role, role: clerk }
  - { type: agent, prompt: memory, memory: true }
  - { type: agent, prompt: no memory, memory: false }
  - { type: agent, prompt: skill, skills: [audit] }`, func(r testkit.Request) testkit.Reply {
		if r.Prompt != "skill" {
			return testkit.Reply{Text: "Done."}
		}
		return inOrder(testkit.Reply{Calls: []testkit.Call{{Tool: "load_skill", Arguments: `{"name":"audit"}`}, {Tool: "load_skill", Arguments: `{"name":"forecast"}`}}})(r)
	})
	for _, name := range []string{"audit", "forecast"} {
		if err := os.MkdirAll(filepath.Join(u.dir, "skills", name), 0o700); err != nil {
			t.Fatal(err)
		}
		u.write("skills/"+name+"/SKILL.md", "---\ndescription: How to "+name+"\n---\nThe steps of "+name+".\n")
	}
	u.start("memory", "add", "Amounts are in euros").expect(0)
	u.answers("The steps of audit.; ", "run", "w.yaml")

	want := map[string]string{"role": "keep the books", "memory": "in euros", "skill": "How to audit"}
	for _, r := range model.Requests() {
		for _, text := range []string{"keep the books", "in euros", "How to audit", "forecast", "The steps"} {
			if strings.Contains(r.System, text) != (want[r.Prompt] == text) {
				t.Errorf("the system text of %q is %q", r.Prompt, r.System)
			}
		}
		if want[r.Prompt] == "" && r.System != "" || (len(r.Tools) > 0) != (r.Prompt == "skill") || strings.Contains(r.Last, "steps of forecast") {
			t.Errorf("the model was asked %+v", r)
		}
	}
}

func TestOutputSchemaWithTools(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, ledgerFlow(basicSchema), inOrder(toolCalls("post a"), testkit.Reply{Text: "Seven."}, toolCalls("post b"), testkit.Reply{Text: goodScore}))
	u.parks(journal.ForPermission, "post", "run", "w.yaml")
	u.parks(journal.ForPermission, "post", "approve", "last")
	if r := u.run(0, "approve", "last"); agentOutput(r, "score") != "7" || !strings.Contains(model.Requests()[0].Prompt, "JSON Schema") {
		t.Errorf("got %+v from %+v", r.Steps, model.Requests())
	}
	expectModelCalls(t, model, 4)
	u.expectLines("calls", "post a", "post b")
}

func TestAServerErrorAfterToolUseRepeatsOnlyTheCall(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, ledgerFlow("permissions: autonomous, retry: { max: 1, backoff: 1ms }"), func(r testkit.Request) testkit.Reply {
		if r.N == 1 {
			return testkit.Reply{Status: http.StatusInternalServerError}
		}
		return inOrder(toolCalls("post a"))(r)
	})
	u.answers("did post a", "run", "w.yaml")
	u.expectLines("calls", "post a")
	expectModelCalls(t, model, 3)
}

func TestRetryingARunAsksIfItsAgentHadWritten(t *testing.T) {
	t.Parallel()
	for call, asks := range map[string]bool{"read a": false, "post a": true} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			u, _ := agentUser(t, ledgerFlow("permissions: autonomous"), func(r testkit.Request) testkit.Reply {
				if r.N == 1 {
					return testkit.Reply{Status: http.StatusBadRequest}
				}
				return inOrder(toolCalls(call))(r)
			})
			u.run(1, "run", "w.yaml")
			retry := []string{"retry", "last"}
			if asks {
				if p := u.start(retry...).expect(2); !strings.Contains(p.stderr.String(), "may repeat: work") {
					t.Errorf("got %q", &p.stderr)
				}
				retry = append(retry, "--yes")
			}
			u.answers("did "+call, retry...)
			u.expectLines("calls", call, call)
		})
	}
}
