package convert

import (
	"slices"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/value"
)

// term resolves a reference, a constant or a mapping where the flow now stands.
func (f *flow) term(v expr.Value) term {
	switch v := v.(type) {
	case *expr.Ref:
		defer f.pointAt(v.Pos)()
		t := f.root(v)
		for _, key := range v.Path {
			t = t.child(key)
		}
		return t
	case expr.Literal:
		return literal{v.Value}
	case expr.List:
		terms := make(list, len(v))
		for i, item := range v {
			terms[i] = f.term(item)
		}
		return terms
	case expr.Object:
		var o object
		for _, m := range v {
			o.members = append(o.members, member{m.Key, f.term(m.Value)})
		}
		return o
	}
	return absent{}
}

func (f *flow) root(ref *expr.Ref) term {
	switch ref.Root {
	case expr.Input:
		return f.input()
	case expr.Steps:
		s := f.steps[ref.Step]
		if s.Kind == manifest.Approval && (len(ref.Path) == 0 || ref.Path[0] == "note") {
			f.differs("a decision without a note has an empty one, where the source has none")
		}
		if s.Kind == manifest.Gate && s.Check.Report == "" && (len(ref.Path) == 0 || ref.Path[0] == "report") {
			f.differs("a gate's report is whatever it printed, where the source has none unless that is JSON, and a key " +
				"that it lacks may still be found: text, or one that is under output, result or outputs")
		}
		return f.outputOf(s)
	case expr.Item:
		return f.item
	case expr.Index:
		return path{keys: []string{"index"}, schema: typed("integer"), sure: true}
	default:
		return noFolder
	}
}

var noFolder = unsayable{"a run of Baton YAML has no scratch folder"}

// outputOf returns the output of a step, as far as it can be seen from here.
func (f *flow) outputOf(s *manifest.Step) term {
	sure, visible := f.scope[s]
	if !visible {
		return absent{}
	}
	return f.outputAt(s, path{keys: []string{f.id(s, "")}, sure: sure})
}

// outputAt returns the output of a step whose outputs in Baton YAML are at p.
func (f *flow) outputAt(s *manifest.Step, p path) term {
	if f.isRefused(s) {
		return path{keys: p.keys, sure: true, vacant: true}
	}
	switch s.Kind {
	case manifest.Tool:
		return f.toolOutput(s, p)
	case manifest.Agent:
		return agentOutput(s, p)
	case manifest.Gate:
		return gateOutput(s, p)
	case manifest.Approval:
		return approvalOutput(s, p)
	case manifest.Suspend:
		p.sure = p.sure && !outlastsTimeout(s)
		payload := p.always("payload", nil)
		return object{of: &p, rest: &payload, members: []member{{"eventName", p.always("event", typed("string"))}, {"eventPayload", payload}}}
	case manifest.Subworkflow:
		return f.child(s).resultAt(p)
	case manifest.Map:
		return f.mapOutput(s, p)
	case manifest.Parallel:
		o := object{of: &p}
		if len(s.Branches) == 1 {
			o.of = nil
		}
		for _, fork := range s.Branches {
			o.members = append(o.members, member{fork.ID.Text, f.listOutput(fork.Steps)})
		}
		return o
	case manifest.Loop, manifest.Group:
		return f.listOutput(s.Steps)
	default:
		return absent{}
	}
}

func approvalOutput(s *manifest.Step, p path) term {
	o := object{of: &p, members: []member{
		{"approved", p.always("approved", typed("boolean"))}, {"who", p.always("who", typed("string"))}, {"note", p.always("note", typed("string"))},
	}}
	if outlastsTimeout(s) {
		lapsed := p.field("failed")
		lapsed.schema = typed("boolean")
		o.members = append(o.members, member{"timedOut", lapsed})
	}
	return o
}

func isAbsent(t term) bool {
	_, ok := t.(absent)
	return ok
}

// isSure reports whether a term cannot be missing.
func isSure(t term) bool {
	switch t := t.(type) {
	case absent:
		return false
	case path:
		return t.sure
	case reply:
		return t.sure
	case items:
		return t.sure
	case object:
		return t.of == nil || t.of.sure
	case filled:
		return t.of == nil
	}
	return true
}

// members returns those that can be there, for an object that is used whole.
func (f *flow) members(o object) []member {
	members := slices.DeleteFunc(slices.Clone(o.members), func(m member) bool { return isAbsent(m.term) })
	if !isSure(o) || slices.ContainsFunc(members, func(m member) bool { return !isSure(m.term) }) {
		f.differs("a field whose value is missing is null, where the source leaves it out")
	}
	if o.rest != nil {
		f.differs("%s is passed on with only the fields that are written here", o.of)
	}
	return members
}

// whole returns the nearest thing to a reply that is used whole.
func (f *flow) whole(r reply) term {
	if o, ok := r.listed(); ok {
		return o
	}
	f.differs("%s is passed on with the outputs that Baton YAML adds to a step's JSON", r.path)
	return r.path
}

// value writes a term for a place that keeps types.
func (f *flow) value(t term) *node {
	switch t := t.(type) {
	case literal:
		return data(t.value, func(s string) *node { return template{{text: s}}.node() })
	case path:
		if !t.keepsType() && !t.vacant && t.kind() != value.String {
			f.differs("%s arrives as text, since only a path of plain names keeps its type", t)
		}
		return action(t.pipeline()).node()
	case input:
		t.of.usesWhole = true
		f.differs("the whole input has null for an input that is not given, where the source leaves it out")
		return f.value(t.path)
	case formula:
		f.differs("%s gives text, and not a number or a boolean", t.of.field(t.name))
		return action(f.calculate(t)).node()
	case reply:
		return f.value(f.whole(t))
	case items:
		f.differs("each item of %s is a map of steps, with the source's value inside", t.path)
		return f.value(t.path)
	case list:
		n := sequence()
		for _, item := range t {
			n.Content = append(n.Content, f.value(item))
		}
		return inline(n)
	case object:
		n := mapping()
		for _, m := range f.members(t) {
			put(n, m.key, f.value(m.term))
		}
		return n
	case unsayable: // a step that reads it is not carried
		f.differs("a value is null here, since %s", t.why)
	}
	return bare(nil)
}
