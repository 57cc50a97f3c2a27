package engine

import (
	"context"
	"maps"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A visit is one coming of the walk to a node.
type visit struct {
	frame
	node    *program.Node
	path    journal.Path
	attempt int
	// reachedByGuess is set if a stand-in had a say in whether the step runs.
	reachedByGuess bool
}

// work is the path under which the current attempt keeps its steps and waits.
func (v visit) work() journal.Path { return v.path.Attempt(v.attempt) }

// step brings one node to its end, or replays it, and returns its result. A
// failure that the node passes over is not an error.
func (r *run) step(ctx context.Context, f frame, n *program.Node, path journal.Path) (*journal.Record, error) {
	v := visit{frame: f.tracked(), node: n, path: path}
	if n.ContinueOnError {
		v.debts = &debts{} // the failure stops here, and so does the undoing
	}
	result, ended := r.log.find(journal.Result, path, 0)
	if !ended {
		var err error
		if result, err = r.execute(ctx, v); err != nil {
			return nil, err
		}
	} else if result.Status != journal.Skipped && hasSteps(n.Body) {
		replay := v
		replay.replaying = true
		_, _, _ = r.attempts(ctx, replay) // the recorded result stands
	}
	if err := r.conclude(ctx, v, result); err != nil || !n.ContinueOnError {
		f.debts.adopt(v.debts)
		return result, err
	}
	if result.Continued {
		return result, r.undo(v.frame)
	}
	f.debts.adopt(v.debts)
	return result, nil
}

// execute runs a step that has no result yet, and records one.
func (r *run) execute(ctx context.Context, v visit) (*journal.Record, error) {
	start, started := r.log.find(journal.Start, v.path, 1)
	if !started {
		if err := r.admit(ctx, v); err != nil {
			return nil, err
		}
		if !v.node.If.Test(v) {
			return r.log.note(journal.Result, v.path, 0, journal.Body{Status: journal.Skipped, Text: v.node.If.Source}), nil
		}
		start = r.log.note(journal.Start, v.path, 1, journal.Body{})
	}
	v.reachedByGuess = v.guessed()
	var body journal.Body
	attempt := 1
	err := r.hooks(ctx, v.frame, v.node.Hooks, v.path, moment{phase: program.AtStart})
	if err == nil {
		err = r.within(ctx, v.frame, v.path, v.node.Timeout, func(ctx context.Context) (err error) {
			body, attempt, err = r.attempts(ctx, v)
			return err
		})
	}
	if isTransient(err) {
		return nil, err
	}
	body = r.judge(v, body, err)
	if r.salvage != nil && !r.salvage.accepts(v.path, body) {
		return nil, r.salvage.stopAt(v.path)
	}
	body.Span = time.Since(start.Time)
	return r.record(v, attempt, body)
}

// judge applies the node's policies to what its body gave.
func (r *run) judge(v visit, body journal.Body, err error) journal.Body {
	if isFailure(err) && v.guessed() {
		body, err = r.rehearsal.excuse(v, err), nil
	} else if err == nil && v.node.Shape != nil {
		body.Outputs = v.node.Shape(body.Outputs, v)
	}
	body = ending(body, v.path, err)
	if isFailure(err) && v.node.ContinueOnError {
		outputs := map[string]any{}
		if partial, ok := body.Outputs.(map[string]any); ok {
			maps.Copy(outputs, partial)
		}
		outputs["error"], outputs["failed"] = body.Failure.Message, true
		body.Outputs, body.Continued = outputs, true
	}
	return body
}

// record notes a step's result, and waits for the disk if replay could not
// work the result out again.
func (r *run) record(v visit, attempt int, body journal.Body) (*journal.Record, error) {
	result := r.log.note(journal.Result, v.path, attempt, body)
	if _, sleeps := v.node.Body.(*program.Sleep); result.Status == journal.Completed && (sleeps || !isEffect(result)) {
		return result, nil
	}
	return result, r.log.sync()
}

// conclude publishes a step's outputs and fires the hooks for its end.
func (r *run) conclude(ctx context.Context, v visit, result *journal.Record) error {
	n := v.node
	if result.Status == journal.Skipped {
		v.unbind(n)
		return nil
	}
	exit := exitOf(result.Body)
	if exit == nil || result.Continued {
		v.bind(n.Slot, binding{outputs: result.Outputs, guessed: r.rehearsal.isGuess(v)})
	}
	if exit == nil && n.Compensate != nil {
		v.debts.owe(debt{seq: result.Seq, path: v.path, node: n.Compensate, frame: v.frozen()})
	}
	if err := r.endHooks(ctx, v.frame, n.Hooks, v.path, exit); err != nil || result.Continued {
		return err
	}
	return exit
}

// admit says whether new work may begin.
func (r *run) admit(ctx context.Context, v visit) error {
	if v.replaying {
		return errReplayed
	}
	if err := r.cause(ctx); err != nil {
		return err
	}
	if r.salvage != nil && r.salvage.restartsAt(v.path) {
		return r.salvage.stopAt(v.path)
	}
	if r.inbox.isPaused() {
		return &suspension{}
	}
	return nil
}

// hasSteps reports whether a body runs other steps.
func hasSteps(body program.Body) bool {
	switch body.(type) {
	case *program.Block, *program.Branch, *program.Parallel, *program.Map, *program.Loop, *program.Call:
		return true
	}
	return false
}

// attempt runs a node's body once.
func (r *run) attempt(ctx context.Context, v visit) (body journal.Body, err error) {
	defer func() {
		if p := recover(); p != nil {
			failure := r.failuref(v.path, "internal error: %v", p)
			failure.Kind, err = journal.Internal, failure
		}
	}()
	switch b := v.node.Body.(type) {
	case *program.Block:
		body.Outputs, err = r.block(ctx, v.frame, b, v.work())
	case *program.Branch:
		body.Outputs, err = r.branch(ctx, v, b)
	case *program.Parallel:
		body.Outputs, err = r.parallel(ctx, v, b)
	case *program.Map:
		body.Outputs, err = r.each(ctx, v, b)
	case *program.Loop:
		body.Outputs, err = r.loop(ctx, v, b)
	case *program.Call:
		body.Outputs, err = r.call(ctx, v, b)
	case *program.Compute:
		body.Outputs, err = evaluate(r, v, b.Value)
	case *program.Log:
		body.Outputs, err = r.logLine(v, b)
	default:
		return r.effect(ctx, v)
	}
	return body, err
}

// evaluate makes an expression's error the step's failure.
func evaluate[T any](r *run, v visit, expr program.Expr[T]) (T, error) {
	result, err := expr(v)
	if err != nil {
		return result, r.failure(v.path, err)
	}
	return result, nil
}

func (r *run) logLine(v visit, b *program.Log) (any, error) {
	text, err := evaluate(r, v, b.Message)
	if err != nil {
		return nil, err
	}
	r.log.once(journal.Log, v.path, v.attempt, journal.Body{Text: text})
	return map[string]any{}, nil
}
