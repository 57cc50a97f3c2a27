package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
)

const (
	// lingerFor is how long a process that the command left in the background may
	// keep its output open, before the step ends without it.
	lingerFor = time.Second
	// shutdownLag is how long after a signal that killed the command the same
	// signal may reach Baton. A service manager sends it to both.
	shutdownLag = 250 * time.Millisecond
)

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	env := e.environment(task.Identity())
	path, err := e.find(env["PATH"])
	if err != nil {
		return outputs("", "", 127), err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	stdout := &capture{log: task.Output("stdout"), limit: e.action.Limit, abort: abort}
	stderr := &capture{log: task.Output("stderr"), limit: e.action.Limit, abort: abort}

	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = e.Argv, env.list(), e.Dir, stdout, stderr
	cmd.SysProcAttr, cmd.WaitDelay = process.Attributes(), lingerFor
	if e.Stdin != "" {
		cmd.Stdin = strings.NewReader(e.Stdin)
	}
	cmd.Cancel = func() error {
		process.End(cmd.Process.Pid, func(found string) bool { return found == env[process.MarkVar] })
		return nil
	}
	if err := cmd.Start(); err != nil {
		return outputs("", "", 126), e.startError(err)
	}
	err = cmd.Wait()
	if stdout.overflowed || stderr.overflowed {
		return nil, fmt.Errorf("its output in bytes is over %s", e.action.Limit)
	}
	if cmd.ProcessState == nil {
		return nil, err
	}
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	code := status.ExitStatus()
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	result := outputs(stdout.String(), stderr.String(), code)
	// A program that was told to stop has not finished, whatever its status.
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return result, nil
	}
	if code == 128+int(syscall.SIGTERM) {
		select {
		case <-ctx.Done():
		case <-time.After(shutdownLag):
		}
	}
	return result, exitError(err, stderr.String(), stdout.String())
}

// find looks the program up on the step's own PATH, which may not be Baton's.
func (e *effect) find(searchPath string) (string, error) {
	name := e.Argv[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(e.Dir, dir)
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("the program %q is not on PATH", name)
}

func (e *effect) startError(err error) error {
	if info, statErr := os.Stat(e.Dir); statErr != nil || !info.IsDir() {
		return fmt.Errorf("the working directory %s does not exist", e.Dir)
	}
	if errors.Is(err, syscall.E2BIG) {
		return errors.New("an argument or variable is too long for the system: pass large values through stdin")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("start %s: %w", e.Argv[0], err)
}

// exitError adds the program's last words to err. It takes whole lines, so that
// no secret is cut where a mask would miss it.
func exitError(err error, stderr, stdout string) error {
	const lastLines = 5
	text := strings.TrimSpace(stderr)
	if text == "" {
		text = strings.TrimSpace(stdout)
	}
	if text == "" {
		return err
	}
	start := len(text)
	for i := 0; i < lastLines && start >= 0; i++ {
		start = strings.LastIndexByte(text[:start], '\n')
	}
	return fmt.Errorf("%w: %s", err, text[start+1:])
}

// A capture keeps one of a program's streams, and copies it to the log.
type capture struct {
	text       strings.Builder
	log        io.Writer
	limit      program.Limit
	abort      context.CancelCauseFunc
	overflowed bool
}

func (c *capture) Write(p []byte) (int, error) {
	if c.overflowed = c.overflowed || c.text.Len()+len(p) > c.limit.Max; c.overflowed {
		c.abort(nil)
		return len(p), nil
	}
	c.text.Write(p)
	return c.log.Write(p)
}

func (c *capture) String() string { return strings.ToValidUTF8(c.text.String(), "\uFFFD") }
