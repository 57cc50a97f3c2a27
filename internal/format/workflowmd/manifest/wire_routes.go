package manifest

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/format/workflowmd/expr"
)

// The words that a route may have in place of an id. The last two are on_timeout's.
const (
	endOfList        = "$end"
	timeoutCancels   = "cancel"
	timeoutContinues = "continue"
)

// A mention is a field that names where to go.
type mention struct {
	field string
	Name
}

// mentions returns the routes that a step has written, and its join.
func (v *vertex) mentions() (list []mention) {
	add := func(field string, name Name) {
		if name.Text != "" {
			list = append(list, mention{field, name})
		}
	}
	add("next", v.Next.Name)
	for _, arm := range v.Arms {
		add("branches", arm.Next.Name)
	}
	for _, fork := range v.Branches {
		add("branches", fork.Next)
	}
	add("default", v.Default)
	add("join", v.Join)
	add("on_approve", v.OnApprove)
	add("on_reject", v.OnReject.Name)
	if word := v.OnTimeout.Text; word != timeoutCancels && word != timeoutContinues {
		add("on_timeout", v.OnTimeout.Name)
	}
	return list
}

// route sets where every list begins, and where every step leads.
func (c *wiring) route(top *graph) {
	if c.Start.Text != "" {
		top.first = c.claim(nil, top, mention{"start", c.Start})
	}
	for _, g := range c.graphs {
		r := &router{wiring: c, graph: g}
		r.readMentions()
		r.lineUp()
		for _, v := range g.vertices {
			r.lead(v)
		}
	}
}

// claim marks the step that a field names as part of the flow of a list.
func (c *wiring) claim(from *vertex, g *graph, m mention) *vertex {
	to := c.lookUp(from, m.field, m.Name)
	switch {
	case to == nil:
	case to.in == g:
		to.named = true
		return to
	case from == nil:
		c.errorf(from, m.field, m.Pos, "route", "%q is not a top-level step", m.Text)
	default:
		c.errorf(from, m.field, m.Pos, "route", "%q is in another list", m.Text).
			WithHint("a route stays in its own list, and %s finishes that", endOfList)
	}
	return nil
}

// A router routes one list. A nil vertex is the end of that list.
type router struct {
	*wiring
	graph *graph
	// wired is set if the list spells its routes out, and does not rely on its order.
	wired bool
	// By place: the step of the flow that precedes each, and where each goes on
	// without a route. The joins of branch steps change the latter.
	before, after []*vertex
}

func (r *router) readMentions() {
	for _, v := range r.graph.vertices {
		r.wired = r.wired || cmp.Or(v.Next.Text, v.OnApprove.Text, v.OnReject.Text) != ""
		for _, m := range v.mentions() {
			if m.Text != endOfList {
				r.claim(v, r.graph, m)
			} else if m.field != "join" {
				r.wired = true
			}
		}
	}
}

// lineUp chains the steps in the order of the file, less those that only undo.
func (r *router) lineUp() {
	g := r.graph
	r.before, r.after = make([]*vertex, len(g.vertices)), make([]*vertex, len(g.vertices))
	var last *vertex
	for _, v := range g.vertices {
		if v.OnlyUndoes = len(v.undoes) > 0 && !v.named; v.OnlyUndoes {
			continue
		}
		if r.before[v.place] = last; last != nil {
			r.after[last.place] = v
		}
		g.first, last = cmp.Or(g.first, v), v
	}
	if g.first != nil {
		g.First = g.first.Step
	}
}

// target returns the step of this list that a name leads to.
func (r *router) target(name Name) *vertex {
	if v := r.byID[name.Text]; v != nil && v.in == r.graph {
		return v
	}
	return nil
}

// A way is where a route leads, and the field that says so.
type way struct {
	mention
	to *vertex
}

// choose returns the way of a field if that is written, and otherwise the fallback.
func (r *router) choose(field string, name Name, fallback way) way {
	if name.Text == "" {
		return fallback
	}
	return way{mention{field, name}, r.target(name)}
}

func (v *vertex) connect(route *Route, w way) {
	if w.to != nil {
		route.To, v.edges = w.to.Step, append(v.edges, edge{w.to, w.field, w.Pos})
	}
}

func (r *router) lead(v *vertex) {
	successor := r.choose("next", v.Next.Name, way{to: r.after[v.place]})
	switch v.Kind {
	case Branch:
		r.leadBranch(v)
	case Parallel:
		v.connect(&v.Next, r.choose("branches", r.meetingPoint(v), successor))
	case Approval:
		v.connect(&v.Next, r.choose("on_approve", v.OnApprove, successor))
		if v.OnReject.Fails = v.OnReject.Text == "" && !judges(successor.to, v); !v.OnReject.Fails {
			v.connect(&v.OnReject, r.choose("on_reject", v.OnReject.Name, successor))
		}
		r.leadTimeout(v, successor)
	case Suspend:
		v.connect(&v.Next, successor)
		r.leadTimeout(v, successor)
	default:
		v.connect(&v.Next, successor)
	}
}

// meetingPoint returns the next that the branches of a parallel step agree on.
func (r *router) meetingPoint(v *vertex) Name {
	agreed := v.Next.Name
	for _, fork := range v.Branches {
		if agreed.Text == "" {
			agreed = fork.Next
		} else if fork.Next.Text != "" && fork.Next.Text != agreed.Text {
			r.errorf(v, "branches", fork.Next.Pos, "route", "the branch %q goes on at %q, but the step at %q", fork.ID.Text, fork.Next.Text, agreed.Text).
				WithHint("all branches meet at one step, so one next on the parallel step is enough")
		}
	}
	return agreed
}

// judges reports whether v is a branch step that reads the decision of an approval.
func judges(v, approval *vertex) bool {
	return v != nil && slices.ContainsFunc(v.Arms, func(arm Arm) bool {
		return slices.ContainsFunc(expr.Refs(arm.When.Value), func(ref *expr.Ref) bool {
			return ref.Root == expr.Steps && ref.Step == approval.ID.Text && slices.Equal(ref.Path, []string{"approved"})
		})
	})
}

func (r *router) leadTimeout(v *vertex, successor way) {
	switch word := v.OnTimeout.Text; {
	case word == "" && v.Kind == Approval:
		v.OnTimeout.To, v.OnTimeout.Fails = v.OnReject.To, v.OnReject.Fails
	case word == "", word == timeoutCancels:
		v.OnTimeout.Cancels = true
	case word == timeoutContinues:
		v.connect(&v.OnTimeout, successor)
	default:
		v.connect(&v.OnTimeout, r.choose("on_timeout", v.OnTimeout.Name, successor))
	}
	if word := v.OnTimeout.Text; (word == timeoutCancels || word == timeoutContinues) && r.target(v.OnTimeout.Name) != nil {
		r.warnf(v, "on_timeout", v.OnTimeout.Pos, "route", "%s is the keyword here, and not the step of that id", word).
			WithHint("to go to the step, give it another id")
	}
}
