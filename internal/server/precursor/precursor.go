// Package precursor answers Precursor's REST API, so that a script written for it
// can be pointed at Baton.
package precursor

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/baton/baton/internal/app/pipelines"
	"github.com/baton/baton/internal/server/rest"
	"github.com/baton/baton/internal/store"
	"github.com/baton/baton/internal/value"
)

type handlers struct {
	desk  *pipelines.Desk
	store *store.Store
}

// Register declares the operations.
func Register(api rest.API, desk *pipelines.Desk, s *store.Store) {
	h := &handlers{desk, s}
	api.Tag = "precursor"
	h.registerRoles(api)
	h.registerSettings(api)
	rest.Stream[Change](api, rest.Op{Route: "GET /api/events", ID: "precursor-events", Summary: "Stream hints that something has changed"}, h.changes)

	api.Before = desk.CheckEnabled
	h.registerWorkflows(api)
	h.registerRuns(api)
	h.registerState(api)
	h.registerTriggers(api)
	h.registerAgents(api)
	h.registerTransfer(api)
}

func op(route, id, summary string) rest.Op {
	return rest.Op{Route: route, ID: "precursor-" + id, Summary: summary}
}

func withStatus(status int, op rest.Op) rest.Op {
	op.Status = status
	return op
}

// ByID names a workflow or a role.
type ByID struct {
	ID int64 `path:"id"`
}

// This API writes null for all that is absent. The three types below do so for
// their zero values.

// A Text is a string that may be absent.
type Text string

// MarshalJSON implements [json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) { return orNull(string(t)) }

// Schema implements [huma.SchemaProvider].
func (Text) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Nullable: true}
}

// An Int is an id or an amount that may be absent.
type Int int64

// MarshalJSON implements [json.Marshaler].
func (n Int) MarshalJSON() ([]byte, error) { return orNull(int64(n)) }

// Schema implements [huma.SchemaProvider].
func (Int) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeInteger, Nullable: true}
}

// A Time is a moment that may be absent.
type Time string

func at(t time.Time) Time {
	if t.IsZero() {
		return ""
	}
	return Time(t.UTC().Format("2006-01-02T15:04:05.000000-07:00"))
}

// MarshalJSON implements [json.Marshaler].
func (t Time) MarshalJSON() ([]byte, error) { return orNull(string(t)) }

// Schema implements [huma.SchemaProvider].
func (Time) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Format: "date-time", Nullable: true}
}

func orNull[T comparable](v T) ([]byte, error) {
	if v == *new(T) {
		return []byte("null"), nil
	}
	return value.Encode(v)
}

// longestSummary bounds the fields that only sum up. An attempt has the whole.
const longestSummary = 2000

// clipped cuts text to a number of characters, the last of which marks the cut.
func clipped(text string, most int) Text {
	if len(text) > most {
		if chars := []rune(text); len(chars) > most {
			return Text(string(chars[:most-1]) + "…")
		}
	}
	return Text(text)
}

// A Change is a hint to fetch something again.
type Change struct {
	Type       string `json:"type" enum:"workflow.changed,agent.changed"`
	WorkflowID Int    `json:"workflow_id"`
	AgentID    Int    `json:"agent_session_id"`
	Status     Text   `json:"status"`
	Name       Text   `json:"name"`
	ClientID   Text   `json:"client_id"`
}

func (h *handlers) changes(context.Context, *rest.None) (rest.Feed, error) {
	return func(ctx context.Context, send func(rest.Event)) {
		changes, stop := h.desk.Listen()
		defer stop()
		send(rest.Event{Name: "ready", Data: rest.None{}})
		for {
			select {
			case <-ctx.Done():
				return
			case c := <-changes:
				name := "workflow.changed"
				if c.Agent != 0 {
					name = "agent.changed"
				}
				send(rest.Event{Name: name, Data: Change{name, Int(c.Workflow), Int(c.Agent), Text(c.Status), Text(c.Name), Text(c.Client)}})
			}
		}
	}, nil
}
