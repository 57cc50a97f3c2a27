package rest

import (
	"context"
	"fmt"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/baton/baton/internal/value"
)

const (
	// pingAfter keeps a quiet stream open through proxies.
	pingAfter = 15 * time.Second
	// sendTimeout is how long a client may leave its stream unread.
	sendTimeout = 30 * time.Second
)

// SchemaOf returns a reference to the schema of T.
func SchemaOf[T any](r huma.Registry) *huma.Schema { return r.Schema(reflect.TypeFor[T](), true, "") }

// An Event is one server-sent event. Name and ID may be empty.
type Event struct {
	Name, ID string
	Data     any
}

// A Feed sends events until it has no more, or ctx ends.
type Feed func(ctx context.Context, send func(Event))

// Stream declares an operation that answers with server-sent events, whose data
// is a Data. Unlike huma's own, it can still refuse a request.
func Stream[Data, In any](api API, op Op, open func(context.Context, *In) (Feed, error)) {
	op.Adjust = func(declared *huma.Operation) {
		event := &huma.Schema{Type: huma.TypeObject, Properties: map[string]*huma.Schema{
			"event": {Type: huma.TypeString}, "id": {Type: huma.TypeString},
			"data": {Type: huma.TypeString, Description: "JSON: " + SchemaOf[Data](api.OpenAPI().Components.Schemas).Ref},
		}}
		declared.Responses = map[string]*huma.Response{
			"200":     {Description: "Server-sent events", Content: map[string]*huma.MediaType{"text/event-stream": {Schema: event}}},
			"default": Failure(api),
		}
	}
	Handle(api, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		feed, err := open(ctx, in)
		return &huma.StreamResponse{Body: func(request huma.Context) {
			request.SetHeader("Content-Type", "text/event-stream")
			// A client takes the answer to HEAD as complete, and sends its next request.
			if r, w := humago.Unwrap(request); r.Method != http.MethodHead {
				api.stream(request.Context(), w, feed)
			}
		}}, err
	})
}

// Failure describes a [Problem], for an operation that declares its own responses.
func Failure(api API) *huma.Response {
	schema := SchemaOf[Problem](api.OpenAPI().Components.Schemas)
	return &huma.Response{Description: "Error", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
}

func (api API) stream(ctx context.Context, w http.ResponseWriter, feed Feed) {
	ctx, stop := context.WithCancel(ctx)
	var pinging sync.WaitGroup
	defer pinging.Wait()
	defer stop()
	defer context.AfterFunc(api.Closing, stop)()
	control, quiet := http.NewResponseController(w), time.NewTicker(pingAfter)
	defer quiet.Stop()
	_ = control.Flush() // a send will notice too

	var sending sync.Mutex
	send := func(e Event) {
		sending.Lock()
		defer sending.Unlock()
		quiet.Reset(pingAfter)
		_ = control.SetWriteDeadline(time.Now().Add(sendTimeout))
		if e.Name != "" {
			_, _ = fmt.Fprintf(w, "event: %s\n", e.Name)
		}
		if e.ID != "" {
			_, _ = fmt.Fprintf(w, "id: %s\n", e.ID)
		}
		if _, err := fmt.Fprintf(w, "data: %s\n\n", value.JSON(e.Data)); err != nil || control.Flush() != nil {
			stop()
		}
	}
	pinging.Go(func() {
		for {
			select {
			case <-quiet.C:
				send(Event{Name: "ping", Data: None{}})
			case <-ctx.Done():
				return
			}
		}
	})
	feed(ctx, send)
}
