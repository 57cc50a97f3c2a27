package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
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
	// shutdownLag is how long after a signal that ended the command the same
	// signal may reach Baton. A service manager sends it to both.
	shutdownLag = 50 * time.Millisecond
)

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	if err := e.action.checkNeeds(); err != nil {
		return nil, err
	}
	task.Unblock()
	env := e.environment(task.Identity())
	path, err := process.LookPath(e.Argv[0], env["PATH"], e.Dir)
	if err != nil {
		return outputs("", "", 127), err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	cmd := e.command(ctx, path, env)
	stdout, err := newCapture(task.Output("stdout"), e.action.Limit, abort)
	if err != nil {
		return nil, err
	}
	defer stdout.close()
	stderr, err := newCapture(task.Output("stderr"), e.action.Limit, abort)
	if err != nil {
		return nil, err
	}
	defer stderr.close()
	cmd.Stdout, cmd.Stderr = stdout.writeEnd, stderr.writeEnd
	if err := cmd.Start(); err != nil {
		return outputs("", "", 126), e.startError(err)
	}
	go stdout.read()
	go stderr.read()
	err = cmd.Wait()
	lastCall := time.Now().Add(lingerFor)
	out, outErr := stdout.finish(lastCall)
	diagnostics, diagnosticsErr := stderr.finish(lastCall)

	switch {
	case outErr != nil || diagnosticsErr != nil:
		return nil, cmp.Or(outErr, diagnosticsErr)
	case cmd.ProcessState == nil:
		return nil, err
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // the latter: it left stdin unread
		return outputs(out, diagnostics, 0), nil
	}
	// err is also set for a program that was told to stop, whatever its status.
	select {
	case <-ctx.Done():
	case <-time.After(shutdownLag):
	}
	return outputs(out, diagnostics, exitCode(cmd.ProcessState)), exitError(err, diagnostics, out)
}

func (e *effect) command(ctx context.Context, path string, env Environ) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Env, cmd.Dir = e.Argv, env.list(), e.Dir
	cmd.SysProcAttr, cmd.WaitDelay = process.Attributes(), lingerFor
	if e.Stdin != "" {
		cmd.Stdin = strings.NewReader(e.Stdin)
	}
	cmd.Cancel = func() error {
		process.End(cmd.Process.Pid, func(found string) bool { return found == env[process.MarkVar] })
		return nil
	}
	return cmd
}

// exitCode counts a death by signal as a shell does.
func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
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
