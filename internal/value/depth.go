package value

import (
	"fmt"
	"maps"
	"slices"
)

// MaxDepth bounds the nesting of a value that comes from outside. JSON is read to
// 10,000 levels, so a value near that could be stored in a record and never read back.
const MaxDepth = 1000

// ErrTooDeep refuses a value that is nested beyond [MaxDepth].
var ErrTooDeep = fmt.Errorf("it has more than %d levels of nesting", MaxDepth)

// CheckDepth gives [ErrTooDeep] if v is.
func CheckDepth(v any) error {
	if isDeeper(v, MaxDepth) {
		return ErrTooDeep
	}
	return nil
}

func isDeeper(v any, levels int) bool {
	inner, isList := v.([]any)
	if object, isMap := v.(map[string]any); isMap {
		inner = slices.Collect(maps.Values(object))
	} else if !isList {
		return false
	}
	return levels == 0 || slices.ContainsFunc(inner, func(v any) bool { return isDeeper(v, levels-1) })
}
