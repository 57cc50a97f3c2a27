package assistant

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// A run from a file is shown as its leaves: the steps that hold no others, a call
// among them. Those that have begun come first, in that order, so that an index
// which an answer could name does not move as the run goes on.

// A leaf is a node, and the items of the maps around it, as in "[3][0]".
type leaf struct {
	node  *program.Node
	items string
}

// An outline tells which paths of a workflow are leaves.
type outline struct {
	steps *program.Block
	// whole has the slots of the steps that are one in the file, and several once compiled.
	whole map[string]bool
}

// outline gives nil if the run's workflow is not known here.
func (v *view) outline() *outline {
	if v.origin == nil || v.origin.Program.Entries[v.Workflow] == nil {
		return nil
	}
	o := &outline{steps: v.origin.Program.Entries[v.Workflow].Steps, whole: map[string]bool{}}
	if v.origin.Flow != nil {
		for s := range v.origin.Flow.Manifest.All() {
			o.whole[s.ID.Text] = s.Kind == manifest.Agent || s.Kind == manifest.Gate
		}
	}
	return o
}

func (v *view) leaves() (rows []row) {
	o, holders := v.outline(), v.holders()
	indexOf, reached := map[leaf]int{}, map[*program.Node]bool{}
	for i := range v.Steps {
		visit := &v.Steps[i]
		if o == nil || visit.Path.IsAside() { // hooks and compensations go by their paths
			if !holders[visit.Path] {
				rows = append(rows, row{string(visit.Path), visit})
			}
			continue
		}
		at := o.find(visit.Path)
		if at.node == nil || !o.isLeaf(at.node) {
			continue
		}
		if _, shown := indexOf[at]; !shown {
			indexOf[at], reached[at.node], rows = len(rows), true, append(rows, row{label: at.node.ID + at.items})
		}
		rows[indexOf[at]].visit = visit
	}
	var unreached *app.Step
	if v.Status == journal.Completed {
		unreached = &app.Step{Status: journal.Skipped}
	}
	if o != nil {
		o.each(o.steps, func(n *program.Node) {
			if !reached[n] {
				rows = append(rows, row{n.ID, unreached})
			}
		})
	}
	return rows
}

// holders has the paths in which other steps have run, hooks apart.
func (v *view) holders() map[journal.Path]bool {
	holders := map[journal.Path]bool{}
	for _, visit := range v.Steps {
		for _, outer := range visit.Path.Enclosing() {
			holders[outer] = holders[outer] || visit.Path[len(outer)] != ':'
		}
	}
	return holders
}

func (o *outline) isLeaf(n *program.Node) bool {
	for range n.Body.Children() {
		return o.whole[n.Slot]
	}
	return true
}

func (o *outline) each(body program.Body, visit func(*program.Node)) {
	for n := range body.Children() {
		if o.isLeaf(n) {
			visit(n)
		} else {
			o.each(n.Body, visit)
		}
	}
}

var itemMark = regexp.MustCompile(`\[(\d+)\]`)

// find returns the node at a path. It has none if the path leads into a leaf.
func (o *outline) find(path journal.Path) (at leaf) {
	block := o.steps
	for segment := range strings.SplitSeq(string(path), "/") {
		if at.node = stepIn(block, journal.Path(segment).ID()); at.node == nil {
			return leaf{}
		}
		block, _ = at.node.Body.(*program.Block)
		for _, mark := range itemMark.FindAllStringSubmatch(segment, -1) {
			i, _ := strconv.Atoi(mark[1])
			switch body := at.node.Body.(type) {
			case *program.Map: // an item's step has no segment of its own
				at.node, at.items = body.Each, at.items+mark[0]
				block, _ = at.node.Body.(*program.Block)
			case *program.Parallel:
				block = body.Branches[i]
			case *program.Branch:
				block = body.Arms[i].Steps
			case *program.Loop:
				block = body.Steps
			}
		}
		if o.isLeaf(at.node) {
			block = nil
		}
	}
	return at
}

func stepIn(block *program.Block, id string) *program.Node {
	if block == nil {
		return nil
	}
	for _, n := range block.Steps {
		if n.ID == id {
			return n
		}
	}
	return nil
}
