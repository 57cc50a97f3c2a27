package baton

import (
	"path/filepath"
	"slices"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// A document is the text of one workflow.
type document struct {
	id, version string
	text        []byte
	// generated is set if the text was made from a [Definition], so nobody has seen
	// it. transforms and problems are then what could not be written down.
	generated  bool
	transforms []*transform
	problems   []Problem
}

// file is where the text is taken to lie in its workspace. Runs pin the name.
func (d *document) file() string { return filepath.Join(".workflows", d.id, "WORKFLOW.md") }

func (d *document) parse(found *diag.List) *yamldoc.Node {
	files := source.Open("", d.file(), program.DefaultLimits(), nil, nil)
	files.Add(files.Main, d.text)
	head, _ := files.FrontMatter(files.Main, found)
	return head
}

// check returns the tree, if there is one, and the mistakes that the text alone shows.
func (d *document) check() (*yamldoc.Node, []Problem) {
	return d.read(func(*diag.Diagnostic) bool { return true })
}

// checkFields is check without what depends on the steps around a step.
func (d *document) checkFields() (*yamldoc.Node, []Problem) {
	return d.read(func(found *diag.Diagnostic) bool { return !wiringPrefix.MatchString(found.Message) })
}

func (d *document) read(counts func(*diag.Diagnostic) bool) (*yamldoc.Node, []Problem) {
	var found diag.List
	head := d.parse(&found)
	if head != nil {
		// A prompt's file is read, and checked, by Open.
		manifest.Read(head, manifest.Options{ReadFile: func(string) ([]byte, error) { return []byte("unread"), nil }}, &found)
	}
	found = slices.DeleteFunc(found, func(f *diag.Diagnostic) bool { return f.Severity != diag.Error || !counts(f) })
	return head, slices.Concat(d.problems, slices.DeleteFunc(d.locate(head, found), d.isReported))
}

// isReported tells a problem that only follows from one that was met in rendering.
func (d *document) isReported(p Problem) bool {
	return slices.ContainsFunc(d.problems, func(first Problem) bool { return first.Step == p.Step && first.Field == "Kind" })
}

// stepsOf returns the steps inside a workflow, a step or a fork, at any depth.
func stepsOf(n *yamldoc.Node) (steps []*yamldoc.Node) {
	for _, step := range itemsOf(n.Get("steps")) {
		steps = append(append(steps, step), stepsOf(step)...)
	}
	for _, fork := range itemsOf(n.Get("branches")) {
		steps = append(steps, stepsOf(fork)...)
	}
	return steps
}

func itemsOf(n *yamldoc.Node) []*yamldoc.Node {
	if n == nil {
		return nil
	}
	return n.Items
}

func textOf(n *yamldoc.Node) string {
	if n == nil {
		return ""
	}
	return n.Text
}
