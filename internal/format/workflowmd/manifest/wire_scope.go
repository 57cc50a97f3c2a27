package manifest

import "fmt"

// A moment is when a step looks at another.
type moment int

const (
	// atStart is before the step has run, on any visit.
	atStart moment = iota
	// atFirstStart is so too, but leaves out what only an earlier pass of a loop has run.
	atFirstStart
	// atEnd is when the step, or a pass of it, has run.
	atEnd
)

const notYet = "cannot have run by then"

// unseen says why a step cannot read the output of target, or gives "" if it can. A
// compensation sees what the step that it undoes saw at its end.
func unseen(reader, target *vertex, when moment) string {
	reason := unseenInFlow(reader, target, when)
	for undo := reader; undo != nil && !target.inside(undo); undo = undo.owner() {
		if len(undo.undoes) > 0 && !undo.reached {
			reason = notYet // where it stands in the file says nothing
		}
		for _, undone := range undo.undoes {
			if reason == "" {
				break
			}
			reason = unseenInFlow(undone, target, atEnd)
		}
	}
	return reason
}

func unseenInFlow(reader, target *vertex, when moment) string {
	// Climb from both to the innermost list that holds them.
	from, to := reader, target
	for from.in != to.in {
		if from.in.depth > to.in.depth {
			from = from.owner()
		} else if from.owner() == to.owner() {
			return fmt.Sprintf("is in another branch of %q", to.owner().ID.Text)
		} else if reason := to.confined(); reason != "" {
			return reason
		} else {
			to = to.owner()
		}
	}
	switch {
	case !from.reached: // it has had a warning, and reads nothing
		return ""
	case !to.reached:
		return to.confined()
	case to.leadsTo(from), when == atEnd && to == reader, when != atFirstStart && to.repeats():
		return ""
	}
	return notYet
}

// confined says why a step's output is not there after its list has run, or gives "".
func (v *vertex) confined() string {
	switch owner := v.owner(); {
	case !v.reached && len(v.undoes) > 0:
		return "runs only as a compensation"
	case !v.reached:
		return "never runs"
	case owner != nil && owner.Kind == Map:
		return fmt.Sprintf("is inside the map %q, of which only the output can be read", owner.ID.Text)
	}
	return ""
}

// unseenAtLast says why a workflow's result cannot read a step, or gives "".
func unseenAtLast(target *vertex) string {
	for v := target; v != nil; v = v.owner() {
		if reason := v.confined(); reason != "" {
			return reason
		}
	}
	return ""
}

// repeats reports whether v's list can be walked again with its outputs still there.
// Each item of a map starts without any.
func (v *vertex) repeats() bool {
	for outer := v.owner(); outer != nil && outer.Kind != Map; outer = outer.owner() {
		if outer.Kind == Loop || outer.leadsTo(outer) {
			return true
		}
	}
	return false
}

// hasItem reports whether a step can run for an item of a map.
func (v *vertex) hasItem() bool {
	for ; v != nil; v = v.owner() {
		for _, undone := range v.undoes {
			if undone.inMap() {
				return true
			}
		}
		if v.OnlyUndoes {
			return false
		} else if owner := v.owner(); owner != nil && owner.Kind == Map {
			return true
		}
	}
	return false
}

func (v *vertex) inMap() bool {
	owner := v.owner()
	return owner != nil && (owner.Kind == Map || owner.inMap())
}
