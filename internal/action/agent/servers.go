package agent

import (
	"context"
	"crypto/rand"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
)

// attach connects to the step's servers, and to no others.
func (c *Conversation) attach(ctx context.Context) (err error) {
	servers := slices.Clone(c.builtIn)
	if c.box != nil || len(servers)+len(c.Skills)+len(c.Servers) == 0 {
		return nil
	}
	if box := c.Services.parked.take(c.task.Identity()); box != nil {
		if box.Alive(ctx) {
			c.box = box
			return nil
		}
		box.Close()
	}
	if len(c.Skills) > 0 {
		servers = append(servers, skillServer(c.Skills))
	}
	for _, server := range c.Servers {
		servers = append(servers, *server)
	}
	// Closing a box ends whatever has its mark, and another process may yet attach for this step.
	env := c.Environ.For(c.task.Identity())
	env[process.MarkVar] += " " + rand.Text()[:8]
	c.box, err = toolbox.Attach(ctx, servers, toolbox.Host{
		Env: env, MaxResult: c.Limit.Max,
		Stderr: func(string) io.Writer { return c.task.Output("stderr") },
	})
	return blockedBy(err)
}

// End lets go of the conversation's servers.
func (c *Conversation) End() {
	if c.box != nil && (!c.waits || !c.Services.parked.put(c.task.Identity(), c.box)) {
		c.box.Close()
	}
}

// A waiting step holds nothing. But a server may have state, such as an open
// page, which a prompt answer or a short rate limit should not cost. So the
// servers of a few waiting steps are kept for a little while.
const (
	parkFor    = 5 * time.Minute
	mostParked = 32
)

type parking struct {
	mu    sync.Mutex
	boxes map[program.Identity]parkedBox
}

type parkedBox struct {
	box    *toolbox.Box
	expiry *time.Timer
}

func (p *parking) put(id program.Identity, box *toolbox.Box) (kept bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.boxes) >= mostParked {
		return false
	} else if p.boxes == nil {
		p.boxes = map[program.Identity]parkedBox{}
	}
	p.boxes[id] = parkedBox{box, time.AfterFunc(parkFor, func() {
		if box := p.take(id); box != nil {
			box.Close()
		}
	})}
	return true
}

func (p *parking) take(id program.Identity) *toolbox.Box {
	p.mu.Lock()
	defer p.mu.Unlock()
	parked, ok := p.boxes[id]
	if ok {
		parked.expiry.Stop()
		delete(p.boxes, id)
	}
	return parked.box
}

// release closes the boxes of the steps that accept picks.
func (p *parking) release(accept func(program.Identity) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for id, parked := range p.boxes {
		if accept(id) {
			parked.expiry.Stop()
			delete(p.boxes, id)
			closing.Go(parked.box.Close)
		}
	}
}
