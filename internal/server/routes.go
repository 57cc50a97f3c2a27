package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/server/precursor"
	"github.com/baton/baton/internal/server/rest"
	v1 "github.com/baton/baton/internal/server/v1"
)

const healthPath = "/healthz"

// Health says that the server can reach its database.
type Health struct {
	Status string `json:"status" enum:"ok"`
}

func (s *server) handler(closing context.Context) (http.Handler, error) {
	routes := &router{}
	api := rest.API{API: rest.Describe(routes, s.Version), Log: s.Log, Closing: closing, MaxBody: s.MaxBody, Tag: "server"}
	rest.Answer(api, rest.Op{
		Route: "GET " + healthPath, ID: "check-health", Summary: "Check that the server works",
		Adjust: func(op *huma.Operation) { op.Security = []map[string][]string{} },
	}, func(ctx context.Context, _ *rest.None) (Health, error) {
		if _, err := s.store.Runs(ctx, "", 0); err != nil {
			return Health{}, rest.Refuse(http.StatusServiceUnavailable, "the database cannot be read")
		}
		return Health{"ok"}, nil
	})
	routes.guarded.Handle("GET /metrics", s.metrics.Handler())
	tools, err := s.mcpHandler()
	if err != nil {
		return nil, err
	}
	routes.guarded.Handle("POST /mcp", tools)
	precursor.Register(api, s.desk, s.store)
	err = v1.Register(api, s.App, s.desk, s.store, append([]*app.Loaded{s.Config.Config}, s.Files...))
	return s.observed(routes), err
}

// A router has two sets of routes: those that need the token, and those that are
// open. A webhook's path would also clash with others in one [http.ServeMux].
type router struct {
	guarded, open http.ServeMux
}

func isOpen(path string) bool {
	return path == healthPath || strings.HasPrefix(path, precursor.HooksPath)
}

func (r *router) muxFor(path string) *http.ServeMux {
	if isOpen(path) {
		return &r.open
	}
	return &r.guarded
}

func (r *router) HandleFunc(pattern string, handler func(http.ResponseWriter, *http.Request)) {
	_, path, _ := strings.Cut(pattern, " ")
	r.muxFor(path).HandleFunc(pattern, handler)
}

func (r *router) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	mux := r.muxFor(request.URL.Path)
	if _, pattern := mux.Handler(request); pattern == "" {
		w = unrouted{w}
	}
	mux.ServeHTTP(w, request)
}

// unrouted gives a mux's own answers, 404 and 405, the shape of all other failures.
type unrouted struct{ http.ResponseWriter }

func (u unrouted) WriteHeader(status int) {
	rest.Refuse(status, "%s", http.StatusText(status)).Send(u.ResponseWriter)
}

func (unrouted) Write(text []byte) (int, error) { return len(text), nil }

// observed guards, counts and logs each request. It names one by its route, since
// a path may hold a webhook's token.
func (s *server) observed(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began, answer := time.Now(), &recorder{ResponseWriter: w, status: http.StatusOK}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if refusal := s.guard(w, r); refusal != nil {
			s.Log.Warn("refused a request", "from", r.RemoteAddr, "reason", refusal.Error())
			refusal.Send(answer)
		} else {
			// Every body is JSON, whatever curl -d says of it.
			r.Header.Del("Content-Type")
			if client := r.Header.Get("X-Client-Id"); client != "" {
				r = r.WithContext(pipelines.WithClient(r.Context(), client))
			}
			routes.ServeHTTP(answer, r)
		}
		took := time.Since(began)
		s.metrics.Request(r.Pattern, answer.status, took)
		s.Log.Debug("request", "route", r.Pattern, "status", answer.status, "took", took)
	})
}

type recorder struct {
	http.ResponseWriter
	status int
}

func (r *recorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *recorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
