package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A moment is the occasion of a hook.
type moment struct {
	phase   program.Phase
	failure *journal.Failure
	reason  string // safe to post anywhere: never the text of an error
}

// endHooks fires the hooks for the way in which the step or workflow at path ended.
func (r *run) endHooks(ctx context.Context, f frame, hooks []program.Hook, path journal.Path, exit error) error {
	if len(hooks) == 0 || isTransient(exit) {
		return nil
	}
	if exit == nil {
		return r.hooks(ctx, f, hooks, path, moment{phase: program.AtDone})
	}
	// What ended the step has often ended ctx too, so these run outside it.
	if h, ok := errors.AsType[*halt](exit); ok {
		return r.hooks(r.cleanup, f, hooks, path, moment{phase: program.AtStop, reason: h.reason})
	}
	failure := ending(yield{}, path, exit).Failure
	return r.hooks(r.work, f, hooks, path, moment{phase: program.AtFail, failure: failure, reason: reasonFor(failure)})
}

func (r *run) hooks(ctx context.Context, f frame, hooks []program.Hook, path journal.Path, m moment) error {
	// What a start hook put up, a fail hook has likely taken down, so a retry
	// fires it again for whatever has not completed.
	if f.replaying || r.salvage != nil && m.phase == program.AtStart {
		return nil
	}
	for _, hook := range hooks {
		if hook.At != m.phase {
			continue
		}
		err := r.aside(ctx, r.hookFrame(f, path, m), hook.Node, path.Aside(string(m.phase)).Step(hook.Node.ID))
		if err != nil {
			return err
		}
	}
	return nil
}

// aside runs a hook or a compensation. Its failure is in the journal, and goes
// no further.
func (r *run) aside(ctx context.Context, f frame, n *program.Node, path journal.Path) error {
	f = f.nested()
	f.aside, f.debts = true, &debts{}
	_, err := r.step(ctx, f, n, path)
	if isFailure(err) {
		return r.undo(f)
	}
	return err
}

var hookStatus = map[program.Phase]string{
	program.AtStart: "running", program.AtDone: "ok", program.AtFail: "failed", program.AtStop: "stopped",
}

func (r *run) hookFrame(f frame, path journal.Path, m moment) frame {
	hook := map[string]any{"phase": string(m.phase), "status": hookStatus[m.phase], "run_id": r.ID}
	if m.failure != nil {
		hook["failure"] = map[string]any{
			"kind": string(m.failure.Kind), "error": m.failure.Message,
			"step": m.failure.Step.ID(), "gave_up": m.failure.Kind == journal.GaveUp,
		}
	}
	if path != path.Workflow() {
		hook["step"] = path.ID()
		return f.with(program.VarHook, hook)
	}
	// A run that a person starts has no target, and so no head to compare.
	facts := map[string]any{"reason": m.reason, "start_sha": "", "head_sha": "", "head_short": "", "pushed": false}
	maps.Copy(facts, map[string]any{"id": r.ID, "input": r.Brief})
	return f.with(program.VarHook, hook).with(program.VarRun, facts)
}

func reasonFor(failure *journal.Failure) string {
	switch {
	case failure.Kind == journal.Internal:
		return "internal error"
	case failure.TimedOut:
		return "timed out"
	case failure.Step.ID() == "":
		return "the run failed"
	}
	return fmt.Sprintf("step %q failed", failure.Step.ID())
}
