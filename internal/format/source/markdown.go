package source

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

var frontMatter = regexp.MustCompile(`(?s)^(\s*---[ \t]*\n(?:.*?\n)??)---[ \t]*(?:\n|$)`)

// FrontMatter returns the YAML at the top of a Markdown file, and the text after it.
// It gives nil, and adds to problems, if there is none to be had.
func (s *Set) FrontMatter(name string, problems *diag.List) (head *yamldoc.Node, body string) {
	text, err := s.ReadFile(name)
	if err != nil {
		problems.Errorf(topOf(name, text), "file", "cannot read the file: %v", err)
		return nil, ""
	}
	return ParseFrontMatter(name, text, s.Limits, problems)
}

// ParseFrontMatter is [Set.FrontMatter] for a file that has been read.
func ParseFrontMatter(name string, text []byte, limits program.Limits, problems *diag.List) (head *yamldoc.Node, body string) {
	match := frontMatter.FindSubmatch(text)
	if match == nil {
		problems.Errorf(topOf(name, text), "yaml", "the file does not start with front matter").WithHint("put its YAML between two lines of ---")
		return nil, ""
	}
	return yamldoc.Parse(name, match[1], limits, problems), strings.ToValidUTF8(strings.TrimSpace(string(text[len(match[0]):])), "\uFFFD")
}

func topOf(name string, text []byte) diag.Pos {
	return diag.Pos{File: diag.NewFile(name, string(text)), Line: 1, Column: 1}
}

// Find returns the files of that name at any depth in a folder, in order. A folder
// that is not there has none.
func (s *Set) Find(dir, name string) []string {
	key := filepath.Join(dir, "**", name)
	if s.live && s.Globs[key] == nil {
		s.find(key, dir, name, map[string]bool{})
	}
	return s.Globs[key]
}

// find follows links to folders, as people use to share tools, but no folder twice.
func (s *Set) find(key, dir, name string, seen map[string]bool) {
	target, err := filepath.EvalSymlinks(s.Abs(dir))
	if err != nil || seen[target] {
		return
	}
	seen[target] = true
	entries, _ := os.ReadDir(target) // what cannot be read is reported by whoever misses it
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.Name() == name:
			s.Globs[key] = append(s.Globs[key], path)
		case entry.Name() == "node_modules" || entry.Name() == ".git":
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0:
			s.find(key, path, name, seen)
		}
	}
}
