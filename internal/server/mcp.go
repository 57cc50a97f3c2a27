package server

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/server/assistant"
)

// mcpHandler answers MCP over streamable HTTP. It keeps no sessions, since the tools
// have no state, so no stream holds up a shutdown, and a client goes on after a restart.
func (s *server) mcpHandler() (http.Handler, error) {
	tools, err := assistant.New(assistant.Config{App: s.App, Offer: s.Offer, Secrets: s.Config.Config.Secrets, Version: s.Version})
	if err != nil {
		return nil, err
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: int64(s.MaxBody.Max),
		DisableLocalhostProtection: true, // the guard has checked Host, and knows the names that are allowed
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Content-Type", "application/json") // which the other routes need removed
		handler.ServeHTTP(w, r)
	}), nil
}
