package manifest

import "slices"

// leadBranch routes a branch step, and has each of its arms end at the join. Branch
// steps come here in the order of the file, so one inside an arm of another finds
// that arm closed already, and its own join does not fall in the next.
func (r *router) leadBranch(v *vertex) {
	for i := range v.Arms {
		route := &v.Arms[i].Next
		v.connect(route, r.choose("branches", route.Name, way{}))
	}
	var otherwise way
	if !r.wired {
		otherwise.to = r.after[v.place]
	}
	if targets := r.armsOf(v); len(targets) > 0 {
		join := r.joinOf(v, targets[len(targets)-1])
		for _, next := range targets[1:] {
			r.closeBefore(next, join)
		}
		// The steps before the first target are then the arm for when nothing holds.
		if !r.wired && v.Default.Text == "" {
			r.closeBefore(targets[0], join)
			otherwise.to = r.after[v.place]
		}
	}
	v.connect(&v.Next, r.choose("default", v.Default, r.choose("next", v.Next.Name, otherwise)))
}

// closeBefore sends the step that would run on into next to the join instead.
func (r *router) closeBefore(next, join *vertex) {
	if last := r.before[next.place]; last != nil {
		r.after[last.place] = join
	}
}

// armsOf returns the steps at which a branch's arms begin, in order. It gives none if
// the arms are not exclusive stretches of the list.
func (r *router) armsOf(v *vertex) []*vertex {
	if v.Fallthrough {
		if v.Join.Text != "" {
			r.errorf(v, "join", v.Join.Pos, "route", "with fallthrough the arms run on into each other, so they have no join").
				WithHint("remove one of the two")
		}
		return nil
	}
	targets := []*vertex{r.target(v.Default)}
	for _, arm := range v.Arms {
		targets = append(targets, r.target(arm.Next.Name))
	}
	targets = slices.DeleteFunc(targets, func(target *vertex) bool { return target == nil })
	slices.SortFunc(targets, func(a, b *vertex) int { return a.place - b.place })
	if len(targets) > 0 && targets[0].place <= v.place {
		if v.Join.Text != "" {
			r.errorf(v, "join", v.Join.Pos, "route", "a join needs every arm to lead forward, and one goes back to %q", targets[0].ID.Text).
				WithHint("end each arm with a next instead")
		}
		return nil
	}
	return slices.Compact(targets)
}

// joinOf returns where the arms meet, given the step that begins the last of them.
func (r *router) joinOf(v, last *vertex) *vertex {
	if v.Join.Text == "" {
		return r.after[last.place]
	}
	join := r.target(v.Join)
	if join != nil && join.place <= last.place {
		r.errorf(v, "join", v.Join.Pos, "route", "%q must come after every arm, and one begins at %q", v.Join.Text, last.ID.Text)
	} else if join != nil {
		r.closeBefore(join, join)
	}
	return join
}
