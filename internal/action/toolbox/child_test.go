package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/testkit"
)

// handshake is a script for a server that would hang on server/discover.
const handshake = `
read -r first; case $first in *discover*) sleep 60;; esac; echo '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}}'
read -r _; read -r _
`

func listing(tools string) string {
	return handshake + `echo '{"jsonrpc":"2.0","id":2,"result":{"tools":` + tools + `}}'; `
}

func TestChildThatDoesNotStart(t *testing.T) {
	slow := script("sleep 60")
	slow.StartTimeout = 50 * time.Millisecond
	endless := handshake + `i=2; while echo '{"jsonrpc":"2.0","id":'$i',"result":{"tools":[],"nextCursor":"c"}}'; read -r _; do i=$((i+1)); done`
	for name, test := range map[string]struct {
		server Server
		reason string
	}{
		"empty":          {Server{Name: "s"}, "did not start: it has neither"},
		"not on PATH":    {Server{Name: "s", Command: "absent"}, `did not start: the program "absent" is not on PATH`},
		"no such file":   {Server{Name: "s", Command: "./absent"}, "did not start: ./absent: no such file"},
		"no directory":   {Server{Name: "s", Command: "sh", Dir: "/absent"}, "did not start: the working directory /absent"},
		"exits":          {script("seq 9 >&2; exit 2"), "did not start: exit status 2: 5\n6\n7\n8\n9"},
		"long line":      {script("printf 'hush%04000d\nend\n' 0 >&2"), "did not start: exit status 0: end"},
		"leaves a child": {script("sleep 60 & exit 2"), "did not start: exit status 2"},
		"junk":           {script(`echo '{"hello": 1}'; sleep 60`), "did not start: it wrote something other than MCP"},
		"hangs":          {slow, "did not answer within 50ms"},
		"revision":       {script(strings.Replace(handshake, "2025-06-18", "1999", 1)), "did not start: unsupported protocol version"},
		"bad list":       {script(listing("7") + "read -r _"), "did not start: its list of tools is malformed"},
		"endless list":   {script(endless), "did not start: its list of tools has no end"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Attach(t.Context(), []Server{test.server}, newHost(t))
			wantDown(t, err, test.reason, true)
		})
	}
}

type writerFunc func()

func (f writerFunc) Write(data []byte) (int, error) { f(); return len(data), nil }

// stopOnStderr returns a context that ends with cause when a server writes to stderr.
func stopOnStderr(t *testing.T, host *Host, cause error) context.Context {
	ctx, cancel := context.WithCancelCause(t.Context())
	host.Stderr = func(string) io.Writer { return writerFunc(func() { cancel(cause) }) }
	return ctx
}

func TestInterruptedAttach(t *testing.T) {
	host, stop := newHost(t), errors.New("stop")
	ctx := stopOnStderr(t, &host, stop)
	if _, err := Attach(ctx, []Server{script("sleep 60 & echo up >&2; wait")}, host); !errors.Is(err, stop) {
		t.Errorf("got %v, want the cause", err)
	}
}

func TestInterruptedCallToChildThatDoesNotRead(t *testing.T) {
	host, stop := newHost(t), errors.New("stop")
	ctx := stopOnStderr(t, &host, stop)
	box := attach(t, host, script(listing(`[null,{"name":"t"}]`)+"head -c 1 >&2; sleep 60"))
	if _, err := box.Call(ctx, box.Tools()[0], map[string]any{"a": strings.Repeat("x", testLimit)}, nil); !errors.Is(err, stop) {
		t.Errorf("got %v, want the cause", err)
	}
}

func TestInvalidUTF8(t *testing.T) {
	answer := `read -r _; printf '{"jsonrpc":"2.0","id":3,"result":{"content":[{"type":"text","text":"a\377b"}]}}\n'`
	if got := use(t, attach(t, newHost(t), script(listing("[]")+answer)), "t", nil); got.Text != "a\uFFFDb" {
		t.Errorf("got %+v", got)
	}
}

func TestChildDiesInMidCall(t *testing.T) {
	box := attach(t, newHost(t), stdioServer(t, "s"), stdioServer(t, "other"))
	use(t, box, "spawn", nil)
	wantDown(t, try(t, box, "die"), "was lost in mid-call: exit status 3: out of cheese", false)
	wantDown(t, try(t, box, "echo"), "was lost before the call: exit status 3", true)
	if box.Alive(t.Context()) {
		t.Error("still alive")
	}
	if _, err := box.Call(t.Context(), Tool{Server: "other", Name: "echo"}, nil, nil); err != nil {
		t.Errorf("the other server went down with it: %v", err)
	}
}

