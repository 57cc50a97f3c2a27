package batonyaml

import (
	"strconv"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// hookScopes says what hooks can read at each phase. Those whose scope is nil
// are left for another call.
type hookScopes struct {
	start, done, other *scope
	onStep             bool
}

var hookKeys = stepKeys.plus(only("a hook", "at"))

// hooks compiles hooks. Any step can be one.
func (f *flow) hooks(items []*yamldoc.Node, scopes hookScopes) []program.Hook {
	var hooks []program.Hook
	taken := map[string]bool{}
	for i, n := range items {
		if n = f.extendStep(n); !f.expect(n, yamldoc.Map, "a hook") {
			continue
		}
		at := program.Phase(f.choice(f.require(n, "at", "a hook"), "at", "start", "done", "fail", "stop"))
		s := scopes.other
		switch at {
		case program.AtStart:
			s = scopes.start
		case program.AtDone:
			s = scopes.done
		default:
		}
		if s == nil {
			continue
		}
		inner := f.private(hookScope(s, at, scopes.onStep))
		node, sym := f.step(without(n, "extends"), inner, "hook"+strconv.Itoa(i+1), nil, hookKeys)
		if name := string(at) + " " + node.ID; taken[name] {
			f.problems.Errorf(sym.pos, "duplicate", "two %s hooks have the id %q", at, node.ID)
		} else {
			taken[name] = true
		}
		f.hide(inner.with(node.ID, sym), "it is a hook, and nothing can read a hook's outputs")
		hooks = append(hooks, program.Hook{At: at, Node: node})
	}
	return hooks
}

func hookScope(outer *scope, at program.Phase, onStep bool) *scope {
	s := outer.child()
	hook := fields{"phase": aString, "status": aString, "run_id": aString}
	run := runShape
	if onStep {
		hook["step"] = aString
	} else {
		run = run.with(fields{"reason": aString, "start_sha": aString, "head_sha": aString, "head_short": aString, "pushed": aBoolean})
	}
	if at == program.AtFail || at == "" {
		hook["failure"] = object(fields{"kind": aString, "error": aString, "step": aString, "gave_up": aBoolean, "agent_summary": aString, "diff": aString})
		s.names["error"] = variable(program.VarHook, aString, "failure", "error")
		s.names["failed_step"] = variable(program.VarHook, aString, "failure", "step")
	}
	s.names["hook"], s.names["run"] = variable(program.VarHook, object(hook)), variable(program.VarRun, run)
	return s
}
