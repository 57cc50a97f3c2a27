package server

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/server/assistant"
)

// mcpHandler answers MCP over streamable HTTP. It keeps no sessions, since the tools
// have no state, so a client goes on across a restart.
func (s *server) mcpHandler(closing context.Context) (http.Handler, error) {
	tools, err := assistant.New(assistant.Config{App: s.App, Offer: s.Offer, Secrets: s.Config.Config.Secrets, Version: s.Version})
	if err != nil {
		return nil, err
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: int64(s.MaxBody.Max),
		DisableLocalhostProtection: true, // the guard has checked Host, and knows the names that are allowed
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "subscriptions/listen" { // the one request that never ends by itself
			ctx, stop := context.WithCancel(r.Context())
			defer stop()
			defer context.AfterFunc(closing, stop)()
			r = r.WithContext(ctx)
		}
		r.Header.Set("Content-Type", "application/json")
		handler.ServeHTTP(w, r)
	}), nil
}
