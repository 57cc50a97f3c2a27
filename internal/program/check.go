package program

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
)

// CheckCalls reports the calls among workflows that form a cycle or go deeper
// than the limit. A call whose name is only known at run time is checked then.
func CheckCalls(workflows []*Workflow, limit Limit, problems *diag.List) {
	depths := map[*Workflow]int{}
	var stack []*Workflow
	var depth func(*Workflow) int
	depth = func(w *Workflow) int {
		if d, ok := depths[w]; ok {
			return d
		}
		stack = append(stack, w)
		deepest := 0
		w.Walk(func(n *Node) {
			call, ok := n.Body.(*Call)
			if !ok || call.Workflow == nil {
				return
			}
			if i := slices.Index(stack, call.Workflow); i >= 0 {
				problems.Errorf(n.Pos, "call", "workflows call each other in a cycle: %s", chain(stack[i:])).
					WithHint("to repeat steps, use a loop")
				return
			}
			d := 1 + depth(call.Workflow)
			if d == limit.Max+1 {
				problems.Errorf(n.Pos, "limit", "calls go %d deep from here, over %s", d, limit)
			}
			deepest = max(deepest, d)
		})
		stack = stack[:len(stack)-1]
		depths[w] = deepest
		return deepest
	}
	for _, w := range workflows {
		depth(w)
	}
}

func chain(cycle []*Workflow) string {
	var text strings.Builder
	for _, w := range cycle {
		text.WriteString(w.Name + " -> ")
	}
	return text.String() + cycle[0].Name
}
