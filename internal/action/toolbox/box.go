package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/internal/process"
)

// A Box is a set of attached servers. It is safe for concurrent use.
type Box struct {
	sessions []*session
	tools    []Tool
	// mark is that of the servers' processes, or empty if there are none.
	mark    string
	closing sync.Once
}

// Attach connects to all the servers, or to none. If one fails, the error is a
// [*DownError]. If ctx ends first, it is the cause. The box outlives ctx.
func Attach(ctx context.Context, servers []Server, host Host) (*Box, error) {
	host.MaxResult = cmp.Or(host.MaxResult, defaultMaxResult)
	b := &Box{}
	for _, server := range servers {
		if b.session(server.Name) != nil {
			return nil, &DownError{Server: server.Name, Reason: "is listed twice", Refused: true}
		}
		if server.Command != "" {
			b.mark = host.Env[process.MarkVar]
		}
		b.sessions = append(b.sessions, newSession(server, host))
	}
	group, starting := errgroup.WithContext(ctx)
	lists := make([][]Tool, len(servers))
	for i, s := range b.sessions {
		group.Go(func() (err error) {
			lists[i], err = s.start(starting)
			return err
		})
	}
	if err := group.Wait(); err != nil || ctx.Err() != nil {
		b.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	b.tools = slices.Concat(lists...)
	assignAliases(b.tools)
	return b, nil
}

// Tools lists the tools by server, in the order given to [Attach], then by name.
func (b *Box) Tools() []Tool { return slices.Clone(b.tools) }

// Call uses a tool, and calls heard for each sign of progress. What the model
// can put right is a failed result. If the server is lost, the error is a [*DownError].
// If ctx ends, it is the cause. No call is ever sent twice.
//
// heard may be nil. It runs on the caller's goroutine.
func (b *Box) Call(ctx context.Context, tool Tool, arguments map[string]any, heard func()) (Result, error) {
	result, _, err := b.call(ctx, tool, arguments, heard)
	return result, err
}

// call also gives the result as the server wrote it.
func (b *Box) call(ctx context.Context, tool Tool, arguments map[string]any, heard func()) (Result, json.RawMessage, error) {
	if ctx.Err() != nil {
		return Result{}, nil, context.Cause(ctx)
	}
	s := b.session(tool.Server)
	if s == nil {
		return failure(fmt.Sprintf("The tool %q is no longer available: its server %q is not attached.", tool.Name, tool.Server)), nil, nil
	}
	return s.call(ctx, tool.Name, arguments, heard)
}

// Alive reports whether every server still answers.
func (b *Box) Alive(ctx context.Context) bool {
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range b.sessions {
		group.Go(func() error { return s.ping(ctx) })
	}
	return group.Wait() == nil
}

// Close ends the sessions, and every process that the servers started. If any
// server is a command, that takes in every process with the step's mark.
func (b *Box) Close() {
	b.closing.Do(func() {
		var group sync.WaitGroup
		for _, s := range b.sessions {
			group.Go(s.close)
		}
		group.Wait()
		// The servers share the mark, so it is of use only once all have had their grace.
		if b.mark != "" {
			process.End(0, func(found string) bool { return found == b.mark })
		}
	})
}

func (b *Box) session(name string) *session {
	for _, s := range b.sessions {
		if s.server.Name == name {
			return s
		}
	}
	return nil
}
