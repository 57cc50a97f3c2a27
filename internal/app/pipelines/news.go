package pipelines

import (
	"context"
	"sync"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/journal"
)

// backlog is how many changes a listener may fall behind before it misses some.
const backlog = 256

// A Change is a hint to look again: at an agent if Agent is set, else at a workflow.
type Change struct {
	Agent, Workflow int64
	// Status and Name are set if a run has moved, and not for an edit.
	Status Status
	Name   string
	// Client is the one whose request caused it, if known.
	Client string
}

type clientKey struct{}

// WithClient returns a context whose operations name a client in their changes.
func WithClient(ctx context.Context, client string) context.Context {
	return context.WithValue(ctx, clientKey{}, client)
}

func clientOf(ctx context.Context) string {
	client, _ := ctx.Value(clientKey{}).(string)
	return client
}

type news struct {
	stirred chan struct{}
	order   [64]sync.Mutex

	mu        sync.Mutex
	listeners map[chan Change]bool
	moved     map[int64]bool // workflows whose runs have, and true if one has ended
}

func newNews() news {
	return news{stirred: make(chan struct{}, 1), listeners: map[chan Change]bool{}, moved: map[int64]bool{}}
}

// inOrder keeps the news of a workflow in the order of its changes, until done is called.
func (n *news) inOrder(workflow int64) (done func()) {
	lock := &n.order[uint64(workflow)%uint64(len(n.order))]
	lock.Lock()
	return lock.Unlock
}

// Listen returns the changes from now on, until stop is called.
func (k *Desk) Listen() (changes <-chan Change, stop func()) {
	listener := make(chan Change, backlog)
	k.news.mu.Lock()
	defer k.news.mu.Unlock()
	k.news.listeners[listener] = true
	return listener, func() {
		k.news.mu.Lock()
		defer k.news.mu.Unlock()
		delete(k.news.listeners, listener)
	}
}

func (n *news) tell(change Change) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for listener := range n.listeners {
		select {
		case listener <- change:
		default:
		}
	}
}

// Edited tells of an edit to a workflow.
func (k *Desk) Edited(ctx context.Context, id int64) {
	k.news.tell(Change{Workflow: id, Client: clientOf(ctx)})
}

// Moved returns where a workflow stands, and tells of that if its status is not was.
func (k *Desk) Moved(ctx context.Context, id int64, was Status) (*Standing, error) {
	defer k.news.inOrder(id)()
	s, err := k.Standing(ctx, id)
	if err == nil && s.Status != was {
		k.news.tell(Change{Workflow: id, Status: s.Status, Name: s.Name, Client: clientOf(ctx)})
	}
	return s, err
}

// ran notes that a run has moved. A replay changes no status, so it is told as an edit.
func (n *news) ran(p *pipeline.Pipeline, ended bool) {
	if p.Entry.Replay != nil {
		n.tell(Change{Workflow: p.WorkflowID})
	} else {
		n.stir(p.WorkflowID, ended)
	}
}

func (n *news) stir(id int64, ended bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if id == 0 || !ended && len(n.listeners) == 0 {
		return
	}
	n.moved[id] = n.moved[id] || ended
	select {
	case n.stirred <- struct{}{}:
	default:
	}
}

func (k *Desk) catchUp(ctx context.Context) {
	k.news.mu.Lock()
	moved, heard := k.news.moved, len(k.news.listeners) > 0
	k.news.moved = map[int64]bool{}
	k.news.mu.Unlock()
	for id, ended := range moved {
		if heard {
			_, _ = k.Moved(ctx, id, "") // it is only a hint
		}
		if ended {
			k.advance(ctx, id)
		}
	}
}

// Taken implements [app.Observer].
func (k *Desk) Taken(*app.Carried) {}

// Recorded implements [app.Observer].
func (k *Desk) Recorded(run *app.Carried, rec journal.Record) {
	if run.Stored == nil || rec.Kind == journal.Output {
		return
	}
	position, isStep := pipeline.Position(rec.Path)
	if !isStep {
		return
	}
	if agent := run.Stored.Steps()[position].Agent; agent != nil {
		k.news.tell(Change{Agent: run.Stored.AgentIDs[*agent]})
	}
	if rec.Kind == journal.Start || rec.Kind == journal.Release {
		k.news.ran(run.Stored, false)
	}
}

// Left implements [app.Observer].
func (k *Desk) Left(run *app.Carried, state journal.State) {
	if run.Stored != nil {
		k.news.ran(run.Stored, state.Status.Ended())
	}
}
