package toolbox

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/process"
)

// exitLag is how long a dead process may take to be reaped, with its stderr read.
const exitLag = 4 * grace

// A child is the link to a server that runs as a process, over its stdin and stdout.
type child struct {
	mcp.IOTransport
	cmd    *exec.Cmd
	stdin  io.Closer
	stdout *os.File
	stderr *tail
	// endTree spares the step's other servers, which have the same mark.
	endTree func()
	exited  chan struct{}
}

func openChild(server Server, host Host) (link, error) {
	cmd, err := command(server, host)
	if err != nil {
		return nil, err
	}
	c := &child{cmd: cmd, stderr: &tail{}, exited: make(chan struct{})}
	if host.Stderr != nil {
		c.stderr.copyTo = host.Stderr(server.Name)
	}
	// Unlike StdoutPipe's, this pipe can still be read once the process has exited.
	stdout, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writeEnd.Close()
	cmd.Stdout, cmd.Stderr = writeEnd, c.stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("%s: %w", server.Command, err)
	}
	c.stdin, c.stdout = stdin, stdout
	c.IOTransport = mcp.IOTransport{Reader: io.NopCloser(&sieve{from: bufio.NewReader(stdout), aside: c.stderr}), Writer: stdin, MaxLineLength: host.MaxResult}
	c.endTree = sync.OnceFunc(func() { process.End(cmd.Process.Pid, func(string) bool { return false }) })
	go c.watch()
	return c, nil
}

func command(server Server, host Host) (*exec.Cmd, error) {
	dir, err := filepath.Abs(server.Dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s does not exist", dir)
	}
	env := map[string]string{}
	maps.Copy(env, server.Env)
	delete(env, process.MarkVar)
	for name, text := range host.Env {
		if _, set := env[name]; !set {
			env[name] = text
		}
	}
	path, err := process.LookPath(server.Command, env["PATH"], dir)
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{
		Path:        path,
		Args:        append([]string{server.Command}, server.Args...),
		Env:         []string{}, // nil would hand on Baton's own
		Dir:         dir,
		SysProcAttr: process.Attributes(),
		WaitDelay:   grace,
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		cmd.Env = append(cmd.Env, name+"="+env[name])
	}
	return cmd, nil
}

// watch makes the server's exit end its stdout, even if something that it started holds that open.
func (c *child) watch() {
	_ = c.cmd.Wait() // ProcessState says how it ended
	close(c.exited)
	c.endTree() // now, before its id can go to a stranger
	_ = c.stdout.SetReadDeadline(time.Now().Add(grace))
}

func (c *child) exitsWithin(limit time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (*child) agreed(string) {}

// undelivered holds because a failed write leaves the message without its end.
func (*child) undelivered(error) bool { return true }

func (c *child) explain(what string, err error) string {
	if _, ok := errors.AsType[listError](err); ok || isBadRevision(err) {
		return what + ": " + err.Error()
	}
	if objection, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return what + ": " + objection.Message
	}
	if !hungUp(err) {
		return what + ": it wrote something other than MCP messages to stdout"
	}
	if !c.exitsWithin(exitLag) {
		return what + ": it closed its stdin or stdout"
	}
	reason := what + ": " + c.cmd.ProcessState.String()
	if lines := c.stderr.lastLines(); lines != "" {
		reason += ": " + lines
	}
	return reason
}

func hungUp(err error) bool {
	signs := []error{io.EOF, io.ErrUnexpectedEOF, os.ErrDeadlineExceeded, os.ErrClosed, syscall.EPIPE, mcp.ErrConnectionClosed}
	return slices.ContainsFunc(signs, func(sign error) bool { return errors.Is(err, sign) })
}

func (c *child) cut() {
	_ = c.stdin.Close()
	c.exitsWithin(grace)
	c.endTree()
	_ = c.stdout.Close()
	c.exitsWithin(exitLag) // for the last of its stderr
}
