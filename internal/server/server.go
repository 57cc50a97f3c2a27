// Package server is the daemon: it carries runs in the background, and answers
// HTTP. Its handlers only translate; the operations are those of package app.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/server/telemetry"
	"github.com/baton/baton/internal/store"
)

// DefaultMaxBody bounds a request's body, in bytes.
var DefaultMaxBody = program.Limit{Name: "BATON_MAX_REQUEST_BYTES", Max: 25 << 20}

// Config describes a server.
type Config struct {
	App *app.App
	// Config is what stored pipelines are offered. Its workflows and those of Files
	// can be started by name.
	Config *app.Loaded
	Files  []*app.Loaded
	// Offer has the config and the payer of what is started over MCP.
	Offer app.Source
	// Budget, if set, is that of a run whose request has none.
	Budget journal.Money

	// Token is what a request must bear. Without one, the server listens only on loopback.
	Token string
	// Address is the HOST:PORT that it was told to listen on.
	Address string
	// Hosts are the names by which it may be reached, beside that host, localhost and
	// addresses. A page that is served under one of them may call the API.
	Hosts   []string
	MaxBody program.Limit
	// Grace is how long a shutdown waits for requests and effects in flight.
	Grace time.Duration

	Log *slog.Logger
	// Traces sends traces where OpenTelemetry's own variables say.
	Traces  bool
	Version string
	// Ready, if set, is called when requests are being answered.
	Ready func()
}

type server struct {
	Config
	store   *store.Store
	desk    *pipelines.Desk
	metrics *telemetry.Metrics
}

// Listen binds the config's address, unless the server would refuse to work there.
func Listen(config Config) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Address)
	if err != nil || config.Address == "" {
		return nil, fmt.Errorf("cannot listen on %q: %w", config.Address, cmp.Or(err, errors.New("give HOST:PORT")))
	}
	if err := config.checkExposure(address); err != nil {
		return nil, err
	}
	return net.Listen("tcp", address.String())
}

func (c Config) checkExposure(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); c.Token == "" && (!ok || !tcp.IP.IsLoopback()) {
		return fmt.Errorf("without a token the server listens only on loopback, not on %s", address)
	}
	return nil
}

// Serve works until ctx ends, and then shuts down. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	defer listener.Close()
	if err := config.checkExposure(listener.Addr()); err != nil {
		return err
	}
	opened, err := config.App.Store(ctx)
	if err != nil {
		return err
	}
	s := &server{Config: config, store: opened, desk: pipelines.New(config.App, opened, config.Config, config.Log), metrics: telemetry.NewMetrics(opened)}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handler, err := s.handler(ctx)
	if err != nil {
		return err
	}
	observers := []app.Observer{s.desk, s.metrics, telemetry.Logs{Logger: s.Log}}
	if s.Traces {
		traces, err := telemetry.NewTraces(ctx, opened, s.Version, s.Log)
		if err != nil {
			return err
		}
		defer traces.Close()
		observers = append(observers, traces)
	}
	stopRuns, err := s.App.Serve(ctx, app.Serving{Log: s.Log, Observers: observers, Budget: s.Budget})
	if err != nil {
		return err
	}
	return s.run(ctx, listener, handler, stopRuns)
}

func (s *server) run(ctx context.Context, listener net.Listener, handler http.Handler, stopRuns func(context.Context)) error {
	web := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: rest.BodyTimeout, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	ctx, stop := context.WithCancel(ctx)
	var parts sync.WaitGroup
	var failure error
	parts.Go(func() { s.desk.Tend(ctx) })
	parts.Go(func() {
		defer stop()
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			failure = err
		}
	})
	if s.Ready != nil {
		s.Ready()
	}
	<-ctx.Done()

	s.Log.Info("shutting down", "grace", s.Grace.String())
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Grace)
	defer cancel()
	parts.Go(func() { stopRuns(grace) })
	if web.Shutdown(grace) != nil {
		_ = web.Close()
	}
	parts.Wait()
	return failure
}
