package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

func TestKilledBetweenTwoCallsToServerEverything(t *testing.T) {
	t.Parallel()
	// tee keeps what reaches the server, and sleep stands for a child that outlives it.
	wrapper := fmt.Sprintf(`sleep 600 >/dev/null 2>&1 & echo $! >> pids; echo $$ >> pids
tee -a wire | sh -c 'echo $$ >> pids; exec "$0" stdio' %q`, testkit.Need(t, "mcp-server-everything"))
	u, model := agentUser(t, `
mcp_servers: { everything: { command: sh, args: [serve.sh] } }
steps: [ { type: agent, prompt: Work., mcp: [everything], permissions: autonomous } ]`, stallsAt(1, inOrder(
		testkit.Reply{Calls: []testkit.Call{{Tool: "echo", Arguments: `{"message":"first"}`}}},
		testkit.Reply{Calls: []testkit.Call{{Tool: "get-sum", Arguments: `{"a":40,"b":2}`}}},
	)))
	u.write("serve.sh", wrapper)
	p := u.start("run", "w.yaml")
	awaitModelCalls(t, model, 2)
	p.signal(syscall.SIGKILL)

	u.answers("Echo: first; The sum of 40 and 2 is 42.", "resume", "last")
	var called []string
	for _, match := range regexp.MustCompile(`"tools/call".*"name":"([\w-]+)","arguments"`).FindAllStringSubmatch(strings.Join(u.lines("wire"), "\n"), -1) {
		called = append(called, match[1])
	}
	if !slices.Equal(called, []string{"echo", "get-sum"}) {
		t.Errorf("the server got the calls %q", called)
	}
	expectModelCalls(t, model, 4)
	u.expectNoServers()
}

func TestAConversationGoesOnAfterItsThirdToolCall(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u, model := agentUser(t, ledgerFlow("permissions: autonomous"),
				stallsAt(2, inOrder(toolCalls("read a"), toolCalls("post b", "post c"), toolCalls("post d"))))
			p := u.start("run", "w.yaml")
			awaitModelCalls(t, model, 3)
			p.signal(signal)

			r := u.answers("did read a; did post b; did post c; did post d", "resume", "last")
			u.expectLines("calls", "read a", "post b", "post c", "post d")
			if expectModelCalls(t, model, 5); r.Usage.Calls != 4 {
				t.Errorf("the usage is %+v", r.Usage)
			}
			u.expectNoServers()
		})
	}
}

func TestAServerThatDoesNotStartBlocksBeforeAnySpend(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ entry, want string }{
		"exits":   {`command: sh, args: [-c, "echo $$ >> pids; echo no licence >&2; exit 3"]`, `"ledger" did not start: exit status 3: no licence`},
		"hangs":   {`command: sh, args: [-c, "echo $$ >> pids; exec sleep 600"], start_timeout: 300ms`, `"ledger" did not answer within 300ms`},
		"missing": {`command: ./no-such-server`, `"ledger" did not start`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broken := "ledger: { " + c.entry + " }"
			u, model := agentUser(t, strings.Replace(ledgerFlow("retry: { max: 2 }"), ledgerEntry("ledger", ""), broken, 1), inOrder(toolCalls("read a")))
			u.parks(journal.ForSetup, c.want, "run", "w.yaml")
			expectModelCalls(t, model, 0)

			u.replaceIn("w.yaml", broken, ledgerEntry("ledger", ""))
			if r := u.answers("did read a", "resume", "last"); r.Steps[0].Attempt != 1 {
				t.Errorf("a retry was spent: %+v", r.Steps)
			}
			u.expectNoServers()
		})
	}
}

func TestAServerThatDiesInMidCall(t *testing.T) {
	t.Parallel()
	for call, c := range map[string]struct {
		told  string
		calls []string
	}{
		"read a": {"did read a", []string{"read a", "read a"}},
		"post a": {"may or may not have had its effect", []string{"post a"}},
	} {
		t.Run(call, func(t *testing.T) {
			t.Parallel()
			u, model := agentUser(t, ledgerFlow("permissions: autonomous"), inOrder(toolCalls(call)))
			u.write("die", "")
			u.parks(journal.ForSetup, `"ledger" was lost in mid-call: exit status 7: out of ink`, "run", "w.yaml")
			expectModelCalls(t, model, 1)
			u.unlink("die")
			u.answers(c.told, "resume", "last")
			u.expectLines("calls", c.calls...)
		})
	}
}

