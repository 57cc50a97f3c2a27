package toolbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	revisionHeader = "Mcp-Protocol-Version"
	sessionHeader  = "Mcp-Session-Id"
	maxErrorBody   = 64 << 10
)

// RoundTrip makes one attempt at a request. A status of failure is an error, so
// that the SDK neither reads its body without limit nor loses its code.
func (r *remote) RoundTrip(original *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(original.Context())
	detach := context.AfterFunc(r.life, cancel)
	release := func() { detach(); cancel() }
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	response, err := r.base.RoundTrip(r.prepare(ctx, original))
	if err != nil {
		release()
		if !connected.Load() {
			return nil, &unreachableError{err}
		}
		return nil, err
	}
	body := &body{ReadCloser: response.Body, release: release}
	if response.StatusCode >= http.StatusBadRequest {
		defer body.Close()
		return nil, newStatusError(original, response)
	}
	// A stream may run for long, and the SDK bounds each of its events.
	if mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType != "text/event-stream" {
		body.limit = r.limit
	}
	response.Body = body
	return response, nil
}

func (r *remote) prepare(ctx context.Context, original *http.Request) *http.Request {
	request := original.Clone(ctx)
	request.GetBody = nil // without it, net/http cannot send the body again
	if revision := r.revision.Load(); revision != nil {
		request.Header.Set(revisionHeader, *revision)
	}
	for name, text := range r.headers {
		switch name = http.CanonicalHeaderKey(name); {
		case name == "Host":
			request.Host = text
		case name == "Authorization" || request.Header.Get(name) == "": // the protocol's own headers stand
			request.Header.Set(name, text)
		}
	}
	return request
}

// A body is that of a response. If limit is set, it fails after so many bytes.
type body struct {
	io.ReadCloser
	release     func()
	limit, read int
}

func (b *body) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if b.read += n; b.limit > 0 && b.read > b.limit {
		return 0, errTooLong
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// An unreachableError says that no connection was made, so nothing was sent.
type unreachableError struct {
	cause error
}

func (e *unreachableError) Error() string { return "cannot be reached: " + e.cause.Error() }

type statusError struct {
	code        int
	sessionGone bool
	// objection is set if the status only carries a live server's reply to the request.
	objection *jsonrpc.Error
}

func newStatusError(request *http.Request, response *http.Response) *statusError {
	e := &statusError{code: response.StatusCode}
	e.sessionGone = e.code == http.StatusNotFound && request.Header.Get(sessionHeader) != ""
	if e.sessionGone || e.signedOut() {
		return e
	}
	data, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // failing that, the status says enough
	message, _ := jsonrpc.DecodeMessage(data)
	if answer, ok := message.(*jsonrpc.Response); ok {
		// Servers use the codes outside this range for faults of the session.
		objection, ok := errors.AsType[*jsonrpc.Error](answer.Error)
		if ok && objection.Code >= jsonrpc.CodeInternalError && objection.Code <= jsonrpc.CodeInvalidRequest {
			e.objection = objection
		}
	}
	return e
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("it answered %d %s", e.code, http.StatusText(e.code)))
}

func (e *statusError) signedOut() bool {
	return e.code == http.StatusUnauthorized || e.code == http.StatusForbidden
}

func (e *statusError) reason(what string) string {
	switch {
	case e.signedOut():
		what = signedOut
	case e.sessionGone:
		what = "has dropped the session"
	}
	return what + ": " + e.Error()
}
