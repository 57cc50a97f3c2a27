package journal

import (
	"math"
	"strconv"
	"strings"
)

// Money is an amount in billionths of a US dollar, so that sums are exact.
type Money int64

// Dollar is one US dollar.
const Dollar Money = 1e9

// Dollars converts an amount in US dollars.
func Dollars(amount float64) Money { return Money(math.Round(amount * float64(Dollar))) }

// Float returns m in US dollars.
func (m Money) Float() float64 { return float64(m) / float64(Dollar) }

// String gives cents, and for a small amount as many more digits as it needs.
func (m Money) String() string {
	if m >= Dollar {
		return "$" + strconv.FormatFloat(m.Float(), 'f', 2, 64)
	}
	text := strconv.FormatFloat(m.Float(), 'f', 6, 64)
	return "$" + text[:len("0.00")] + strings.TrimRight(text[len("0.00"):], "0")
}

// Usage counts what model calls consumed. InputTokens leaves out the cached ones.
type Usage struct {
	Calls            int64 `json:"calls"`
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	// Cost is that of the calls whose price is known, and Unpriced counts the
	// tokens of the others.
	Cost     Money `json:"cost,omitempty"`
	Unpriced int64 `json:"unpriced,omitempty"`
	// Estimated counts the calls whose tokens the API did not report.
	Estimated int64 `json:"estimated,omitempty"`
}

// Sent counts the tokens that went to the model, cached or not.
func (u Usage) Sent() int64 { return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens }

// Tokens counts the tokens in both directions.
func (u Usage) Tokens() int64 { return u.Sent() + u.OutputTokens }

// Add counts other as well.
func (u *Usage) Add(other Usage) {
	u.Calls += other.Calls
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	u.Cost += other.Cost
	u.Unpriced += other.Unpriced
	u.Estimated += other.Estimated
}

// RunMeter names the meter that counts all that a run spends.
func RunMeter(run string) string { return "run " + run }
