// Package source gives a compiler its files and variables, and remembers them,
// so that a run can be compiled again exactly as it was.
package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/program"
)

// envFiles may lie beside the main file. The later one wins.
var envFiles = []string{"conductor.env", "baton.env"}

// A Set is everything that one program is compiled from. One made by [Open]
// reads the disk and the environment, and fills its fields as it goes. One
// decoded from JSON answers from those fields alone.
type Set struct {
	// Dir is the working directory, against which names are read.
	Dir    string              `json:"dir"`
	Main   string              `json:"main"`
	Limits program.Limits      `json:"limits"`
	Files  map[string][]byte   `json:"files"`
	Globs  map[string][]string `json:"globs"`
	Vars   map[string]string   `json:"vars"`
	// Passed names the variables that steps hand on, and that were set.
	Passed map[string]bool `json:"passed,omitempty"`

	live bool
	// A variable is looked for in these, in this order.
	env, fileVars, fallback map[string]string
}

// Open returns a live set whose main file is main. fallback holds variables for
// which neither env nor an env file has a value.
func Open(dir, main string, limits program.Limits, env, fallback map[string]string) *Set {
	return &Set{
		Dir: dir, Main: filepath.Clean(main), Limits: limits, live: true, env: env, fallback: fallback,
		Files: map[string][]byte{}, Globs: map[string][]string{}, Vars: map[string]string{}, Passed: map[string]bool{},
	}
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

// Var returns a variable of the environment, or of an env file beside the main one.
func (s *Set) Var(name string) (text string, ok bool, err error) {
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
	for _, name := range envFiles {
		name = filepath.Join(filepath.Dir(s.Main), name)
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
