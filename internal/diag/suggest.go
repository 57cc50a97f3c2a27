package diag

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"
)

const mostListed = 12

// Suggestion names the choice nearest to got or, if none is near, the choices.
func Suggestion(got string, choices []string) string {
	if near, ok := Nearest(got, choices); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	choices = slices.Compact(slices.Sorted(slices.Values(choices)))
	switch {
	case len(choices) == 0:
		return ""
	case len(choices) > mostListed:
		return fmt.Sprintf("choose from %s and %d more", strings.Join(choices[:mostListed], ", "), len(choices)-mostListed)
	}
	return "choose from " + strings.Join(choices, ", ")
}

// Nearest returns the choice that got is most likely a misspelling of.
func Nearest(got string, choices []string) (string, bool) {
	got = fold(got)
	best, least := "", max(1, utf8.RuneCountInString(got)/3)+1
	for _, choice := range choices {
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
