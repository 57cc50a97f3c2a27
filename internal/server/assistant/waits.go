package assistant

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/spend"
)

type approval struct {
	ID     string    `json:"approvalId"`
	StepID string    `json:"stepId"`
	Prompt string    `json:"prompt"`
	Since  time.Time `json:"since"`
	// Artifacts are what is being decided on, such as a tool's arguments.
	Artifacts []any    `json:"artifacts,omitempty"`
	Approvers []string `json:"approvers,omitempty"`
}

type suspend struct {
	StepID string    `json:"stepId"`
	Since  time.Time `json:"since"`
	On     []string  `json:"on"`
}

// An escalation is an agent's question.
type escalation struct {
	place
	StepID   string    `json:"stepId"`
	Question string    `json:"question"`
	Since    time.Time `json:"since"`
	Until    time.Time `json:"until,omitzero"`

	path journal.Path
}

// A block is what holds a run up that no tool can lift.
type block struct {
	Kind    string    `json:"kind"`
	StepID  string    `json:"stepId,omitempty"`
	Message string    `json:"message"`
	Until   time.Time `json:"until,omitzero"`
	// Resume is the command with which it goes on, if it needs one.
	Resume string `json:"resume,omitempty"`
}

func waitsFor(r *app.Report, kinds ...string) []app.Wait {
	return slices.DeleteFunc(slices.Clone(r.Waits), func(w app.Wait) bool { return !slices.Contains(kinds, w.Kind) })
}

func (v *view) approvals() []app.Wait {
	return waitsFor(v.Report, journal.ForApproval, journal.ForPermission)
}

func (v *view) suspends() []app.Wait { return waitsFor(v.Report, journal.ForEvent) }

// approvalID names one round of one approval of one run.
func (v *view) approvalID(w app.Wait) string {
	return fmt.Sprintf("approval_%.12x", sha256.Sum256([]byte(v.ID+" "+w.Round)))
}

func eventsOf(w app.Wait) []string {
	if len(w.Events) == 0 {
		return []string{w.Prompt}
	}
	return w.Events
}

// placeOf finds the innermost step on show that a wait belongs to.
func (v *view) placeOf(w app.Wait) (place, bool) {
	for _, path := range slices.Backward(append(w.Path.Enclosing(), w.Path)) {
		if at, shown := v.places[path]; shown {
			return at, true
		}
	}
	return place{}, false
}

func (v *view) stepID(w app.Wait) string {
	if at, shown := v.placeOf(w); shown {
		return v.stages[at.Stage].Steps[at.Step].Label
	}
	return v.mask(w.Path.Waiter().ID())
}

func (v *view) approval() *approval {
	open := v.approvals()
	if len(open) == 0 {
		return nil
	}
	w := open[0]
	return &approval{ID: v.approvalID(w), StepID: v.stepID(w), Prompt: w.Prompt, Since: w.Since.UTC(), Artifacts: w.Show, Approvers: w.Approvers}
}

func (v *view) suspend() *suspend {
	open := v.suspends()
	if len(open) == 0 {
		return nil
	}
	return &suspend{StepID: v.stepID(open[0]), Since: open[0].Since.UTC(), On: eventsOf(open[0])}
}

// escalations has the oldest question of each step. A subworkflow can have several.
func (v *view) escalations() (list []escalation) {
	taken := map[place]bool{}
	for _, w := range waitsFor(v.Report, journal.ForInput) {
		if at, shown := v.placeOf(w); shown && !taken[at] {
			taken[at] = true
			list = append(list, escalation{place: at, StepID: v.stepID(w), Question: w.Prompt, Since: w.Since.UTC(), Until: w.Until.UTC(), path: w.Path})
		}
	}
	return list
}

func (v *view) block() *block {
	resume := "baton resume " + v.ID
	held := append(waitsFor(v.Report, journal.ForSetup, journal.ForBudget), waitsFor(v.Report, journal.ForQuota)...)
	switch {
	case v.Status == journal.Paused, v.Status == journal.Interrupted:
		return &block{Kind: string(v.Status), Message: "the run is " + string(v.Status), Resume: resume}
	case len(held) == 0:
		return nil
	case held[0].Kind == journal.ForQuota:
		resume = ""
	case held[0].Kind == journal.ForBudget && strings.HasPrefix(held[0].Prompt, spend.RunBudget):
		resume += " --budget USD"
	}
	w := held[0]
	return &block{Kind: w.Kind, StepID: v.stepID(w), Message: w.Prompt, Until: w.Until.UTC(), Resume: resume}
}
