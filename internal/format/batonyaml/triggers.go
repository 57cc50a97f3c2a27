package batonyaml

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
)

// triggers compiles the manual triggers, and returns those that can be run.
func (u *unit) triggers() []*flow {
	entries := u.triggerEntries(u.triggered, map[*yamldoc.Node]bool{})
	named := section{}
	for _, entry := range entries {
		if entry.Key == nil {
			continue
		}
		if first, taken := named[entry.Key.Text]; taken && first.Key == entry.Key && !u.triggered.Is(yamldoc.List) {
			u.problems.Errorf(entry.Key.Pos, "duplicate", "%q lists several triggers, but a manual one needs a name of its own", entry.Key.Text)
		} else if taken {
			u.problems.Errorf(entry.Key.Pos, "duplicate", "two triggers are named %q: this one, and the one at %s", entry.Key.Text, first.Key.Pos)
		}
		named[entry.Key.Text] = entry
	}
	var flows []*flow
	for _, entry := range entries {
		if f := u.trigger(entry, named); f != nil {
			flows = append(flows, f)
		}
	}
	return flows
}

// triggerEntries reads both the list and the map form. Key is the name, or nil.
func (u *unit) triggerEntries(n *yamldoc.Node, seen map[*yamldoc.Node]bool) []yamldoc.Field {
	var entries []yamldoc.Field
	if n.Is(yamldoc.Map) {
		for _, field := range u.fields(n, "triggers") {
			if len(oneOrMore(field.Value)) == 0 {
				u.problems.Errorf(field.Key.Pos, "required", "the trigger %q is empty", field.Key.Text)
			}
			for _, instance := range oneOrMore(field.Value) {
				entries = append(entries, yamldoc.Field{Key: field.Key, Value: instance})
				if name := instance.Get("name"); name != nil && name.Text != field.Key.Text {
					u.problems.Errorf(name.Pos, "key", "this trigger is already named %q by its key", field.Key.Text)
				}
			}
		}
		return entries
	}
	for _, item := range u.items(n, "triggers") {
		patterns := item.Get("imports")
		if patterns == nil {
			entries = append(entries, yamldoc.Field{Key: item.Get("name"), Value: item})
			continue
		}
		u.object(item, only("an import of triggers", "imports"))
		for _, tree := range u.importAll(patterns, false) {
			if !seen[tree] {
				seen[tree] = true
				entries = append(entries, u.triggerEntries(u.unwrap(tree, "triggers"), seen)...)
			}
		}
	}
	return entries
}

func (u *unit) trigger(entry yamldoc.Field, named section) *flow {
	n := u.inherit(named, mended(entry.Value, triggerKeys.known, "inputs extends"), "trigger")
	if !u.object(n, triggerKeys) {
		return nil
	}
	if u.boolean(n.Get("abstract"), "abstract") {
		if on := n.Get("on"); slices.ContainsFunc(oneOrMore(on), func(item *yamldoc.Node) bool { return item.Text == "manual" }) {
			u.problems.Errorf(on.Pos, "trigger", "an abstract trigger cannot be manual").WithHint("set on in the triggers that extend it")
		}
		return nil
	}
	on := n.Get("on")
	if on == nil && entry.Key != nil && (entry.Key.Text == "manual" || strings.Contains(entry.Key.Text, ".")) {
		on = entry.Key
	} else if on == nil {
		u.require(n, "on", "a trigger")
	}
	manual, hooks := u.sources(on)
	if !manual {
		return nil
	}
	for _, key := range []string{"filter", "options"} {
		if field, ok := n.Field(key); ok {
			u.problems.Errorf(field.Key.Pos, "trigger", "a manual trigger has no event, so it takes no %s", key)
		}
	}
	f := u.newFlow(u.text(entry.Key, "name"), n, triggerFlow)
	if entry.Key == nil {
		u.require(n, "name", "a manual trigger")
	}
	f.compile(n, hooks)
	if enabled := n.Get("enabled"); enabled != nil && !u.boolean(enabled, "enabled") {
		return nil
	}
	return f
}

// sources checks on, and returns the hooks that its manual source adds.
func (u *unit) sources(on *yamldoc.Node) (manual bool, hooks *yamldoc.Node) {
	if on != nil && len(oneOrMore(on)) == 0 {
		u.problems.Errorf(on.Pos, "trigger", "on lists no source").WithHint("write on: manual")
	}
	for _, item := range oneOrMore(on) {
		var overrides *yamldoc.Node
		if item.Kind == yamldoc.Map && len(item.Fields) == 1 {
			item, overrides = item.Fields[0].Key, item.Fields[0].Value
		}
		switch source, ok := u.read(item, "a source"); {
		case !ok:
		case strings.Contains(source, "."):
			u.problems.Errorf(item.Pos, "unsupported", "the event %q is not supported: triggers can only be manual", source)
		case source != "manual":
			u.problems.Errorf(item.Pos, "trigger", "unknown source %q", source).Suggest(source, []string{"manual"})
		case manual:
			u.problems.Errorf(item.Pos, "duplicate", "the source manual is listed twice")
		default:
			manual = true
			if !overrides.Is(yamldoc.Null) && u.object(overrides, keySet{what: "the manual source", known: words("hooks"), unsupported: words("filter policy")}) {
				hooks = overrides.Get("hooks")
			}
		}
	}
	return manual, hooks
}
