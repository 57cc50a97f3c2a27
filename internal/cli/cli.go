// Package cli is the command line. It parses arguments, calls the app, and
// prints: results to stdout, and progress to stderr.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"os/user"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/agent/anthropic"
	"github.com/baton/baton/internal/action/agent/openai"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/process"
)

// The exit statuses.
const (
	exitCompleted = 0
	exitFailed    = 1
	exitRefused   = 2
	exitWaiting   = 3
	exitCancelled = 4
)

func exitFor(status journal.Status) int {
	switch status {
	case journal.Failed:
		return exitFailed
	case journal.Waiting, journal.Paused, journal.Interrupted:
		return exitWaiting
	case journal.Cancelled, journal.Stopped:
		return exitCancelled
	default:
		return exitCompleted
	}
}

// A session is one invocation of the command.
type session struct {
	app      *app.App
	env      map[string]string
	out, err *screen
	keyboard *keyboard // nil unless a person is there to ask

	format         string
	quiet, verbose bool
	exit           int
}

// Main runs the command line in this process, and returns its exit status.
func Main() int {
	// The first signal interrupts the run cleanly; a second has its usual effect.
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup must keep working
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)
	// A reader that goes away, as head does, must not kill a run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	s := &session{env: map[string]string{}}
	for _, variable := range os.Environ() {
		name, text, _ := strings.Cut(variable, "=")
		s.env[name] = text
	}
	if s.env[source.TokenVar] != "" {
		process.Conceal(source.TokenVar)
	}
	s.out, s.err = newScreen(os.Stdout, s.env), newScreen(os.Stderr, s.env)
	s.keyboard = newKeyboard(os.Stdin, s.err)

	dir, err := os.Getwd()
	if err == nil {
		s.app = app.New(app.Config{Dir: dir, Env: s.env, Catalog: pipelines.Catalog{}, Models: map[agent.API]agent.Connector{
			agent.Messages: anthropic.Connect, agent.Responses: openai.ConnectResponses, agent.Chat: openai.ConnectChat,
		}})
		err = errors.Join(s.root().ExecuteContext(ctx), s.app.Close())
	}
	if err != nil {
		s.fail(err)
	}
	if s.out.failed != nil && !errors.Is(s.out.failed, syscall.EPIPE) {
		s.err.printf("baton: %v\n", s.out.failed)
		return max(s.exit, exitFailed)
	}
	return s.exit
}

func (s *session) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "baton",
		Short: "Run agents, commands and approvals as workflows that never lose finished work",
		Long: `Baton runs agents, commands and approvals as workflows that never lose finished work.

Exit status: 0 completed, 1 failed, 2 bad usage, bad file or refused request,
3 waiting, paused or interrupted, 4 cancelled or stopped.

Wherever RUN is asked for, give a run's id, the start of it, or "last".`,
		Example: `  baton run examples/release-notes.yaml
  baton run examples/release-notes.yaml --model ollama/qwen3
  baton runs
  baton resume`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if s.format != "text" && s.format != "json" {
				return fmt.Errorf("--output must be text or json, not %q", s.format)
			}
			return nil
		},
	}
	root.PersistentFlags().StringVarP(&s.format, "output", "o", "text", "print results as `text` or json")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// -o may come after the flag that stopped the parsing.
		cmd.Flags().ParseErrorsAllowlist.UnknownFlags = true
		_ = cmd.Flags().Parse(os.Args[1:])
		return usageError(cmd, err)
	})

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Workflows:", []*cobra.Command{s.runCommand(), s.validateCommand(), s.graphCommand(), s.convertCommand()}},
		{"Look at runs:", []*cobra.Command{s.runsCommand(), s.logsCommand()}},
		{"Answer a run:", []*cobra.Command{s.decideCommand(true), s.decideCommand(false), s.signalCommand()}},
		{"Control a run:", []*cobra.Command{s.pauseCommand(), s.resumeCommand(), s.cancelCommand(), s.retryCommand()}},
		{"Keep running:", []*cobra.Command{s.serveCommand(), s.mcpCommand(), s.memoryCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nSee %s --help", err, cmd.UseLine(), cmd.CommandPath())
}

// arguments accepts from least to most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return usageError(cmd, errors.New("an argument is missing"))
		} else if len(args) > most {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}

func (s *session) json() bool { return s.format == "json" }

// fail reports an error, and sets the exit status.
func (s *session) fail(err error) {
	s.exit = exitRefused
	if _, storage := errors.AsType[*app.StorageError](err); storage {
		s.exit = exitFailed
	}
	problems, inFile := errors.AsType[diag.List](err)
	if inFile {
		s.err.diagnostics(problems)
	} else {
		s.err.printf("%s %s\n", s.err.paint(red, "baton:"), printable(err.Error()))
	}
	if s.json() {
		s.out.json(struct {
			Error       string    `json:"error"`
			Diagnostics diag.List `json:"diagnostics,omitempty"`
		}{err.Error(), problems})
	}
}

// who names the person at the keyboard, for the audit log.
func (s *session) who() string {
	if name := cmp.Or(s.env["USER"], s.env["LOGNAME"]); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return fmt.Sprintf("uid %d", os.Getuid())
}
