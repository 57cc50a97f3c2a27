package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/server"
)

const defaultGrace = 20 * time.Second

type serveOptions struct {
	server.Config
	configFile string
	payer      app.Payer
	noAuth     bool
}

func (s *session) serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:   "serve [FILE...]",
		Short: "Run the daemon, with its HTTP APIs",
		Long: `Run the daemon. It takes up interrupted runs, fires timers and schedules, and
answers Baton's API (/api/v1) and Precursor's (/api), which /openapi.json describes,
and MCP (/mcp). The workflows of the config and of each FILE can be started by name.

A request needs the token in BATON_TOKEN or, if that is not set, the one that is
made in the data directory.`,
		Example: `  baton serve --model anthropic/claude-sonnet-5
  baton serve --config ops.yaml --listen 127.0.0.1:9000
  baton serve examples/*.yaml`,
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: cobra.FixedCompletions(yamlExtensions, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              func(cmd *cobra.Command, files []string) error { return s.serve(cmd.Context(), o, files) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.configFile, "config", "", "the `FILE` with workflows, runtimes, MCP servers and budgets (default "+defaultConfig+", if there is one)")
	flags.StringVar(&o.Address, "listen", "127.0.0.1:8642", "the `ADDRESS` to listen on")
	flags.BoolVar(&o.noAuth, "no-auth", false, "ask for no token; only on loopback")
	flags.StringArrayVar(&o.Hosts, "allow-host", nil, "also answer to this `NAME[:PORT]`, beside localhost and addresses")
	flags.DurationVar(&o.Grace, "grace", defaultGrace, "how long a shutdown waits for the calls and commands in flight")
	flags.BoolVarP(&s.verbose, "verbose", "v", false, "log each request too")
	budgetFlag(cmd, &o.Budget, "park each run when it has spent this many `USD` (default 25)")
	payerFlags(cmd, &o.payer)
	return cmd
}

func (s *session) serve(ctx context.Context, o serveOptions, files []string) (err error) {
	o.App, o.Log, o.Version = s.app, s.logger(), version()
	o.Offer = app.Source{Config: o.configFile, Payer: o.payer}
	if o.Grace < 0 {
		return errors.New("--grace cannot be negative")
	}
	if o.MaxBody, err = server.DefaultMaxBody.Override(s.env); err != nil {
		return err
	}
	if o.Traces, err = wantsTraces(s.env); err != nil {
		return err
	}
	var tokenFile string
	if !o.noAuth {
		if o.Token, tokenFile, err = s.app.Token(ctx); err != nil {
			return err
		}
	}
	if err := s.loadServed(&o, files); err != nil {
		return err
	}
	listener, err := server.Listen(o.Config)
	if err != nil {
		return err
	}
	o.Ready = func() {
		url := "http://" + listener.Addr().String()
		if s.json() {
			s.out.printf("{\"url\":%q}\n", url)
		} else {
			s.out.printf("Baton is serving at %s\n", url)
		}
		if tokenFile != "" {
			o.Log.Info("requests need the token", "file", tokenFile)
		}
		if o.Config.Config.Offer.Base.Runtime == nil {
			o.Log.Warn("no model is named, so agent steps cannot run: pass --model, or give the config runtimes")
		}
	}
	return server.Serve(ctx, listener, o.Config)
}

func (s *session) loadServed(o *serveOptions, files []string) (err error) {
	if o.Config.Config, err = s.app.LoadConfig(o.configFile, o.payer); err != nil {
		return err
	}
	warnings := o.Config.Config.Warnings
	for _, file := range files {
		if isSameFile(file, cmp.Or(o.configFile, defaultConfig)) {
			continue // as in baton serve *.yaml
		}
		loaded, err := s.app.Load(app.Source{File: file, Config: o.configFile, Payer: o.payer})
		if err != nil {
			return err
		}
		o.Files, warnings = append(o.Files, loaded), append(warnings, loaded.Warnings...)
	}
	for _, w := range warnings.Sorted() {
		o.Log.Warn(w.Message, "file", w.File, "line", w.Line, "column", w.Column)
	}
	return nil
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (s *session) logger() *slog.Logger {
	options := &slog.HandlerOptions{}
	if s.verbose {
		options.Level = slog.LevelDebug
	}
	if s.json() {
		return slog.New(slog.NewJSONHandler(s.err.file, options))
	}
	return slog.New(slog.NewTextHandler(s.err.file, options))
}

func wantsTraces(env map[string]string) (bool, error) {
	if env["OTEL_EXPORTER_OTLP_ENDPOINT"]+env["OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"] == "" ||
		strings.EqualFold(env["OTEL_SDK_DISABLED"], "true") || env["OTEL_TRACES_EXPORTER"] == "none" {
		return false, nil
	}
	// The exporter would pass over a bad address, and send to its default one.
	for _, name := range []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT"} {
		if env[name] != "" && !agent.IsBaseURL(env[name]) {
			return false, fmt.Errorf("%s must be a URL that starts with http:// or https://", name)
		}
	}
	for _, name := range []string{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"} {
		if env[name] == "grpc" {
			return false, fmt.Errorf("%s: traces are sent over OTLP/HTTP only", name)
		} else if env[name] != "" {
			break
		}
	}
	if sampler := env["OTEL_TRACES_SAMPLER"]; sampler != "" && !strings.HasSuffix(sampler, "always_on") {
		return false, errors.New("OTEL_TRACES_SAMPLER: every run is traced; sample in the collector")
	}
	return true, nil
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
