package toolbox

import (
	"context"
	"net"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A local is the link to a server in this process. It is what
// [mcp.NewInMemoryTransports] makes, but with a limit, and ends that can be closed.
type local struct {
	mcp.IOTransport
	pipe net.Conn
}

func openLocal(server *mcp.Server, limit int) (link, error) {
	ours, theirs := net.Pipe()
	// The server's session ends when the pipe does.
	if _, err := server.Connect(context.Background(), &mcp.IOTransport{Reader: theirs, Writer: theirs}, nil); err != nil {
		return nil, err
	}
	return &local{mcp.IOTransport{Reader: ours, Writer: ours, MaxLineLength: limit}, ours}, nil
}

func (*local) agreed(string)                         {}
func (*local) explain(what string, err error) string { return what + ": " + err.Error() }
func (*local) undelivered(error) bool                { return true }
func (l *local) cut()                                { _ = l.pipe.Close() }
