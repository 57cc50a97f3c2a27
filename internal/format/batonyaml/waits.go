package batonyaml

import (
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// shorthand reads "approval: text" as "approval: {prompt: text}".
func shorthand(n *yamldoc.Node, key string) *yamldoc.Node {
	if n.Kind != yamldoc.Scalar {
		return n
	}
	return n.WithFields([]yamldoc.Field{madeUp(key, n)})
}

func (st *step) approval() {
	st.outputs = object(fields{"approved": aBoolean, "who": aString, "note": aString})
	n := shorthand(st.yaml.Get("approval"), "prompt")
	if !st.object(n, innerKeySet("approval")) {
		return
	}
	onReject := st.choice(n.Get("on_reject"), "on_reject", "stop", "skip", "rework")
	body := &program.Approval{
		Prompt:       st.textExpr(st.require(n, "prompt", "an approval"), st.scope, "prompt"),
		Timeout:      st.duration(n.Get("timeout"), "timeout", 0),
		StopOnReject: onReject != "skip" && onReject != "rework",
	}
	body.Show, _ = st.list(oneOrMore(n.Get("show")), st.scope)
	st.node.Body = body
	if onReject == "rework" {
		st.rework(n)
	} else if field, ok := n.Field("back_to"); ok && (onReject != "" || n.Get("on_reject") == nil) {
		st.problems.Errorf(field.Key.Pos, "key", "back_to has no effect without on_reject: rework")
	}
}

// rework sends a rejection back to an earlier step of the same list.
func (st *step) rework(n *yamldoc.Node) {
	if st.siblings == nil || len(st.siblings.block.Steps) == 0 {
		st.problems.Errorf(n.Get("on_reject").Pos, "form", "rework needs an earlier step in the same list to go back to")
		return
	}
	earlier := st.siblings.block.Steps
	id, named := st.read(n.Get("back_to"), "back_to")
	target := len(earlier) - 1
	for target >= 0 && (named && earlier[target].ID != id || !named && !producesWork(earlier[target])) {
		target--
	}
	if target < 0 && named {
		st.problems.Errorf(n.Get("back_to").Pos, "reference", "%q is not an earlier step of the same list", id).Suggest(id, keys(st.siblings.ids))
	}
	if target < 0 {
		target = len(earlier) - 1
	}
	slot := st.node.Slot
	rejected := &program.Cond{Source: "rejected", Holds: func(s program.Scope) bool { return value.Get(s.Step(slot), "approved") == false }}
	st.node.Next, st.siblings.rework = []program.Jump{{When: rejected, To: target}}, target
}

// producesWork reports whether running a step again could change what is approved.
func producesWork(n *program.Node) bool {
	switch n.Body.(type) {
	case *program.Log, *program.Sleep, *program.Approval, *program.Compute:
		return false
	}
	return true
}

func (st *step) await() {
	st.outputs = object(fields{"event": aString, "payload": nil})
	n := shorthand(st.yaml.Get("await"), "event")
	if !st.object(n, innerKeySet("await")) {
		return
	}
	body := &program.Await{Timeout: st.duration(n.Get("timeout"), "timeout", 0)}
	if at := st.require(n, "event", "await"); st.isText(at, "event") {
		t, _ := st.template(st.expandSettings(at.Text, at), at, st.scope)
		name, literal := t.Literal()
		if body.Event, body.Name = t.Text, name; literal && name == "" && (at.Text == "" || st.problems.Errors() == 0) {
			st.problems.Errorf(at.Pos, "value", "the event has no name")
		}
	}
	st.node.Body = body
}
