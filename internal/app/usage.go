package app

import "github.com/baton/baton/internal/journal"

// Usage is what model calls consumed, as people and programs see it.
type Usage struct {
	Calls            int64    `json:"calls"`
	InputTokens      int64    `json:"input_tokens" doc:"Without the cached ones."`
	OutputTokens     int64    `json:"output_tokens"`
	CacheReadTokens  int64    `json:"cache_read_tokens"`
	CacheWriteTokens int64    `json:"cache_write_tokens"`
	Cost             *float64 `json:"cost_usd" doc:"Null if the price of some call is not known."`
	KnownCost        float64  `json:"known_cost_usd,omitempty" doc:"With cost_usd null: the cost of the other calls."`
	UnpricedTokens   int64    `json:"unpriced_tokens,omitempty" doc:"The tokens whose price is not known."`
	EstimatedCalls   int64    `json:"estimated_calls,omitempty" doc:"The calls whose tokens the API did not report."`
}

func usageOf(u journal.Usage) Usage {
	shown := Usage{
		Calls: u.Calls, InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, CacheReadTokens: u.CacheReadTokens,
		CacheWriteTokens: u.CacheWriteTokens, UnpricedTokens: u.Unpriced, EstimatedCalls: u.Estimated,
	}
	if u.Unpriced == 0 {
		shown.Cost = new(u.Cost.Float())
	} else {
		shown.KnownCost = u.Cost.Float()
	}
	return shown
}

// IsZero has JSON leave out the usage of what made no call.
func (u Usage) IsZero() bool { return u.Calls == 0 }
