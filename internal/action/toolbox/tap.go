package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressBacklog is how many signs of progress wait for a busy caller. More
// would tell it nothing new.
const progressBacklog = 64

// A tap watches the messages between the SDK and a link, for what the SDK does
// not pass on. It rounds numbers to float64, gives its own failures the type of a
// server's, and does not say whether a failed request had been sent.
type tap struct {
	mcp.Connection
	transport mcp.Transport

	mu     sync.Mutex
	count  int
	open   map[string]*exchange // by progress token
	broken error
}

// An exchange is one request. The tap's lock guards id and outcome.
type exchange struct {
	token    string
	progress chan struct{}
	id       jsonrpc.ID
	outcome  outcome
}

// An outcome is how far a request got.
type outcome struct {
	attempted bool
	sendError error
	reply     *reply
}

type exchangeKey struct{}

func newTap(transport mcp.Transport) *tap {
	return &tap{transport: transport, open: map[string]*exchange{}}
}

// follow tracks the request that is made with the returned context, until forget
// is called, which also cancels it.
func (t *tap) follow(ctx context.Context) (_ context.Context, _ *exchange, forget func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.count++
	x := &exchange{token: "p" + strconv.Itoa(t.count), progress: make(chan struct{}, progressBacklog)}
	t.open[x.token] = x
	ctx, cancel := context.WithCancel(context.WithValue(ctx, exchangeKey{}, x))
	return ctx, x, func() {
		cancel()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.open, x.token)
	}
}

func (t *tap) outcome(x *exchange) outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return x.outcome
}

// readError returns what ended the stream of messages, if it has ended.
func (t *tap) readError() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.broken
}

func (t *tap) Connect(ctx context.Context) (_ mcp.Connection, err error) {
	t.Connection, err = t.transport.Connect(ctx)
	return t, err
}

func (t *tap) Write(ctx context.Context, message jsonrpc.Message) error {
	x, followed := ctx.Value(exchangeKey{}).(*exchange)
	request, isRequest := message.(*jsonrpc.Request)
	if !followed || !isRequest || !request.IsCall() {
		return t.Connection.Write(ctx, message)
	}
	t.mu.Lock()
	x.id, x.outcome.attempted = request.ID, true
	t.mu.Unlock()
	err := t.Connection.Write(ctx, message)
	t.mu.Lock()
	x.outcome.sendError = err
	t.mu.Unlock()
	return err
}

func (t *tap) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := t.Connection.Read(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.broken = err
	switch message := message.(type) {
	case *jsonrpc.Response:
		t.noteReply(message)
	case *jsonrpc.Request:
		t.noteProgress(message)
	}
	return message, err
}

func (t *tap) noteReply(response *jsonrpc.Response) {
	objection, fromServer := errors.AsType[*jsonrpc.Error](response.Error)
	if response.Error != nil && !fromServer {
		return // the SDK made it up, for a stream that broke off
	}
	for _, x := range t.open {
		if x.outcome.attempted && x.id == response.ID {
			x.outcome.reply = &reply{result: response.Result, objection: objection}
		}
	}
}

func (t *tap) noteProgress(request *jsonrpc.Request) {
	var params struct {
		Token string `json:"progressToken"`
	}
	if request.Method != "notifications/progress" || json.Unmarshal(request.Params, &params) != nil {
		return
	}
	if x := t.open[params.Token]; x != nil {
		select {
		case x.progress <- struct{}{}:
		default:
		}
	}
}
