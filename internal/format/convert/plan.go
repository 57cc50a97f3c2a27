package convert

import (
	"slices"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

// The routes of a list make a graph, and Baton YAML has only nested lists.
//
// Without the routes that lead back, the graph has no cycle. A step with several ways
// on then becomes a switch, whose arms reach to the join: the first step that all of
// them pass. A step that two arms share before that is written in both.
//
// One route back can be said, that of a rejection: it is a rework. If it passes other
// steps on its way, those are a detour, which stands where the rework begins and is
// taken only after a rejection. Any other route back is lost.

// mostCopies keeps a tangle of jumps from growing without bound.
const mostCopies = 8

// An item is one entry of a planned list.
type item struct {
	kind itemKind
	// step is, for a detour, the approval, and for an ending, the last step that gave an output.
	step *manifest.Step
	// arms are the ways on from a step, or the one way of a detour.
	arms []arm
	// backTo is where a rejection goes, and round, on that item, the steps that run again.
	backTo *item
	round  []*manifest.Step
	// route is the one that is lost.
	route manifest.Route
	// id is that of the first step that was written for it.
	id string
}

type itemKind int

const (
	stepItem itemKind = iota
	detourItem
	endingItem
	lostItem
)

// A way is a route, and when it is taken.
type way struct {
	manifest.Route
	on   outcome
	when expr.Value
}

type outcome int

const (
	otherwise outcome = iota
	holds
	lapsed
	rejected
)

type arm struct {
	way
	items []*item
}

func waysOf(s *manifest.Step) (ways []way) {
	for _, a := range s.Arms {
		always, constant := truthOf(a.When.Value)
		switch last := len(ways) - 1; {
		case always:
			return append(ways, way{Route: a.Next})
		case constant:
		case last >= 0 && ways[last].To == a.Next.To:
			ways[last].when = expr.Binary{Op: "||", Left: ways[last].when, Right: a.When.Value}
		default:
			ways = append(ways, way{Route: a.Next, on: holds, when: a.When.Value})
		}
	}
	if outlastsTimeout(s) {
		ways = append(ways, way{Route: s.OnTimeout, on: lapsed})
	}
	if s.Kind == manifest.Approval {
		ways = append(ways, way{Route: s.OnReject, on: rejected})
	}
	return append(ways, way{Route: s.Next})
}

func outlastsTimeout(s *manifest.Step) bool {
	return s.Patience > 0 && !s.OnTimeout.Fails && !s.OnTimeout.Cancels
}

type edge struct{ from, to *manifest.Step }

type planner struct {
	// endings has each way to the end of the list closed by an ending.
	endings bool
	back    map[edge]bool
	// tails holds the steps that every way from a step to the end passes, with nil for
	// the end. It is empty for a step that can only lead back.
	tails  map[*manifest.Step][]*manifest.Step
	copies map[*manifest.Step]int
}

func plan(l *manifest.List, endings bool) []*item {
	p := &planner{endings: endings, back: map[edge]bool{}, tails: map[*manifest.Step][]*manifest.Step{nil: {nil}}, copies: map[*manifest.Step]int{}}
	p.explore(l.First, map[*manifest.Step]bool{})
	return p.follow(nil, manifest.Route{To: l.First}, nil, nil, true)
}

func (p *planner) explore(s *manifest.Step, open map[*manifest.Step]bool) {
	if _, done := p.tails[s]; done {
		return
	}
	open[s] = true
	var common []*manifest.Step
	for _, w := range waysOf(s) {
		if p.back[edge{s, w.To}] = open[w.To]; w.Fails || open[w.To] {
			continue
		}
		p.explore(w.To, open)
		if tail := p.tails[w.To]; common == nil {
			common = slices.Clone(tail)
		} else if tail != nil {
			common = slices.DeleteFunc(common, func(other *manifest.Step) bool { return !slices.Contains(tail, other) })
		}
	}
	if open[s], p.tails[s] = false, nil; common != nil {
		p.tails[s] = slices.Insert(common, 0, s)
	}
}

// join returns where the ways from a step meet. A branch gives no output, so where
// one could end the list, each way goes through it alone.
func (p *planner) join(s *manifest.Step) *manifest.Step {
	if tail := p.tails[s]; tail != nil {
		return tail[1+slices.IndexFunc(tail[1:], func(next *manifest.Step) bool { return !p.endings || next == nil || !p.endsSilently(next) })]
	}
	return nil
}

func (p *planner) endsSilently(s *manifest.Step) bool {
	return s == nil || s.Kind == manifest.Branch && slices.ContainsFunc(waysOf(s), func(w way) bool { return p.endsSilently(w.To) })
}

// follow plans the steps from a route up to stop. ends says that no item after these will close the list.
func (p *planner) follow(from *manifest.Step, route manifest.Route, stop, last *manifest.Step, ends bool) (items []*item) {
	for {
		s := route.To
		switch {
		case p.back[edge{from, s}], s != stop && (p.copies[s] >= mostCopies || p.copies[s] > 0 && p.tails[s] == nil):
			return append(items, &item{kind: lostItem, step: from, route: route})
		case s == nil && p.endings && ends:
			return append(items, &item{kind: endingItem, step: last})
		case s == stop:
			return items
		}
		if p.copies[s]++; s.Kind != manifest.Branch {
			last = s
		}
		it := &item{step: s}
		items = p.rework(append(items, it))
		ways := slices.DeleteFunc(waysOf(s), func(w way) bool { return w.on == rejected && it.backTo != nil })
		next := ways[len(ways)-1].Route
		if from, route = s, next; !slices.ContainsFunc(ways, func(w way) bool { return !w.Fails && w.To != next.To }) {
			if i := slices.IndexFunc(ways, func(w way) bool { return w.Fails }); i >= 0 && !outlastsTimeout(s) {
				it.arms = []arm{{way: ways[i]}}
			} else if i >= 0 {
				it.arms = []arm{{way: ways[0]}, {way: ways[i]}}
			}
			continue
		}
		join := p.join(s)
		for _, w := range ways {
			if it.arms = append(it.arms, arm{way: w}); !w.Fails {
				it.arms[len(it.arms)-1].items = p.follow(s, w.Route, join, last, join == nil)
			}
		}
		if join == nil {
			return items
		}
		from, route = nil, manifest.Route{To: join}
	}
}

// rework sends the last item, if it is an approval, back to where a rejection leads.
func (p *planner) rework(items []*item) []*item {
	asks := items[len(items)-1]
	if asks.step.Kind != manifest.Approval || asks.step.OnReject.Fails {
		return items
	}
	var detour []*item
	for s := asks.step.OnReject.To; s != nil; s = s.Next.To {
		if at := slices.IndexFunc(items, func(it *item) bool { return it.kind == stepItem && it.step == s }); at >= 0 {
			if len(detour) > 0 || s == asks.step {
				// Another rework from within would pass the detour, and take the old rejection for a new one.
				if slices.ContainsFunc(items[at:], func(it *item) bool { return slices.Contains(items[:at], it.backTo) }) {
					return items
				}
				items = slices.Insert(items, at, &item{kind: detourItem, step: asks.step, arms: []arm{{items: detour}}})
			}
			asks.backTo, items[at].round = items[at], append(items[at].round, stepsIn(items[at:])...)
			return items
		}
		if p.copies[s] > 0 || p.tails[s] != nil || len(waysOf(s)) > 1 || slices.Contains(stepsIn(detour), s) {
			break
		}
		detour = append(detour, &item{step: s})
	}
	return items
}

// stepsIn returns the steps of a plan, but not those that are nested in them.
func stepsIn(items []*item) (steps []*manifest.Step) {
	for _, it := range items {
		if it.kind == stepItem {
			steps = append(steps, it.step)
		}
		for _, a := range it.arms {
			steps = append(steps, stepsIn(a.items)...)
		}
	}
	return steps
}

// endingsIn returns the steps whose output can be that of a planned list, with nil for none.
func endingsIn(items []*item) (steps []*manifest.Step) {
	for _, it := range items {
		if it.kind == endingItem {
			steps = append(steps, it.step)
		}
		for _, a := range it.arms {
			steps = append(steps, endingsIn(a.items)...)
		}
	}
	return steps
}
