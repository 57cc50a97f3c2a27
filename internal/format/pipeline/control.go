package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// when returns a condition on how the node's latest visit went.
func (c *compiler) when(position int, source string, holds func(visit) bool) *program.Cond {
	slot := c.id(position)
	return &program.Cond{Source: source, Holds: func(s program.Scope) bool { return holds(visit{position, s.Step(slot)}) }}
}

// steer says where a run goes after an agent's step.
func (c *compiler) steer(n *program.Node, position int) {
	step, again := c.step(position), c.index(position)
	n.Next = []program.Jump{{When: c.when(position, "unblocked", visit.blocked), To: again}}
	if n.ContinueOnError = step.OnError != Fail; step.OnError == Retry {
		n.ContinueIf = &program.Cond{Holds: func(s program.Scope) bool {
			return value.Get(s.Var(program.VarFailure), "final") == false && c.trail(s).retries[position] < step.MaxRetries
		}}
		n.Next = append(n.Next, program.Jump{When: c.when(position, "failed", visit.failed), To: again})
	}
	if step.Kind == Gate {
		c.loopBack(n, position, "FAIL")
	}
}

func (c *compiler) approval(n *program.Node, position int) {
	step := c.step(position)
	n.Body = &program.Approval{
		StopOnReject: step.OnReject == Stop, Open: true,
		Prompt: func(s program.Scope) (string, error) {
			return cmp.Or(strings.TrimSpace(expand(step.Instructions, c.facts(s, position).lookup)), c.Label(position)), nil
		},
		Show: func(s program.Scope) ([]any, error) {
			if work := c.judged(position); work >= 0 {
				return []any{c.handOff(c.trail(s).seenFrom(position, work), work)}, nil
			}
			return []any{}, nil
		},
	}
	c.loopBack(n, position, "rework")
}

// sendsBack reports whether a visit to a gate or an approval asked for the work again.
func (c *compiler) sendsBack(v visit) bool {
	return v.rejects() && (c.step(v.position).Kind == Gate || c.choice(v) == Rework)
}

func (c *compiler) choice(v visit) string {
	return cmp.Or(v.text("choice"), c.step(v.position).OnReject)
}

// target returns where a gate or an approval sends work back to, or -1.
func (c *compiler) target(position int) int {
	step := c.step(position)
	if to := step.OnFailPosition; to != nil && slices.Contains(c.runnable, *to) && (*to != position || step.Kind == Gate) {
		return *to
	}
	return c.producerBefore(position)
}

func (c *compiler) loopBack(n *program.Node, position int, source string) {
	rejected, target := c.when(position, source, c.sendsBack), c.target(position)
	fail := func(why string) func(program.Scope) error {
		return func(s program.Scope) error {
			return errors.New(strings.TrimSuffix(why+": "+visit{position, s.Step(n.Slot)}.comment(), ": "))
		}
	}
	if target < 0 {
		n.Next = append(n.Next, program.Jump{When: rejected, Fail: fail("rejected, and there is no earlier step to send the work back to")})
		return
	}
	spent := &program.Cond{Holds: func(s program.Scope) bool { return rejected.Holds(s) && c.trail(s).loops[position] > c.MaxLoops }}
	n.Next = append(n.Next,
		program.Jump{When: spent, Fail: fail(fmt.Sprintf("rejected again, and the loop-backs are used up (max_loops: %d)", c.MaxLoops))},
		program.Jump{When: rejected, To: c.index(target)})
}
