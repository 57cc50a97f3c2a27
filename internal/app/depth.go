package app

import (
	"maps"
	"slices"
)

// deepest bounds the nesting of what a run is sent. JSON is read to 10,000 levels
// and a journal adds its own, so a record could be written and never read again.
const deepest = 1000

func checkDepth(what string, v any) error {
	if isDeeper(v, deepest) {
		return refuse(Invalid, "%s has more than %d levels of nesting", what, deepest)
	}
	return nil
}

func isDeeper(v any, levels int) bool {
	inner, isList := v.([]any)
	if object, isObject := v.(map[string]any); isObject {
		inner = slices.Collect(maps.Values(object))
	} else if !isList {
		return false
	}
	return levels == 0 || slices.ContainsFunc(inner, func(v any) bool { return isDeeper(v, levels-1) })
}
