package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/internal/server/rest"
)

// guard returns why a request must go no further, or nil.
func (s *server) guard(w http.ResponseWriter, r *http.Request) *rest.Problem {
	// A webhook bears its own token, and comes through tunnels under any name.
	if !isOpen(r.URL.Path) {
		switch origin := r.Header.Get("Origin"); {
		case !s.answersTo(r.Host):
			return rest.Refuse(http.StatusForbidden, "the server does not answer to this host name; --allow-host adds one")
		case origin != "" && !s.isOwn(origin, r.Host):
			return rest.Refuse(http.StatusForbidden, "requests from other origins are refused")
		case !s.bearsToken(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			return rest.Refuse(http.StatusUnauthorized, "send the API's token as Authorization: Bearer TOKEN")
		}
	}
	if r.ContentLength > int64(s.MaxBody.Max) {
		return rest.TooLarge(s.MaxBody)
	}
	return nil
}

// answersTo keeps out a web page whose own name has been pointed at this machine.
// An address cannot be pointed anywhere.
func (s *server) answersTo(host string) bool {
	name := nameIn(host)
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return name != "" && slices.ContainsFunc(append([]string{"localhost", s.Address}, s.Hosts...), func(known string) bool {
		return strings.EqualFold(nameIn(known), name)
	})
}

func nameIn(host string) string { return (&url.URL{Host: host}).Hostname() }

// isOwn also takes an allowed host, since a proxy may pass on another. Ports count:
// on another port is another program.
func (s *server) isOwn(origin, host string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && parsed.Host != "" && slices.ContainsFunc(append([]string{host}, s.Hosts...), func(own string) bool {
		return strings.EqualFold(own, parsed.Host)
	})
}

func (s *server) bearsToken(r *http.Request) bool {
	if s.Token == "" {
		return true
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(s.Token))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(given[:], want[:]) == 1
}
