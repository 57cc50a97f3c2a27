// Package price knows what models cost, since their APIs report only tokens.
package price

import (
	"strings"

	"github.com/baton/baton/internal/journal"
)

// A Price is in US dollars for a million tokens of each kind. Zero means free.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
	// Tiers are for long contexts, in rising order.
	Tiers []Tier
}

// A Tier prices the whole of a call that sends more than Above tokens.
type Tier struct {
	Above                                int64
	Input, Output, CacheRead, CacheWrite float64
}

// Cost prices one call. A sum of calls could fall into the wrong tier.
func (p Price) Cost(u journal.Usage) journal.Money {
	rate := Tier{0, p.Input, p.Output, p.CacheRead, p.CacheWrite}
	for _, tier := range p.Tiers {
		if u.Sent() > tier.Above {
			rate = tier
		}
	}
	return journal.Dollars((rate.Input*float64(u.InputTokens) + rate.Output*float64(u.OutputTokens) +
		rate.CacheRead*float64(u.CacheReadTokens) + rate.CacheWrite*float64(u.CacheWriteTokens)) / 1e6)
}

// A Rule prices the models whose whole name fits Pattern, in any case. There, *
// stands for any text, slashes included, and ? for one character.
type Rule struct {
	Pattern string
	Price   Price
}

// A Table holds the user's own prices. The first rule that fits wins.
type Table []Rule

// Lookup tries the rules, and then the list prices that Baton comes with.
func (t Table) Lookup(model string) (Price, bool) {
	model = strings.ToLower(model)
	for _, rule := range t {
		if fits([]rune(strings.ToLower(rule.Pattern)), []rune(model)) {
			return rule.Price, true
		}
	}
	return listed(model)
}

// fits matches a glob. On a mismatch only the latest star takes more text, which
// is enough, and keeps the time polynomial.
func fits(pattern, name []rune) bool {
	p, n, star, taken := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, taken = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p, n = p+1, n+1
		case star >= 0:
			taken++
			p, n = star+1, taken
		default:
			return false
		}
	}
	return strings.Trim(string(pattern[p:]), "*") == ""
}
