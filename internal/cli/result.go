package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/spend"
	"github.com/baton/baton/internal/value"
)

// carry shows an operation that advances a run, and then where the run stands.
func (s *session) carry(ctx context.Context, operation func(app.Watcher) (id string, err error)) error {
	watcher, finish := s.watch(ctx)
	id, err := operation(watcher)
	finish()
	if err != nil {
		return err
	}
	report, err := s.app.Report(context.WithoutCancel(ctx), id)
	if err == nil {
		s.result(report)
	}
	return err
}

// result prints a run that a command has carried, and sets the exit status.
func (s *session) result(r *app.Report) {
	s.exit = exitFor(r.Status)
	if !s.quiet || r.Status != journal.Completed {
		s.err.printf("%s\n", s.err.standing(r))
	}
	if s.json() {
		s.out.json(r)
	} else {
		s.out.outputs(r.Outputs)
	}
}

// outputs prints a lone text as it is, so that it can be piped, and anything
// else by name.
func (s *screen) outputs(v any) {
	outputs, named := v.(map[string]any)
	if !named && v != nil {
		s.printf("%s\n", s.safe(strings.TrimRight(value.Text(v), "\n")))
	}
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		text := strings.TrimRight(value.Text(outputs[name]), "\n")
		if _, isText := outputs[name].(string); !isText || len(outputs) > 1 {
			if strings.Contains(text, "\n") {
				text = "\n" + text
			}
			text = strings.Replace(s.paint(bold, name+":")+" "+strings.ReplaceAll(s.safe(text), "\n", "\n  "), " \n", "\n", 1)
		} else {
			text = s.safe(text)
		}
		s.printf("%s\n", text)
	}
}

// safe is printable on a terminal, and leaves text whole for a program.
func (s *screen) safe(text string) string {
	if s.terminal {
		return printable(text)
	}
	return text
}

func statusStyle(status journal.Status) style {
	switch status {
	case journal.Completed:
		return green
	case journal.Failed:
		return red
	case journal.Running:
		return cyan
	case journal.Skipped:
		return dim
	default:
		return yellow
	}
}

// standing says where a run stands, and what the reader can do next.
func (s *screen) standing(r *app.Report) string {
	text := "run " + r.ID + " " + s.paint(statusStyle(r.Status), string(r.Status))
	if r.DryRun {
		text = "dry run " + s.paint(statusStyle(r.Status), string(r.Status)) + "; nothing was changed or stored"
	} else if r.Status.Ended() {
		text += " after " + roughly(r.Ended.Sub(r.Created))
	}
	if r.Usage.Calls > 0 {
		text += fmt.Sprintf(" (model calls: %d, %s)", r.Usage.Calls, consumed(r.Usage))
	}
	if r.Error != nil && *r.Error != string(r.Status) {
		text += "\n  " + indented(*r.Error, "    ")
	}
	text += s.waits(r)
	switch {
	case r.DryRun:
	case r.Status == journal.Failed:
		text += s.hint("baton logs " + r.ID + "    or    baton retry " + r.ID)
	case r.Status == journal.Paused, r.Status == journal.Interrupted:
		text += s.hint("baton resume " + r.ID)
	}
	return text
}

func (s *screen) waits(r *app.Report) string {
	const most = 20
	var text strings.Builder
	for _, wait := range r.Waits[:min(len(r.Waits), most)] {
		text.WriteString("\n" + s.wait(wait) + s.hint(answerTo(r.ID, wait)))
	}
	if len(r.Waits) > most {
		fmt.Fprintf(&text, "\n  and %d more, which -o json lists", len(r.Waits)-most)
	}
	return text.String()
}

func (s *screen) hint(commands string) string {
	if commands == "" {
		return ""
	}
	return "\n    " + s.paint(cyan, commands)
}

func (s *screen) wait(w app.Wait) string {
	what := waitWords[w.Kind] + indented(w.Prompt, "    ")
	if w.Kind == journal.ForTimer {
		what = "waits for a timer"
	}
	if len(w.Approvers) > 0 {
		what += s.paint(dim, " (for "+printable(strings.Join(w.Approvers, " or "))+")")
	}
	if !w.Until.IsZero() {
		what += s.paint(dim, " (until "+w.Until.Local().Format(time.DateTime)+")")
	}
	lines := []string{"  " + s.paint(bold, string(w.Path)) + " " + what}
	for _, shown := range w.Show {
		text := value.Text(shown)
		if call, ok := shown.(map[string]any); ok && w.Kind == journal.ForPermission {
			text = laidOut(value.Text(call["arguments"])) // the prompt names the tool and its server
		}
		lines = append(lines, indented(text, "    │ "))
	}
	return strings.Join(lines, "\n    │ ")
}

// laidOut puts each member of a JSON text on a line of its own.
func laidOut(text string) string {
	var lines bytes.Buffer
	if json.Indent(&lines, []byte(text), "", "  ") != nil {
		return text
	}
	return lines.String()
}

func answerTo(id string, w app.Wait) string {
	switch w.Kind {
	case journal.ForApproval, journal.ForPermission:
		return fmt.Sprintf("baton approve %s --step %s    (or reject)", id, shellWord(w.Round))
	case journal.ForEvent:
		return fmt.Sprintf("baton signal %s %s", id, shellWord(printable(append(w.Events, w.Prompt)[0])))
	case journal.ForSetup:
		return "baton resume " + id
	case journal.ForInput:
		return "baton resume " + id + " --note TEXT"
	case journal.ForBudget:
		if strings.HasPrefix(w.Prompt, spend.RunBudget) {
			return "baton resume " + id + " --budget USD"
		}
		return "baton resume " + id
	}
	return ""
}

// shellWord quotes text so that a suggested command can be pasted as it stands.
func shellWord(text string) string {
	if text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-./@:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
