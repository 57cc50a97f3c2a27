package driver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const (
	maxRedirects = 5
	maxExcerpt   = 500
)

// An HTTP driver makes one request for each attempt.
type HTTP struct {
	Method string `json:"method"`
	// Base reads no input.
	Base     Template            `json:"base"`
	Endpoint Template            `json:"endpoint"`
	Query    map[string]Template `json:"query,omitempty"`
	// Headers are keyed by their canonical names.
	Headers map[string]Template `json:"headers,omitempty"`
	Body    *Body               `json:"body,omitempty"`
	// KeyHeader, if set, carries a UUID that is the same for each attempt.
	KeyHeader string `json:"key_header,omitempty"`
	Extract   Path   `json:"extract"`
	Egress    Egress `json:"egress"`
}

// transport uses no proxy, and no connection twice: net/http sends a request again by
// itself when one that it had kept turns out to be closed.
var transport = &http.Transport{DisableKeepAlives: true}

func (d *HTTP) call(ctx context.Context, c *call) (any, error) {
	request, err := d.request(ctx, c)
	if err != nil {
		return nil, err
	}
	host := request.URL.Host
	response, err := (&http.Client{Transport: transport, CheckRedirect: d.redirect}).Do(request)
	if refusal, ok := errors.AsType[*program.Error](err); ok {
		return nil, refusal
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, retryable(UpstreamError, "%s gave no answer: %v", host, failed.Err) // the URL may hold a secret
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(c.Limit.Max)+1))
	mediaType, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	text := textOf(body, parameters["charset"])
	switch {
	case response.StatusCode/100 != 2 && (err != nil || len(body) > c.Limit.Max):
		return nil, statusError(host, response.StatusCode, "")
	case response.StatusCode/100 != 2:
		return nil, statusError(host, response.StatusCode, c.task.Mask(text))
	case err != nil:
		return nil, retryable(UpstreamError, "the answer of %s broke off: %v", host, err)
	case len(body) > c.Limit.Max:
		return nil, final(UpstreamError, "the answer of %s in bytes is over %s", host, c.Limit)
	}
	answer, err := decode(text, mediaType)
	if err != nil {
		return nil, final(UpstreamError, "the answer of %s is not the JSON that it claims to be: %v", host, err)
	}
	return d.Extract.from(answer)
}

func (d *HTTP) request(ctx context.Context, c *call) (*http.Request, error) {
	base, err := d.Egress.server(d.Base, c.vars)
	if err != nil {
		return nil, err
	}
	address, err := extend(*base, d.Endpoint, d.Query, c.vars)
	if err != nil {
		return nil, err
	}
	headers, err := fillHeaders(d.Headers, c.vars)
	if err != nil {
		return nil, err
	}
	body, header := "", http.Header{"User-Agent": {"baton"}}
	if d.Body != nil {
		if body, err = d.Body.fill(c.vars); err != nil {
			return nil, err
		}
		header.Set("Content-Type", "application/json")
	}
	for name, text := range headers {
		header.Set(name, text)
	}
	if d.KeyHeader != "" {
		header.Set(d.KeyHeader, uuid.NewSHA1(uuid.NameSpaceURL, []byte("baton:"+c.task.Identity().Key)).String())
	}
	request, err := http.NewRequestWithContext(ctx, d.Method, "", strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.URL, request.Header = address, header
	return request, nil
}

// redirect holds each further request to the list. Any header could be a credential, so
// from the first change of origin only those that describe the content go on.
func (d *HTTP) redirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return final(UpstreamError, "%s redirects more than %d times", earlier[0].URL.Host, maxRedirects)
	}
	if err := d.Egress.check(next.URL); err != nil {
		return err
	}
	if last := earlier[len(earlier)-1]; next.Method != last.Method && next.Response.StatusCode != http.StatusSeeOther {
		return final(UpstreamError, "%s answered %s, and to follow that would turn the %s into a GET", last.URL.Host, statusOf(next.Response.StatusCode), last.Method)
	}
	next.Header.Del("Referer") // it has the query
	if !slices.ContainsFunc(earlier, func(r *http.Request) bool { return !sameOrigin(r.URL, next.URL) }) {
		return nil
	}
	if next.Body != nil && d.Body != nil && readsSecrets(d.Body.Shape) {
		return final(Unauthorised, "the body holds a secret, so it does not follow a redirect to %s", next.URL.Host)
	}
	for name := range next.Header {
		if !slices.Contains([]string{"Accept", "Content-Type", "User-Agent"}, name) || d.Headers[name].Reads(Secrets) {
			delete(next.Header, name)
		}
	}
	return nil
}

// statusError takes a body that is masked already, since a secret that is cut is missed.
func statusError(host string, status int, body string) error {
	message := host + " answered " + statusOf(status)
	if body = strings.Join(strings.Fields(body), " "); len(body) > maxExcerpt {
		message += ": " + strings.ToValidUTF8(body[:maxExcerpt], "") + "…"
	} else if body != "" {
		message += ": " + body
	}
	switch status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return final(AuthRequired, "%s", message)
	case http.StatusTooManyRequests:
		return retryable(RateLimited, "%s", message)
	}
	return &program.Error{Code: UpstreamError, Message: message, Final: status < http.StatusInternalServerError}
}

// textOf reads a body in its charset, which is UTF-8 unless it is a known other.
func textOf(body []byte, charset string) string {
	encoding, _ := htmlindex.Get(charset)
	text, _, _ := transform.Bytes(unicode.BOMOverride(cmp.Or(encoding, unicode.UTF8).NewDecoder()), body)
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// decode also takes an object or a list for JSON when the server does not say so.
func decode(text, mediaType string) (any, error) {
	if text == "" {
		return nil, nil
	}
	parsed, err := value.Parse(text)
	if kind := value.TypeOf(parsed); mediaType == "application/json" || strings.HasSuffix(mediaType, "+json") || err == nil && (kind == value.Map || kind == value.List) {
		return parsed, err
	}
	return text, nil
}
