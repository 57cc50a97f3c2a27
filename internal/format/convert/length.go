package convert

import (
	"fmt"

	"github.com/baton/baton/internal/value"
)

// lengthKey is the one key that the source works out, for a list or text. In a map it is a key like any other.
const lengthKey = "length"

func (p path) length() term {
	switch kind := p.kind(); {
	case kind == value.List, kind == value.String, p.vacant:
		return formula{pipeline: "len " + p.operand(), of: p, name: lengthKey, schema: typed("integer")}
	case kind == value.Any && value.Get(p.schema, "properties", lengthKey) == nil:
		return p.lengthOrKey(p, "json "+p.operand())
	}
	return p.field(lengthKey)
}

// lengthOrKey leaves the choice to the run: the length of counted, if the JSON that
// spelled gives is a list or text, and otherwise the key of p.
func (p path) lengthOrKey(counted path, spelled string) formula {
	key := fmt.Sprintf("(index %s %q)", p.operand(), lengthKey)
	isCounted := fmt.Sprintf("(eq (printf `%%.1s` (%s)) `[` `\"`)", spelled)
	return formula{pipeline: fmt.Sprintf("and (or %s %s) (coalesce %[2]s (len %s))", isCounted, key, counted.operand()), of: p, name: lengthKey}
}

// isUntyped reports whether a formula may give a map's own length, which can be anything, or missing.
func (t formula) isUntyped() bool { return t.schema == nil }
