// Package graph draws a workflow as a Mermaid flowchart.
package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/program"
)

// The outlines of shapes.
const terminal, box, stack, diamond, hexagon = `(["%s"])`, `["%s"]`, `[["%s"]]`, `{"%s"}`, `{{"%s"}}`

// Mermaid returns the flowchart of w. A called workflow is one box. Each label
// goes through mask.
func Mermaid(w *program.Workflow, mask func(string) string) string {
	d := &drawing{depth: 1, mask: mask}
	d.text.WriteString("flowchart TD\n")
	start := d.shape(terminal, w.Name)
	exits := []exit{{from: start}}
	if w.Before != nil {
		_, exits = d.node(w.Before, exits)
	}
	if exits = d.block(w.Steps, exits); w.After != nil {
		_, exits = d.node(w.After, exits)
	}
	d.connect(exits, d.shape(terminal, "done"))
	d.hooks(start, w.Hooks)
	return d.text.String() + d.edges.String()
}

// A drawing keeps its edges for the end: one inside a subgraph would pull both
// of its nodes in.
type drawing struct {
	text, edges strings.Builder
	depth       int
	nodes       int
	mask        func(string) string
}

// An exit is the loose end of an edge.
type exit struct {
	from, label string
}

func (d *drawing) line(format string, args ...any) {
	fmt.Fprintf(&d.text, "%s%s\n", strings.Repeat("  ", d.depth), fmt.Sprintf(format, args...))
}

func (d *drawing) name() string {
	d.nodes++
	return fmt.Sprintf("n%d", d.nodes)
}

func (d *drawing) shape(outline string, lines ...string) string {
	name := d.name()
	d.line("%s"+outline, name, d.label(lines...))
	return name
}

func (d *drawing) edge(from, arrow, text, to string) {
	if text != "" {
		arrow += `|"` + d.label(text) + `"|`
	}
	fmt.Fprintf(&d.edges, "  %s %s %s\n", from, arrow, to)
}

func (d *drawing) connect(exits []exit, to string) {
	for _, e := range exits {
		d.edge(e.from, "-->", e.label, to)
	}
}

var escaper = strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;", "$", "#36;", "%", "#37;", "\n", " ")

func (d *drawing) label(lines ...string) string {
	var kept []string
	for _, line := range lines {
		if line != "" {
			kept = append(kept, escaper.Replace(d.mask(line)))
		}
	}
	return strings.Join(kept, "<br>")
}

func (d *drawing) block(b *program.Block, entries []exit) []exit {
	names := make([]string, len(b.Steps))
	into := make([][]exit, len(b.Steps)+1) // the last leave the block
	into[b.First] = entries
	for i, n := range b.Steps {
		var ends []exit
		names[i], ends = d.node(n, into[i])
		into[i] = nil
		d.route(n, ends, into, i+1)
	}
	for i, name := range names {
		d.connect(into[i], name) // the jumps back
	}
	return into[len(b.Steps)]
}

// route adds the loose ends of a step to those of the places that it leads to.
func (d *drawing) route(n *program.Node, ends []exit, into [][]exit, following int) {
	otherwise := ""
	for _, jump := range n.Next {
		if jump.Fail != nil && jump.When != nil && jump.When.Source == "" {
			continue // a limit of the format's own, and no route that was written
		}
		taken := labelled(ends, cmp.Or(source(jump.When), otherwise))
		switch {
		case jump.Fail != nil:
			d.connect(taken, d.shape(terminal, "failed"))
		case jump.Cancel != "":
			d.connect(taken, d.shape(terminal, "cancelled"))
		default:
			into[jump.To] = append(into[jump.To], taken...)
		}
		if otherwise = "else"; jump.When == nil {
			return
		}
	}
	into[following] = append(into[following], labelled(ends, otherwise)...)
}

func labelled(exits []exit, label string) []exit {
	exits = slices.Clone(exits)
	for i, e := range exits {
		if e.label != "" && label != "" {
			exits[i].label += ", "
		}
		exits[i].label += label
	}
	return exits
}

func source(c *program.Cond) string {
	if c == nil {
		return ""
	}
	return c.Source
}

// node draws a step, and returns the shape that stands for it and its loose ends.
func (d *drawing) node(n *program.Node, entries []exit) (string, []exit) {
	outline, what := describe(n.Body)
	if n.Mute { // it is there only for its jumps
		outline, what = diamond, ""
	}
	var condition string
	if n.If != nil {
		condition = "if " + n.If.Source
	}
	name := d.shape(outline, cmp.Or(n.Title, n.ID), what, condition)
	d.connect(entries, name)
	d.hooks(name, n.Hooks)
	return name, d.inside(name, n)
}

// inside draws the steps that a step contains, and its compensation.
func (d *drawing) inside(name string, n *program.Node) []exit {
	if n.Compensate != nil {
		d.aside(name, "compensate", n.Compensate)
	}
	var exits []exit
	switch b := n.Body.(type) {
	case *program.Block:
		exits = d.group(n.ID, b, exit{from: name})
	case *program.Parallel:
		for _, branch := range b.Branches {
			exits = append(exits, d.block(branch, []exit{{from: name}})...)
		}
	case *program.Branch:
		for _, arm := range b.Arms {
			exits = append(exits, d.block(arm.Steps, []exit{{name, cmp.Or(source(arm.If), "else")}})...)
		}
		if b.Arms[len(b.Arms)-1].If != nil {
			exits = append(exits, exit{name, "else"})
		}
	case *program.Loop:
		ends := d.group(n.ID, b.Steps, exit{name, source(b.If)})
		for _, e := range labelled(ends, "again") {
			d.edge(e.from, "-.->", e.label, name)
		}
		if exits = labelled(ends, source(b.Until)); b.If != nil {
			exits = append(exits, exit{name, "else"})
		}
	case *program.Map:
		exits = d.inside(name, b.Each)
	default:
		exits = []exit{{from: name}}
	}
	return exits
}

func (d *drawing) group(title string, b *program.Block, entry exit) []exit {
	d.line(`subgraph %s ["%s"]`, d.name(), d.label(title))
	d.depth++
	exits := d.block(b, []exit{entry})
	d.depth--
	d.line("end")
	return exits
}

func (d *drawing) hooks(name string, hooks []program.Hook) {
	for _, hook := range hooks {
		d.aside(name, "at "+string(hook.At), hook.Node)
	}
}

func (d *drawing) aside(from, when string, n *program.Node) {
	name, _ := d.node(n, nil)
	d.edge(from, "-.->", when, name)
}

func describe(body program.Body) (outline, what string) {
	switch b := body.(type) {
	case *program.Do:
		return box, b.Action.Label()
	case *program.Compute:
		return box, b.Label
	case *program.Log:
		return box, "log"
	case *program.Sleep:
		return hexagon, "sleep " + b.For.String()
	case *program.Approval:
		return hexagon, "approval"
	case *program.Await:
		return hexagon, strings.TrimSpace("await " + strings.Join(append([]string{b.Name}, b.Others...), " or "))
	case *program.Branch:
		return diamond, ""
	case *program.Parallel:
		return stack, "in parallel"
	case *program.Loop:
		return stack, fmt.Sprintf("loop, at most %d times", b.Max)
	case *program.Map:
		_, each := describe(b.Each.Body)
		return stack, strings.TrimSuffix("for each item: "+each, ": ")
	case *program.Call:
		if b.Workflow == nil {
			return stack, "call, chosen at run time"
		}
		return stack, "call " + b.Workflow.Name
	}
	return box, ""
}
