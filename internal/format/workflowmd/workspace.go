package workflowmd

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
)

const manifestFile = "WORKFLOW.md"

// landmarks are the folders that make the one around them a workspace.
var landmarks = []string{".workflows", ".tools", ".drivers", ".actions", ".agentproto"}

// findWorkspace returns the nearest workspace around the main file, or else the
// working directory. It asks the set, so that a pinned run finds the same.
func (c *compiler) findWorkspace() string {
	for dir := filepath.Dir(c.files.Abs(c.files.Main)); ; dir = filepath.Dir(dir) {
		if c.isWorkspace(dir) {
			if inner, err := filepath.Rel(c.files.Dir, dir); err == nil && filepath.IsLocal(inner) {
				return inner
			}
			return dir
		}
		// What lies above the working directory is another project's, unless this is a part of it.
		isInLandmark := slices.ContainsFunc(strings.Split(dir, string(filepath.Separator)), func(name string) bool { return slices.Contains(landmarks, name) })
		if dir == filepath.Dir(dir) || dir == filepath.Clean(c.files.Dir) && !isInLandmark {
			return "."
		}
	}
}

func (c *compiler) isWorkspace(dir string) bool {
	return slices.ContainsFunc(landmarks, func(landmark string) bool {
		found, _ := c.files.Glob(dir, landmark)
		return len(found) > 0
	})
}

// child returns the workflow that a subworkflow step names, or nil.
func (c *compiler) child(id manifest.Name) *program.Workflow {
	file, known := c.Code.Workflows[id.Text]
	if !known {
		switch files := c.workflowFiles()[id.Text]; len(files) {
		case 0:
			c.problems.Errorf(id.Pos, "reference", "there is no workflow %q under %s", id.Text, filepath.Join(c.workspace, ".workflows")).
				Suggest(id.Text, slices.Collect(maps.Keys(c.index)))
			return nil
		case 1:
			file = files[0]
		default:
			c.problems.Errorf(id.Pos, "duplicate", "both %s and %s have the id %q", files[0], files[1], id.Text)
			return nil
		}
	}
	if c.files.Abs(file) == c.files.Abs(c.files.Main) {
		file = c.files.Main
	}
	if _, seen := c.compiled[file]; !seen {
		c.compiled[file] = nil
		if m := c.read(file); m != nil {
			c.children[id.Text] = m
			c.workflow(file, m, nil)
		}
	}
	return c.compiled[file]
}

// workflowFiles indexes the workspace's manifests, and those in folders beside the
// main file's. One that is broken matters only if it is called.
func (c *compiler) workflowFiles() map[string][]string {
	if c.index != nil {
		return c.index
	}
	c.index = map[string][]string{}
	siblings, _ := c.files.Glob(filepath.Join(filepath.Dir(c.files.Main), ".."), filepath.Join("*", manifestFile))
	for _, file := range slices.Concat(
		c.files.Find(filepath.Join(c.workspace, ".workflows"), manifestFile),
		c.files.Find(filepath.Join(c.workspace, ".agentproto", "workflows"), manifestFile), siblings,
	) {
		id := filepath.Base(filepath.Dir(c.files.Abs(file)))
		if head, _ := c.files.FrontMatter(file, &diag.List{}); head.Get("id") != nil {
			id = head.Get("id").Text
		}
		if !slices.ContainsFunc(c.index[id], func(known string) bool { return c.files.Abs(known) == c.files.Abs(file) }) {
			c.index[id] = append(c.index[id], file)
		}
	}
	return c.index
}