func TestAWriteThatWasCutOffIsNotRepeatedBlindly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name    string
		replies []testkit.Reply
		asks    bool
	}{
		{"at once", []testkit.Reply{toolCalls("post a"), toolCalls("post a")}, true},
		{"after a call that was asked for beforehand", []testkit.Reply{toolCalls("post a", "read"), toolCalls("post a")}, true},
		{"beside a look", []testkit.Reply{toolCalls("post a"), toolCalls("read", "post a")}, true},
		{"after a look", []testkit.Reply{toolCalls("post a"), toolCalls("read"), toolCalls("post a")}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u, _ := agentUser(t, ledgerFlow("permissions: autonomous"), inOrder(c.replies...))
			u.write("hang", "")
			p := u.start("run", "w.yaml")
			u.awaitLines("calls", 1)
			p.signal(syscall.SIGKILL)
			u.unlink("hang")

			last := "resume"
			if c.asks {
				u.parks(journal.ForPermission, "was cut off", "resume", "last")
				if calls := u.lines("calls"); slices.Contains(calls[1:], "post a") {
					t.Fatalf("the server got %q", calls)
				}
				last = "approve"
			}
			u.answers("did post a", last, "last")
		})
	}
}

func TestASilentToolFailsTheAttemptAndOnlyAReadIsRetried(t *testing.T) {
	t.Parallel()
	for tool, calls := range map[string][]string{"read": {"read", "read"}, "post": {"post"}} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			u, _ := agentUser(t, ledgerFlow("permissions: autonomous, idle_timeout: 1s, retry: { max: 1, backoff: 1ms }"), inOrder(toolCalls(tool)))
			u.write("hang", "")
			if r := u.run(1, "run", "w.yaml"); !strings.Contains(*r.Error, fmt.Sprintf("the tool %q was silent for 1s", tool)) {
				t.Errorf("got %q", *r.Error)
			}
			u.expectLines("calls", calls...)
			u.expectNoServers()
		})
	}
}

func TestAServerIsKeptThroughAShortWait(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, ledgerFlow(""), func(r testkit.Request) testkit.Reply {
		if r.N == 1 {
			return testkit.Reply{Status: http.StatusTooManyRequests, RetryAfter: "1"}
		}
		return inOrder(toolCalls("read a"), toolCalls("read b"))(r)
	})
	u.answers("did read a; did read b", "run", "w.yaml")
	u.expectLines("starts", "ledger")
	u.expectNoServers()
}

func TestCancelEndsAToolCallAndItsServer(t *testing.T) {
	t.Parallel()
	u, _ := agentUser(t, ledgerFlow(""), inOrder(toolCalls("read")))
	u.write("hang", "")
	p := u.start("run", "w.yaml")
	u.awaitLines("calls", 1)
	u.start("cancel", "last").wait()
	p.expect(4)
	u.expectNoServers()
}

// remoteLedger serves a ledger over HTTP to whoever has the token of the moment.
func remoteLedger(t *testing.T, dir string, token *atomic.Value) string {
	ledger := newLedger(dir)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return ledger }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", token.Load()) || r.Header.Get("X-Team") != "books" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestASignedOutServerIsPutRightAndResumed(t *testing.T) {
	t.Parallel()
	var token atomic.Value
	token.Store("second-token")
	u, model := agentUser(t, "steps: [ { type: agent, prompt: Work., mcp: [ledger], permissions: autonomous } ]", func(r testkit.Request) testkit.Reply {
		token.Store("third-token")
		return inOrder(toolCalls("post a"), toolCalls("post a"))(r)
	})
	u.write("tools.yaml", fmt.Sprintf(`mcp_servers: { ledger: { url: %q, headers: { Authorization: "Bearer ${TOKEN}", X-Team: books } } }`, remoteLedger(t, u.dir, &token)))
	u.env = append(u.env, "TOKEN=first-token")
	u.parks(journal.ForSetup, `"ledger" is signed out`, "run", "w.yaml", "--config", "tools.yaml")
	expectModelCalls(t, model, 0)

	// This token is good for attaching, and has run out by the first call.
	u.env = append(u.env, "TOKEN=second-token")
	u.parks(journal.ForSetup, `"ledger" is signed out`, "resume", "last")
	u.replaceIn("tools.yaml", "${TOKEN}", "third-token")
	u.answers("the call was not made. It is back now.; did post a", "resume", "last")
	u.expectLines("calls", "post a")
	if data := string(u.dataDirectory()); regexp.MustCompile(`(first|second|third)-token`).MatchString(data) {
		t.Error("a token is on disk")
	}
}

func TestAServerThatSeveralFilesImportStaysLive(t *testing.T) {
	t.Parallel()
	const step = "{ type: agent, prompt: Work., mcp: [ledger] }"
	u, _ := agentUser(t, "imports: [tools.yaml]\nsteps: [ "+step+", { call: ./child.yaml } ]", inOrder(toolCalls("read a")))
	u.write("child.yaml", "imports: [tools.yaml]\nsteps: [ "+step+" ]")
	u.write("tools.yaml", "mcp_servers: { ledger: { command: ./no-such-server } }")
	u.parks(journal.ForSetup, `"ledger"`, "run", "w.yaml")
	u.write("tools.yaml", "mcp_servers: { "+ledgerEntry("ledger", "")+" }")
	u.run(0, "resume", "last")
	u.expectLines("calls", "read a", "read a")
}

