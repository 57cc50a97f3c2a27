package batonyaml

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
)

// document returns a file's top level, merged over those that it imports.
func (u *unit) document(root *yamldoc.Node) *yamldoc.Node {
	own := mended(withoutAnchors(root), documentKeys.known, "inputs outputs settings imports workflows runtimes mcp_servers skills roles")
	u.declareSettings(own, false) // an import's path may use one
	var merged *yamldoc.Node
	for _, imported := range u.importAll(own.Get("imports"), true) {
		if name := imported.Pos.File.Name; !u.imported[name] && u.expect(imported, yamldoc.Map, "an imported file") {
			u.imported[name] = true
			merged = mergeDocuments(merged, u.document(imported))
		}
	}
	merged = mergeDocuments(merged, own)
	u.declareSettings(merged, true)
	return merged
}

func (u *unit) declareSettings(doc *yamldoc.Node, replace bool) {
	for _, field := range u.fields(doc.Get("settings"), "settings") {
		if replace || u.settings[field.Key.Text] == nil {
			u.settings[field.Key.Text] = field.Value
		}
	}
	clear(u.pasted)
}

// mergeDocuments merges maps deeply and joins lists. For the rest, over wins.
func mergeDocuments(base, over *yamldoc.Node) *yamldoc.Node {
	switch {
	case base == nil || over.Tag != "":
		return over
	case base.Kind == yamldoc.List && over.Kind == yamldoc.List:
		return &yamldoc.Node{Kind: yamldoc.List, Pos: over.Pos, Items: slices.Concat(base.Items, over.Items)}
	case base.Kind == yamldoc.Map && over.Kind == yamldoc.Map:
		return mergeFields(base, over, func(_ string, b, o *yamldoc.Node) *yamldoc.Node { return mergeDocuments(b, o) })
	}
	return over
}

// mergeFields joins two maps, and lets merge settle each key that both have.
func mergeFields(base, over *yamldoc.Node, merge func(key string, base, over *yamldoc.Node) *yamldoc.Node) *yamldoc.Node {
	fields := slices.Clone(over.Fields)
	at := make(map[string]int, len(fields))
	for i, field := range fields {
		at[field.Key.Text] = i
	}
	for _, field := range base.Fields {
		if i, both := at[field.Key.Text]; !both {
			fields = append(fields, field)
		} else if fields[i].Value.Tag == "" {
			fields[i].Value = merge(field.Key.Text, field.Value, fields[i].Value)
		}
	}
	return over.WithFields(fields)
}

// importAll loads the files that a list of paths and globs names.
func (u *unit) importAll(patterns *yamldoc.Node, mustMatch bool) []*yamldoc.Node {
	var trees []*yamldoc.Node
	for _, n := range oneOrMore(patterns) {
		for _, name := range u.match(n, mustMatch) {
			if tree := u.load(name, n); tree != nil {
				trees = append(trees, tree)
			} else {
				u.unread = true
			}
		}
	}
	return trees
}

func (u *unit) match(n *yamldoc.Node, mustMatch bool) []string {
	pattern, ok := u.read(n, "an import")
	dir := filepath.Dir(n.Pos.File.Name)
	switch {
	case !ok:
		u.unread = true
		return nil
	case !strings.ContainsAny(pattern, "*?["):
		return []string{beside(dir, pattern)}
	case strings.Contains(pattern, "**"):
		u.problems.Errorf(n.Pos, "import", "** is not allowed: a glob matches one folder").WithHint("list each folder")
		return nil
	case filepath.IsAbs(pattern):
		dir = "/"
	}
	names, err := u.files.Glob(dir, pattern)
	if err != nil {
		u.problems.Errorf(n.Pos, "import", "%q is not a valid glob", pattern).WithHint(`close each "[" with "]"`)
	} else if len(names) == 0 && mustMatch {
		u.problems.Errorf(n.Pos, "import", "no file matches %q", pattern)
		u.unread = true
	}
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == n.Pos.File.Name })
}

func beside(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// A section is the named entries under one top-level key.
type section map[string]yamldoc.Field

func (u *unit) section(key string, n *yamldoc.Node) section {
	s := section{}
	u.collect(s, key, n, map[*yamldoc.Node]bool{})
	return s
}

func (u *unit) collect(s section, key string, n *yamldoc.Node, seen map[*yamldoc.Node]bool) {
	for _, field := range u.fields(n, key) {
		name := field.Key.Text
		if name == "imports" {
			for _, tree := range u.importAll(field.Value, false) {
				if !seen[tree] {
					seen[tree] = true
					u.collect(s, key, u.unwrap(tree, key), seen)
				}
			}
		} else if first, taken := s[name]; taken && first.Key != field.Key {
			u.problems.Errorf(field.Key.Pos, "duplicate", "%q is defined twice under %s: here, and at %s", name, key, first.Key.Pos)
		} else {
			s[name] = yamldoc.Field{Key: field.Key, Value: u.entryBody(field, key)}
		}
	}
}

// unwrap returns the content of a file that holds one section, with or without its key.
func (u *unit) unwrap(tree *yamldoc.Node, key string) *yamldoc.Node {
	tree = withoutAnchors(tree)
	if wrapped := tree.Get(key); wrapped != nil {
		u.object(tree, only("a file imported under "+key, key))
		return wrapped
	}
	return tree
}

// entryBody follows name: {import: file}. It gives nil if the file is unusable.
func (u *unit) entryBody(field yamldoc.Field, key string) *yamldoc.Node {
	path := field.Value.Get("import")
	if path == nil {
		return field.Value
	}
	u.object(field.Value, only("an entry that is imported", "import"))
	name, ok := u.read(path, "import")
	if !ok {
		return nil
	}
	tree := u.load(beside(filepath.Dir(path.Pos.File.Name), name), path)
	if tree == nil {
		return nil
	}
	body := u.unwrap(tree, key)
	if named := body.Get(field.Key.Text); named.Is(yamldoc.Map) && body.Get("steps") == nil && body.Get("use") == nil {
		return named
	}
	return without(body, "name") // a file that can also run alone has its own
}

func without(n *yamldoc.Node, keys ...string) *yamldoc.Node {
	if !n.Is(yamldoc.Map) {
		return n
	}
	return n.WithFields(slices.DeleteFunc(slices.Clone(n.Fields), func(field yamldoc.Field) bool {
		return slices.Contains(keys, field.Key.Text)
	}))
}
