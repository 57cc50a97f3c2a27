package driver

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/value"
)

// ParseURL reads the address of a server. Its errors quote nothing, since a secret may
// have been filled in.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New("it is not an http or https address")
	case address.User != nil:
		return nil, errors.New("it holds a user or a password, which belong in a header")
	}
	return address, nil
}

// server fills in the address of a server, and holds it to the list.
func (e Egress) server(t Template, vars Vars) (*url.URL, error) {
	filled := ""
	for _, p := range t.Pieces {
		v, _ := p.get(vars)
		// A placeholder may give the host, or all the URL. After the host it is only data.
		if _, rest, _ := strings.Cut(filled, "://"); p.Root != "" && strings.ContainsAny(rest, "/?") {
			v = escape(value.Text(v))
		}
		filled += value.Text(v)
	}
	address, err := ParseURL(filled)
	if err != nil {
		return nil, final(Internal, "the URL %s cannot be used: %v", t.Source, err)
	}
	return address, e.check(address)
}

// extend adds an endpoint and a query to a base. The scheme and the host are not parsed
// again, so no value can reach them.
func extend(base url.URL, endpoint Template, query map[string]Template, vars Vars) (*url.URL, error) {
	path, written, err := fillEndpoint(endpoint, vars)
	if err != nil {
		return nil, err
	}
	if path != "" {
		base.RawPath = strings.TrimSuffix(base.EscapedPath(), "/") + "/" + strings.TrimPrefix(path, "/")
		if base.Path, err = url.PathUnescape(base.RawPath); err != nil {
			return nil, err
		}
	}
	// Some servers decode a path before they split it, and some ignore what follows ";".
	for segment := range strings.FieldsFuncSeq(base.Path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name, _, _ := strings.Cut(segment, ";"); name == "." || name == ".." {
			return nil, final(InputInvalid, "the path of %s cannot have the segment %q", endpoint.Source, name)
		}
	}
	pairs := url.Values{}
	for key, t := range query {
		pairs[key] = t.Words(vars)
	}
	parts := slices.DeleteFunc([]string{base.RawQuery, written, pairs.Encode()}, func(part string) bool { return part == "" })
	base.RawQuery = strings.Join(parts, "&")
	return &base, nil
}

// fillEndpoint returns an endpoint's path and query, both escaped.
func fillEndpoint(endpoint Template, vars Vars) (path, query string, err error) {
	filled := ""
	for _, p := range endpoint.Pieces {
		v, _ := p.get(vars)
		switch text := value.Text(v); {
		case p.Root == "":
			filled += stray.ReplaceAllStringFunc(text, escapeStray)
		case text == "" && !strings.Contains(filled, "?"):
			// The path would name something else, such as a whole collection.
			return "", "", final(InputInvalid, "%s has no value, and is part of the path", p.Text)
		default:
			filled += escape(text)
		}
	}
	path, query, _ = strings.Cut(filled, "?")
	return path, query, nil
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// stray matches what a URL cannot hold as it is, and the escapes that are to stay. With
// one such character in a path, net/url would escape it afresh, and turn %2F into a slash.
var stray = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[^\w.~!$&'()*+,;=:@/?-]`)

func escapeStray(text string) string {
	if len(text) > 1 && text[0] == '%' {
		return text
	}
	return escape(text)
}

var control = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f]`)

// fillHeaders leaves out a header that is a lone placeholder without a value.
func fillHeaders(templates map[string]Template, vars Vars) (map[string]string, error) {
	headers := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		v, _ := templates[name].Value(vars)
		if text := value.Text(v); control.MatchString(text) {
			return nil, final(InputInvalid, "the header %s cannot hold a line break or a control character", name)
		} else if v != nil {
			headers[name] = text
		}
	}
	return headers, nil
}

func statusOf(code int) string {
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}
