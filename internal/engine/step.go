package engine

import (
	"context"
	"errors"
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

// A yield is what one attempt at a body gave.
type yield struct {
	outputs any
	digest  string // set if it came from outside the program
	key     string // the idempotency key that it used
	message int64  // the signal that it took
	kept    bool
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
	start, started := r.log.startOf(v.path)
	if !started {
		if err := r.admit(ctx, v); err != nil {
			return nil, err
		}
		if !v.node.If.Test(v) {
			return r.log.note(journal.Result, v.path, 0, journal.Body{Status: journal.Skipped, Text: v.node.If.Source}), nil
		}
		start = r.log.begin(v.path)
	}
	v.reachedByGuess = v.guessed()
	var y yield
	v.attempt = 1
	err := r.hooks(ctx, v.frame, v.node.Hooks, v.path, moment{phase: program.AtStart})
	if err == nil {
		err = r.consent(ctx, v)
	}
	if whole := (timer{limit: v.node.Timeout, name: v.node.TimeoutName}); err == nil {
		if v.node.TimeoutEach {
			whole.limit = 0
		}
		err = r.within(ctx, v.frame, v.path, whole, func(ctx context.Context) (err error) {
			y, v.attempt, err = r.attempts(ctx, v)
			return err
		})
	}
	if isTransient(err) {
		return nil, err
	}
	result, err := r.noteResult(v, y, err, time.Since(start.Time))
	if err != nil {
		return nil, err
	}
	// Only what replay could not work out again is worth waiting for the disk.
	_, sleeps := v.node.Body.(*program.Sleep)
	if v.crowded || result.Status == journal.Completed && (sleeps || !isEffect(result)) {
		return result, nil
	}
	return result, r.log.sync()
}

// noteResult applies the node's policies to what its body gave, and notes that.
func (r *run) noteResult(v visit, y yield, err error, took time.Duration) (*journal.Record, error) {
	if isFailure(err) && v.guessed() {
		y, err = r.rehearsal.excuse(v, err), nil
	} else if err == nil && v.node.Shape != nil && !y.kept { // what is kept has its shape
		y.outputs = v.node.Shape(y.outputs, v)
	}
	if err == nil {
		r.expect(v.node.Expect, y.outputs, v.path)
	}
	body := ending(y, v.path, err)
	if body.Span = took; v.passesOver(err) {
		outputs := map[string]any{}
		if partial, ok := body.Outputs.(map[string]any); ok {
			maps.Copy(outputs, partial)
		}
		outputs["error"], outputs["failed"] = body.Failure.Message, true
		body.Outputs, body.Continued = outputs, true
	}
	if r.salvage != nil {
		if err := r.salvage.vet(v, body.Status); err != nil {
			return nil, err
		}
	}
	return r.log.note(journal.Result, v.path, v.attempt, body), nil
}

// expect warns of outputs that are not as they were declared. Stand-ins never are.
func (r *run) expect(check func(any) error, outputs any, path journal.Path) {
	if check == nil || r.rehearsal != nil {
		return
	}
	if err := check(outputs); err != nil {
		r.log.once(journal.Log, path, 0, journal.Body{Name: journal.Warning, Text: r.failure(path, err).Message})
	}
}

func (v visit) passesOver(err error) bool {
	failure, failed := errors.AsType[*journal.Failure](err)
	return failed && v.node.ContinueOnError && v.node.ContinueIf.Test(v.with(program.VarFailure, map[string]any{"final": failure.Final}))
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
	} else {
		v.bind(n.Slot, binding{}) // not what an earlier pass gave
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
	if isClosed(r.Draining) {
		return errInterrupted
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
func (r *run) attempt(ctx context.Context, v visit) (y yield, err error) {
	defer func() {
		if p := recover(); p != nil {
			failure := r.failuref(v.path, "internal error: %v", p)
			failure.Kind, err = journal.Internal, failure
		}
	}()
	switch b := v.node.Body.(type) {
	case *program.Block:
		y.outputs, err = r.block(ctx, v.frame, b, v.work())
	case *program.Branch:
		y.outputs, err = r.branch(ctx, v, b)
	case *program.Parallel:
		y.outputs, err = r.parallel(ctx, v, b)
	case *program.Map:
		y.outputs, err = r.each(ctx, v, b)
	case *program.Loop:
		y.outputs, err = r.loop(ctx, v, b)
	case *program.Call:
		y.outputs, err = r.call(ctx, v, b)
	case *program.Compute:
		y.outputs, err = evaluate(r, v, b.Value)
	case *program.Log:
		y.outputs, err = r.logLine(v, b)
	default:
		return r.effect(ctx, v)
	}
	return y, err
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
