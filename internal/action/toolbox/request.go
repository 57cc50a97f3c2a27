package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	pingTimeout = 5 * time.Second
	// statelessRevision is the first that has no handshake and no ping.
	statelessRevision = "2026-07-28"
)

func (s *session) call(ctx context.Context, name string, arguments map[string]any, heard func()) (Result, json.RawMessage, error) {
	if arguments == nil {
		arguments = map[string]any{}
	}
	encoded, err := json.Marshal(arguments)
	if err != nil {
		return failure("The arguments are not valid JSON: " + err.Error()), nil, nil //nolint:nilerr // the model can put it right
	}
	reply, err := s.request(ctx, heard, func(ctx context.Context, token string) error {
		params := &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(encoded)}
		params.SetProgressToken(token)
		_, err := s.client.CallTool(ctx, params)
		return err
	})
	if err != nil {
		return Result{}, nil, err
	}
	if reply.objection != nil {
		return objection(reply.objection), nil, nil //nolint:nilerr // the model can put it right
	}
	return readResult(reply.result), reply.result, nil
}

// ping takes any reply as a sign of life, since a server without the method says so.
func (s *session) ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	params := &mcp.PingParams{}
	if revision := s.client.InitializeResult().ProtocolVersion; revision >= statelessRevision {
		// Each request must describe the client, and the SDK leaves that out of a ping.
		params.Meta = mcp.Meta{
			mcp.MetaKeyProtocolVersion:    revision,
			mcp.MetaKeyClientInfo:         identity,
			mcp.MetaKeyClientCapabilities: struct{}{},
		}
	}
	_, err := s.request(ctx, nil, func(ctx context.Context, _ string) error { return s.client.Ping(ctx, params) })
	return err
}

// A reply is what a live server answered: a result or an objection.
type reply struct {
	result    json.RawMessage
	objection *jsonrpc.Error
}

// request runs send, which makes one request with the given progress token. The
// error is a [*DownError], or the cause of ctx.
func (s *session) request(ctx context.Context, heard func(), send func(ctx context.Context, token string) error) (reply, error) {
	if s.life.Err() != nil {
		return reply{}, s.down("is closed", true)
	}
	sending, x, forget := s.tap.follow(ctx)
	defer forget()
	// Sending is set aside because a server that does not read would block it.
	done := make(chan error, 1)
	go func() { done <- send(sending, x.token) }()
	if heard == nil {
		heard = func() {}
	}
	for {
		select {
		case <-x.progress:
			heard()
		case <-ctx.Done():
			return reply{}, context.Cause(ctx)
		case <-s.life.Done():
			return reply{}, s.down("was closed in mid-call", false)
		case err := <-done:
			for range len(x.progress) {
				<-x.progress
				heard()
			}
			return s.conclude(ctx, s.tap.outcome(x), err)
		}
	}
}

// conclude judges a request for which the SDK returned err.
func (s *session) conclude(ctx context.Context, o outcome, err error) (reply, error) {
	if o.reply != nil {
		return *o.reply, nil
	}
	if ctx.Err() != nil {
		return reply{}, context.Cause(ctx)
	}
	if status, ok := errors.AsType[*statusError](o.sendError); ok && status.objection != nil {
		return reply{objection: status.objection}, nil //nolint:nilerr // it is a reply all the same
	}
	if !o.attempted || o.sendError != nil && s.link.undelivered(o.sendError) {
		return reply{}, s.down(s.explain("was lost before the call", err), true)
	}
	return reply{}, s.down(s.explain("was lost in mid-call", err), false)
}
