package tools

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// remote writes a driver for one tool of an SDK server, which wants a key.
func (b *bench) remote(metadata string) *Binding {
	b.Helper()
	server := mcp.NewServer(&mcp.Implementation{Name: "mirror"}, nil)
	add := func(name string, answer func(r *mcp.CallToolRequest) *mcp.CallToolResult) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return answer(r), nil })
	}
	texts := func(first string) []mcp.Content {
		return []mcp.Content{&mcp.TextContent{Text: first}, &mcp.TextContent{Text: "second"}}
	}
	add("structured", func(r *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: texts("first"), StructuredContent: r.Params.Arguments}
	})
	add("json", func(r *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: texts(string(r.Params.Arguments))}
	})
	add("text", func(*mcp.CallToolRequest) *mcp.CallToolResult { return &mcp.CallToolResult{Content: texts("first")} })
	add("broken", func(*mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: texts("no luck"), IsError: true}
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer made-up-key" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	b.Cleanup(web.Close)
	b.Env["KEY"] = "made-up-key"
	b.tool("job")
	b.driver("mirror", "kind: mcp", "transport: http", "auth: {state: {env: [KEY]}}", "network: {egress: [127.0.0.1]}", implements("mcp", metadata),
		"server: {kind: remote, url: '"+web.URL+"', headers: {Authorization: 'Bearer ${secrets.KEY}'}}")
	return b.bind(job())
}

func TestWhatAnMCPToolGives(t *testing.T) {
	for metadata, want := range map[string]string{
		"tool_name: structured, argument_mapping: {a: b}": `{"b":12345678901234567890}`,
		"toolName: json, resultExtract: $.a":              `12345678901234567890`,
		"tool_name: text":                                 `"first"`,
	} {
		t.Run(metadata, func(t *testing.T) {
			b := newBench(t)
			b.gives(b.remote(metadata), `{"a": 12345678901234567890}`, want)
		})
	}
}

func TestHowAnMCPToolFails(t *testing.T) {
	for metadata, want := range map[string]string{
		"tool_name: broken":                    "retry upstream_error: no luck",
		"tool_name: structure":                 `final not_found: "structured"`,
		"tool_name: json, result_extract: $.b": "final upstream_error: nothing at $.b",
	} {
		t.Run(metadata, func(t *testing.T) {
			b := newBench(t)
			bound := b.remote(metadata)
			b.fails(bound, `{}`, want)
			b.fails(bound, `[]`, "final input_invalid: must be an object")
			b.Env["KEY"] = "stale"
			b.fails(bound, `{}`, "final auth_required: 401")
		})
	}
}

func TestAServerThatIsNotOurs(t *testing.T) {
	path := testkit.Need(t, "mcp-server-everything")
	b := newBench(t)
	b.Env["KEY"], b.Env["OTHER"] = "made-up-key", "unasked"
	b.tool("job")
	b.driver("everything", "kind: mcp", "auth: {state: {env: [KEY]}}", implements("mcp", "tool_name: get-env"),
		"server: {kind: binary, path: '"+path+"', args: [stdio], env: {TOKEN: 't-${secrets.KEY}'}}")
	env, err := b.perform(t.Context(), b.bind(job()), `{}`, "key-1")
	if err != nil || value.Get(env, "TOKEN") != "t-made-up-key" || value.Get(env, "KEY") != "made-up-key" || value.Get(env, "OTHER") != nil {
		t.Errorf("got %v, %v", env, err)
	}
}

func TestHowPackagedServersAreStarted(t *testing.T) {
	for server, want := range map[string]string{
		"kind: npm, package: '@a/b@1', args: [x]":          "npx --yes @a/b@1 x",
		"kind: docker, image: a/b, args: [x], env: {M: y}": "docker run --interactive --rm --env KEY --env M a/b x",
	} {
		t.Run(want, func(t *testing.T) {
			b := newBench(t)
			b.tool("job")
			b.driver("packed", "kind: mcp", "auth: {state: {env: [KEY]}}", "server: {"+server+"}", implements("mcp", "tool_name: t"))
			d := b.bind(job(), "lacks the variable KEY").Driver.MCP
			words := []string{d.Program.Path()}
			for _, arg := range d.Args {
				words = append(words, arg.Source)
			}
			if got := strings.Join(words, " "); got != want {
				t.Errorf("it runs %s", got)
			}
		})
	}
}
