package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/testkit"
)

const (
	serveArg    = "serve-mcp"
	testLimit   = 1 << 20
	exactSchema = `{"properties":{"z":{"maximum":9007199254740993},"a":{}},"type":"object"}`
)

// TestMain also lets the test binary stand as a server.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == serveArg {
		_ = newServer().Run(context.Background(), &mcp.StdioTransport{})
		fmt.Fprintln(os.Stderr, "left in peace")
		return
	}
	testkit.RunSeeded(m)
}

func say(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{PageSize: 3})
	add := func(name string, run func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(exactSchema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name == "echo"}}
		server.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return run(ctx, r), nil
		})
	}
	progress := func(ctx context.Context, r *mcp.CallToolRequest) {
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken()})
	}
	add("echo", func(_ context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: r.Params.Arguments}
	})
	add("work", func(ctx context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		progress(ctx, r)
		progress(ctx, r)
		return say("done")
	})
	add("hang", func(ctx context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		progress(ctx, r)
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
		}
		return say("late")
	})
	add("flood", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return say(strings.Repeat("x", 2*testLimit))
	})
	add("offers", func(_ context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		offers := r.ClientCapabilities()
		return say(fmt.Sprint(offers.Sampling != nil, offers.RootsV2 != nil, offers.Elicitation != nil)) //nolint:staticcheck // older servers use them
	})
	add("env", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return say(strings.Join(os.Environ(), " "))
	})
	add("die", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		fmt.Fprintln(os.Stderr, "out of cheese")
		os.Exit(3)
		return nil
	})
	// The daemon leaves the server's session, and keeps its stdout and stderr open.
	add("spawn", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		daemon := exec.Command("/bin/sleep", "60")
		daemon.Stdout, daemon.Stderr, daemon.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Setsid: true}
		if err := daemon.Start(); err != nil {
			return say(err.Error())
		}
		return say(strconv.Itoa(daemon.Process.Pid))
	})
	return server
}

// newHost also checks that the test leaves no goroutine and no process behind.
func newHost(t *testing.T) Host {
	t.Helper()
	mark := fmt.Sprint(t.Name(), os.Getpid())
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		process.End(0, func(found string) bool {
			if found == mark {
				t.Error("a process was left behind")
			}
			return found == mark
		})
		goleak.VerifyNone(t, before)
	})
	env := map[string]string{"PATH": "/usr/bin:/bin", "GORACE": "atexit_sleep_ms=0", process.MarkVar: mark}
	return Host{Env: env, MaxResult: testLimit}
}

func stdioServer(t *testing.T, name string) Server {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Server{Name: name, Command: self, Args: []string{serveArg}}
}

func script(text string) Server { return Server{Name: "s", Command: "sh", Args: []string{"-c", text}} }

func httpHandler(options mcp.StreamableHTTPOptions) http.Handler {
	server := newServer()
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &options)
}

// listen serves handler at a URL that has secrets in every place that can hold one.
func listen(t *testing.T, handler http.Handler) (Server, *httptest.Server) {
	t.Helper()
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	address := strings.Replace(web.URL, "://", "://user:hush@", 1) + "/mcp?key=hush"
	return Server{Name: "s", URL: address, Headers: map[string]string{"authorization": "Bearer hush", "Idempotency-Key": "1"}}, web
}

func attach(t *testing.T, host Host, servers ...Server) *Box {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	box, err := Attach(ctx, servers, host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(box.Close)
	return box
}

func try(t *testing.T, box *Box, name string) error {
	t.Helper()
	_, err := box.Call(t.Context(), Tool{Server: "s", Name: name}, nil, nil)
	return err
}

func use(t *testing.T, box *Box, name string, arguments map[string]any) Result {
	t.Helper()
	result, err := box.Call(t.Context(), Tool{Server: "s", Name: name}, arguments, nil)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantDown(t *testing.T, err error, reason string, refused bool) {
	t.Helper()
	down, ok := errors.AsType[*DownError](err)
	if !ok || down.Server != "s" || !strings.HasPrefix(down.Reason, reason) || down.Refused != refused || strings.Contains(down.Reason, "hush") {
		t.Errorf("got %#v, want the reason %q and Refused=%t", err, reason, refused)
	}
}

func aliases(tools []Tool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Alias)
	}
	return names
}

// A diary collects what goroutines write.
type diary struct {
	mu      sync.Mutex
	entries []string
}

func (d *diary) Write(data []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = append(d.entries, string(data))
	return len(data), nil
}

func (d *diary) read() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.entries)
}

func (d *diary) stderr(string) io.Writer { return d }
