package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func onEveryLink(t *testing.T, test func(t *testing.T, box *Box, link string)) {
	web := func(options mcp.StreamableHTTPOptions) func(*testing.T) Server {
		return func(t *testing.T) Server {
			server, _ := listen(t, httpHandler(options))
			return server
		}
	}
	for name, server := range map[string]func(*testing.T) Server{
		"local":     func(*testing.T) Server { return Server{Name: "s", Local: newServer()} },
		"stdio":     func(t *testing.T) Server { return stdioServer(t, "s") },
		"stream":    web(mcp.StreamableHTTPOptions{}),
		"json":      web(mcp.StreamableHTTPOptions{JSONResponse: true}),
		"stateless": web(mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true}),
	} {
		t.Run(name, func(t *testing.T) {
			host := newHost(t)
			test(t, attach(t, host, server(t)), name)
		})
	}
}

func TestHealthyServer(t *testing.T) {
	onEveryLink(t, func(t *testing.T, box *Box, link string) {
		if got, want := aliases(box.Tools()), strings.Fields("die echo env flood hang offers spawn work"); !slices.Equal(got, want) {
			t.Fatalf("the tools are %v, want %v", got, want)
		}
		want := Tool{Server: "s", Name: "echo", Alias: "echo", Schema: exactSchema, ReadOnly: true, BuiltIn: link == "local"}
		if got := box.Tools()[1]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		numbers := map[string]any{"a": json.Number("12345678901234567890123"), "b": json.Number("1.10")}
		if got := use(t, box, "echo", numbers); got.Text != `{"a":12345678901234567890123,"b":1.10}` {
			t.Errorf("the numbers came back as %+v", got)
		}
		if got := use(t, box, "offers", nil); got.Text != "false false false" {
			t.Errorf("sampling, roots and elicitation on offer: %+v", got)
		}
		if got := use(t, box, "absent", nil); !got.Failed || !strings.Contains(got.Text, "unknown tool") {
			t.Errorf("an unknown tool gave %+v", got)
		}
		if got, err := box.Call(t.Context(), Tool{Server: "gone", Name: "echo"}, nil, nil); err != nil || !got.Failed {
			t.Errorf("an unknown server gave %+v, %v", got, err)
		}
		heard := 0
		_, err := box.Call(t.Context(), Tool{Server: "s", Name: "work"}, nil, func() { heard++ })
		if err != nil || heard != 2 && link != "json" {
			t.Errorf("heard progress %d times: %v", heard, err)
		}
		if !box.Alive(t.Context()) {
			t.Error("not alive")
		}
		box.Close()
		wantDown(t, try(t, box, "echo"), "is closed", true)
		if box.Alive(t.Context()) {
			t.Error("alive after Close")
		}
	})
}

func TestInterruptedCall(t *testing.T) {
	onEveryLink(t, func(t *testing.T, box *Box, link string) {
		if link == "json" {
			t.Skip("a plain JSON reply has no progress to show that the call has begun")
		}
		stop, hang := errors.New("stop"), Tool{Server: "s", Name: "hang"}
		ctx, cancel := context.WithCancelCause(t.Context())
		defer cancel(nil)
		if _, err := box.Call(ctx, hang, nil, func() { cancel(stop) }); !errors.Is(err, stop) {
			t.Errorf("got %v, want the cause", err)
		}
		if got := use(t, box, "work", nil); got.Text != "done" {
			t.Errorf("the next call gave %+v", got)
		}
	})
}

func TestCloseInMidCall(t *testing.T) {
	box := attach(t, newHost(t), stdioServer(t, "s"))
	_, err := box.Call(t.Context(), Tool{Server: "s", Name: "hang"}, nil, box.Close)
	wantDown(t, err, "was ", false)
}

func TestMessageOverTheLimit(t *testing.T) {
	onEveryLink(t, func(t *testing.T, box *Box, _ string) {
		wantDown(t, try(t, box, "flood"), "sent a message over the limit of 1048576 bytes", false)
	})
}

func TestSeveralServers(t *testing.T) {
	bare := mcp.NewServer(&mcp.Implementation{Name: "bare"}, nil)
	box := attach(t, newHost(t), stdioServer(t, "z"), Server{Name: "bare", Local: bare}, Server{Name: "a", Local: newServer()})
	if got := aliases(box.Tools()); len(got) != 16 || got[0] != "z__die" || got[8] != "die" {
		t.Errorf("the tools are %v", got)
	}
}

func TestAllOrNone(t *testing.T) {
	silent := script("sleep 60")
	silent.Name = "silent"
	_, err := Attach(t.Context(), []Server{stdioServer(t, "good"), silent, script("exit 1")}, newHost(t))
	wantDown(t, err, "did not start: exit status 1", true)

	_, err = Attach(t.Context(), []Server{script(""), script("")}, Host{})
	wantDown(t, err, "is listed twice", true)
}
