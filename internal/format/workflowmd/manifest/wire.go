package manifest

import (
	"maps"
	"slices"

	"github.com/baton/baton/internal/diag"
)

// maxSuggestions bounds the searches for a misspelt id, since each reads every id.
const maxSuggestions = 50

// Wire works out where each step leads, and checks what the steps say of each other.
// If it adds an error to problems, the workflow must not be run.
//
// Routes never leave their list, so each list is a graph of its own. Whether one step
// can run before another is then a question about the innermost list that holds both.
func Wire(w *Workflow, problems *diag.List) {
	c := &wiring{Workflow: w, problems: problems, byID: map[string]*vertex{}}
	before := problems.Errors()
	top := c.index(w.Steps, nil)
	c.bindCompensations()
	c.route(top)
	if problems.Errors() > before {
		return // the rest would report what only follows from those mistakes
	}
	for _, g := range c.graphs {
		c.checkCycles(g)
		c.survey(g)
	}
	c.bindSessions()
	c.checkRefs()
}

type wiring struct {
	*Workflow
	problems *diag.List
	graphs   []*graph
	// vertices has every step, in the order of the file.
	vertices    []*vertex
	byID        map[string]*vertex
	suggestions int
}

// A graph is a list, and what is known of it.
type graph struct {
	*List
	vertices []*vertex
	first    *vertex
	// owner is the step that holds the list: nil at the top.
	owner *vertex
	depth int
}

// A vertex is a step, and what is known of it.
type vertex struct {
	*Step
	in    *graph
	place int
	edges []edge
	// undoes has the steps whose compensation this is.
	undoes []*vertex
	// named is set if start, a join or a route names it, and reached if a walk of its
	// list can come to it.
	named, reached bool
	component      *component
}

// An edge is a route that can be taken to a step.
type edge struct {
	to    *vertex
	field string
	pos   diag.Pos
}

func (v *vertex) owner() *vertex { return v.in.owner }

// inside reports whether v is in one of the lists of outer, at any depth.
func (v *vertex) inside(outer *vertex) bool {
	for v = v.owner(); v != nil; v = v.owner() {
		if v == outer {
			return true
		}
	}
	return false
}

func (v *vertex) waits() bool { return v.Kind == Approval || v.Kind == Suspend }

func (c *wiring) index(l *List, owner *vertex) *graph {
	g := &graph{List: l, owner: owner}
	if c.graphs = append(c.graphs, g); owner != nil {
		g.depth = owner.in.depth + 1
	}
	for i, s := range l.Steps {
		v := &vertex{Step: s, in: g, place: i}
		g.vertices, c.vertices = append(g.vertices, v), append(c.vertices, v)
		if c.byID[s.ID.Text] != nil {
			c.errorf(v, "id", s.ID.Pos, "duplicate", "another step has this id").WithHint("ids are unique in the whole workflow, nested steps included")
		} else if s.ID.Text != "" {
			c.byID[s.ID.Text] = v
		}
		c.checkForkIDs(v)
		for _, inner := range s.Lists() {
			c.index(inner, v)
		}
	}
	return g
}

func (c *wiring) checkForkIDs(v *vertex) {
	seen := map[string]bool{}
	for _, fork := range v.Branches {
		if seen[fork.ID.Text] {
			c.errorf(v, "branches", fork.ID.Pos, "duplicate", "two branches have the id %q", fork.ID.Text)
		}
		seen[fork.ID.Text] = true
	}
}

// lookUp returns the step that a field names, or reports that there is none.
func (c *wiring) lookUp(from *vertex, field string, name Name) *vertex {
	found := c.byID[name.Text]
	if found == nil {
		c.suggestStep(c.errorf(from, field, name.Pos, "reference", "there is no step %q", name.Text), name.Text)
	}
	return found
}

func (c *wiring) suggestStep(d *diag.Diagnostic, got string) {
	if c.suggestions++; c.suggestions <= maxSuggestions {
		d.Suggest(got, slices.Collect(maps.Keys(c.byID)))
	}
}

// errorf names the step and the field, since a workflow that is defined in Go has no
// lines to point at. v is nil for a field of the workflow.
func (c *wiring) errorf(v *vertex, field string, pos diag.Pos, rule, format string, args ...any) *diag.Diagnostic {
	if v == nil {
		return c.problems.Errorf(pos, rule, "%s: "+format, append([]any{field}, args...)...)
	}
	return c.problems.Errorf(pos, rule, "step %q, %s: "+format, append([]any{v.ID.Text, field}, args...)...)
}

func (c *wiring) warnf(v *vertex, field string, pos diag.Pos, rule, format string, args ...any) *diag.Diagnostic {
	d := c.errorf(v, field, pos, rule, format, args...)
	d.Severity = diag.Warning
	return d
}
