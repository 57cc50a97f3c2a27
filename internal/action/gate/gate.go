// Package gate is the step that passes if a command does, and gives its report.
package gate

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// An Action gives {ok, exitCode, report}, also when it fails.
type Action struct {
	*command.Action
	// Report, if set, is a JSON file that stands in when stdout is not JSON.
	Report string
}

// Label implements [program.Action].
func (a *Action) Label() string { return "gate " + a.Name }

// Resolve implements [program.Action].
func (a *Action) Resolve(s program.Scope) (program.Effect, error) {
	run, err := a.Action.Resolve(s)
	if err != nil {
		return nil, err
	}
	e := &effect{Effect: run, Report: a.Report, limit: a.Limit}
	if dir, _ := a.Workdir(s); a.Report != "" && !filepath.IsAbs(a.Report) {
		if e.Report = filepath.Join(dir, a.Report); !filepath.IsAbs(dir) {
			e.Report = filepath.Join(a.Dir, e.Report)
		}
	}
	return e, nil
}

type effect struct {
	program.Effect `json:"command"`
	Report         string `json:"report"`
	limit          program.Limit
}

func (e *effect) Rehearse() (string, map[string]any) {
	description, _ := e.Effect.Rehearse()
	return description, map[string]any{"ok": true, "exitCode": value.Int(0), "report": nil}
}

func (e *effect) Perform(ctx context.Context, task program.Task) (any, error) {
	ran, err := e.Effect.Perform(ctx, task)
	if ran == nil {
		return nil, err
	}
	report, notJSON := value.Parse(value.Text(value.Get(ran, "stdout")))
	if notJSON != nil {
		report = e.readReport()
	}
	return map[string]any{"ok": err == nil, "exitCode": value.Get(ran, "exit_code"), "report": report}, err
}

// readReport gives nil if there is none to be read. The exit code decides, not the report.
func (e *effect) readReport() any {
	file, err := os.Open(e.Report)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, int64(e.limit.Max)))
	report, err := value.Parse(string(text))
	if err != nil {
		return nil
	}
	return report
}
