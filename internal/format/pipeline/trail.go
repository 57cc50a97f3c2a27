package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/objective/directive"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const trailSlot = "trail"

// An Entry says where a run begins. The zero value is the first step.
type Entry struct {
	Position int `json:"position,omitempty"`
	// Trail is that of the runs which this one goes on from, and Origin the first of them.
	Trail  []any  `json:"trail,omitempty"`
	Origin string `json:"origin,omitempty"`
	// Replay, if set, has only that one step run, on this briefing.
	Replay *string `json:"replay,omitempty"`
}

// Reopen returns the entry of a run that goes on at a position from an ended one,
// which began at e and has these records.
func (e Entry) Reopen(run string, records []journal.Record, position int, guidance string) Entry {
	trail := slices.Clone(e.Trail)
	for _, rec := range records {
		if rec.Kind != journal.Result || rec.Path.IsAside() || rec.Status != journal.Completed && rec.Failure == nil {
			continue
		}
		outputs := rec.Outputs
		if rec.Failure != nil {
			outputs = map[string]any{"failed": true, "error": rec.Failure.Message}
		}
		trail = append(trail, map[string]any{"id": rec.Path.ID(), "outputs": outputs})
	}
	trail = append(trail, map[string]any{"id": value.JSON(position), "outputs": map[string]any{"reopened": true, "answer": guidance}})
	return Entry{Position: position, Trail: trail, Origin: cmp.Or(e.Origin, run)}
}

// A visit is one ended attempt at a step. Its outputs are an [objective.Outcome],
// an approval's, or a failure's.
type visit struct {
	position int
	outputs  any
}

func (v visit) text(key string) string { return value.Text(value.Get(v.outputs, key)) }
func (v visit) failed() bool           { return value.Get(v.outputs, "failed") == true }
func (v visit) blocked() bool          { return v.text("question") != "" }

func (v visit) rejects() bool {
	return v.text("verdict") == string(directive.Fail) || value.Get(v.outputs, "approved") == false
}

// comment returns a step's output, a gate's reason or a reviewer's note.
func (v visit) comment() string { return strings.TrimSpace(v.text("text") + v.text("note")) }

// bareApproval is the note of an approval that was given without one.
const bareApproval = "Approved."

// output returns what a placeholder makes of the visit.
func (v visit) output() string {
	if value.Get(v.outputs, "approved") == true {
		return cmp.Or(v.comment(), bareApproval)
	}
	return v.comment()
}

// A trail is what a run's visits so far come to.
type trail struct {
	// standing has each step's newest visit that gave an answer, unless the run has
	// gone on without it.
	standing map[int]visit
	// produced lists the visits that gave an output, by position, oldest first.
	produced []int
	// rejectedBy has, for a step whose newest output was turned down, the position
	// that did so: its own, if it has since tried again and failed.
	rejectedBy     map[int]int
	loops, retries map[int]int
	notes          []string // those that approvals were given with
	next           errand
}

// An errand is why the run is coming to a step again. It lasts until that step has
// given an answer.
type errand struct {
	position  int
	exchanges []exchange
	feedback  *visit
	failure   string
}

// An exchange is a step's question and a person's answer, or unasked guidance.
type exchange struct{ Question, Answer string }

func (t *trail) errand(position int) *errand {
	if t.next.position != position {
		t.next = errand{position: position}
	}
	return &t.next
}

func (c *compiler) trail(s program.Scope) *trail {
	t := &trail{standing: map[int]visit{}, rejectedBy: map[int]int{}, loops: map[int]int{}, retries: map[int]int{}}
	visits, _ := s.Step(trailSlot).([]any)
	for _, entry := range slices.Concat(c.Entry.Trail, visits) {
		// The runs that this one goes on from may have had more steps.
		if position, ok := Position(journal.Path(value.Text(value.Get(entry, "id")))); ok && position < len(c.Workflow.Steps) {
			c.follow(t, visit{position, value.Get(entry, "outputs")})
		}
	}
	return t
}

func (c *compiler) follow(t *trail, v visit) {
	switch e := t.errand(v.position); {
	case value.Get(v.outputs, "reopened") == true:
		e.exchanges, t.retries[v.position] = append(e.exchanges, exchange{Answer: v.text("answer")}), 0
	case v.failed():
		e.failure = v.text("error")
		t.retries[v.position]++
		if step := c.step(v.position); step.Kind.Produces() && step.OnError != Continue {
			t.rejectedBy[v.position] = v.position // its next attempt may still need the draft
		} else {
			delete(t.standing, v.position)
		}
	case v.blocked():
		e.exchanges, e.failure = append(e.exchanges, exchange{v.text("question"), v.text("answer")}), ""
	case c.step(v.position).Kind.Produces():
		t.standing[v.position], t.produced, t.next = v, append(t.produced, v.position), errand{}
		delete(t.rejectedBy, v.position)
	default:
		t.standing[v.position], t.next = v, errand{}
		c.judge(t, v)
	}
}

func (c *compiler) judge(t *trail, v visit) {
	work := c.judged(v.position)
	switch by, rejected := t.rejectedBy[work]; {
	case v.rejects() && (!rejected || v.position < by):
		t.rejectedBy[work] = v.position
	case !v.rejects() && by == v.position:
		delete(t.rejectedBy, work)
	}
	switch note := strings.TrimSpace(v.text("note")); {
	case c.sendsBack(v):
		t.loops[v.position]++
		t.errand(c.target(v.position)).feedback = &v
	case v.rejects():
		delete(t.standing, work)
	case note != "" && note != bareApproval && !slices.Contains(t.notes, note):
		t.notes = append(t.notes, note)
	}
}

// seenFrom returns the visit to source that the step at reader may be shown, if any.
// Rejected work can be had for mending it, but does not get past whoever rejected it.
func (t *trail) seenFrom(reader, source int) visit {
	if by, rejected := t.rejectedBy[source]; rejected && reader > by {
		return visit{}
	}
	return t.standing[source]
}

// stands reports whether a step has an output that nobody has turned down.
func (t *trail) stands(position int) bool {
	_, has := t.standing[position]
	_, rejected := t.rejectedBy[position]
	return has && !rejected
}

// result returns the last output that stands.
func (t *trail) result() string {
	for _, position := range slices.Backward(t.produced) {
		if t.stands(position) {
			return t.standing[position].text("text")
		}
	}
	return ""
}
