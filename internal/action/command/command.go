// Package command is the step that runs a program.
package command

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// An Action runs a program with arguments. No shell reads them.
type Action struct {
	Name    string // the program as written
	Argv    []program.Expr[string]
	Env     map[string]program.Expr[string]
	PassEnv []string
	// Needs are those of PassEnv that were set when the run began. The step
	// waits rather than run without one.
	Needs   []string
	Workdir program.Expr[string]
	Stdin   program.Expr[string]

	// Dir is the run's working directory.
	Dir string
	// Environ is Baton's own environment, of which the program sees little.
	Environ Environ
	Limit   program.Limit
}

// Label implements [program.Action].
func (a *Action) Label() string { return "$ " + a.Name }

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	e := &effect{action: a, Argv: make([]string, len(a.Argv)), Env: make(map[string]string, len(a.Env))}
	var firstErr error
	text := func(expr program.Expr[string]) string {
		result, err := expr(s)
		if firstErr == nil {
			firstErr = err
		}
		return result
	}
	for i, word := range a.Argv {
		e.Argv[i] = text(word)
	}
	for name, expr := range a.Env {
		e.Env[name] = text(expr)
	}
	e.Stdin, e.Dir = text(a.Stdin), text(a.Workdir)
	if e.Dir == "~" || strings.HasPrefix(e.Dir, "~/") {
		e.Dir = a.Environ["HOME"] + e.Dir[1:]
	}
	if !filepath.IsAbs(e.Dir) {
		e.Dir = filepath.Join(a.Dir, e.Dir)
	}
	return e, firstErr
}

type effect struct {
	Argv  []string          `json:"argv"`
	Env   map[string]string `json:"env"`
	Dir   string            `json:"dir"`
	Stdin string            `json:"stdin"`

	action *Action
}

func (e *effect) Rehearse() (string, map[string]any) {
	words := make([]string, len(e.Argv))
	for i, word := range e.Argv {
		if words[i] = word; word == "" || strings.ContainsAny(word, " \t\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return "run " + strings.Join(words, " "), outputs("", "", 0)
}

func outputs(stdout, stderr string, exitCode int) map[string]any {
	result := value.FromReply(stdout)
	result["stdout"], result["stderr"], result["exit_code"] = stdout, stderr, value.Int(exitCode)
	return result
}

func mark(run string, path journal.Path) string { return fmt.Sprintf("%s %s", run, path) }

// Reap ends the processes that the commands of a run have left behind, but for
// those of the steps that spare accepts.
func Reap(run string, spare func(journal.Path) bool) {
	process.End(0, func(found string) bool {
		path, ours := strings.CutPrefix(found, mark(run, ""))
		return ours && !spare(journal.Path(path))
	})
}
