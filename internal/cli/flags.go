package cli

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/spend"
)

func payerFlags(cmd *cobra.Command, payer *app.Payer) {
	cmd.Flags().StringVarP(&payer.Model, "model", "m", "", "the model for agent steps, as `PROVIDER/NAME`: anthropic, openai or ollama (or set BATON_MODEL)")
	cmd.Flags().StringVar(&payer.Runtime, "runtime", "", "the `NAME` under runtimes that agent steps use")
	cmd.MarkFlagsMutuallyExclusive("model", "runtime")
}

func (s *session) progressFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&s.quiet, "quiet", "q", false, "show no progress")
	cmd.Flags().BoolVarP(&s.verbose, "verbose", "v", false, "show what commands and agents print, as they print it")
}

func configFlag(cmd *cobra.Command, config *string) {
	cmd.Flags().StringVar(config, "config", "", "the `FILE` with runtimes, MCP servers and budgets, and in which to find NAME (default "+defaultConfig+", for a NAME or a pipeline)")
}

func budgetFlag(cmd *cobra.Command, budget *journal.Money, usage string) {
	cmd.Flags().Func("budget", usage, func(text string) error {
		amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if *budget = journal.Dollars(amount); err != nil || !(amount <= spend.MostDollars) || *budget <= 0 {
			return errors.New("it must be a number of US dollars above zero, such as 2.50")
		}
		return nil
	})
}
