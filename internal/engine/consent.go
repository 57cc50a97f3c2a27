package engine

import (
	"context"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// consent has a person agree to a step, once for all its attempts. A retry asks in
// the new run, if the step is not kept.
func (r *run) consent(ctx context.Context, v visit) error {
	if v.node.Consent == nil || r.salvage != nil {
		return nil
	}
	// Whatever has run out since, the steps inside must be walked for what they owe.
	if decision, _ := r.inbox.decision(v.path.Ask(0)); decision.Request == journal.Approve {
		return nil
	}
	q, err := evaluate(r, v, v.node.Consent)
	if err != nil {
		return err
	}
	if r.rehearsal != nil {
		r.log.note(journal.Log, v.path, 0, journal.Body{Text: "would ask for approval: " + q.Prompt})
		return nil
	}
	decision, err := r.ask(ctx, v.path.Ask(0), journal.Body{Name: journal.ForApproval, Text: q.Prompt, Outputs: q.Show}, 0)
	if err != nil || decision.Request == journal.Approve {
		return err
	}
	return r.failure(v.path, program.Rejection(decision.Who, decision.Note))
}
