package batonyaml

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
)

// inherit returns an entry of a section with what it takes from the entry that
// it extends. Its own scalars and lists win, and maps are merged key by key. It
// gives nil if the base is unusable: half an entry would only draw false alarms.
func (u *unit) inherit(s section, n *yamldoc.Node, what string, chain ...string) *yamldoc.Node {
	at := n.Get("extends")
	if at == nil {
		return n
	}
	name, ok := u.read(at, "extends")
	base, exists := s[name]
	switch start := slices.Index(chain, name); {
	case !ok, !exists && u.unread:
	case !exists:
		if d := u.problems.Errorf(at.Pos, "extends", "no %s is named %q", what, name); u.advises() {
			d.Suggest(name, keys(s))
		}
	case start >= 0:
		if cycle := chain[start:]; name == slices.Min(cycle) { // each of its members finds it
			u.problems.Errorf(at.Pos, "extends", "extends goes round in a cycle: %s -> %s", strings.Join(cycle, " -> "), name)
		}
	case base.Value.Is(yamldoc.Null): // a runtime that is only named
		return n
	default:
		if inherited := u.inherit(s, base.Value, what, append(chain, name)...); inherited.Is(yamldoc.Map) {
			return mergeFields(without(inherited, "name", "abstract", "default"), n, inheritValue)
		}
	}
	return nil
}

func inheritValue(_ string, base, own *yamldoc.Node) *yamldoc.Node {
	switch {
	case own.Kind == yamldoc.Null, own.Kind == yamldoc.List && len(own.Items) == 0:
		return base
	case base.Kind == yamldoc.Map && own.Kind == yamldoc.Map:
		return mergeFields(base, own, func(_ string, _, own *yamldoc.Node) *yamldoc.Node { return own })
	}
	return own
}

// extendStep returns a step merged over the map that it extends: lists are
// joined, the base's first, and maps are merged deeply.
func (u *unit) extendStep(n *yamldoc.Node) *yamldoc.Node {
	base := n.Get("extends")
	if base == nil {
		return n
	}
	if base.Kind != yamldoc.Map {
		u.problems.Errorf(base.Pos, "extends", "a step extends a map, not %s", base.Describe()).
			WithHint("put the shared keys under a top-level x- key with &name, and write extends: *name")
		return n
	}
	return mergeFields(u.extendStep(base), n, func(key string, base, own *yamldoc.Node) *yamldoc.Node {
		if key == "guidance" && own.Kind != yamldoc.Map {
			return &yamldoc.Node{Kind: yamldoc.List, Pos: own.Pos, Items: slices.Concat(oneOrMore(base), oneOrMore(own))}
		}
		return mergeDocuments(base, own)
	})
}
