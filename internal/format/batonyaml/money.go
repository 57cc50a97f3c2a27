package batonyaml

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/spend"
	"github.com/baton/baton/internal/spend/price"
	"github.com/baton/baton/internal/value"
)

const editTheFile = "raise it in the file, and resume the run"

func (u *unit) readPricing(n *yamldoc.Node) {
	if !u.object(n, only("pricing", "models default")) {
		return
	}
	for _, field := range u.fields(n.Get("models"), "models") {
		u.prices = append(u.prices, price.Rule{Pattern: field.Key.Text, Price: u.price(field.Value)})
	}
	if at := n.Get("default"); at != nil {
		u.defaultPrice = new(u.price(at))
	}
}

func (u *unit) price(n *yamldoc.Node) (p price.Price) {
	if u.object(n, only("a price", "input output cache_read cache_write")) {
		p.Input, p.Output = u.dollars(u.require(n, "input", "a price"), "input", 0), u.dollars(u.require(n, "output", "a price"), "output", 0)
		p.CacheRead, p.CacheWrite = u.dollars(n.Get("cache_read"), "cache_read", p.Input), u.dollars(n.Get("cache_write"), "cache_write", p.Input)
	}
	return p
}

// windowBudget reads the budget of a policy or a runtime, or gives nil.
func (u *unit) windowBudget(n *yamldoc.Node, name string) *spend.Budget {
	if !u.object(n, only("a budget", "window max_cost_usd max_tokens")) {
		return nil
	}
	b := &spend.Budget{
		Meter: u.liveName(n, name), Name: name, Remedy: "wait, or " + editTheFile,
		Window:    u.duration(n.Get("window"), "window", 24*time.Hour),
		MaxCost:   journal.Dollars(u.dollars(n.Get("max_cost_usd"), "max_cost_usd", 1)),
		MaxTokens: u.tokens(n.Get("max_tokens"), "max_tokens"),
	}
	if at := n.Get("max_cost_usd"); at == nil {
		b.MaxCost = 0
		if n.Get("max_tokens") == nil {
			u.require(n, "max_cost_usd", "a budget with no max_tokens")
		}
	} else if b.MaxCost == 0 {
		u.problems.Errorf(at.Pos, "value", "max_cost_usd must be more than zero")
	}
	keepLive(u.live.Budgets, b.Meter, b)
	return b
}

func (u *unit) dollars(n *yamldoc.Node, what string, fallback float64) float64 {
	text, ok := u.read(n, what)
	if !ok {
		return fallback
	}
	amount, err := strconv.ParseFloat(text, 64)
	if err != nil || !(amount >= 0 && amount <= spend.MostDollars) {
		u.problems.Errorf(n.Pos, "type", "%s must be a number of US dollars, not %q", what, text).WithHint("write it like 2.50")
		return fallback
	}
	return amount
}

// tokens reads a count, which may end in k or m. An absent one is zero.
func (u *unit) tokens(n *yamldoc.Node, what string) int64 {
	text, ok := u.read(n, what)
	if !ok {
		return 0
	}
	digits, scale := strings.ToLower(text), 1.0
	for suffix, factor := range map[string]float64{"k": 1e3, "m": 1e6} {
		if rest, has := strings.CutSuffix(strings.ToLower(text), suffix); has {
			digits, scale = rest, factor
		}
	}
	count, _ := strconv.ParseFloat(digits, 64)
	if count = math.Round(count * scale); !value.IsNumber(digits) || count < 1 || count > 1e15 {
		u.problems.Errorf(n.Pos, "type", "%s must be a number of tokens, not %q", what, text).WithHint("write it like 5000, 250k or 3m")
	}
	return int64(count)
}
