package objective

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

// StateServer is the name of the built-in MCP server that gives a pipeline's state.
const StateServer = "precursor"

type owned struct {
	WorkflowID *int64 `json:"workflow_id,omitempty" jsonschema:"leave this out: only your own workflow can be reached"`
}

func (o owned) workflow() *int64 { return o.WorkflowID }

type keyed struct {
	owned
	Key string `json:"key" jsonschema:"lower-case letters, digits, dots, _ and -"`
}

type valued struct {
	keyed
	Value string `json:"value"`
}

// A stateAnswer is the result of any of the tools. Each sets a few of the fields.
type stateAnswer struct {
	WorkflowID *int64        `json:"workflow_id"`
	Key        string        `json:"key,omitempty"`
	Value      *string       `json:"value,omitempty"`
	Found      *bool         `json:"found,omitempty"`
	Created    *bool         `json:"created,omitempty"`
	Deleted    *bool         `json:"deleted,omitempty"`
	Size       *int          `json:"size,omitempty"`
	Updated    time.Time     `json:"updated_at,omitzero"`
	Keys       []listedEntry `json:"keys,omitzero"`
	Count      *int          `json:"count,omitempty"`
}

type listedEntry struct {
	Key     string    `json:"key"`
	Size    int       `json:"size"`
	Updated time.Time `json:"updated_at"`
}

// schemas saves working out the tools' schemas again for each step.
var schemas = mcp.NewSchemaCache()

// server returns a server that can reach this shelf's scope and no other.
func (s openShelf) server() toolbox.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: StateServer}, &mcp.ServerOptions{SchemaCache: schemas})
	offer(server, s, "workflow_state_list", "List the keys that this workflow keeps between runs, without their values.", false, s.list)
	offer(server, s, "workflow_state_get", "Read a value that this workflow keeps between runs.", false, s.get)
	offer(server, s, "workflow_state_set", "Keep a short text, such as a cursor, for later steps and runs of this workflow.", true, s.set)
	offer(server, s, "workflow_state_delete", "Remove a value that this workflow keeps between runs.", true, s.delete)
	return toolbox.Server{Name: StateServer, Local: server}
}

var errForeign = errors.New("a step can reach only the state of its own workflow: leave workflow_id out")

func offer[In interface{ workflow() *int64 }](server *mcp.Server, s openShelf, name, description string, writes bool, do func(*store.Docs, In) (stateAnswer, error)) {
	access := s.view
	if writes {
		access = s.edit
	}
	tool := &mcp.Tool{Name: name, Description: description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: !writes, IdempotentHint: true}}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		var answer stateAnswer
		err := errForeign
		if id := in.workflow(); id == nil || *id == s.WorkflowID {
			err = access(ctx, func(d *store.Docs) (err error) {
				answer, err = do(d, in)
				return err
			})
		}
		if s.WorkflowID != 0 {
			answer.WorkflowID = &s.WorkflowID
		}
		text := value.JSON(answer)
		if state.IsRefusal(err) || errors.Is(err, errForeign) {
			text = value.JSON(map[string]string{"error": err.Error()})
		} else if err != nil {
			return nil, nil, fmt.Errorf("the state cannot be reached: %w", err)
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
	})
}

func (s openShelf) list(d *store.Docs, _ owned) (stateAnswer, error) {
	entries, err := state.List(d, s.Scope)
	answer := stateAnswer{Keys: []listedEntry{}, Count: new(len(entries))}
	for _, entry := range entries {
		answer.Keys = append(answer.Keys, listedEntry{entry.Key, entry.Size(), entry.Updated})
	}
	return answer, err
}

func (s openShelf) get(d *store.Docs, in keyed) (stateAnswer, error) {
	key, _ := state.Key(in.Key)
	entry, err := state.Get(d, s.Scope, key)
	if entry == nil {
		return stateAnswer{Key: key, Found: new(false)}, err
	}
	return stateAnswer{Key: key, Found: new(true), Value: &entry.Value.Real, Updated: entry.Updated}, nil
}

func (s openShelf) set(d *store.Docs, in valued) (stateAnswer, error) {
	entry, created, err := state.Set(d, s.Scope, in.Key, state.NewText(in.Value, s.mask))
	if err != nil {
		return stateAnswer{}, err
	}
	return stateAnswer{Key: entry.Key, Created: &created, Size: new(entry.Size())}, nil
}

func (s openShelf) delete(d *store.Docs, in keyed) (stateAnswer, error) {
	key, _ := state.Key(in.Key)
	deleted, err := state.Delete(d, s.Scope, key)
	return stateAnswer{Key: key, Deleted: &deleted}, err
}
