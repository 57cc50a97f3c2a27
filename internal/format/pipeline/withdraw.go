package pipeline

import (
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// withdrawals keep the work that a run ends up having rejected from later runs.
func (c *compiler) withdrawals() []program.Hook {
	judges := slices.ContainsFunc(c.Workflow.Steps, func(s Step) bool { return !s.Kind.Produces() })
	if c.ClearArtifacts || !judges || c.Entry.Replay != nil {
		return nil
	}
	var hooks []program.Hook
	for _, phase := range []program.Phase{program.AtDone, program.AtFail, program.AtStop} {
		action := &objective.Withdrawal{Store: c.offer.Base.Services.Store, Shelf: c.shelf(), Positions: c.work(false)}
		if phase == program.AtDone {
			action.Upheld = c.work(true)
		}
		hooks = append(hooks, program.Hook{At: phase, Node: &program.Node{ID: "withdraw", Slot: "withdraw", Body: &program.Do{Action: action}}})
	}
	return hooks
}

// work lists the steps of an ended run whose output stands, or those whose does not.
func (c *compiler) work(stands bool) program.Expr[[]int] {
	return func(s program.Scope) ([]int, error) {
		t := c.trail(s)
		// A rejection that stops the run is not in the trail, but the reason names its step.
		reason := value.Text(value.Get(s.Var(program.VarRun), "reason"))
		for _, position := range c.runnable {
			if c.step(position).Kind == Approval && strings.Contains(reason, strconv.Quote(c.id(position))) {
				delete(t.standing, c.judged(position))
			}
		}
		positions := slices.Compact(slices.Sorted(slices.Values(t.produced)))
		return slices.DeleteFunc(positions, func(position int) bool { return t.stands(position) != stands }), nil
	}
}
