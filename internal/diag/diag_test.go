package diag_test

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/diag"
)

func TestSuggestion(t *testing.T) {
	for _, c := range []struct{ got, choices, want string }{
		{"approvl", "await approval", `did you mean "approval"?`},
		{"stpes", "steps", `did you mean "steps"?`},
		{"forEach", "for_each", `did you mean "for_each"?`},
		{"шга", "шаг", `did you mean "шаг"?`},
		{"cwd", "command workdir", `did you mean "workdir"?`},
		{"bat", "cat bad", `did you mean "bad"?`},
		{"x", "b a b", "choose from a, b"},
		{"x", "", ""},
	} {
		if got := diag.Suggestion(c.got, strings.Fields(c.choices)); got != c.want {
			t.Errorf("%s among %s: got %q, want %q", c.got, c.choices, got, c.want)
		}
	}
}
