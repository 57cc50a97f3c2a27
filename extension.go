package baton

import (
	"slices"
	"time"
)

// An extension is a kind that is not in the published spec.
type extension struct {
	name   string
	render func(*renderer) object
}

func (k extension) fields(r *renderer) object { return k.render(r).with("kind", k.name) }

// An Agent sends a prompt to a model, and waits for the turn to end.
type Agent struct {
	// Prompt may have tags such as {{input.name}} and {{steps.quote.total}}.
	Prompt string
	// Adapter opens a session with a provider, such as "anthropic", or with a runtime of
	// [Config.ConfigFile]. Model is by default the runtime's, or else [Config.Model].
	Adapter, Model string
	// SessionRef, instead, names an earlier agent step, whose session this one continues.
	SessionRef string
	// OutputSchema has the answer parsed as JSON, and asked for again if it does not fit.
	OutputSchema Schema

	// These name a role, MCP servers and skills of [Config.ConfigFile].
	Role          string
	Tools, Skills []string
	// Escalate, if set, lets the agent ask a question, and is how long the run then
	// waits for [Engine.Resume] to answer it.
	Escalate time.Duration
}

// DefineAgent returns an agent step, which needs [Config.Models]. It gives sessionId
// and text or, with an output schema, sessionId and output.
func DefineAgent(id string, a Agent) Step {
	return Step{ID: id, Kind: extension{"agent", func(r *renderer) object {
		if (a.Adapter == "") == (a.SessionRef == "") {
			r.refuse("Adapter", "an agent needs either Adapter or SessionRef")
		}
		o := object{}.with("prompt", a.Prompt).with("adapter", a.Adapter).with("model", a.Model).with("sessionRef", a.SessionRef).
			with("outputSchema", r.schema("OutputSchema", a.OutputSchema)).
			with("harness", object(nil).with("role", a.Role).with("tools", a.Tools).with("skills", a.Skills))
		if a.Escalate != 0 {
			o["policy"] = object{"awaiting": "escalate", "timeoutMs": millis(a.Escalate)}
		}
		return o
	}}}
}

// A Gate runs a command, without a shell, and fails unless that exits with 0.
type Gate struct {
	Command string
	// Each of Args, and Dir, may start with a reference.
	Args []string
	Dir  string
	// Report names a JSON file that is the report, if the command does not print JSON.
	Report string
	// Reprompt names an agent step, whose session is sent the report before each retry.
	Reprompt string
}

// DefineGate returns a gate step, which gives ok, exitCode and report.
func DefineGate(id string, g Gate) Step {
	return Step{ID: id, Kind: extension{"gate", func(*renderer) object {
		return object{}.with("command", g.Command).with("args", g.Args).with("cwd", g.Dir).with("report", g.Report).
			with("on_fail", object(nil).with("reprompt", g.Reprompt))
	}}}
}

// DefineGroup returns a step that runs a list of steps, and gives the last one's output.
func DefineGroup(id string, steps ...Step) Step {
	steps = slices.Clone(steps)
	return Step{ID: id, Kind: extension{"group", func(r *renderer) object { return object{"steps": r.steps(steps)} }}}
}

// DefineTransform returns a step that gives what compute makes of the mapping inputs.
// compute must be quick and have no effects, since it may be called again at any time.
func DefineTransform[In, Out any](id string, inputs any, compute func(In) (Out, error)) Step {
	t := newTransform(id, compute)
	return Step{ID: id, Inputs: inputs, Kind: extension{"transform", func(r *renderer) object {
		r.transforms = append(r.transforms, &transform{step: r.step, function: t.function})
		return object{}
	}}}
}
