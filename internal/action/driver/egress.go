package driver

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Egress lists the hosts that a driver may reach, each as host, host:port or *.suffix.
// An empty one allows none.
type Egress []string

var egressRule = regexp.MustCompile(`^((?:\*\.)?[\w-]+(?:\.[\w-]+)*|\[[0-9A-Fa-f:.]+\])(?::(\d{1,5}))?$`)

// IsEgressRule reports whether text can be an item of an [Egress].
func IsEgressRule(text string) bool { return egressRule.MatchString(text) }

// Allows reports whether an address is on the list. It goes by the name, and not by
// what that resolves to.
func (e Egress) Allows(address *url.URL) bool {
	host := strings.ToLower(address.Hostname())
	return slices.ContainsFunc(e, func(rule string) bool {
		match := egressRule.FindStringSubmatch(strings.ToLower(rule))
		if match == nil || match[2] != "" && match[2] != portOf(address) {
			return false
		}
		if suffix, isWild := strings.CutPrefix(match[1], "*"); isWild {
			return strings.HasSuffix(host, suffix) && host != suffix && net.ParseIP(host) == nil && !strings.Contains(host, ":")
		}
		return host == strings.Trim(match[1], "[]")
	})
}

func (e Egress) check(address *url.URL) error {
	if !e.Allows(address) {
		return final(Unauthorised, "%s is not in the driver's network.egress", address.Host)
	}
	return nil
}

func portOf(address *url.URL) string {
	return cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && portOf(a) == portOf(b)
}
