package driver

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/value"
)

// A Path picks a part of an answer, as in $.items[0].id. The zero one picks all of it.
type Path struct {
	source string
	moves  []move
}

// A move is one step of a path: to a key or an index, or else to each item.
type move struct {
	key  string
	each bool
	// test, if set, leads from an item to what must equal want.
	test []string
	want any
}

var movePattern = regexp.MustCompile(`^(?:\.([^\s.\[\]*]+)|\[(\d+)\]|\[\*\]|\[\?\(\s*@\.([^\s=\[\]]+)\s*==\s*('[^']*'|"[^"]*"|[\w.+-]+)\s*\)\])`)

// ParsePath reads an extraction path.
func ParsePath(source string) (Path, error) {
	p := Path{source: source}
	rest, rooted := strings.CutPrefix(source, "$")
	if !rooted {
		return p, fmt.Errorf("the path %q must start with $", source)
	}
	for rest != "" {
		match := movePattern.FindStringSubmatch(rest)
		if match == nil {
			return p, fmt.Errorf("a path cannot go on with %q", rest)
		}
		m := move{key: match[1] + match[2], each: match[1]+match[2] == ""}
		if match[3] != "" {
			var err error
			if m.want, err = constant(match[4]); err != nil {
				return p, err
			}
			m.test = strings.Split(match[3], ".")
		}
		p.moves, rest = append(p.moves, m), rest[len(match[0]):]
	}
	return p, nil
}

// MarshalText gives the path as written.
func (p Path) MarshalText() ([]byte, error) { return []byte(cmp.Or(p.source, "$")), nil }

// from gives a list of all matches if the path has [*] or a test, and else the one.
func (p Path) from(answer any) (any, error) {
	found, many := []any{answer}, false
	for _, m := range p.moves {
		next := []any{}
		for _, v := range found {
			next = append(next, m.from(v)...)
		}
		if found = next; len(found) == 0 && !many && !m.each {
			return nil, final(UpstreamError, "the answer has nothing at %s", p.source)
		}
		many = many || m.each
	}
	if many {
		return found, nil
	}
	return found[0], nil
}

func (m move) from(v any) (found []any) {
	if !m.each {
		if child, present := lookUp(v, []string{m.key}); present {
			return []any{child}
		}
		return nil
	}
	items, _ := v.([]any)
	members, _ := v.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(members)) {
		items = append(items, members[key])
	}
	for _, item := range items {
		if m.test == nil || value.JSON(value.Get(item, m.test...)) == value.JSON(m.want) {
			found = append(found, item)
		}
	}
	return found
}
