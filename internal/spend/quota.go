package spend

import (
	"context"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// Defer makes every call to an account wait, in every run and process, and
// returns the [*program.Blocked] for the call that was turned away.
func (t *Treasury) Defer(ctx context.Context, account string, wait time.Duration, reason string) error {
	s, err := t.open(ctx)
	if err == nil {
		err = s.SetHint("quota "+account, wait)
	}
	if err != nil {
		return err
	}
	return &program.Blocked{For: journal.ForQuota, Reason: reason, Until: time.Now().Add(wait)}
}

// CheckQuota gives a [*program.Blocked] while calls to an account must wait.
func (t *Treasury) CheckQuota(ctx context.Context, account string) error {
	s, err := t.open(ctx)
	if err != nil {
		return err
	}
	until, err := s.Hint(ctx, "quota "+account)
	if err != nil || until.IsZero() {
		return err
	}
	return &program.Blocked{For: journal.ForQuota, Reason: "the model API has told this account to wait", Until: until}
}
