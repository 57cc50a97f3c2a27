// Package toolbox attaches MCP servers, and calls their tools.
package toolbox

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// DefaultStartTimeout is how long a server has to start and list its tools.
const DefaultStartTimeout = 30 * time.Second

// defaultMaxResult stands in for a [Host.MaxResult] of zero.
const defaultMaxResult = 16 << 20

// A Server says how to reach an MCP server: by Command, at URL, or in Local.
type Server struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL     string
	Headers map[string]string

	// Local is a server that is built into Baton.
	Local *mcp.Server

	// StartTimeout, if set, replaces [DefaultStartTimeout].
	StartTimeout time.Duration
}

// A Host is what servers get from the step that attaches them.
type Host struct {
	// Env is the environment of a server's process, to which its own Env is added.
	// It holds the step's [process.MarkVar].
	Env map[string]string
	// Stderr returns where a server's diagnostics go. It may be nil, or return nil.
	Stderr func(server string) io.Writer
	// MaxResult bounds a message from a server, in bytes. A server that sends a
	// larger one is lost.
	MaxResult int
}

// A Tool is one tool of one server. Its JSON form is stored in the journal.
type Tool struct {
	Server string `json:"server"`
	Name   string `json:"name"`
	// Alias is the name that a model knows it by: one that every API accepts, and
	// that no other tool in the box has.
	Alias       string `json:"alias"`
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of its arguments, as JSON text. It describes an object.
	Schema string `json:"schema"`
	// ReadOnly and Idempotent are the server's own word.
	ReadOnly   bool `json:"read_only,omitempty"`
	Idempotent bool `json:"idempotent,omitempty"`
	BuiltIn    bool `json:"built_in,omitempty"`
}

// A Result is what a tool answered, for the model to read. Its JSON form is
// stored in the journal.
type Result struct {
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
	Failed bool    `json:"failed,omitempty"`
}

// An Image is a PNG, JPEG, GIF or WebP picture in a result.
type Image struct {
	MediaType string `json:"media_type"`
	Base64    string `json:"base64"`
}

// A DownError says that a server cannot be used, and why.
type DownError struct {
	Server string
	Reason string
	// Refused is set if the server is known not to have acted on the call.
	Refused bool
}

func (e *DownError) Error() string { return fmt.Sprintf("the MCP server %q %s", e.Server, e.Reason) }

const signedOut = "is signed out"

// SignedOut reports whether the server turned away the credentials that it was given.
func (e *DownError) SignedOut() bool { return strings.HasPrefix(e.Reason, signedOut) }
