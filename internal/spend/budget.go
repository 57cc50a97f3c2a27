// Package spend decides whether a model call may be made now: whether every budget
// over it has room, and whether its account has been told to wait.
package spend

import (
	"cmp"
	"fmt"
	"time"

	"github.com/baton/baton/internal/journal"
)

// DefaultBudget is the most that a run spends unless the user allows more.
const DefaultBudget = 25 * journal.Dollar

// MostDollars bounds a budget or a price, well within what [journal.Money] holds.
const MostDollars = 1e9

// unpricedPerDollar is how many tokens of unknown price a budget allows for each
// of its dollars: 20 million for the default. They are never counted as money.
const unpricedPerDollar = 800_000

// A Budget is a ceiling on what one meter counts. With no maximum, it only counts.
type Budget struct {
	Meter string
	// Name is what a person calls it, and Remedy what they can do about it.
	Name, Remedy string
	// Window, if set, is how long a call counts for.
	Window    time.Duration
	MaxCost   journal.Money
	MaxTokens int64
}

// RunBudget is the name of the budget that every run has.
const RunBudget = "the run's budget"

// ForRun returns the budget of a run.
func ForRun(id string, most journal.Money) Budget {
	return Budget{Meter: journal.RunMeter(id), Name: RunBudget, Remedy: "resume it with a higher one", MaxCost: cmp.Or(most, DefaultBudget)}
}

func (b Budget) limits() bool { return b.MaxCost > 0 || b.MaxTokens > 0 }

// reached says which ceiling the usage has reached, or "" if there is room.
func (b Budget) reached(u journal.Usage) string {
	maxUnpriced := int64(b.MaxCost.Float() * unpricedPerDollar)
	switch {
	case b.MaxTokens > 0 && u.Tokens() >= b.MaxTokens:
		return fmt.Sprintf("%d tokens used of %d", u.Tokens(), b.MaxTokens)
	case b.MaxCost > 0 && u.Cost >= b.MaxCost:
		return fmt.Sprintf("%s used of %s", u.Cost, b.MaxCost)
	case b.MaxCost > 0 && u.Unpriced > 0 && u.Unpriced >= maxUnpriced:
		return fmt.Sprintf("%d tokens of unknown price used of the %d that %s allows", u.Unpriced, maxUnpriced, b.MaxCost)
	}
	return ""
}

// since returns the time from which calls count at the given moment.
func (b Budget) since(now time.Time) time.Time {
	if b.Window == 0 {
		return time.Time{}
	}
	return now.Add(-b.Window)
}
