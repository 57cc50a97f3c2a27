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
		known: words("name description inputs outputs steps hooks timeout workflows triggers imports settings runtimes policy dry_run"),
		unsupported: words(`connectors hosts vaults stores memory models checks gate pricing callable mcp_servers
			engines packs pack_trust plugin_trust plugins bots relays agent_guidance sandbox code`),
		ignored: words("store update adopt_open_workspaces"),
	}
	triggerKeys = keySet{
		what: "a trigger", known: words("on name description inputs outputs steps hooks timeout enabled extends abstract filter options"),
		unsupported: words("group policy gate repo shadow callable"),
	}
	policyKeys = keySet{
		what: "policy", known: words("max_fan_out"),
		unsupported: words(`concurrency max_attempts_per_head backoff budget quiet_hours ignore pause_label
			rate_limits reply_to_bots shadow guidance agent_authored`),
	}
	runtimeKeys = keySet{
		what: "a runtime", known: words("use base_url api_key api models default extends"),
		unsupported: words("host isolation session budget bin tool command agent home server transport session_model connection headless_mode"),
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
			u.badKey(field.Key, k)
		}
	}
	return true
}

func (u *unit) badKey(key *yamldoc.Node, k keySet) {
	name := key.Text
	switch {
	case slices.Contains(k.unsupported, name):
		u.problems.Errorf(key.Pos, "unsupported", "%q is not supported in %s", name, k.what)
	case slices.Contains(k.ignored, name):
		u.problems.Warnf(key.Pos, "ignored", "%q tunes something that Baton does not have, and is ignored", name)
	case strings.HasPrefix(name, "x-"):
		u.problems.Errorf(key.Pos, "key", "%q is not a key of %s", name, k.what).WithHint("x- keys belong at the top level")
	case slices.Contains(k.known, "continue_on_error") && formWith(name) != nil:
		u.problems.Errorf(key.Pos, "key", "%q is not a key of %s", name, k.what).WithHint("it belongs on %s", formWith(name).keys.what)
	default:
		u.problems.Errorf(key.Pos, "key", "unknown key %q in %s", name, k.what).WithHint("%s", diag.Suggestion(name, k.known))
	}
}
