package program

// Walk visits every node of w, with its hooks and compensations, but does not
// follow calls.
func (w *Workflow) Walk(visit func(*Node)) {
	for n := range w.Steps.Children() {
		n.Walk(visit)
	}
	for _, n := range []*Node{w.Before, w.After} {
		if n != nil {
			n.Walk(visit)
		}
	}
	for _, hook := range w.Hooks {
		hook.Node.Walk(visit)
	}
}

// Walk visits n and every node under it, but does not follow calls.
func (n *Node) Walk(visit func(*Node)) {
	visit(n)
	for child := range n.Body.Children() {
		child.Walk(visit)
	}
	for _, hook := range n.Hooks {
		hook.Node.Walk(visit)
	}
	if n.Compensate != nil {
		n.Compensate.Walk(visit)
	}
}

// Reach visits, once each, every node that runs of the workflows could come to.
func (p *Program) Reach(visit func(*Node), workflows ...*Workflow) {
	seen := map[*Workflow]bool{}
	chooses := false
	var enter func(*Workflow)
	enter = func(w *Workflow) {
		if seen[w] {
			return
		}
		seen[w] = true
		w.Walk(func(n *Node) {
			visit(n)
			call, ok := n.Body.(*Call)
			switch {
			case !ok:
			case call.Workflow != nil:
				enter(call.Workflow)
			case !chooses:
				chooses = true
				for _, candidate := range p.Workflows {
					enter(candidate)
				}
			}
		})
	}
	for _, w := range workflows {
		enter(w)
	}
}
