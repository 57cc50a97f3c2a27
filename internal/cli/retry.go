package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/journal"
)

func (s *session) retryCommand() *cobra.Command {
	var options app.RetryOptions
	var yes, dryRun bool
	cmd := &cobra.Command{
		Use:   "retry RUN",
		Short: "Start a new run that keeps the finished steps of an ended one",
		Long: `Start a new run that goes on from where an ended one stopped. The old run stays as it is.

A finished step is kept if what it does is unchanged, it was not undone, and
nothing before it runs again. Repeating a finished step needs confirmation.`,
		Example: `  baton retry last
  baton retry last --file fixed.yaml
  baton retry last --from build --yes`,
		Args:              arguments(1, 1),
		ValidArgsFunction: s.completeRuns,
		RunE: s.withRun(func(ctx context.Context, id string) error {
			retry, err := s.app.PlanRetry(ctx, id, options)
			if err != nil {
				return err
			}
			if s.showPlan(retry); dryRun || retry.Loaded.Program.DryRun {
				if s.json() {
					s.out.json(map[string][]journal.Path{"kept": listed(retry.Kept), "next": listed(retry.Next), "repeated": listed(retry.Repeated)})
				}
				return nil
			}
			if err := s.confirmRetry(ctx, retry, yes); err != nil {
				return err
			}
			return s.carry(ctx, func(w app.Watcher) (string, error) { return s.app.StartRetry(ctx, retry, w) })
		}),
	}
	cmd.Flags().StringVar(&options.From, "from", "", "run this `STEP` again, and all that follows it")
	cmd.Flags().StringVar(&options.File, "file", "", "go on with this `FILE` in place of the one that the run pinned")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "repeat finished steps without asking")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would be kept")
	payerFlags(cmd, &options.Payer)
	budgetFlag(cmd, &options.Budget, "park the new run when it has spent this many `USD`")
	s.progressFlags(cmd)
	return cmd
}

func listed(paths []journal.Path) []journal.Path { return append([]journal.Path{}, paths...) }

func (s *session) showPlan(retry *app.Retry) {
	show := func(title string, tone style, paths []journal.Path) {
		if len(paths) > 0 {
			s.err.printf("%s %s\n", s.err.paint(tone, title), diag.Some(paths))
		}
	}
	s.err.diagnostics(retry.Loaded.Warnings)
	show("keeps:", green, retry.Kept)
	show("goes on from:", cyan, retry.Next)
	show("may repeat:", yellow, retry.Repeated)
}

func (s *session) confirmRetry(ctx context.Context, retry *app.Retry, yes bool) error {
	var risk string
	switch {
	case yes:
		return nil
	case retry.Earlier != "":
		risk = fmt.Sprintf("run %s has been retried already, as %s, and this would repeat that run's work", retry.Of, retry.Earlier)
	case len(retry.Repeated) > 0:
		risk = "this may repeat steps that have finished"
	default:
		return nil
	}
	if s.keyboard == nil {
		return errors.New(risk + "; pass --yes to go ahead")
	}
	if s.choose(ctx, strings.ToUpper(risk[:1])+risk[1:]+". Go ahead?", "yes", "no") != "yes" {
		return errors.New("nothing was retried")
	}
	return nil
}
