package e2e

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// An mcpClient is the Go SDK's client, connected to a baton.
type mcpClient struct {
	*process
	session *mcp.ClientSession
}

func connectMCP(p *process, transport mcp.Transport) *mcpClient {
	p.t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(p.t.Context(), transport, nil)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = session.Close() })
	return &mcpClient{p, session}
}

// mcp starts a baton mcp. Any line on its stdout that is no message breaks the session.
func (u *user) mcp(args ...string) *mcpClient {
	u.t.Helper()
	p := &process{t: u.t, cmd: u.command(append([]string{"mcp"}, args...)...)}
	p.cmd.Stderr = &p.stderr
	stdin, errIn := p.cmd.StdinPipe()
	stdout, errOut := p.cmd.StdoutPipe()
	if err := cmp.Or(errIn, errOut, p.cmd.Start()); err != nil {
		u.t.Fatal(err)
	}
	p.wait = sync.OnceValue(func() int {
		_ = p.cmd.Wait() // the status tells
		return p.cmd.ProcessState.ExitCode()
	})
	u.t.Cleanup(func() {
		if p.signal(syscall.SIGKILL); u.t.Failed() || strings.Contains(p.stderr.String(), "DATA RACE") {
			u.t.Errorf("the server's log:\n%s", &p.stderr)
		}
	})
	return connectMCP(p, &mcp.IOTransport{Reader: io.NopCloser(stdout), Writer: stdin})
}

type bearsToken struct{}

func (bearsToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+apiToken)
	return http.DefaultTransport.RoundTrip(r)
}

func (d *daemon) mcp() *mcpClient {
	return connectMCP(d.process, &mcp.StreamableClientTransport{Endpoint: d.url + "/mcp", HTTPClient: &http.Client{Transport: bearsToken{}}})
}

// try calls workflow_TOOL, whose reply must be one text that holds JSON.
func (c *mcpClient) try(tool, args string) (a answer, isError bool) {
	c.t.Helper()
	result, err := c.session.CallTool(c.t.Context(), &mcp.CallToolParams{Name: "workflow_" + tool, Arguments: json.RawMessage(args)})
	if err != nil || len(result.Content) != 1 {
		c.t.Fatalf("%s %s: %v, %+v", tool, args, err, result)
	}
	a.text = result.Content[0].(*mcp.TextContent).Text
	if a.json, err = value.Parse(a.text); err != nil {
		c.t.Fatalf("%s %s: %v", tool, args, err)
	}
	return a, result.IsError
}

// has checks an answer against wants, as [answer.fits] reads them.
func (c *mcpClient) has(a answer, wants ...string) answer {
	c.t.Helper()
	for _, want := range wants {
		if got, ok := a.fits(want); !ok {
			c.t.Errorf("want %s, got %q, in %.3000s", want, got, a.text)
		}
	}
	return a
}

func (c *mcpClient) call(tool, args string, wants ...string) answer {
	c.t.Helper()
	a, isError := c.try(tool, args)
	if isError {
		c.t.Fatalf("%s %s: %s", tool, args, a.text)
	}
	return c.has(a, wants...)
}

func (c *mcpClient) refuses(tool, args string, wants ...string) {
	c.t.Helper()
	a, isError := c.try(tool, args)
	if c.has(a, wants...); !isError {
		c.t.Errorf("%s %s is no error: %s", tool, args, a.text)
	}
}

// about returns arguments that name a run, with further members.
func about(run string, members ...string) string {
	return "{" + strings.Join(append(members, `"runId":`+value.JSON(run)), ",") + "}"
}

func (c *mcpClient) start(request string) string {
	c.t.Helper()
	return c.call("start", request, "status=running").at("runId")
}

func (c *mcpClient) runFile(path string) string {
	c.t.Helper()
	return c.call("run_file", `{"path":"`+path+`"}`, "status=running").at("runId")
}

// until polls a run until the first want holds, or it ends, and then checks them all.
func (c *mcpClient) until(run string, wants ...string) (a answer) {
	c.t.Helper()
	testkit.Eventually(c.t, wants[0], func() bool {
		a = c.call("status", about(run))
		_, holds := a.fits(wants[0])
		return holds || a.at("endedAt") != ""
	})
	return c.has(a, wants...)
}

// echoesLastLine answers with the last line that it was sent.
func echoesLastLine(r testkit.Request) testkit.Reply {
	return testkit.Reply{Text: "re " + r.Last[strings.LastIndex(r.Last, "\n")+1:]}
}

func TestTheTypeScriptClientDrivesTwoStages(t *testing.T) {
	t.Parallel()
	sdk := os.Getenv("BATON_MCP_SDK")
	if sdk == "" && os.Getenv("CI") != "true" {
		t.Skip("BATON_MCP_SDK does not name the folder in which .ci/run installs the SDK")
	}
	node := testkit.Need(t, "node")
	script, _ := filepath.Abs("testdata/mcp/client.cjs")
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			u, model := agentUser(t, "", echoesLastLine)
			cmd := exec.CommandContext(t.Context(), node, script, binary)
			if transport == "http" {
				cmd.Args[2] = u.serve().url + "/mcp"
			}
			var stderr strings.Builder
			cmd.Dir, cmd.Stderr = u.dir, &stderr
			cmd.Env = slices.Concat(u.env, []string{"NODE_PATH=" + filepath.Join(sdk, "node_modules"), "TOKEN=" + apiToken})
			out, err := cmd.Output()
			if err != nil {
				t.Fatalf("%v\n%s", err, &stderr)
			}
			printed, _ := value.Parse(string(out))
			answer{text: string(out), json: printed}.expectFields(t, "tools", "7", "run.status", "done", "run.stages.1.steps.0.output", "re Sum?")
			expectModelCalls(t, model, 3)
		})
	}
}
