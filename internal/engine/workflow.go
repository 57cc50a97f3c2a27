package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// workflow runs w and returns its outputs. If it fails, it undoes its finished
// steps before its fail hooks fire.
func (r *run) workflow(ctx context.Context, f frame, w *program.Workflow, path journal.Path, inputs map[string]any) (any, error) {
	if w.Admit != nil {
		var err error
		if inputs, err = w.Admit(inputs, r.ID, path); err != nil {
			return nil, r.failure(journal.Path(strings.TrimSuffix(string(path), "/")), err)
		}
	}
	outer := f.debts
	f = f.with(program.VarInputs, inputs)
	f.steps, f.debts = &layer{}, &debts{}
	var outputs any
	exit := r.hooks(ctx, f, w.Hooks, path, moment{phase: program.AtStart})
	if exit == nil {
		exit = r.within(ctx, f, path, timer{limit: w.Timeout, onlyWork: w.OnlyWork}, func(ctx context.Context) (err error) {
			outputs, err = r.steps(ctx, f, w, path)
			return err
		})
	}
	if r.salvage != nil && path == "" {
		return outputs, exit // the new run will end in its own way
	}
	// Unless it undoes its steps itself, the caller must, even if a done hook is cut off.
	if outer != nil && !isFailing(exit) {
		outer.adopt(f.debts)
	}
	return outputs, r.endWorkflow(ctx, f, w, path, exit)
}

func (r *run) steps(ctx context.Context, f frame, w *program.Workflow, path journal.Path) (outputs any, err error) {
	around := func(n *program.Node) {
		if err == nil && n != nil {
			_, err = r.step(ctx, f, n, path.Step(n.ID))
		}
	}
	if around(w.Before); err == nil {
		outputs, err = r.block(ctx, f, w.Steps, path)
	}
	if err == nil && w.Outputs != nil {
		outputs, err = evaluate(r, visit{frame: f, path: path}, w.Outputs)
	}
	if around(w.After); err != nil {
		return nil, err
	}
	if !f.replaying {
		r.expect(w.Expect, outputs, path)
	}
	return outputs, nil
}

func (r *run) endWorkflow(ctx context.Context, f frame, w *program.Workflow, path journal.Path, exit error) error {
	if isFailing(exit) {
		if err := r.undo(f); err != nil {
			exit = err
		}
	}
	err := r.endHooks(ctx, f, w.Hooks, path, exit)
	if err == nil {
		return exit
	}
	// A cancel that cuts the other hooks short is still owed its own.
	_, halted := errors.AsType[*halt](exit)
	if _, haltedNow := errors.AsType[*halt](err); haltedNow && !halted {
		return r.endWorkflow(ctx, f, w, path, err)
	}
	return err
}

func (r *run) call(ctx context.Context, v visit, b *program.Call) (any, error) {
	w, err := r.callee(v, b)
	if err != nil {
		return nil, err
	}
	if limit := r.Program.Limits.CallDepth; v.calls >= limit.Max {
		return nil, r.failuref(v.path, "calling %s goes over %s on the depth of calls", w.Name, limit)
	}
	given, err := evaluate(r, v, b.With)
	if err != nil {
		return nil, err
	}
	inputs, err := w.Bind(given)
	if err != nil {
		return nil, r.failuref(v.path, "calling %s: %w", w.Name, err)
	}
	if b.Reason != nil {
		reason, err := evaluate(r, v, b.Reason)
		if err != nil {
			return nil, err
		}
		r.log.once(journal.Log, v.path, v.attempt, journal.Body{Name: "choice", Text: "chose " + w.Name + ": " + reason})
	}
	v.calls++
	return r.workflow(ctx, v.frame, w, v.work().Workflow(), inputs)
}

func (r *run) callee(v visit, b *program.Call) (*program.Workflow, error) {
	if b.Workflow != nil {
		return b.Workflow, nil
	}
	name, err := evaluate(r, v, b.Name)
	if err != nil {
		return nil, err
	}
	w, ok := r.Program.Workflows[name]
	if !ok {
		names := slices.Collect(maps.Keys(r.Program.Workflows))
		return nil, r.failuref(v.path, "no workflow is named %q; %s", name, diag.Suggestion(name, names))
	}
	return w, nil
}
