package price

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

//go:embed prices.txt
var listText string

// Date is the day on which the list prices were published, as YYYY-MM-DD.
func Date() string {
	first, _, _ := strings.Cut(listText, "\n")
	return strings.Trim(first, "# \r")
}

// vendors are the prefixes by which gateways, and Google's own API, name a model.
var vendors = []string{"anthropic", "openai", "google", "gemini", "models"}

var snapshot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[-@]20\d\d-?[01]\d-?[0-3]\d$`)
})

// listed takes exact names only: a neighbour's price could be far too low, where
// an unknown one is counted against a ceiling of its own.
func listed(model string) (Price, bool) {
	if vendor, name, ok := strings.Cut(model, "/"); ok && slices.Contains(vendors, vendor) {
		return listed(name)
	}
	if p, ok := list()[model]; ok {
		return p, true
	}
	p, ok := list()[snapshot().ReplaceAllString(model, "-DATE")]
	return p, ok
}

var list = sync.OnceValue(func() map[string]Price {
	prices := map[string]Price{}
	for line := range strings.Lines(listText) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		names, tiers, _ := strings.Cut(line, "|")
		p := parsePrice(tiers)
		for name := range strings.FieldsSeq(names) {
			prices[name] = p
		}
	}
	return prices
})

func parsePrice(text string) Price {
	var tiers []Tier
	for field := range strings.SplitSeq(text, "|") {
		var t Tier
		if _, err := fmt.Sscan(field, &t.Above, &t.Input, &t.Output, &t.CacheRead, &t.CacheWrite); err != nil {
			panic(fmt.Sprintf("prices.txt: %q: %v", text, err))
		}
		tiers = append(tiers, t)
	}
	base := tiers[0]
	return Price{base.Input, base.Output, base.CacheRead, base.CacheWrite, tiers[1:]}
}
