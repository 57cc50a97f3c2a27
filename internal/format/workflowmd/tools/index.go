package tools

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
)

const (
	toolFile   = "TOOL.md"
	actionFile = "ACTION.md"
	driverFile = "DRIVER.md"
)

// homes are the folders that hold each sort of manifest. An id in an earlier one
// hides the same id in a later one.
var homes = map[string][]string{
	toolFile:   {".tools", ".agentproto/tools"},
	actionFile: {".actions"},
	driverFile: {".drivers", ".tools", ".agentproto/drivers", ".agentproto/tools"},
}

// A document is a manifest that has been parsed, and not yet checked.
type document struct {
	file string
	// id is the folder's name if the file gives none.
	id   string
	head *yamldoc.Node
	// problems are held back until a step needs the file.
	problems diag.List
}

// An index has the manifests of one sort, by id.
type index map[string]*document

func (x index) ids() []string { return slices.Sorted(maps.Keys(x)) }

func (c *Catalog) document(file string) *document {
	path := filepath.Clean(c.files.Abs(file))
	if c.documents[path] == nil {
		d := &document{file: file}
		if d.head, _ = c.files.FrontMatter(file, &d.problems); d.head == nil && d.problems.Errors() == 0 {
			d.problems.Errorf(diag.Pos{File: diag.NewFile(file, "---"), Line: 1, Column: 1}, "yaml", "the front matter is empty")
		}
		d.id = cmp.Or(textOf(d.head.Get("id")), filepath.Base(filepath.Dir(path)))
		c.documents[path] = d
	}
	return c.documents[path]
}

func (c *Catalog) index(name string) index {
	if c.indexes[name] != nil {
		return c.indexes[name]
	}
	all := index{}
	for _, home := range slices.Backward(homes[name]) {
		found := index{}
		for _, file := range c.files.Find(filepath.Join(c.options.Workspace, home), name) {
			d := c.document(file)
			switch first := found[d.id]; {
			case first == nil || first.head.Get("id") == nil:
				found[d.id] = d
			case d.head.Get("id") != nil:
				first.problems.Errorf(d.head.Get("id").Pos, "duplicate", "%s has the id %q too", first.file, d.id).WithHint("rename or remove one")
			}
		}
		maps.Copy(all, found)
	}
	c.indexes[name] = all
	return all
}

// open reports what was held back of a document, and returns a reader for the rest.
// It gives nil if there is nothing more to read.
func (c *Catalog) open(d *document) *reader {
	r := c.reader()
	*c.problems, d.problems = append(*c.problems, d.problems...), nil
	if d.head == nil {
		return nil
	}
	return r
}

func (c *Catalog) reader() *reader {
	return &reader{strict: c.options.Strict, problems: c.problems, start: len(*c.problems)}
}

// places returns the files that a path in a manifest could mean: it is read against the
// manifest's folder or the workspace, and may leave out the file's name.
func (c *Catalog) places(path, from, name string) []string {
	if filepath.Base(path) != name && filepath.Ext(path) != ".md" {
		path = filepath.Join(path, name)
	}
	if filepath.IsAbs(path) {
		return []string{path}
	}
	return []string{filepath.Join(filepath.Dir(from), path), filepath.Join(c.options.Workspace, path)}
}

// missing reports a name that no manifest has.
func (c *Catalog) missing(name manifest.Name, what, file string, ids []string) {
	home := filepath.Join(c.options.Workspace, homes[file][0])
	problem := c.problems.Errorf(name.Pos, "reference", "there is no %s %q under %s", what, name.Text, home)
	if slices.Sort(ids); len(ids) > 0 {
		problem.Suggest(name.Text, slices.Compact(ids))
	} else {
		problem.WithHint("describe it in %s", filepath.Join(home, filepath.Base(name.Text), file))
	}
}
