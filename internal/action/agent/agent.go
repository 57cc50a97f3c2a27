// Package agent has a model do a piece of work, with tools if it is given any.
// The APIs' own SDKs are in its subpackages, so that a program links only those
// that it hands in.
//
// Each model call and each tool call is a recorded part of the step. A step that
// was interrupted, or has waited, runs its conversation again from the start and
// finds each part in the journal until it comes to the first that is missing.
package agent

import (
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/spend"
	"github.com/baton/baton/internal/spend/price"
	"github.com/baton/baton/internal/store"
)

const (
	// DefaultIdle is how long a model or a tool may stay silent before the attempt fails.
	DefaultIdle = 15 * time.Minute
	// DefaultMaxCalls is how many model calls one answer may take before a person is asked.
	DefaultMaxCalls = 100
)

// ErrNoModel is the error of a step for which the user has named nobody to pay.
var ErrNoModel = errors.New("no model is named for this agent step: pass --model PROVIDER/NAME " +
	"(anthropic, openai or ollama), set BATON_MODEL, or give the file a default under runtimes")

// Services are what all the agents of a process share.
type Services struct {
	Store      store.Opener
	connectors map[API]Connector
	treasury   *spend.Treasury
	parked     parking
}

// NewServices returns services, which must be closed.
func NewServices(open store.Opener, connectors map[API]Connector) *Services {
	return &Services{Store: open, connectors: connectors, treasury: spend.NewTreasury(open)}
}

// Release ends the MCP servers that are kept for the waiting steps of a run.
func (s *Services) Release(run string) {
	s.parked.release(func(id program.Identity) bool { return id.Run == run })
}

// Close ends the MCP servers that are kept for waiting steps.
func (s *Services) Close() { s.parked.release(func(program.Identity) bool { return true }) }

// An Agent is a model, with all that it is given and held to.
type Agent struct {
	Services *Services
	// Runtime is nil if the user has named none.
	Runtime *Runtime
	// FallsBack has the runtime's own model stand in for one that its API does not know.
	FallsBack bool

	// System opens the system text. The skills and the memory notes follow it.
	System string
	Skills []Skill
	Memory bool

	Servers     []*toolbox.Server
	Permissions Policy
	// Environ is Baton's own environment, of which a server sees little.
	Environ command.Environ

	Prices price.Table
	// DefaultPrice, if set, is for the models whose price is not known.
	DefaultPrice *price.Price
	// Budgets are those that it shares with others, beside the run's and the runtime's.
	Budgets []*spend.Budget
	// Allowance, if set, is its own budget. Without a meter, each step has one afresh.
	Allowance *spend.Budget

	MaxCalls  int
	MaxTokens int
	Idle      time.Duration
	Limit     program.Limit
}

// Check implements [program.Checker].
func (a *Agent) Check() error {
	switch {
	case a.Runtime == nil:
		return ErrNoModel
	case !IsBaseURL(a.Runtime.BaseURL):
		return fmt.Errorf("the model's base URL %q must start with http:// or https://", a.Runtime.BaseURL)
	case a.Runtime.Lacks != "":
		return &program.Blocked{Reason: "the model needs a key: " + a.Runtime.Lacks}
	case a.Services.connectors[a.Runtime.API] == nil:
		return fmt.Errorf("this program was built without the %s API", a.Runtime.API)
	}
	return nil
}

// A Kit is what an agent is given, as far as that decides what a step does. It
// belongs in the JSON form of an effect.
type Kit struct {
	System  string   `json:"system,omitempty"`
	Skills  []Skill  `json:"skills,omitempty"`
	Memory  bool     `json:"memory,omitempty"`
	Servers []string `json:"servers,omitempty"`
}

// Kit returns what the agent is given.
func (a *Agent) Kit() Kit {
	kit := Kit{System: a.System, Skills: a.Skills, Memory: a.Memory}
	for _, server := range a.Servers {
		kit.Servers = append(kit.Servers, server.Name)
	}
	return kit
}
