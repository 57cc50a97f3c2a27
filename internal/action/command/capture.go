package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton/internal/program"
)

// A capture keeps one of a program's streams, and copies it to the log. It owns
// its pipe: os/exec, when it stops waiting for a background process, also drops
// what the program wrote that had not been read yet.
type capture struct {
	readEnd, writeEnd *os.File
	log               io.Writer
	limit             program.Limit
	abort             func()

	text strings.Builder
	done chan error
}

func newCapture(log io.Writer, limit program.Limit, abort func()) (*capture, error) {
	readEnd, writeEnd, err := os.Pipe()
	return &capture{readEnd: readEnd, writeEnd: writeEnd, log: log, limit: limit, abort: abort, done: make(chan error, 1)}, err
}

func (c *capture) close() {
	_, _ = c.readEnd.Close(), c.writeEnd.Close() // the second is closed already if the program started
}

func (c *capture) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > c.limit.Max {
		c.abort()
		return 0, fmt.Errorf("its output in bytes is over %s", c.limit)
	}
	c.text.Write(p)
	return c.log.Write(p)
}

// read copies the stream, once the program has started.
func (c *capture) read() {
	_ = c.writeEnd.Close() // the program has its own
	_, err := io.Copy(c, c.readEnd)
	c.done <- err
}

// finish returns the stream of a program that has ended. Whatever it left in
// the background may write until lastCall.
func (c *capture) finish(lastCall time.Time) (string, error) {
	err := errors.Join(c.readEnd.SetReadDeadline(lastCall), <-c.done)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = c.drain()
	}
	return strings.ToValidUTF8(c.text.String(), "\uFFFD"), err
}

// drain takes what is in the pipe now, without waiting for more.
func (c *capture) drain() error {
	const largestPipe = 1 << 20
	pipe, err := c.readEnd.SyscallConn()
	if err != nil {
		return err
	}
	rest, n := make([]byte, largestPipe), 0
	// The descriptor does not block, so an empty pipe gives an error at once.
	if err := pipe.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), rest) }); err != nil {
		return err
	}
	if _, err := c.Write(rest[:max(n, 0)]); err != nil || n == 0 {
		return err
	}
	_, err = io.WriteString(c.log, "\n[a background process held this stream open; what it writes from here on is lost]\n")
	return err
}
