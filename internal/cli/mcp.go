package cli

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/server"
	"github.com/baton/baton/internal/server/assistant"
	"github.com/baton/baton/internal/server/telemetry"
)

func (s *session) mcpCommand() *cobra.Command {
	var offer app.Source
	serving := app.Serving{Host: app.Assistant}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let a coding assistant write and run workflows, over MCP on stdio",
		Long: `Serve MCP on stdin and stdout, for a coding assistant to check, start, follow and
answer workflows. When stdin ends it stops, and its runs go on at the next
baton mcp, baton serve or baton resume.`,
		Example: "  baton mcp --model anthropic/claude-sonnet-5\n  baton mcp --config ops.yaml --budget 5",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			serving.Log = s.logger()
			s.format = "text" // stdout is the protocol's, even for an error
			return s.serveMCP(cmd.Context(), offer, serving)
		},
	}
	cmd.Flags().StringVar(&offer.Config, "config", "", "the `FILE` with runtimes, MCP servers and budgets (default "+defaultConfig+", if there is one)")
	budgetFlag(cmd, &serving.Budget, "park each run when it has spent this many `USD` (default 25)")
	payerFlags(cmd, &offer.Payer)
	return cmd
}

func (s *session) serveMCP(ctx context.Context, offer app.Source, serving app.Serving) error {
	limit, err := server.DefaultMaxBody.Override(s.env)
	if err != nil {
		return err
	}
	config, err := s.app.LoadConfig(offer.Config, offer.Payer)
	if err != nil {
		return err
	}
	tools, err := assistant.New(assistant.Config{App: s.app, Offer: offer, Secrets: config.Secrets, Version: version()})
	if err != nil {
		return err
	}
	serving.Observers = []app.Observer{telemetry.Logs{Logger: serving.Log}}
	stopRuns, err := s.app.Serve(ctx, serving)
	if err != nil {
		return err
	}
	if err = tools.Run(ctx, &mcp.StdioTransport{MaxLineLength: limit.Max}); ctx.Err() != nil {
		err = nil
	}
	// A signal cuts the grace short, since a client that sends one is about to kill.
	grace, cancel := context.WithTimeout(ctx, defaultGrace)
	defer cancel()
	stopRuns(grace)
	return err
}
