// Package rest holds what Baton's two HTTP APIs share: how an operation is
// declared, how it fails, and how it streams.
package rest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// BodyTimeout is how long a client may take to send a body.
const BodyTimeout = time.Minute

// An API is where operations are declared. Its OpenAPI document comes from them.
type API struct {
	huma.API
	Log *slog.Logger
	// Closing ends when the server begins to shut down, and with it every stream.
	Closing context.Context
	MaxBody program.Limit

	// Tag groups the operations in the document.
	Tag string
	// Before, if set, may refuse any of them.
	Before func(context.Context) error
}

// Describe sets up the OpenAPI document on a router.
func Describe(router humago.Mux, version string) huma.API {
	config := huma.DefaultConfig("Baton", version)
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the first would load scripts from afar
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.AllowAdditionalPropertiesByDefault = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Formats = map[string]huma.Format{"application/json": {Marshal: marshal, Unmarshal: unmarshal}}
	return humago.New(router, config)
}

// schemaName keeps the two APIs' names apart.
func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if strings.HasSuffix(t.PkgPath(), "/precursor") || strings.HasSuffix(t.PkgPath(), "/catalog") {
		return "Precursor" + name
	}
	return name
}

func marshal(w io.Writer, v any) error { return json.NewEncoder(w).Encode(v) }

// unmarshal keeps numbers in users' data as they were written. huma first decodes
// each body untyped, to validate it, and for that needs floats.
func unmarshal(data []byte, v any) error {
	if _, validating := v.(*any); validating {
		return json.Unmarshal(data, v)
	}
	return value.Decode(data, v)
}

// An Op declares an operation.
type Op struct {
	// Route is "METHOD /path".
	Route   string
	ID      string
	Summary string
	// Status is that of success, if not the usual one.
	Status int
	// Adjust, if set, has the last word on the declaration.
	Adjust func(*huma.Operation)
}

// None is the input or the output of an operation that has none.
type None = struct{}

// A Reply is an output that is only a body.
type Reply[T any] struct{ Body T }

// Answer declares an operation that gives a body.
func Answer[In, Out any](api API, op Op, handle func(context.Context, *In) (Out, error)) {
	Handle(api, op, func(ctx context.Context, in *In) (*Reply[Out], error) {
		body, err := handle(ctx, in)
		return &Reply[Out]{body}, err
	})
}

// Do declares an operation that gives nothing.
func Do[In any](api API, op Op, handle func(context.Context, *In) error) {
	Handle(api, op, func(ctx context.Context, in *In) (*None, error) { return nil, handle(ctx, in) })
}

// Handle declares an operation of any shape.
func Handle[In, Out any](api API, op Op, handle func(context.Context, *In) (*Out, error)) {
	method, path, _ := strings.Cut(op.Route, " ")
	declared := huma.Operation{
		Method: method, Path: path, OperationID: op.ID, Summary: op.Summary, Tags: []string{api.Tag}, DefaultStatus: op.Status,
		MaxBodyBytes: int64(api.MaxBody.Max), BodyReadTimeout: BodyTimeout, Metadata: map[string]any{limitKey: api.MaxBody},
	}
	if op.Adjust != nil {
		op.Adjust(&declared)
	}
	huma.Register(api.API, declared, func(ctx context.Context, in *In) (out *Out, err error) {
		if api.Before != nil {
			err = api.Before(ctx)
		}
		if err == nil {
			out, err = handle(ctx, in)
		}
		if err == nil {
			return out, nil
		}
		problem := problemOf(err)
		if ctx.Err() != nil {
			problem.status = statusClientGone
		} else if problem.status == http.StatusInternalServerError {
			api.Log.Error("a request failed", "route", op.Route, "error", err)
		}
		return nil, problem
	})
}
