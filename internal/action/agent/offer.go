package agent

import (
	"cmp"
	"strings"

	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/spend"
)

// An Offer is what a config offers to the agents of any format.
type Offer struct {
	// Base has the default runtime and all the servers and skills, of which an
	// agent keeps those that it is given.
	Base     Agent
	Runtimes map[string]*Runtime
	// Providers are the runtimes that the environment alone makes usable, and Known
	// those of all the providers, usable or not.
	Providers, Known map[string]*Runtime
	// Roles are system prompts, by name.
	Roles map[string]string
}

// Choose returns who answers for a model that is written NAME, or RUNTIME/NAME.
// Known is false if nothing says that the runtime has it.
func (o *Offer) Choose(model string) (runtime *Runtime, name string, known bool) {
	prefix, rest, _ := strings.Cut(model, "/")
	if runtime = o.Runtimes[prefix]; runtime == nil {
		runtime = o.Providers[prefix]
	}
	switch base := o.Base.Runtime; {
	case runtime != nil && rest != "":
		return runtime, rest, true
	case base == nil:
		return nil, model, false
	case model == "" || model == "auto":
		return base, base.Model, true
	default:
		return base, model, model == base.Model
	}
}

// Adapter returns the runtime or the provider that a name stands for, or nil. The
// name may be followed by /MODEL. Otherwise the model is the runtime's own or, for
// the provider that the user has named a model of, that one.
func (o *Offer) Adapter(name string) (runtime *Runtime, model string) {
	name, model, _ = strings.Cut(name, "/")
	if runtime = o.Runtimes[name]; runtime == nil {
		runtime = o.Known[name]
		if base := o.Base.Runtime; runtime != nil && base != nil && base.Endpoint == runtime.Endpoint {
			runtime = base
		}
	}
	if runtime == nil {
		return nil, ""
	}
	return runtime, cmp.Or(model, runtime.Model)
}

// Live are the parts of a program that are not pinned, each under a lasting name:
// what a person must be able to put right for a blocked run to go on.
type Live struct {
	Servers map[string]*toolbox.Server
	Budgets map[string]*spend.Budget
}

// NewLive returns an empty set.
func NewLive() Live { return Live{map[string]*toolbox.Server{}, map[string]*spend.Budget{}} }

// Update gives each part the value that it has now. A budget that is gone no
// longer limits anything; a server that is gone stays as it was.
func (l Live) Update(now Live) {
	for name, server := range l.Servers {
		if newer := now.Servers[name]; newer != nil {
			*server = *newer
		}
	}
	for name, budget := range l.Budgets {
		if newer := now.Budgets[name]; newer != nil {
			*budget = *newer
		} else {
			budget.MaxCost, budget.MaxTokens = 0, 0
		}
	}
}
