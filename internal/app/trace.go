package app

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/journal"
)

// A Step is one visit to one step of a run.
type Step struct {
	Path    journal.Path   `json:"path"`
	ID      string         `json:"id"`
	Status  journal.Status `json:"status"`
	Attempt int            `json:"attempt"`
	Outputs any            `json:"outputs"`
	Error   string         `json:"error,omitempty"`
	Usage   Usage          `json:"usage,omitzero"`
	Started time.Time      `json:"started_at"`
	Ended   time.Time      `json:"ended_at,omitzero"`
	// Kept marks a result taken over from the run that this one retries.
	Kept bool `json:"kept,omitempty"`

	used journal.Usage
}

// A Wait is something that a run is waiting for.
type Wait struct {
	Path journal.Path `json:"path"`
	Kind string       `json:"kind"`
	// Prompt is the question, the name of the event, or what must be put right.
	Prompt string `json:"prompt"`
	Show   []any  `json:"show,omitempty"`
	// Events are those that it takes. Approvers, if set, are who may decide it.
	Events    []string  `json:"events,omitempty"`
	Approvers []string  `json:"approvers,omitempty"`
	Since     time.Time `json:"since"`
	// Round names an approval in a way that no later round of it answers to.
	Round string    `json:"round,omitempty"`
	Until time.Time `json:"until,omitzero"`

	seq int64
}

// A Trace folds a run's records into its steps and waits. The zero value is empty.
type Trace struct {
	steps   []*Step
	index   map[journal.Path]*Step
	waits   map[journal.Path]Wait // by the path of the step
	usage   journal.Usage
	failure journal.Failure
}

// Add takes the next record.
func (t *Trace) Add(rec journal.Record) {
	if t.index == nil {
		t.index, t.waits = map[journal.Path]*Step{}, map[journal.Path]Wait{}
	}
	switch rec.Kind {
	case journal.Start:
		t.step(rec).Attempt = rec.Attempt
		delete(t.waits, rec.Path)
	case journal.Result:
		step := t.step(rec)
		step.Status, step.Attempt, step.Outputs, step.Kept = rec.Status, rec.Attempt, rec.Outputs, rec.Kept
		if step.Started, step.Ended = rec.Time.Add(-rec.Span), rec.Time; rec.Failure != nil {
			step.Error = rec.Failure.Message
		}
		delete(t.waits, rec.Path)
	case journal.Part, journal.Spend:
		t.step(rec).used.Add(rec.Usage)
		t.usage.Add(rec.Usage)
	case journal.Fail:
		t.failure = *rec.Failure
	case journal.Release:
		delete(t.waits, rec.Path.Waiter())
	case journal.Retry:
		t.waits[rec.Path] = Wait{Path: rec.Path, Kind: journal.ForTimer, Prompt: "the next attempt", Since: rec.Time, Until: rec.Time.Add(rec.Span), seq: rec.Seq}
	case journal.Wait:
		t.waits[rec.Path.Waiter()] = newWait(rec)
	case journal.Mail:
		if t.waits[rec.Path.Waiter()].Path == rec.Path {
			delete(t.waits, rec.Path.Waiter())
		}
	default:
	}
}

func newWait(rec journal.Record) Wait {
	wait := Wait{Path: rec.Path, Kind: rec.Name, Prompt: rec.Text, Since: rec.Time, Until: rec.Until, seq: rec.Seq}
	if wait.Kind == journal.ForEvent {
		wait.Events = rec.Choices
	} else {
		wait.Approvers = rec.Choices
	}
	wait.Show, _ = rec.Outputs.([]any)
	if journal.IsDecision(wait.Kind) {
		if wait.Round = string(rec.Path); strings.HasSuffix(wait.Round, rec.Path.ID()) && rec.Path == rec.Path.Waiter() {
			wait.Round += "@1"
		}
	}
	return wait
}

func (t *Trace) step(rec journal.Record) *Step {
	step := t.index[rec.Path]
	if step == nil {
		step = &Step{Path: rec.Path, ID: rec.Path.ID(), Status: journal.Running, Started: rec.Time}
		t.index[rec.Path], t.steps = step, append(t.steps, step)
	}
	return step
}

// Waits returns the open waits, oldest first.
func (t *Trace) Waits() []Wait {
	waits := slices.AppendSeq([]Wait{}, maps.Values(t.waits))
	slices.SortFunc(waits, func(a, b Wait) int { return cmp.Compare(a.seq, b.seq) })
	return waits
}

// Steps returns the steps in the order in which they began. One that has not
// ended shares the status of the run, unless it is itself waiting.
func (t *Trace) Steps(run journal.Status) []Step {
	steps := make([]Step, len(t.steps))
	for i, step := range t.steps {
		steps[i] = *step
		steps[i].Usage = usageOf(step.used)
		if _, waits := t.waits[step.Path]; waits && !run.Ended() {
			steps[i].Status = journal.Waiting
		} else if step.Status == journal.Running {
			steps[i].Status = run
		}
	}
	return steps
}