func TestCloseLetsChildLeaveThenEndsItsDaemon(t *testing.T) {
	host, log := newHost(t), &diary{}
	host.Stderr = log.stderr
	box := attach(t, host, stdioServer(t, "s"))
	use(t, box, "spawn", nil)
	box.Close()
	testkit.Eventually(t, "the server says that it left", func() bool { return slices.Contains(log.read(), "left in peace\n") })
}

func TestChildEnvironment(t *testing.T) {
	for _, command := range []string{"server", "bin/server"} {
		host, server := newHost(t), stdioServer(t, "s")
		server.Dir = t.TempDir()
		bin := filepath.Join(server.Dir, "bin")
		if err := errors.Join(os.Mkdir(bin, 0o700), os.Symlink(server.Command, filepath.Join(bin, "server"))); err != nil {
			t.Fatal(err)
		}
		server.Command, server.Env = command, map[string]string{"PATH": "bin", "A": "1", process.MarkVar: "other"}
		want := "A=1 " + process.MarkVar + "=" + host.Env[process.MarkVar] + " GORACE=atexit_sleep_ms=0 PATH=bin"
		box := attach(t, host, server)
		if got := use(t, box, "env", nil).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		box.Close()
	}
}

func TestReferenceServer(t *testing.T) {
	server := Server{Name: "s", Command: testkit.Need(t, "mcp-server-everything"), Args: []string{"stdio"}, Dir: t.TempDir()}
	server.Env = map[string]string{"PATH": filepath.Dir(testkit.Need(t, "node")), "HOME": server.Dir}
	box := attach(t, newHost(t), server)
	for _, tool := range box.Tools() {
		t.Logf("%s: read-only %t, idempotent %t", tool.Name, tool.ReadOnly, tool.Idempotent)
	}
	if got := use(t, box, "get-sum", map[string]any{"a": json.Number("2"), "b": json.Number("3.5")}); !strings.Contains(got.Text, "5.5") {
		t.Errorf("the sum is %+v", got)
	}
	if got := use(t, box, "get-sum", map[string]any{"a": "two"}); !got.Failed {
		t.Errorf("bad arguments gave %+v", got)
	}
	if got := use(t, box, "get-tiny-image", nil); len(got.Images) != 1 || got.Images[0].MediaType != "image/png" {
		t.Errorf("the image is %+v", got)
	}
	if got := use(t, box, "get-resource-links", nil); !strings.Contains(got.Text, "\n[link: ") {
		t.Errorf("the links are %+v", got)
	}
	heard, long := 0, Tool{Server: "s", Name: "trigger-long-running-operation"}
	_, err := box.Call(t.Context(), long, map[string]any{"duration": json.Number("0.03"), "steps": json.Number("3")}, func() { heard++ })
	if err != nil || heard != 3 {
		t.Errorf("heard progress %d times: %v", heard, err)
	}
	if !box.Alive(t.Context()) {
		t.Error("not alive")
	}
}

func TestWhatAServerPrintsBesideItsMessagesIsLogged(t *testing.T) {
	host, log := newHost(t), &diary{}
	host.Stderr = log.stderr
	box := attach(t, host, script(`echo Welcome; echo "{'a': 1}"; printf '%05000d\n' 0;`+listing(`[{"name":"a","inputSchema":{}}]`)+"read -r _"))
	if names := aliases(box.Tools()); len(names) != 1 || !strings.Contains(strings.Join(log.read(), ""), "Welcome") {
		t.Errorf("the tools are %v, and the log has %.100q", names, log.read())
	}
}

func TestAServerThatRefusesTheHandshakeIsAskedToBeDiscovered(t *testing.T) {
	const newest = `read -r first
case $first in *discover*) ;; *) echo '{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no"}}'; read -r _; exit;; esac
echo '{"jsonrpc":"2.0","id":1,"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}}'
read -r _; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"a","inputSchema":{}}]}}'; read -r _`
	if names := aliases(attach(t, newHost(t), script(newest)).Tools()); len(names) != 1 {
		t.Errorf("the tools are %v", names)
	}
}
