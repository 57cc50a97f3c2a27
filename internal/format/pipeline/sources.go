package pipeline

import (
	"slices"
	"strconv"
	"strings"
)

// Servers returns the names in a value of mcp_servers, each once.
func Servers(list string) []string {
	var names []string
	seen := map[string]bool{}
	for _, name := range commaParts(list) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

// sources returns the positions in a value of context_sources, ascending and each
// once. It drops whatever is not the position of another step.
func sources(list string, self, steps int) []int {
	var positions []int
	for _, chunk := range sourceChunks(list) {
		if position, ok := parsePosition(chunk); ok && position < steps && position != self {
			positions = append(positions, position)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

func sourceChunks(list string) []string { return commaParts(strings.ReplaceAll(list, ";", ",")) }

func commaParts(list string) []string {
	var parts []string
	for part := range strings.SplitSeq(list, ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// parsePosition reads a run of digits.
func parsePosition(digits string) (position int, ok bool) {
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return 0, false
	}
	position, _ = strconv.Atoi(digits) // too many digits give the largest int, which is out of range too
	return position, true
}
