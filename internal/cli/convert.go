package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
)

func (s *session) convertCommand() *cobra.Command {
	var (
		from app.Source
		to   string
	)
	cmd := &cobra.Command{
		Use:   "convert FILE",
		Short: "Write a WORKFLOW.md or stages as Baton YAML",
		Long: `Write a WORKFLOW.md or stages as Baton YAML, and report what could not be carried over.
A step that has no counterpart becomes one that fails. The exit status is 0 even then.`,
		Example: `  baton convert .workflows/release/WORKFLOW.md > release.yaml
  baton convert stages.json -o json`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if from.File = args[0]; to != "baton" {
				return fmt.Errorf("cannot convert to %q: the only target is baton", to)
			}
			result, err := s.app.Convert(from)
			if err != nil {
				return err
			}
			if s.err.diagnostics(result.Losses); s.json() {
				s.out.json(result)
			} else {
				s.out.printf("%s", result.YAML)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&to, "to", "baton", "the `FORMAT` to write")
	_ = cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions([]string{"baton"}, cobra.ShellCompDirectiveNoFileComp))
	configFlag(cmd, &from.Config)
	cmd.Flags().StringVar(&from.Model, "model", "", "the `PROVIDER/NAME` to write for agents of that provider which name no model")
	return cmd
}
