package toolbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	connectTimeout = 15 * time.Second
	maxRedirects   = 5
	// maxResumes is how often in a row a broken stream is asked for again. That is
	// a GET for the rest of the reply, and does not repeat the call.
	maxResumes = 2
)

var (
	headerName  = regexp.MustCompile("^[a-zA-Z0-9!#$%&'*+.^_`|~-]+$")
	headerValue = regexp.MustCompile(`^[^\x00-\x08\x0a-\x1f\x7f]*$`)

	errRedirect = errors.New("it redirects in a way that is not followed, so check the URL")
)

// A remote is the link to a server over streamable HTTP.
type remote struct {
	mcp.StreamableClientTransport
	base     *http.Transport
	headers  map[string]string
	limit    int
	revision atomic.Pointer[string]
	life     context.Context
	end      context.CancelFunc
}

func openRemote(server Server, limit int) (link, error) {
	address, err := url.Parse(server.URL)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("its URL is not a valid http or https address")
	}
	for name, text := range server.Headers {
		if !headerName.MatchString(name) || !headerValue.MatchString(text) {
			return nil, errors.New("one of its headers has a character that HTTP forbids")
		}
	}
	r := &remote{headers: server.Headers, limit: limit}
	r.life, r.end = context.WithCancel(context.Background())
	r.base = &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		// A connection that the server closed while it was idle would leave in doubt
		// whether a call had arrived. So each request has its own.
		DisableKeepAlives: true,
	}
	// With no OAuthHandler the SDK posts each message once, even if the session has expired.
	r.StreamableClientTransport = mcp.StreamableClientTransport{
		Endpoint:             server.URL,
		HTTPClient:           &http.Client{Transport: r, CheckRedirect: checkRedirect},
		MaxRetries:           maxResumes,
		MaxEventSize:         limit,
		DisableStandaloneSSE: true,
	}
	return r, nil
}

// checkRedirect keeps requests, and so the headers, within one origin. It allows
// only the two statuses that ask for the same request at another address.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first, status := earlier[0].URL, next.Response.StatusCode
	sameOrigin := next.URL.Scheme == first.Scheme && strings.EqualFold(next.URL.Host, first.Host)
	sameRequest := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	if !sameOrigin || !sameRequest || len(earlier) > maxRedirects {
		return errRedirect
	}
	return nil
}

// agreed keeps the revision for a header that the SDK cannot set from behind a tap.
func (r *remote) agreed(revision string) { r.revision.Store(&revision) }

// explain quotes neither the SDK, whose errors hold the URL, nor the server, which
// may echo a header.
func (*remote) explain(what string, err error) string {
	if unreachable, ok := errors.AsType[*unreachableError](err); ok {
		return unreachable.Error()
	}
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.reason(what)
	}
	if fault, ok := errors.AsType[listError](err); ok {
		return what + ": " + fault.Error()
	}
	objection, objected := errors.AsType[*jsonrpc.Error](err)
	_, brokeOff := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, errRedirect):
		return what + ": " + errRedirect.Error()
	case isBadRevision(err):
		return what + ": it speaks an unknown revision of MCP"
	case objected && !brokeOff:
		return fmt.Sprintf("%s: it answered with MCP error %d", what, objection.Code)
	}
	return what + ": its answer broke off, or was not MCP"
}

func (*remote) undelivered(err error) bool {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.signedOut() || status.code == http.StatusNotFound
	}
	_, unreachable := errors.AsType[*unreachableError](err)
	return unreachable
}

func (r *remote) cut() {
	r.end()
	r.base.CloseIdleConnections() // a dial outlives the request that began it
}
