package pipeline

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestExpand(t *testing.T) {
	values := map[string]string{"run.input": " tides \n", "state.blank": " \n", "state.a-b_c": "{{run.input}} $1"}
	lookup := func(expr string) (string, bool) {
		value, known := values[expr]
		return value, known
	}
	for text, want := range map[string]string{
		"{{run.input}}/{{ run.input | x }}":   "tides/tides",
		"{{\n\u00a0run.input\t}}":             "tides",
		"{{state.blank}}":                     "(unset)",
		"{{state.blank |  a | b: {c,\nd }}":   "a | b: {c,\nd",
		"[{{state.blank | }}]":                "[]",
		"{{state.a-b_c}}":                     "{{run.input}} $1",
		"{{{run.input}}}":                     "{tides}",
		"{{ other | x }} {{}} {run.input}":    "{{ other | x }} {{}} {run.input}",
		"{{state.blank | a}b}} {{run input}}": "{{state.blank | a}b}} {{run input}}",
	} {
		if got := expand(text, lookup); got != want {
			t.Errorf("expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestExpandAsksForEachPlaceholderAndLeavesTheUnknown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(\{\{|\}\}|\{\{a\}\}|[{}| ab.\n])*`).Draw(t, "text")
		var asked []string
		got := expand(text, func(expr string) (string, bool) {
			asked = append(asked, expr)
			return "x", false
		})
		if got != text || !slices.Equal(asked, placeholders(text)) {
			t.Fatalf("got %q after asking for %q", got, asked)
		}
	})
}

func TestPlaceholders(t *testing.T) {
	if got := placeholders("{{b}} {{ a.1 | x }} {{no good}} {{b}}"); !slices.Equal(got, []string{"b", "a.1", "b"}) {
		t.Errorf("got %q", got)
	}
}

func TestStepRef(t *testing.T) {
	for expr, want := range map[string]int{
		"step.0.output": 0, "step.012.output": 12, "step.99999999999999999999.output": math.MaxInt,
		"step.-1.output": -1, "step..output": -1, "step.output": -1, "step.1": -1, "1.output": -1, "step.1.2.output": -1, "Step.1.output": -1,
	} {
		if got, ok := stepRef(expr); ok != (want >= 0) || ok && got != want {
			t.Errorf("stepRef(%q) = %d, %t", expr, got, ok)
		}
	}
}
