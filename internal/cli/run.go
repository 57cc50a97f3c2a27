package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

const defaultConfig = app.DefaultConfig

func (s *session) runCommand() *cobra.Command {
	var (
		config, object, brief, cacheKey string
		inputs                          []string
		payer                           app.Payer
		dryRun                          bool
		budget                          journal.Money
	)
	cmd := &cobra.Command{
		Use:   "run FILE [NAME] | run NAME",
		Short: "Run a workflow",
		Long: `Run a file (Baton YAML, a pipeline, a WORKFLOW.md or stages), or a workflow or manual trigger of a config.

The run goes on in the foreground, through its timers. On a terminal, approvals
are asked in place; elsewhere the command returns, with status 3, when the run
waits for a person, an event or money. If it is killed, baton resume goes on with it.`,
		Example: `  baton run examples/release-notes.yaml --input count=10
  baton run review.yaml --model anthropic/claude-sonnet-5 --brief "Look at the tests"
  baton run pipeline.yaml --model openai/gpt-5 --brief "Q3 churn" --budget 2
  baton run deploy --json '{"regions": ["eu", "us"]}'    # from baton.yaml
  baton run deploy --dry-run`,
		Args:              arguments(1, 2),
		ValidArgsFunction: s.completeEntries(&config),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := app.Request{Brief: brief, Budget: budget}
			file, err := locate(args, config, &request.Name)
			if err != nil {
				return err
			}
			if request.Inputs, request.Typed, err = readInputs(object, inputs, brief); err != nil {
				return err
			}
			loaded, err := s.load(app.Source{File: file, Config: config, Payer: payer, CacheKey: cacheKey})
			if err != nil {
				return err
			}
			if _, err := loaded.Entry(request.Name); err != nil && loaded.Pipeline != nil {
				return fmt.Errorf("a pipeline takes no NAME; to give it a brief, write --brief %s", shellWord(request.Name))
			}
			if dryRun || loaded.Program.DryRun {
				return s.rehearse(cmd, loaded, request)
			}
			return s.carry(cmd.Context(), func(w app.Watcher) (string, error) {
				started, err := s.app.Start(cmd.Context(), loaded, request, w)
				return started.ID, err
			})
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&inputs, "input", "i", nil, "set an input, as `NAME=VALUE`; it is converted to the declared type")
	flags.StringVar(&object, "json", "", "set inputs from a JSON `OBJECT`; --input wins over it")
	flags.StringVar(&brief, "brief", "", "`TEXT` for the run, which templates read as {{.run.input}} and pipelines as {{run.input}}")
	flags.StringVar(&cacheKey, "cache-key", "", "let cacheable steps take over their results from runs with the same `KEY`")
	configFlag(cmd, &config)
	budgetFlag(cmd, &budget, "park the run when it has spent this many `USD` (default 25)")
	flags.BoolVar(&dryRun, "dry-run", false, "show what would happen, without doing or storing anything")
	payerFlags(cmd, &payer)
	s.progressFlags(cmd)
	return cmd
}

func (s *session) load(from app.Source) (*app.Loaded, error) {
	loaded, err := s.app.Load(from)
	if err == nil {
		s.err.diagnostics(loaded.Warnings)
	}
	return loaded, err
}

func (s *session) rehearse(cmd *cobra.Command, loaded *app.Loaded, request app.Request) error {
	s.keyboard = nil
	watcher, finish := s.watch(cmd.Context())
	report, err := s.app.Rehearse(cmd.Context(), loaded, request, watcher)
	finish()
	if err == nil {
		s.result(report)
	}
	return err
}

// locate tells "FILE [NAME]" from "NAME". It sets name, and returns the file.
func locate(args []string, config string, name *string) (string, error) {
	first := args[0]
	isFile := len(args) == 2 || strings.Contains(first, "/") || slices.Contains([]string{".yaml", ".yml", ".json", ".md"}, filepath.Ext(first))
	switch {
	case isFile && len(args) == 2:
		*name = args[1]
		return first, nil
	case isFile:
		return first, nil
	case config != "":
		*name = first
		return config, nil
	case exists(defaultConfig):
		*name = first
		return defaultConfig, nil
	case exists(first):
		return first, nil
	}
	return "", fmt.Errorf("%s is not a file, and there is no %s here in which to look for it", first, defaultConfig)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readInputs(object string, pairs []string, brief string) (inputs map[string]any, typed map[string]string, err error) {
	if !utf8.ValidString(object + strings.Join(pairs, " ") + brief) {
		return nil, nil, errors.New("an input is not UTF-8 text")
	}
	if object != "" {
		if inputs, err = readObject(object); err != nil {
			return nil, nil, err
		}
	}
	typed = map[string]string{}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			return nil, nil, fmt.Errorf("--input takes NAME=VALUE, not %q", pair)
		}
		typed[name] = text
	}
	return inputs, typed, nil
}

func readObject(text string) (map[string]any, error) {
	v, err := value.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("--json is not valid JSON: %w", err)
	}
	object, ok := v.(map[string]any)
	if !ok {
		return nil, errors.New(`--json takes an object, such as '{"name": "value"}'`)
	}
	return object, nil
}
