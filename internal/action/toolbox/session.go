package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// grace is how long a server gets for each stage of leaving by itself.
const grace = 500 * time.Millisecond

var (
	errTooSlow = errors.New("the server is too slow")
	errTooLong = errors.New("the message is too long")
)

const lastWithHandshake = "2025-11-25"

var identity = &mcp.Implementation{Name: "baton", Version: "1"}

// A link carries messages to one server.
type link interface {
	mcp.Transport
	// agreed tells the link which revision of the protocol is spoken.
	agreed(revision string)
	// explain words a failure. What is the phrase to use, lacking a better one.
	explain(what string, err error) (reason string)
	// undelivered reports whether a message whose sending gave err had no effect.
	undelivered(err error) bool
	// cut frees all that the link holds, and fails whatever waits on it. It may be
	// called more than once, and concurrently.
	cut()
}

// A session is the conversation with one server.
type session struct {
	server Server
	host   Host

	link   link
	tap    *tap
	client *mcp.ClientSession
	// objected is set if the server answered the handshake with an error.
	objected bool

	life context.Context
	end  context.CancelFunc
}

func newSession(server Server, host Host) *session {
	s := &session{server: server, host: host}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// start connects, and lists the tools. The session must be closed even if it fails.
func (s *session) start(ctx context.Context) ([]Tool, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	limit := cmp.Or(s.server.StartTimeout, DefaultStartTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errTooSlow)
	defer cancel()
	if s.server.Command == "" {
		return s.connect(ctx, limit, "")
	}
	// The newest revision opens with a request that older stdio servers hang on.
	tools, err := s.connect(ctx, limit, lastWithHandshake)
	if err != nil && s.objected && ctx.Err() == nil {
		s.link.cut()
		return s.connect(ctx, limit, "")
	}
	return tools, err
}

// connect asks for a revision of the protocol or, with none, for the newest.
func (s *session) connect(ctx context.Context, limit time.Duration, revision string) ([]Tool, error) {
	link, err := s.open()
	if err != nil {
		return nil, s.down("did not start: "+err.Error(), true)
	}
	s.link, s.tap = link, newTap(link)

	// The SDK does not give up a blocked write when ctx ends.
	keep := context.AfterFunc(ctx, link.cut)
	tools, err := s.greet(ctx, revision)
	if !keep() || ctx.Err() != nil {
		if cause := context.Cause(ctx); !errors.Is(cause, errTooSlow) {
			return nil, cause
		}
		return nil, s.down(fmt.Sprintf("did not answer within %s", limit), true)
	}
	if err != nil {
		return nil, s.down(s.explain("did not start", err), true)
	}
	return tools, nil
}

func (s *session) open() (link, error) {
	switch {
	case s.server.Local != nil:
		return openLocal(s.server.Local, s.host.MaxResult)
	case s.server.URL != "":
		return openRemote(s.server, s.host.MaxResult)
	case s.server.Command != "":
		return openChild(s.server, s.host)
	}
	return nil, errors.New("it has neither a command nor a URL")
}

func (s *session) greet(ctx context.Context, revision string) ([]Tool, error) {
	client := mcp.NewClient(identity, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{}, // nil would offer roots
		// Left on, the SDK sends a call again when its result asks for input.
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(s.noteRevision)
	var err error
	if s.client, err = client.Connect(ctx, s.tap, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		_, s.objected = errors.AsType[*jsonrpc.Error](err)
		return nil, err
	}
	greeting := s.client.InitializeResult()
	s.link.agreed(greeting.ProtocolVersion)
	if greeting.Capabilities == nil || greeting.Capabilities.Tools == nil {
		return nil, nil
	}
	return s.listTools(ctx)
}

// noteRevision informs the link in time for the handshake's own last message.
func (s *session) noteRevision(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if greeting, ok := result.(*mcp.InitializeResult); ok {
			s.link.agreed(greeting.ProtocolVersion)
		}
		return result, err
	}
}

func (s *session) explain(what string, err error) string {
	// Once reading has failed, all else is a consequence.
	if broken := s.tap.readError(); broken != nil && (!isVerdict(err) || tooLong(broken)) {
		err = broken
	}
	if tooLong(err) {
		return fmt.Sprintf("sent a message over the limit of %d bytes", s.host.MaxResult)
	}
	return s.link.explain(what, err)
}

// isVerdict reports whether err is the outcome of one request, or of the
// handshake. The SDK hangs up after the latter, which makes reading fail too.
func isVerdict(err error) bool {
	_, isReply := errors.AsType[*jsonrpc.Error](err)
	_, isList := errors.AsType[listError](err)
	return isReply || isList || isBadRevision(err)
}

// The SDK exports none of the errors that these two look for.

func isBadRevision(err error) bool {
	return strings.HasPrefix(err.Error(), "unsupported protocol version")
}

func tooLong(err error) bool {
	text := err.Error()
	return strings.Contains(text, errTooLong.Error()) ||
		strings.Contains(text, "exceeded the configured maximum line length") ||
		strings.Contains(text, "SSE event exceeded")
}

func (s *session) down(reason string, refused bool) error {
	return &DownError{Server: s.server.Name, Reason: strings.ToValidUTF8(reason, "\uFFFD"), Refused: refused}
}

func (s *session) close() {
	s.end()
	if s.link == nil {
		return
	}
	if s.client != nil {
		impatience := time.AfterFunc(grace, s.link.cut)
		_ = s.client.Close() // nothing more is wanted of the server
		impatience.Stop()
	}
	s.link.cut()
}
