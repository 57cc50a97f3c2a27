package agent

import (
	"context"
	"fmt"
	"time"
)

// A silence ends a context when nothing has been heard for too long.
type silence struct {
	timer *time.Timer
	limit time.Duration
	abort context.CancelCauseFunc
}

func watchSilence(ctx context.Context, limit time.Duration, who string) (context.Context, *silence) {
	ctx, abort := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { abort(fmt.Errorf("%s was silent for %s (idle_timeout)", who, limit)) })
	return ctx, &silence{timer, limit, abort}
}

func (s *silence) heard() { s.timer.Reset(s.limit) }

func (s *silence) stop() {
	s.timer.Stop()
	s.abort(nil)
}
