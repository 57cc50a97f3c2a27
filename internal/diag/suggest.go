package diag

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

const mostListed = 24

// synonyms are what other tools call things.
var synonyms = map[string]string{
	"when": "if", "condition": "if", "retries": "retry", "attempts": "max", "delay": "backoff", "cmd": "command",
	"cwd": "workdir", "dir": "workdir", "workingdirectory": "workdir", "environment": "env", "params": "inputs",
	"int": "integer", "float": "number", "bool": "boolean", "str": "string", "text": "string",
	"array": "list", "object": "map", "dict": "map", "success": "done", "failure": "fail",
}

// Suggestion names the choice nearest to got or, if none is near, the choices.
func Suggestion(got string, choices []string) string {
	if near, ok := Nearest(got, choices); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if near, ok := synonyms[fold(got)]; ok && slices.Contains(choices, near) {
		return fmt.Sprintf("did you mean %q?", near)
	}
	choices = slices.Compact(slices.Sorted(slices.Values(choices)))
	if len(choices) == 0 {
		return ""
	}
	return "choose from " + Some(choices)
}

// Some lists the first few of what may be very many.
func Some[T ~string](items []T) string {
	var names []string
	for _, item := range items[:min(len(items), mostListed)] {
		names = append(names, string(item))
	}
	if len(items) > mostListed {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(items)-mostListed)
	}
	return strings.Join(names, ", ")
}

// Nearest returns the choice that got is most likely a misspelling of.
func Nearest(got string, choices []string) (string, bool) {
	got = fold(got)
	length := utf8.RuneCountInString(got)
	best, least := "", min(max(1, length/3)+1, length) // some of the word must be right
	for _, choice := range choices {
		if gap := utf8.RuneCountInString(fold(choice)) - length; gap > least || -gap > least {
			continue
		}
		d := levenshtein.Distance(got, fold(choice), nil)
		if d == 2 && sameLetters(got, fold(choice)) {
			d = 1 // two letters swapped are one slip
		}
		if d < least || d == least && best != "" && choice < best {
			best, least = choice, d
		}
	}
	return best, best != ""
}

// fold makes forEach, for-each and for_each the same word.
func fold(word string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(word), "_", ""), "-", "")
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b))))
}
