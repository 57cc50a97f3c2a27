package manifest

import "math/big"

// A component is a set of steps that can all lead to each other, or else one step.
type component struct {
	number  int
	members []*vertex
	// leadsTo has a bit for each component that one or more routes lead to from this.
	leadsTo big.Int
}

// components finds those of a list by Tarjan's algorithm, which gives each after all
// that it leads to. It sets [vertex.component].
func (g *graph) components(edgesOf func(*vertex) []edge) (found []*component) {
	entered := make([]int, len(g.vertices)) // a place on the stack, from 1
	var stack []*vertex
	var visit func(*vertex) int
	visit = func(v *vertex) int {
		stack, v.component = append(stack, v), nil
		own := len(stack)
		entered[v.place] = own
		lowest := own
		for _, e := range edgesOf(v) {
			if entered[e.to.place] == 0 {
				lowest = min(lowest, visit(e.to))
			} else if e.to.component == nil {
				lowest = min(lowest, entered[e.to.place])
			}
		}
		if lowest == own {
			done := &component{number: len(found)}
			for _, member := range stack[own-1:] {
				member.component, done.members = done, append(done.members, member)
			}
			stack, found = stack[:own-1], append(found, done)
		}
		return lowest
	}
	for _, v := range g.vertices {
		if entered[v.place] == 0 {
			visit(v)
		}
	}
	return found
}

// checkCycles reports the cycles that are left when the waits lead nowhere. Each has
// a route that leads back in the file, and that route takes the blame.
func (c *wiring) checkCycles(g *graph) {
	restless := func(v *vertex) []edge {
		if v.waits() {
			return nil
		}
		return v.edges
	}
	g.components(restless)
	for _, v := range g.vertices {
		for _, e := range restless(v) {
			if e.to.component == v.component && e.to.place <= v.place {
				c.errorf(v, e.field, e.pos, "cycle", "going back to %q makes a cycle with no approval or suspend step on it", e.to.ID.Text).
					WithHint("to repeat steps without a wait, put them in a loop step")
			}
		}
	}
}

// survey works out which steps of a list lead to which, and warns of those that never run.
func (c *wiring) survey(g *graph) {
	for _, from := range g.components(func(v *vertex) []edge { return v.edges }) {
		for _, v := range from.members {
			for _, e := range v.edges {
				to := e.to.component
				from.leadsTo.Or(&from.leadsTo, &to.leadsTo).SetBit(&from.leadsTo, to.number, 1)
			}
		}
	}
	for _, v := range g.vertices {
		v.reached = g.first != nil && (v == g.first || g.first.leadsTo(v))
		if !v.reached && len(v.undoes) == 0 {
			c.warnf(v, "id", v.ID.Pos, "unreachable", "no route leads to this step, so it never runs")
		}
	}
}

// leadsTo reports whether a step of the same list, which may be v, can run after v.
func (v *vertex) leadsTo(later *vertex) bool {
	return v.component.leadsTo.Bit(later.component.number) == 1
}
