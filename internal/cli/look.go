package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/value"
)

func (s *session) runsCommand() *cobra.Command {
	var limit int
	cmd := &cobra.Command{
		Use:   "runs [RUN]",
		Short: "List runs, or show one with its steps",
		Example: `  baton runs --limit 5
  baton runs last
  baton runs last -o json | jq .outputs`,
		Args:              arguments(0, 1),
		ValidArgsFunction: s.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			if limit < 1 {
				return errors.New("--limit must be at least 1")
			}
			if len(args) == 0 {
				return s.listRuns(cmd.Context(), limit)
			}
			return s.withRun(s.showRun)(cmd, args)
		},
	}
	cmd.Flags().IntVarP(&limit, "limit", "n", 20, "list at most `N` runs")
	return cmd
}

// withRun makes a command of an operation on the run that its first argument names.
func (s *session) withRun(do func(ctx context.Context, id string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		id, err := s.app.Find(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return do(cmd.Context(), id)
	}
}

func (s *session) listRuns(ctx context.Context, limit int) error {
	runs, err := s.app.Runs(ctx, limit)
	for i := 0; i < len(runs) && err == nil && s.json(); i++ {
		runs[i], err = s.app.Report(ctx, runs[i].ID)
	}
	switch {
	case err != nil:
		return err
	case s.json():
		s.out.json(runs)
	case len(runs) == 0:
		s.err.printf("There are no runs yet. Start one with baton run.\n")
	default:
		rows := [][]string{{"RUN", "WORKFLOW", "STARTED", "TOOK", "STATUS"}}
		for _, r := range runs {
			status := s.out.paint(statusStyle(r.Status), string(r.Status))
			rows = append(rows, []string{r.ID, clipped(r.Workflow, 40), r.Created.Local().Format(time.DateTime), took(r.Created, r.Ended), status})
		}
		s.out.table(rows)
	}
	return nil
}

func (s *session) showRun(ctx context.Context, id string) error {
	r, err := s.app.Report(ctx, id)
	if err != nil {
		return err
	}
	if s.json() {
		s.out.json(r)
		return nil
	}
	s.out.printf("%s, started %s", s.out.paint(bold, printable(r.Workflow)), r.Created.Local().Format(time.DateTime))
	if r.RetryOf != "" {
		s.out.printf(", as a retry of %s", r.RetryOf)
	}
	rows := [][]string{{"STEP", "ATTEMPT", "TOOK", "STATUS"}}
	for _, step := range r.Steps {
		status := s.out.paint(statusStyle(step.Status), string(step.Status))
		if step.Kept {
			status += " (kept)"
		} else if step.Error != "" {
			status += ": " + clipped(step.Error, 80)
		}
		rows = append(rows, []string{string(step.Path), fmt.Sprint(step.Attempt), took(step.Started, step.Ended), status})
	}
	s.out.printf("\n\n")
	s.out.table(rows)
	s.out.printf("\n%s\n", s.out.standing(r))
	s.out.outputs(r.Outputs)
	return nil
}

func took(from, to time.Time) string {
	if to.IsZero() {
		return "-"
	}
	return roughly(to.Sub(from))
}

// table aligns rows. Only the last column may be painted.
func (s *screen) table(rows [][]string) {
	w := tabwriter.NewWriter(s, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush() // the screen keeps the error
}

func (s *session) logsCommand() *cobra.Command {
	var follow, audit bool
	cmd := &cobra.Command{
		Use:   "logs RUN",
		Short: "Show what happened in a run",
		Long: `Show what happened in a run, with all that its commands and agents printed.

With -o json the events are an array or, with --follow, one object to a line.`,
		Example: `  baton logs last
  baton logs last -f
  baton logs last --audit -o json`,
		Args:              arguments(1, 1),
		ValidArgsFunction: s.completeRuns,
		RunE: s.withRun(func(ctx context.Context, id string) error {
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			events := []app.Event{}
			err := s.app.Logs(ctx, id, 0, follow, func(e app.Event) {
				switch {
				case s.out.failed != nil:
					stop()
				case audit && !e.Audit:
				case s.json() && follow:
					s.out.printf("%s\n", value.JSON(e))
				case s.json():
					events = append(events, e)
				default:
					const stamp = "15:04:05.000 "
					line := strings.ReplaceAll(s.out.event(e), "\n", "\n"+strings.Repeat(" ", len(stamp)))
					s.out.printf("%s%s\n", s.out.paint(dim, e.Time.Local().Format(stamp)), line)
				}
			})
			if err == nil && s.json() && !follow {
				s.out.json(events)
			}
			return err
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing until the run ends")
	cmd.Flags().BoolVar(&audit, "audit", false, "show only decisions, skips, failures, hooks, compensations and interruptions")
	return cmd
}
