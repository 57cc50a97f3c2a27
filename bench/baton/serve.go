package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"time"

	"github.com/baton/baton/bench/workload"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/server"
)

// Serve implements [workload.Server] with the daemon as users run it, logs included.
func (e *engine) Serve(steps int) error {
	loaded, err := e.load("name: chain\nsteps:\n" + strings.Repeat("- uses: bench.nothing\n", steps))
	if err != nil {
		return err
	}
	config, err := e.LoadConfig("", app.Payer{})
	if err != nil {
		return err
	}
	log, err := os.CreateTemp(e.dir, "log")
	if err != nil {
		return err
	}
	defer log.Close()
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	return server.Serve(ctx, listener, server.Config{
		App: e.App, Config: config, Files: []*app.Loaded{loaded}, Token: workload.Token, MaxBody: server.DefaultMaxBody, Grace: time.Second,
		Log: slog.New(slog.NewTextHandler(log, nil)), Ready: func() { fmt.Println("http://" + listener.Addr().String()) },
	})
}
