package manifest

// bindCompensations finds the step that undoes each, which may be in any list.
func (c *wiring) bindCompensations() {
	for _, v := range c.vertices {
		name := v.Compensation
		if name.Text == "" {
			continue
		}
		switch undo := c.lookUp(v, "compensation", name); {
		case undo == nil:
		case undo == v:
			c.errorf(v, "compensation", name.Pos, "compensation", "a step cannot undo itself")
		case undo.Kind == Branch || undo.waits():
			c.errorf(v, "compensation", name.Pos, "compensation", "%q is of the kind %s, which undoes nothing", name.Text, undo.Kind).
				WithHint("name a step that does the work, such as a tool or a subworkflow")
		default:
			v.Undo, undo.undoes = undo.Step, append(undo.undoes, v)
		}
	}
	for _, v := range c.vertices {
		c.checkInsideUndo(v)
	}
}

// checkInsideUndo keeps a compensation that holds steps from owing one in its turn,
// which could be itself.
func (c *wiring) checkInsideUndo(v *vertex) {
	if v.Undo == nil {
		return
	}
	for outer := v.owner(); outer != nil; outer = outer.owner() {
		if len(outer.undoes) > 0 {
			c.errorf(v, "compensation", v.Compensation.Pos, "compensation", "the step is part of the compensation %q, and so cannot have one", outer.ID.Text)
			return
		}
	}
}
