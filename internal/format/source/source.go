// Package source gives a compiler its files and variables, and remembers them,
// so that a run can be compiled again exactly as it was.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// envFiles may lie beside the config and the main file. The later one wins.
var envFiles = []string{"conductor.env", "baton.env"}

// TokenVar holds the token of Baton's API. A step that had it could approve its own work.
const TokenVar = "BATON_TOKEN"

// A Set is everything that one program is compiled from. One made by [Open]
// reads the disk and the environment, and fills its fields as it goes. One
// decoded from JSON answers from those fields alone.
type Set struct {
	// Dir is the working directory, against which names are read.
	Dir  string `json:"dir"`
	Main string `json:"main"`
	// Config, if set, is a second file, with what agents are offered.
	Config string              `json:"config,omitempty"`
	Home   string              `json:"home,omitempty"`
	Limits program.Limits      `json:"limits"`
	Files  map[string][]byte   `json:"files"`
	Globs  map[string][]string `json:"globs"`
	Vars   map[string]string   `json:"vars"`
	// Added names the files that are on no disk.
	Added []string `json:"added,omitempty"`
	// Passed names the variables that steps hand on, and that were set.
	Passed map[string]bool `json:"passed,omitempty"`

	live  bool
	trees *sync.Map // a parsed for each name
	// A variable is looked for in these, in this order.
	env, fileVars, fallback map[string]string
}

// Open returns a live set whose main file is main. fallback holds variables for
// which neither env nor an env file has a value.
func Open(dir, main string, limits program.Limits, env, fallback map[string]string) *Set {
	return &Set{
		Dir: dir, Main: filepath.Clean(main), Home: env["HOME"], Limits: limits, live: true, env: env, fallback: fallback,
		Files: map[string][]byte{}, Globs: map[string][]string{}, Vars: map[string]string{}, Passed: map[string]bool{},
	}
}

// Pinned returns a set that answers from what s has read so far, and which any
// number of compilers can share.
func (s *Set) Pinned() *Set {
	pinned := *s
	pinned.live, pinned.env = false, nil
	return &pinned
}

// Reopened returns a live set of the same files, whose variables fall back on those of s.
func (s *Set) Reopened(env map[string]string) *Set {
	now := Open(s.Dir, s.Main, s.Limits, env, s.Vars)
	now.Main, now.Config, now.Home = s.Main, s.Config, s.Home
	for _, name := range s.Added {
		now.Add(name, s.Files[name])
	}
	return now
}

type parsed struct {
	root     *yamldoc.Node
	problems diag.List
}

// Tree returns a file's YAML, or nil if it cannot be read, and adds its mistakes
// to problems. It parses each file once, whoever asks.
func (s *Set) Tree(name string, problems *diag.List) *yamldoc.Node {
	if s.trees == nil {
		s.trees = &sync.Map{}
	}
	known, _ := s.trees.Load(name)
	tree, ok := known.(parsed)
	if !ok {
		if text, err := s.ReadFile(name); err == nil {
			tree.root = yamldoc.Parse(name, text, s.Limits, &tree.problems)
		}
		s.trees.Store(name, tree)
	}
	for _, d := range tree.problems {
		*problems = append(*problems, new(*d))
	}
	return tree.root
}

// WasSet reports whether a variable, whose value stays live, was set at first.
func (s *Set) WasSet(name string) bool {
	if _, set := s.env[name]; set {
		s.Passed[name] = true
	}
	return s.Passed[name]
}

// Abs returns the absolute path of a name.
func (s *Set) Abs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.Dir, name)
}

// ReadFile returns the text of a file, as UTF-8 with "\n" line ends and no byte-order mark.
func (s *Set) ReadFile(name string) ([]byte, error) {
	if text, ok := s.Files[name]; ok {
		return text, nil
	}
	if !s.live {
		return nil, fs.ErrNotExist
	}
	text, err := s.read(name)
	if err == nil {
		s.Files[name] = text
	}
	return text, err
}

func (s *Set) read(name string) (text []byte, err error) {
	file, err := os.Open(s.Abs(name))
	if err == nil {
		defer file.Close()
		limited := io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), int64(s.Limits.FileBytes.Max)+1)
		text, err = io.ReadAll(limited)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err // the caller knows the name that the user wrote
	}
	if len(text) > s.Limits.FileBytes.Max {
		return nil, fmt.Errorf("its size in bytes is over %s", s.Limits.FileBytes)
	}
	return []byte(lineEnds.Replace(string(text))), err
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Add puts a file in the set that is on no disk.
func (s *Set) Add(name string, text []byte) {
	s.Files[name], s.Added = []byte(lineEnds.Replace(strings.TrimPrefix(string(text), "\uFEFF"))), append(s.Added, name)
	slices.Sort(s.Added)
}

// Glob returns the names that match pattern inside the folder dir, in order.
// dir is taken as it is, whatever characters it has.
func (s *Set) Glob(dir, pattern string) ([]string, error) {
	key := filepath.Join(dir, pattern)
	if names, ok := s.Globs[key]; ok || !s.live {
		return names, nil
	}
	paths, err := filepath.Glob(filepath.Join(globEscaper.Replace(s.Abs(dir)), pattern))
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		name, err := filepath.Rel(s.Abs(dir), path)
		if err != nil {
			return nil, err
		}
		s.Globs[key] = append(s.Globs[key], filepath.Join(dir, name))
	}
	return s.Globs[key], nil
}

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

// Var returns a variable of the environment, or of an env file.
func (s *Set) Var(name string) (text string, ok bool, err error) {
	if name == TokenVar {
		return "", false, errors.New("the API's token is never handed to a workflow")
	}
	if text, ok = s.Vars[name]; ok || !s.live {
		return text, ok, nil
	}
	if text, ok = s.env[name]; !ok {
		if err := s.readEnvFiles(); err != nil {
			return "", false, err
		}
		text, ok = s.fileVars[name]
	}
	if !ok {
		text, ok = s.fallback[name]
	}
	if ok {
		s.Vars[name] = text
	}
	return text, ok, nil
}

func (s *Set) readEnvFiles() error {
	if s.fileVars != nil {
		return nil
	}
	vars := map[string]string{}
	var names []string
	for _, file := range []string{cmp.Or(s.Config, s.Main), s.Main} {
		for _, name := range envFiles {
			names = append(names, filepath.Join(filepath.Dir(file), name))
		}
	}
	for _, name := range names {
		text, err := s.read(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		more, err := parseEnv(string(text))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		maps.Copy(vars, more)
	}
	s.fileVars = vars
	return nil
}
