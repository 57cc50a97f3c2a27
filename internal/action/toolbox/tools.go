package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxAlias = 64
	maxPages = 1000
)

var unfit = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// A listError is a fault in a server's list of tools. Its text holds nothing of the server's.
type listError string

func (e listError) Error() string { return "its list of tools " + string(e) }

// listTools returns the server's tools by name, without aliases.
func (s *session) listTools(ctx context.Context) ([]Tool, error) {
	tools := map[string]Tool{}
	cursor, size := "", 0
	for range maxPages {
		page, raw, err := s.listPage(ctx, cursor)
		if err != nil {
			return nil, err
		}
		if size += len(raw); size > s.host.MaxResult {
			return nil, listError(fmt.Sprintf("is over the limit of %d bytes", s.host.MaxResult))
		}
		schemas := schemasIn(raw)
		for _, listed := range page.Tools {
			if listed != nil && listed.Name != "" {
				tools[listed.Name] = s.describe(listed, schemas[listed.Name])
			}
		}
		if cursor = page.NextCursor; cursor == "" {
			return slices.SortedFunc(maps.Values(tools), func(a, b Tool) int { return strings.Compare(a.Name, b.Name) }), nil
		}
	}
	return nil, listError("has no end")
}

func (s *session) listPage(ctx context.Context, cursor string) (*mcp.ListToolsResult, json.RawMessage, error) {
	ctx, x, forget := s.tap.follow(ctx)
	defer forget()
	page, err := s.client.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
	reply := s.tap.outcome(x).reply
	switch {
	case err != nil && reply != nil && reply.objection == nil:
		return nil, nil, listError("is malformed")
	case err != nil:
		return nil, nil, err
	case reply == nil: // the SDK had the page in its cache, so the cursor came round again
		return nil, nil, listError("has no end")
	}
	return page, reply.result, nil
}

// schemasIn returns a page's schemas as they were written, by tool.
func schemasIn(raw json.RawMessage) map[string]json.RawMessage {
	var page struct {
		Tools []struct {
			Name   string          `json:"name"`
			Schema json.RawMessage `json:"inputSchema"`
		} `json:"tools"`
	}
	_ = json.Unmarshal(raw, &page) // the SDK has accepted it
	schemas := map[string]json.RawMessage{}
	for _, tool := range page.Tools {
		schemas[tool.Name] = tool.Schema
	}
	return schemas
}

func (s *session) describe(listed *mcp.Tool, schema json.RawMessage) Tool {
	tool := Tool{
		Server:      s.server.Name,
		Name:        listed.Name,
		Description: listed.Description,
		Schema:      objectSchema(schema),
		BuiltIn:     s.server.Local != nil,
	}
	if hints := listed.Annotations; hints != nil {
		tool.ReadOnly, tool.Idempotent = hints.ReadOnlyHint, hints.IdempotentHint
	}
	return tool
}

// objectSchema gives a schema the type and the properties that model APIs insist on.
func objectSchema(raw json.RawMessage) string {
	var schema map[string]json.RawMessage
	if json.Unmarshal(raw, &schema) != nil || schema == nil {
		schema = map[string]json.RawMessage{}
	}
	schema["type"] = json.RawMessage(`"object"`)
	if !bytes.HasPrefix(schema["properties"], []byte("{")) {
		schema["properties"] = json.RawMessage(`{}`)
	}
	return jsonText(schema)
}

// jsonText writes decoded JSON on one line, leaving < and & readable.
func jsonText[T json.RawMessage | map[string]json.RawMessage](decoded T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(decoded) // it was JSON before
	return strings.ToValidUTF8(strings.TrimSpace(text.String()), "\uFFFD")
}

// assignAliases gives out bare names first, so that no made-up one can displace them.
func assignAliases(tools []Tool) {
	claims := map[string]int{}
	for _, tool := range tools {
		claims[fit(tool.Name, "")]++
	}
	taken := map[string]bool{}
	for i, tool := range tools {
		if bare := fit(tool.Name, ""); !taken[bare] && (tool.BuiltIn || claims[bare] == 1) {
			tools[i].Alias, taken[bare] = bare, true
		}
	}
	for i, tool := range tools {
		if tool.Alias != "" {
			continue
		}
		full := tool.Server + "__" + tool.Name
		alias := fit(full, "")
		for n := 2; taken[alias]; n++ {
			alias = fit(full, "_"+strconv.Itoa(n))
		}
		tools[i].Alias, taken[alias] = alias, true
	}
}

// fit makes a name that every model API accepts, and that ends with suffix.
func fit(name, suffix string) string {
	name = unfit.ReplaceAllString(name, "_")
	return name[:min(len(name), maxAlias-len(suffix))] + suffix
}
