package directive

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func TestParse(t *testing.T) {
	done := func(summary, output string) Message {
		return Message{Complete: true, Summary: summary, Output: output, Prose: output}
	}
	plain := func(text string) Message { return Message{Output: text, Prose: text} }
	only := func(title, body string) Message { return Message{Artifacts: []Artifact{{title, body}}, Output: body} }
	long := strings.Repeat("é", 200_000)

	for text, want := range map[string]Message{
		"":                                     {},
		"Text\r\nOBJECTIVE_COMPLETE: a\r\n":    done("a", "Text"),
		"objective complete : a":               done("a", "a"),
		"> - **OBJECTIVE_COMPLETE:** a":        done("a", "a"),
		"**OBJECTIVE_COMPLETE: a**":            done("a", "a"),
		"OBJECTIVE_COMPLETE: **a**":            done("a", "a"),
		"OBJECTIVE_COMPLETE: `a` or `b`":       done("`a` or `b`", "`a` or `b`"),
		"```\nOBJECTIVE_COMPLETE: a\n```":      done("a", "```\n```"),
		"NEED_INPUT: q\nOBJECTIVE_COMPLETE: a": done("a", "a"),

		"OBJECTIVE_COMPLETE: a\nOBJECTIVE_COMPLETE: b": done("a", "a"),
		"**NEED_INPUT:** Which?\nneed input: Why?":     {Question: "Which?"},

		"PROGRESS: 40\nPROGRESS: 50 | b": {Progress: new(40)},
		"- progress: 999 | a | b":        {Progress: new(100), Label: "a | b"},
		"**PROGRESS: 0**":                {Progress: new(0)},

		`ARTIFACT: T | a|b\nc\td\r\ne`:            only("T", "a|b\nc\td\ne"),
		"ARTIFACT: T | 1. a 2. b in 1999. c 3. d": only("T", "1. a\n2. b in 1999. c\n3. d"),
		"ARTIFACT: T | see 1. a 2. b":             only("T", "see 1. a 2. b"),
		" artifact : T\n\na\n\n\n\nb\n":           only("T", "a\n\n\n\nb"),
		"ARTIFACT: T\na\nARTIFACT_END":            only("T", "a"),
		"ARTIFACT: T\na\n end artifact ":          only("T", "a"),
		"ARTIFACT: " + long + "\n" + long:         only(long[:400], long),

		"Before\n\nARTIFACT: T\na\n/ARTIFACT\n\nAfter": {Artifacts: []Artifact{{"T", "a"}}, Output: "Before\n\na\n\nAfter", Prose: "Before\n\nAfter"},
		"ARTIFACT: T\na\nARTIFACT: U | b\nc":           {Artifacts: []Artifact{{"T", "a"}, {"U", "b"}}, Output: "a\nb\nc", Prose: "c"},
		"ARTIFACT: T\na\nPROGRESS: 5\nb":               {Artifacts: []Artifact{{"T", "a"}}, Progress: new(5), Output: "a\nb", Prose: "b"},
		"ARTIFACT: T\na\n- PROGRESS: 5\nb":             {Artifacts: []Artifact{{"T", "a\n- PROGRESS: 5\nb"}}, Progress: new(5), Output: "a\nb"},
		"ARTIFACT: T\na\n\n**OBJECTIVE_COMPLETE:** s":  {Artifacts: []Artifact{{"T", "a"}}, Complete: true, Summary: "s", Output: "a"},

		"ARTIFACT: | a":              plain("a"),
		"ARTIFACT:\na\nEND_ARTIFACT": plain("a"),
		"ARTIFACT: T |":              {},
		"ARTIFACT: T\nEND_ARTIFACT":  {},
		"\n a\n\n \n\nb\n":           plain("a\n\nb"),
		"```\na\n```\n\n\nb":         plain("```\na\n```\n\nb"),
	} {
		if got := Parse(text); !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%.80q)\ngot  %+.80v\nwant %+.80v", text, got, want)
		}
	}

	for _, text := range []string{
		"I will say OBJECTIVE_COMPLETE: later", "OBJECTIVE_COMPLETE:\nnext", "**NEED_INPUT:** ", "# OBJECTIVE_COMPLETE: a",
		"Progress was slow.", "Progress: 3 of 5 files", "PROGRESS: 1000", "Artifacts are kept.", "Artifact: build.zip", "- ARTIFACT: T | a",
		"```go\na\n\n\nb\n```", "````\n```\na\n\n\nb\n````", "def a():\n    pass\n\n\ndef b():",
	} {
		if got := Parse(text); !reflect.DeepEqual(got, plain(strings.TrimSpace(text))) {
			t.Errorf("Parse(%q) = %+v, want only prose", text, got)
		}
	}
}

var anyLines = rapid.SliceOf(rapid.SampledFrom([]string{
	"", " ", "word", "  word", "```", "~~~", "ARTIFACT: T", "ARTIFACT:", "ARTIFACT: T | word", "ARTIFACT: | word", "END_ARTIFACT",
	"PROGRESS: 5", "* PROGRESS: 5", "NEED_INPUT: q", "OBJECTIVE_COMPLETE:", "OBJECTIVE_COMPLETE: PASS", "> OBJECTIVE_COMPLETE: FAIL",
}))

func TestNothingIsLostOrHandedOnTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := anyLines.Draw(t, "lines")
		text := strings.Join(lines, "\n")
		m := Parse(text)
		handOff := m.Prose
		for _, a := range m.Artifacts {
			handOff += a.Body
		}
		if want := strings.Count(text, "word"); strings.Count(m.Output, "word") != want || strings.Count(handOff, "word") != want {
			t.Fatalf("%+v", m)
		}
		if windows := Parse(strings.Join(lines, "\r\n")); !reflect.DeepEqual(windows, m) {
			t.Fatalf("with CRLF: %+v, without: %+v", windows, m)
		}
	})
}

func TestTheClosingDirectiveDecidesWhateverComesBefore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SampledFrom([]Verdict{Pass, Fail}).Draw(t, "verdict")
		said := rapid.StringMatching(`it( (unsafe|ok|not|failed|pass|go))*`).Draw(t, "reason")
		lines := slices.Concat(anyLines.Draw(t, "lines"), []string{"OBJECTIVE_COMPLETE: " + string(want) + ": " + said})
		if got, reason := Judge(strings.Join(lines, "\n")); got != want || reason != said {
			t.Fatalf("got %q, %q", got, reason)
		}
	})
}
