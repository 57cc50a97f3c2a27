package batonyaml

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A keySet lists the keys of one kind of map.
type keySet struct {
	what  string
	known []string
	// unsupported are keys of Conductor's that Baton cannot honour. Ignoring one
	// would change what a workflow does, so it is refused by name.
	unsupported []string
	// ignored are keys that only tune what Baton does not have.
	ignored []string
}

var words = strings.Fields

var (
	workflowKeys = keySet{
		what: "a workflow", known: words("description inputs outputs steps hooks timeout extends"),
		unsupported: words("gate"),
	}
	documentKeys = keySet{
		what:  "the top level",
		known: words("name description inputs outputs steps hooks timeout workflows triggers imports settings runtimes policy dry_run mcp_servers skills roles pricing"),
		unsupported: words(`connectors hosts vaults stores memory models checks gate callable
			engines packs pack_trust plugin_trust plugins bots relays agent_guidance sandbox code`),
		ignored: words("store update adopt_open_workspaces"),
	}
	triggerKeys = keySet{
		what: "a trigger", known: words("on name description inputs outputs steps hooks timeout enabled extends abstract filter options"),
		unsupported: words("group policy gate repo shadow callable"),
	}
	policyKeys = keySet{
		what: "policy", known: words("max_fan_out budget"),
		unsupported: words(`concurrency max_attempts_per_head backoff quiet_hours ignore pause_label
			rate_limits reply_to_bots shadow guidance agent_authored`),
	}
	runtimeKeys = keySet{
		what: "a runtime", known: words("use base_url api_key api models default extends budget"),
		unsupported: words("host isolation session bin tool command agent home server transport session_model connection headless_mode"),
	}
	stepKeys = keySet{
		what: "a step", known: words("id name if timeout retry continue_on_error compensate hooks extends for_each parallel concurrency"),
		unsupported: words("shadow escalate_to host ssh gate"),
	}
)

func only(what, known string) keySet { return keySet{what: what, known: words(known)} }

func (k keySet) plus(other keySet) keySet {
	return keySet{other.what, slices.Concat(k.known, other.known), slices.Concat(k.unsupported, other.unsupported), slices.Concat(k.ignored, other.ignored)}
}

// object reports whether n is a map, and checks its keys.
func (u *unit) object(n *yamldoc.Node, k keySet) bool {
	if !u.expect(n, yamldoc.Map, k.what) {
		return false
	}
	for _, field := range n.Fields {
		if !slices.Contains(k.known, field.Key.Text) && field.Value.Tag != yamldoc.Reset {
			u.badKey(n, field, k)
		}
	}
	return true
}

// mended returns n with a right key beside each misspelling of one of the given
// keys, which define names. The misspelling is reported, and then nothing else is.
func mended(n *yamldoc.Node, known []string, keys string) *yamldoc.Node {
	if !n.Is(yamldoc.Map) {
		return n
	}
	for _, field := range n.Fields {
		if slices.Contains(known, field.Key.Text) {
			continue
		}
		if near, _ := diag.Nearest(field.Key.Text, known); slices.Contains(words(keys), near) && n.Get(near) == nil {
			n = n.WithFields(append(slices.Clone(n.Fields), madeUp(near, field.Value)))
		}
	}
	return n
}

// madeUp returns a field for a value that was written under another key, or none.
func madeUp(key string, value *yamldoc.Node) yamldoc.Field {
	return yamldoc.Field{Key: &yamldoc.Node{Kind: yamldoc.Scalar, Pos: value.Pos, Text: key}, Value: value}
}

// innerKeys are those of the maps inside a step, which are easily indented too little.
var innerKeys = map[string]string{
	"approval": "prompt show on_reject back_to timeout",
	"await":    "event timeout",
	"loop":     "steps until max",
	"retry":    "max backoff while_output_matches interval timeout",
}

func innerKeySet(key string) keySet { return only(key, innerKeys[key]) }

func (u *unit) badKey(n *yamldoc.Node, field yamldoc.Field, k keySet) {
	key, name := field.Key, field.Key.Text
	_, isSlip := diag.Nearest(name, k.known)
	holder := slices.IndexFunc(n.Fields, func(other yamldoc.Field) bool { return slices.Contains(innerKeySet(other.Key.Text).known, name) })
	switch {
	case slices.Contains(k.unsupported, name):
		u.problems.Errorf(key.Pos, "unsupported", "%q is not supported in %s", name, k.what)
	case slices.Contains(k.ignored, name):
		u.problems.Warnf(key.Pos, "ignored", "%q tunes something that Baton does not have, and is ignored", name)
	case strings.HasPrefix(name, "x-"):
		u.problems.Errorf(key.Pos, "key", "%q is not a key of %s", name, k.what).WithHint("x- keys belong at the top level")
	case holder >= 0:
		u.problems.Errorf(key.Pos, "key", "%q is not a key of %s", name, k.what).WithHint("it belongs inside %s", n.Fields[holder].Key.Text)
	case name == "on" && k.what == documentKeys.what:
		u.problems.Errorf(key.Pos, "key", "%q is not a key of %s", name, k.what).WithHint("it belongs on an entry of triggers")
	case !isSlip && field.Value.Kind == yamldoc.Null && field.Value.Text == "" && n.Pos.Line == key.Pos.Line && n.Pos.Column < key.Pos.Column:
		u.problems.Errorf(key.Pos, "key", "unknown key %q in %s", name, k.what).WithHint("inside { }, put quotes around text that has a comma")
	case slices.Contains(k.known, "continue_on_error") && formWith(name) != nil:
		u.problems.Errorf(key.Pos, "key", "%q is not a key of %s", name, k.what).WithHint("it belongs on %s", formWith(name).keys.what)
	default:
		u.problems.Errorf(key.Pos, "key", "unknown key %q in %s", name, k.what).Suggest(name, k.known)
	}
}
