// Package assistant is Baton as an MCP server, for coding assistants. Its tools are
// agentproto's. They keep nothing: each is a view of ordinary runs, or an operation
// of package app.
package assistant

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/secret"
	"github.com/baton/baton/internal/value"
)

// who is the name in the audit log for what no person is said to have decided.
const who = "mcp"

// Config describes a server.
type Config struct {
	// App must be serving by the time that a tool is called.
	App *app.App
	// Offer has the config and the payer with which files are loaded.
	Offer app.Source
	// Secrets are masked in every reply, as are those of the run that it is about.
	Secrets *secret.Masker
	Version string
}

type handlers struct{ Config }

// A handler gives what a reply holds as JSON. If its arguments do not fit the tool's
// schema, it is told why.
type handler func(ctx context.Context, args map[string]any, misfit error) (any, error)

//go:embed tools.json
var toolsJSON []byte

//go:embed instructions.txt
var instructions string

// New returns a server, for any transport.
func New(config Config) (*mcp.Server, error) {
	h := &handlers{config}
	byName := map[string]handler{
		"workflow_start": taking(h.start), "workflow_run_file": taking(h.runFile), "workflow_validate": taking(h.validate),
		"workflow_status": taking(h.status), "workflow_list": taking(h.list), "workflow_cancel": taking(h.cancel),
		"workflow_escalation_resolve": h.resolve,
	}
	var tools []*mcp.Tool
	if err := value.Decode(toolsJSON, &tools); err != nil {
		return nil, err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "baton", Version: config.Version}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	for _, tool := range tools {
		document, _ := tool.InputSchema.(map[string]any)
		input, err := schema.New(document)
		if err != nil {
			return nil, fmt.Errorf("the schema of %s: %w", tool.Name, err)
		}
		server.AddTool(tool, h.serving(input, byName[tool.Name]))
	}
	return server, nil
}

// serving reads the arguments itself, since the SDK's typed tools round large numbers.
func (h *handlers) serving(input *schema.Schema, handle handler) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args := map[string]any{}
		var misfit error
		if raw := request.Params.Arguments; len(raw) > 0 && value.Decode(raw, &args) != nil {
			misfit = errors.New("the arguments must be an object")
		}
		content, err := handle(ctx, args, cmp.Or(misfit, input.Validate(args)))
		if err != nil {
			content = h.explain(err)
		}
		return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: value.JSON(content)}}}, nil
	}
}

func taking[Args any](handle func(context.Context, Args) (any, error)) handler {
	return func(ctx context.Context, args map[string]any, misfit error) (any, error) {
		if misfit != nil {
			return nil, misfit
		}
		typed, err := value.As[Args](args)
		if err != nil {
			return nil, err
		}
		return handle(ctx, typed)
	}
}

// A refusal is the content of a reply that is an error.
type refusal struct {
	// Reason is a code if there is a Message, and otherwise for people.
	Reason      string    `json:"error"`
	Message     string    `json:"message,omitempty"`
	Diagnostics diag.List `json:"diagnostics,omitempty"`
}

func (r *refusal) Error() string { return r.Reason }

func refuse(code, format string, args ...any) error {
	return &refusal{Reason: code, Message: fmt.Sprintf(format, args...)}
}

func (h *handlers) explain(err error) *refusal {
	if coded, ok := errors.AsType[*refusal](err); ok {
		return &refusal{Reason: coded.Reason, Message: h.Secrets.Text(coded.Message)}
	}
	problems, _ := errors.AsType[diag.List](err)
	return &refusal{Reason: h.Secrets.Text(err.Error()), Diagnostics: problems.Masked(h.Secrets.Text)}
}
