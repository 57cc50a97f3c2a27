package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/journal"
)

// A crowd is the branches of one fan-out. Only the goroutine that called
// fanOut touches it.
type crowd struct {
	exits   []error
	ready   []int
	waiting map[int]*suspension
	running int
	// asleep counts the branches that wait for a timer. They keep their place
	// among the running, or a sleep or a backoff would not slow a fan-out down.
	asleep int
	wakeAt time.Time
	// round counts the times that waiting branches were given another look.
	round int
}

type branchExit struct {
	index, round int
	err          error
}

// fanOut walks n branches, width at a time, until each has ended or all that
// have not are suspended. With syncs, it is left to make their results durable.
func (r *run) fanOut(ctx context.Context, n, width int, syncs bool, walk func(i int) error) error {
	c := &crowd{exits: make([]error, n), ready: make([]int, n), waiting: map[int]*suspension{}}
	for i := range n {
		c.ready[i] = i
	}
	exits := make(chan branchExit, min(n, width))
	changed, _ := r.inbox.watch()
	ended := ctx.Done()
	for {
		for len(c.ready) > 0 && c.running+c.asleep < width {
			exit := branchExit{index: c.ready[0], round: c.round}
			c.ready, c.running = c.ready[1:], c.running+1
			go func() {
				exit.err = walk(exit.index)
				exits <- exit
			}()
		}
		if c.running == 0 {
			return c.outcome()
		}
		var due <-chan time.Time
		if !c.wakeAt.IsZero() {
			due = time.After(time.Until(c.wakeAt))
		}
		select {
		case exit := <-exits:
			for c.land(exit); len(exits) > 0; {
				c.land(<-exits)
			}
			if syncs {
				_ = r.log.sync() // a failure interrupts the run, so nothing more starts
			}
		case now := <-due:
			c.wake(func(s *suspension) bool { return !s.wakeAt.IsZero() && !s.wakeAt.After(now) })
		case <-changed:
			changed, _ = r.inbox.watch()
			c.wakeAll()
		case <-ended:
			ended = nil
			c.wakeAll()
		}
	}
}

func (c *crowd) land(exit branchExit) {
	c.running--
	s, suspended := errors.AsType[*suspension](exit.err)
	switch {
	case !suspended:
		c.exits[exit.index] = exit.err
	case exit.round < c.round: // it may have looked just before the change
		c.ready = slices.Insert(c.ready, 0, exit.index)
	default:
		c.park(exit.index, s)
	}
}

func (c *crowd) park(index int, s *suspension) {
	c.waiting[index], c.wakeAt = s, earlier(c.wakeAt, s.wakeAt)
	if s.onTimer {
		c.asleep++
	}
}

func (c *crowd) wakeAll() {
	c.round++
	c.wake(func(*suspension) bool { return true })
}

func (c *crowd) wake(due func(*suspension) bool) {
	waiting := c.waiting
	c.waiting, c.asleep, c.wakeAt = map[int]*suspension{}, 0, time.Time{}
	var woken []int
	for index, s := range waiting {
		if due(s) {
			woken = append(woken, index)
		} else {
			c.park(index, s)
		}
	}
	slices.Sort(woken)
	c.ready = append(woken, c.ready...)
}

// outcome picks the exit of the whole fan-out. Among equals the first branch
// wins, so that the choice does not depend on timing.
func (c *crowd) outcome() error {
	var worst error
	for _, err := range c.exits {
		if weight(err) > weight(worst) {
			worst = err
		}
	}
	if slices.ContainsFunc(c.exits, isFinal) {
		worst = madeFinal(worst)
	}
	if len(c.waiting) == 0 || errors.Is(worst, errInterrupted) {
		return worst
	}
	var all *suspension
	for _, s := range c.waiting {
		all = all.join(s)
	}
	return all
}

func weight(err error) int {
	if _, ok := errors.AsType[*journal.Failure](err); ok {
		return 1
	}
	if _, ok := errors.AsType[*expiry](err); ok {
		return 2
	}
	if _, ok := errors.AsType[*halt](err); ok {
		return 3
	}
	if err != nil {
		return 4
	}
	return 0
}
