package pipelines

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
)

const (
	heads   store.Collection[Head]     = "run"
	legs    store.Collection[leg]      = "leg"
	replays store.Collection[replay]   = "replay"
	queue   store.Collection[delivery] = "delivery"
)

// A Trigger is what started a run.
type Trigger string

// The triggers.
const (
	Manual   Trigger = "manual"
	Schedule Trigger = "schedule"
	Webhook  Trigger = "webhook"
)

// A Head is what is stored of a run.
type Head struct {
	ID int64 `json:"id"`
	// Scope is that of its workflow or, if WorkflowID is zero, of an agent that ran alone.
	Scope      string     `json:"scope"`
	WorkflowID int64      `json:"workflow_id,omitempty"`
	Number     int        `json:"number"`
	Trigger    Trigger    `json:"trigger"`
	Brief      state.Text `json:"brief"`
	Started    time.Time  `json:"started"`
}

// Place implements [store.Document].
func (h Head) Place() store.Place { return store.Place{ID: h.ID, Parent: h.Scope} }

type leg struct {
	ID     int64  `json:"id"`
	Head   int64  `json:"head"`
	Engine string `json:"engine"`
	Replay bool   `json:"replay,omitempty"`
	// Reopens is the position of a retry.
	Reopens *int `json:"reopens,omitempty"`
	// Steps are the workflow's as they then were, by position.
	Steps []StepNote `json:"steps"`
}

func legsOf(head int64) string { return fmt.Sprint("run ", head) }

func (l leg) Place() store.Place {
	return store.Place{ID: l.ID, Parent: legsOf(l.Head), Name: l.Engine}
}

// A StepNote is what a run's history needs to know of a step.
type StepNote struct {
	ID      int64         `json:"id,omitempty"`
	Kind    pipeline.Kind `json:"kind"`
	Label   string        `json:"label"`
	AgentID int64         `json:"agent_id,omitempty"`
	Inline  bool          `json:"inline,omitempty"`
	Retries bool          `json:"retries,omitempty"`
	// These are for an approval.
	OnReject     string `json:"on_reject,omitempty"`
	Instructions string `json:"instructions,omitempty"`
}

func notesOn(p *pipeline.Pipeline, stored []catalog.Step) []StepNote {
	notes := make([]StepNote, len(p.Steps()))
	for i, step := range p.Steps() {
		note := StepNote{Kind: step.Kind, Label: p.Label(i), Retries: step.OnError == pipeline.Retry}
		if i < len(stored) {
			note.ID = stored[i].ID
		}
		if step.Agent != nil {
			note.AgentID, note.Inline = p.AgentIDs[*step.Agent], p.Document.Agents[*step.Agent].Inline
		} else {
			note.OnReject, note.Instructions = step.OnReject, step.Instructions
		}
		notes[i] = note
	}
	return notes
}

// A replay names a workflow's newest replay, which may belong to any of its runs.
type replay struct {
	WorkflowID int64  `json:"workflow_id"`
	Engine     string `json:"engine"`
}

func (r replay) Place() store.Place { return store.Place{ID: r.WorkflowID} }

// errBusy refuses a leg while another is under way, or has got in first.
var errBusy = refuse(catalog.Conflict, "The workflow has a run in flight")

// errSuperseded refuses a retry of any but a workflow's newest run.
var errSuperseded = refuse(catalog.Conflict, "The workflow has had a newer run since")

func isBusy(err error) bool { return errors.Is(err, errBusy) }

func newestHead(d *store.Docs, scope string) (*Head, error) {
	newest, err := heads.Newest(d, scope, 1)
	if len(newest) == 0 {
		return nil, err
	}
	return newest[0], err
}

// newestLeg returns the newest run in a scope, if any, and the leg that it stands or falls with.
func newestLeg(d *store.Docs, scope string) (*Head, *leg, error) {
	head, err := newestHead(d, scope)
	if head == nil {
		return nil, nil, err
	}
	all, err := legs.Under(d, legsOf(head.ID))
	for _, l := range slices.Backward(all) {
		if !l.Replay {
			return head, l, err
		}
	}
	return nil, nil, err // its workflow has just been deleted
}

// idleHead returns the newest run in a scope, if any. It refuses if that has not ended.
func idleHead(d *store.Docs, scope string) (*Head, error) {
	head, l, err := newestLeg(d, scope)
	if head == nil || err != nil {
		return nil, err
	}
	return head, checkEnded(d, l.Engine)
}

func checkEnded(d *store.Docs, engine string) error {
	run, err := d.Run(engine)
	if err == nil && !run.Status.Ended() {
		return errBusy
	}
	return err
}

// open stores a new run with its first leg.
func open(d *store.Docs, head Head, first leg) error {
	last, err := idleHead(d, head.Scope)
	if err != nil {
		return err
	}
	if head.Number = 1; last != nil {
		head.Number = last.Number + 1
	}
	if head.ID, err = heads.NextID(d); err != nil {
		return err
	}
	if err := heads.Put(d, &head); err != nil {
		return err
	}
	first.Head = head.ID
	return putLeg(d, &first)
}

// extend adds a retry to a run, which must be its workflow's newest, and have ended.
func extend(d *store.Docs, l *leg) error {
	head, err := heads.Get(d, l.Head)
	if head == nil {
		return cmp.Or(err, errBusy)
	}
	newest, err := idleHead(d, head.Scope)
	if err != nil {
		return err
	} else if newest.ID != head.ID {
		return errSuperseded
	}
	return putLeg(d, l)
}

func putLeg(d *store.Docs, l *leg) (err error) {
	if l.ID, err = legs.NextID(d); err != nil {
		return err
	}
	return legs.Put(d, l)
}

// forget removes the runs in a scope. The engine's own stay.
func forget(d *store.Docs, scope string) error {
	all, err := heads.Under(d, scope)
	for i := 0; i < len(all) && err == nil; i++ {
		err = legs.Clear(d, legsOf(all[i].ID))
	}
	return errors.Join(err, heads.Clear(d, scope), queue.Clear(d, scope))
}