func TestOnlyTheServersThatAStepNamesAreStarted(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "mcp_servers: { "+ledgerEntry("ledger", "")+", "+ledgerEntry("other", "")+` }
steps: [ { type: agent, prompt: Bare. }, { type: agent, prompt: Work., mcp: [ledger] } ]`, inOrder(toolCalls("other__read a", "read b")))
	r := u.answers(`There is no tool named "other__read".; did read b`, "run", "w.yaml")
	u.expectLines("starts", "ledger")
	u.expectLines("calls", "read b")
	if asked := model.Requests(); len(asked[0].Tools) > 0 || !slices.Equal(asked[2].Tools, []string{"env", "post", "read", "void"}) {
		t.Errorf("the model was asked %+v, and said %+v", asked, r.Steps)
	}
}

func TestTheModelIsToldOfItsOwnMistakes(t *testing.T) {
	t.Parallel()
	var reply testkit.Reply
	for _, arguments := range []string{`{"entry":`, `[]`, `{"entry":5}`, ``} {
		reply.Calls = append(reply.Calls, testkit.Call{Tool: "read", Arguments: arguments})
	}
	u, model := agentUser(t, ledgerFlow(""), inOrder(reply))
	u.run(0, "run", "w.yaml")
	for i, want := range []string{"one JSON object", "one JSON object", "entry", "did read"} {
		if got := model.Requests()[1].Results[i]; !strings.Contains(got, want) {
			t.Errorf("result %d is %q, want %q", i, got, want)
		}
	}
	u.expectLines("calls", "read")
}

func TestSecretsReachAServerButNoDiskOrLog(t *testing.T) {
	t.Parallel()
	const fromVariable, writtenOut = "made-up-pass-91c4", "made-up-token-55e0"
	entry := ledgerEntry("ledger", `DSN: "${DB_PASS}", API_TOKEN: `+writtenOut)
	u, model := agentUser(t, strings.Replace(ledgerFlow(""), ledgerEntry("ledger", ""), entry, 1), inOrder(toolCalls("env"), toolCalls("post "+fromVariable)))
	u.env = append(u.env, "DB_PASS="+fromVariable, "UNDECLARED=stray-setting", "OPENAI_API_KEY="+modelKey)
	var shown string
	for _, p := range []*process{
		u.start("run", "w.yaml", "-v").expect(3), u.start("runs", "last", "-o", "json").expect(0), u.start("approve", "last", "-v").expect(0),
		u.start("logs", "last").expect(0), u.start("logs", "last", "-o", "json").expect(0), u.start("runs", "last", "-o", "json").expect(0),
	} {
		shown += p.stdout.String() + p.stderr.String()
	}
	u.expectLines("calls", "env", "post "+fromVariable)
	env := model.Requests()[2].Results[0]
	if !strings.Contains(env, "DSN="+fromVariable) || !strings.Contains(env, writtenOut) || strings.Contains(env, "stray") || strings.Contains(env, modelKey) {
		t.Errorf("the server's environment was:\n%s", env)
	}
	if strings.Contains(shown, "made-up") || !strings.Contains(shown, "DSN=«redacted»") {
		t.Errorf("the output was:\n%s", shown)
	}
	if strings.Contains(string(u.dataDirectory()), "made-up") {
		t.Error("a secret is on disk")
	}
}

func TestARetryFollowsAWriteThatWasTurnedAway(t *testing.T) {
	t.Parallel()
	var token atomic.Value
	token.Store("first-token")
	u, model := agentUser(t, "steps: [ { type: agent, prompt: Work., mcp: [ledger], permissions: autonomous, retry: { max: 1, backoff: 1ms } } ]", func(r testkit.Request) testkit.Reply {
		token.Store("second-token")
		return inTurnOf(toolCalls("post a"), testkit.Reply{Status: http.StatusBadRequest}, testkit.Reply{Text: "Done."})(r)
	})
	u.write("tools.yaml", fmt.Sprintf(`mcp_servers: { ledger: { url: %q, headers: { Authorization: Bearer first-token, X-Team: books } } }`, remoteLedger(t, u.dir, &token)))
	u.parks(journal.ForSetup, `"ledger" is signed out`, "run", "w.yaml", "--config", "tools.yaml")
	u.replaceIn("tools.yaml", "first-token", "second-token")
	u.answers("Done.", "resume", "last")
	expectModelCalls(t, model, 3)
}
