package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/store"
)

// control completes a command that acts on one run and then carries it on.
func (s *session) control(cmd *cobra.Command, act func(ctx context.Context, id string, w app.Watcher) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = arguments(1, 1)
	}
	cmd.ValidArgsFunction = s.completeRuns
	cmd.RunE = s.withRun(func(ctx context.Context, id string) error {
		return s.carry(ctx, func(w app.Watcher) (string, error) { return id, act(ctx, id, w) })
	})
	s.progressFlags(cmd)
	return cmd
}

func (s *session) decideCommand(approve bool) *cobra.Command {
	decision := app.Decision{Approve: approve}
	cmd := &cobra.Command{
		Use: "approve RUN", Short: "Approve what a run is waiting on, and carry the run on",
		Example: `  baton approve last
  baton approve last --step sign@2 --note "Checked against the ledger"`,
	}
	if !approve {
		cmd.Use, cmd.Short = "reject RUN", "Reject what a run is waiting on, and carry the run on"
		cmd.Example = `  baton reject last --note "The total is wrong"`
	}
	cmd.Flags().StringVar(&decision.Step, "step", "", "the `PATH` of the approval, if several are open; PATH@N answers only round N")
	cmd.Flags().StringVar(&decision.Note, "note", "", "`TEXT` for the audit log and for later steps, or for an agent that is refused a tool")
	cmd.Flags().StringVar(&decision.Who, "who", "", "the `NAME` to decide under, if not your login name")
	var always bool
	if approve {
		cmd.Flags().BoolVar(&always, "always", false, "let the agent use this tool for the rest of its attempt")
	} else {
		cmd.Flags().StringVar((*string)(&decision.Choice), "action", "", "in a pipeline, the `ACTION` to take in place of on_reject: rework, stop or skip")
	}
	return s.control(cmd, func(ctx context.Context, id string, w app.Watcher) error {
		if decision.Who = cmp.Or(decision.Who, s.who()); always {
			decision.Choice = journal.Always
		}
		if err := s.app.Decide(ctx, id, decision, w); err != nil {
			return fmt.Errorf("%w%s", err, s.otherAnswer(ctx, id))
		}
		return nil
	})
}

// otherAnswer names the command that a run needs, if it waits for no decision.
func (s *session) otherAnswer(ctx context.Context, id string) string {
	r, err := s.app.Report(ctx, id)
	if err != nil || slices.ContainsFunc(r.Waits, func(w app.Wait) bool { return journal.IsDecision(w.Kind) }) {
		return ""
	}
	for _, wait := range r.Waits {
		if command := answerTo(id, wait); command != "" {
			return "; it goes on with " + command
		}
	}
	return ""
}

func (s *session) signalCommand() *cobra.Command {
	var event, object string
	payload := map[string]any{}
	cmd := &cobra.Command{
		Use: "signal RUN EVENT", Short: "Send an event to a run, and carry the run on",
		Long:    "Send an event to a run. If no step is awaiting it yet, it is kept until one does.",
		Example: `  baton signal last invoice.paid --json '{"amount": 120}'`,
		Args:    arguments(2, 2),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if event = args[1]; object != "" {
				payload, err = readObject(object)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&object, "json", "", "the event's payload, as a JSON `OBJECT`")
	return s.control(cmd, func(ctx context.Context, id string, w app.Watcher) error {
		return s.app.Signal(ctx, id, event, payload, w)
	})
}

func (s *session) pauseCommand() *cobra.Command {
	return s.control(&cobra.Command{
		Use: "pause RUN", Short: "Let a run's steps in flight finish, and start no more", Example: "  baton pause last",
	}, func(ctx context.Context, id string, w app.Watcher) error { return s.app.Pause(ctx, id, s.who(), w) })
}

func (s *session) cancelCommand() *cobra.Command {
	return s.control(&cobra.Command{
		Use: "cancel RUN", Short: "End a run, with every process that it started", Example: "  baton cancel last",
		Long: "End a run, with every process that it started, and fire its stop hooks.\nA second cancel ends those hooks too.",
	}, func(ctx context.Context, id string, w app.Watcher) error { return s.app.Cancel(ctx, id, s.who(), w) })
}

func (s *session) resumeCommand() *cobra.Command {
	var with app.Resumption
	cmd := s.control(&cobra.Command{
		Use: "resume [RUN]", Short: "Go on with an interrupted, paused or blocked run",
		Long: `Go on with a run from where it stands. No finished step runs again.

With no RUN, go on with every run that was interrupted or whose deadline has come.`,
		Example: "  baton resume\n  baton resume last\n  baton resume last --budget 50\n  baton resume last --note \"Use the 2026 figures\"",
		Args:    arguments(0, 1),
	}, func(ctx context.Context, id string, w app.Watcher) error {
		with.Who = s.who()
		return s.app.Resume(ctx, id, with, w)
	})
	cmd.Flags().StringVar(&with.Note, "note", "", "`TEXT` that answers or guides the agent")
	cmd.Flags().StringVar(&with.Step, "step", "", "the `PATH` or id of the one step to answer, if several agents have asked")
	budgetFlag(cmd, &with.Budget, "let the run spend this many `USD` in all")
	one := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return one(cmd, args)
		} else if with != (app.Resumption{}) {
			return usageError(cmd, errors.New("--step, --note and --budget need a RUN"))
		}
		return s.resumeAll(cmd.Context())
	}
	return cmd
}

// resumeAll carries the stalled runs side by side, so that one with a long timer
// holds up no other.
func (s *session) resumeAll(ctx context.Context) error {
	ids, err := s.app.Stalled(ctx)
	if err != nil {
		return err
	}
	var screen sync.Mutex
	var runs sync.WaitGroup
	errs := make([]error, len(ids))
	for i, id := range ids {
		runs.Go(func() { errs[i] = s.app.Continue(ctx, id, s.watchAmong(id, &screen)) })
	}
	runs.Wait()

	reports := []*app.Report{}
	for i, id := range ids {
		if _, taken := errors.AsType[*store.OwnedError](errs[i]); taken {
			continue // another process got to it first
		}
		report, err := s.app.Report(context.WithoutCancel(ctx), id)
		if err = errors.Join(errs[i], err); err != nil {
			s.err.printf("%s run %s: %s\n", s.err.paint(red, "baton:"), id, printable(err.Error()))
			s.exit = exitFailed
			continue
		}
		if s.err.printf("%s\n", s.err.standing(report)); !s.json() {
			s.out.outputs(report.Outputs)
		}
		if reports = append(reports, report); s.exit != exitFailed && exitFor(report.Status) != exitCompleted {
			s.exit = exitFor(report.Status)
		}
	}
	if s.json() {
		s.out.json(reports)
	} else if len(ids) == 0 {
		s.err.printf("No run is interrupted.\n")
	}
	return nil
}
