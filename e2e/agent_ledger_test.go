package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/testkit"
)

// ledgerVar makes the test binary an MCP server, whose name it holds.
const ledgerVar = "E2E_LEDGER"

// newLedger returns a server that notes each call that reaches it in the file
// "calls" of a folder. Of its tools, read and env only read; post and void write.
// While the file "hang" or "die" exists, it does that in the middle of a call.
func newLedger(dir string) *mcp.Server {
	type arguments struct {
		Entry string `json:"entry,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "ledger"}, nil)
	for name, reads := range map[string]bool{"read": true, "env": true, "post": false, "void": false} {
		tool := &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads}}
		mcp.AddTool(server, tool, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
			text := strings.TrimSpace(name + " " + in.Entry)
			appendLedgerLine(filepath.Join(dir, "calls"), text)
			if _, err := os.Stat(filepath.Join(dir, "die")); err == nil {
				fmt.Fprintln(os.Stderr, "out of ink")
				os.Exit(7)
			}
			if _, err := os.Stat(filepath.Join(dir, "hang")); err == nil {
				time.Sleep(time.Minute)
			}
			if name == "env" {
				text = strings.Join(os.Environ(), "\n")
				fmt.Fprintln(os.Stderr, text)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "did " + text}}}, nil, nil
		})
	}
	return server
}

func serveLedger(name string) {
	appendLedgerLine("starts", name)
	appendLedgerLine("pids", fmt.Sprint(os.Getpid()))
	_ = newLedger(".").Run(context.Background(), &mcp.StdioTransport{}) // it ends with its stdin
}

func appendLedgerLine(name, line string) {
	file, err := os.OpenFile(name, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		defer file.Close()
		_, err = file.WriteString(line + "\n")
	}
	if err != nil {
		panic(err)
	}
}

// ledgerEntry declares a ledger over stdio, with more variables.
func ledgerEntry(name, env string) string {
	self, _ := os.Executable() // without it, the entry does not load
	return fmt.Sprintf("%s: { command: %q, env: { %s: %s, GORACE: atexit_sleep_ms=0, %s } }", name, self, ledgerVar, name, env)
}

// ledgerFlow is a workflow whose one agent has a ledger, and these further keys.
func ledgerFlow(keys string) string {
	return "mcp_servers: { " + ledgerEntry("ledger", "") + " }\nsteps: [ { id: work, type: agent, prompt: Work., mcp: [ledger], " + keys + " } ]"
}

// toolCalls is a reply that makes calls, each written as "TOOL" or "TOOL ENTRY".
func toolCalls(calls ...string) (reply testkit.Reply) {
	for _, call := range calls {
		tool, entry, _ := strings.Cut(call, " ")
		reply.Calls = append(reply.Calls, testkit.Call{Tool: tool, Arguments: fmt.Sprintf(`{"entry":%q}`, entry)})
	}
	return reply
}

// inOrder gives these replies in each conversation, and then all the tools' results.
func inOrder(replies ...testkit.Reply) func(testkit.Request) testkit.Reply {
	return func(r testkit.Request) testkit.Reply {
		if r.Replies < len(replies) {
			return replies[r.Replies]
		}
		return testkit.Reply{Text: strings.Join(r.Results, "; ")}
	}
}

// agentUser has a workflow as w.yaml, and a model named small that answers for it.
func agentUser(t *testing.T, workflow string, answer func(testkit.Request) testkit.Reply) (*user, *testkit.Model) {
	u, model := newUser(t), testkit.NewModel(t, answer)
	u.env = append(u.env, "BATON_MODEL=openai/small", "OPENAI_BASE_URL="+model.URL)
	u.write("w.yaml", workflow)
	return u, model
}

func (u *user) replaceIn(name, old, with string) {
	u.t.Helper()
	text, err := os.ReadFile(filepath.Join(u.dir, name))
	if err != nil || !strings.Contains(string(text), old) {
		u.t.Fatalf("%s lacks %q: %v", name, old, err)
	}
	u.write(name, strings.ReplaceAll(string(text), old, with))
}

func (u *user) unlink(name string) {
	u.t.Helper()
	if err := os.Remove(filepath.Join(u.dir, name)); err != nil {
		u.t.Fatal(err)
	}
}

// parks runs a command that must leave the run with only waits of that kind, each
// of which says text. It returns the report.
func (u *user) parks(kind, text string, args ...string) *app.Report {
	u.t.Helper()
	r := u.run(3, args...)
	if len(r.Waits) == 0 || slices.ContainsFunc(r.Waits, func(w app.Wait) bool { return w.Kind != kind || !strings.Contains(w.Prompt, text) }) {
		u.t.Fatalf("%v: the run waits for %+v, want %s with %q", args, r.Waits, kind, text)
	}
	return r
}

// answers runs a command that must complete the run, with text in its last step's answer.
func (u *user) answers(text string, args ...string) *app.Report {
	u.t.Helper()
	r := u.run(0, args...)
	if got := agentOutput(r, "text"); !strings.Contains(got, text) {
		u.t.Fatalf("%v: the agent said %q, want %q", args, got, text)
	}
	return r
}

func (u *user) expectNoServers() {
	u.t.Helper()
	if pids := u.lines("pids"); len(pids) == 0 || len(alive(u.t, pids)) > 0 {
		u.t.Errorf("of the processes %v, %v are left", pids, alive(u.t, pids))
	}
}

func expectModelCalls(t *testing.T, model *testkit.Model, want int) {
	t.Helper()
	if got := len(model.Requests()); got != want {
		t.Fatalf("the model was called %d times, want %d", got, want)
	}
}

// stallsAt leaves the model's call number n unanswered.
func stallsAt(n int, answer func(testkit.Request) testkit.Reply) func(testkit.Request) testkit.Reply {
	return func(r testkit.Request) testkit.Reply {
		if r.N == n {
			<-r.Gone
		}
		return answer(r)
	}
}

func awaitModelCalls(t *testing.T, model *testkit.Model, n int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("the model has had %d calls", n), func() bool { return len(model.Requests()) >= n })
}
