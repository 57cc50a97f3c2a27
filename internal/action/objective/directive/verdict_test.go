package directive

import (
	"strings"
	"testing"
)

// In these tables "@" stands for the directive's keyword.
func judge(text string) (Verdict, string) {
	return Judge(strings.ReplaceAll(text, "@", "OBJECTIVE_COMPLETE"))
}

func TestVerdicts(t *testing.T) {
	for want, texts := range map[Verdict][]string{
		Pass: {
			"@: PASS", "@: pass.", "@: Passed - fine", "@: PASS: no unsafe content, nothing failed", "@: PASS - fail cases are covered",
			"@: PASS with no failure", "**@:** PASS: a", "**@**: **PASS** — not rejected", "`@: PASS`", "## @: ✅ PASS: no failure",
			"@: [PASS] no failure", "@: Verdict: PASS, no failure", `OBJECTIVE\_COMPLETE: PASS: no failure`, "@: PASS: <title> is set",
			"@:\nPASS: no failure", "It said:\n@: FAIL: a\nThat is fixed.\n@: PASS: b", "No failure.\n```\n@: PASS\n```", "No failure.\n> @: PASS",
			"@: PASS: a\r\n", "@: PASS: a\nAsk me about any failure.",

			"Passed", "It is safe.", "I approve", "@: APPROVED", "The editor approves.", "accept", "Accepted!", "ok", "Yes.", "GO", "@: go",
			"Good to go.", "No issues found, approved.", "It is not long. **Approved**", "_Approved_",
		},
		Fail: {
			"@: FAIL", "@: FAIL: would pass with sources, otherwise ok", "@: FAIL: passed: 3, failed: 2", "**@: FAIL**", "@: ❌ Failed — a",
			"> @: PASS: a\n@: FAIL: b", "@: FAIL: a\nIt claims:\n> @: PASS", "@: FAIL: a\n```\n@: PASS\n```\nis what it claims.",
			"Sorry. @: FAIL: a", "@: PASS\nis its claim.\n```\n@: FAIL: a\n```\nThanks.", "```\n@: FAIL: a\n```\nI hope that is ok.",

			"failed", "A failure", "unsafe", "I reject it", "REJECTED", "no go", "No-go", "NOGO", "deny", "denied", "not safe", "Not OK", "not approved",
			"Safe, but rejected.", "It does not pass.", "I cannot approve this.", "That isn't ok", "That isn’t OK", "I would never accept it",
			"It can't be accepted", "It has **not** yet passed", "Unable to approve", "The intro is ok. The rest does not pass.", "No longer safe",
		},
		Unclear: {
			"", " \n", "```", "@:", "@: I read it.", "A passage about a safety goal.", "@: Pass rate is 40%, so it fails", "@: Pass-through is what it needs",
			"@: PASS: <one short reason>", "@: PASS: <reason> — if it meets the objective\n@: FAIL: <what must change> — if it does not",
			"@: PASS/FAIL", "@: PASS or FAIL: a", "@: <PASS|FAIL>: a", "@: FAIL / PASS", "@: PASS: FAIL: a", "@: PASS: a @: FAIL: b",
			"> @: PASS: a\nThat is all it says.", "```\n@: PASS\n```\nThat is all it says.", "@: PASS: a\n@: I read it.", "@: PASS? Hard to say.",
			"Let me go through it.", "OK, let me look.", "On a first pass it is thin.", "It would pass with sources.", "Is it safe?", "Approved: no",
			"I don't think that it is safe.", "It is not, in my view, safe.", "The intro is ok. The rest fails.", "> Approved\nSo it says.",
			"None of the tests passed.", "Fix the title before I approve.",
		},
	} {
		for _, text := range texts {
			if got, _ := judge(text); got != want {
				t.Errorf("Judge(%q) = %q, want %q", text, got, want)
			}
		}
	}
}

func TestReasons(t *testing.T) {
	for text, want := range map[string]string{
		"Notes.\n@: FAIL: too long":       "too long",
		"**@: FAIL — too long**":          "too long",
		"@: **FAIL:** too long":           "too long",
		"@: **FAIL**: `a` is unused":      "`a` is unused",
		"@: FAIL - too long":              "too long",
		"@: FAIL: -1 is wrong":            "-1 is wrong",
		"@: FAIL: fix these:\n- a\n- b":   "fix these:\n- a\n- b",
		"Too long.\n\nNo title.\n@: FAIL": "Too long.\n\nNo title.",
		"@: FAIL\nToo long.":              "Too long.",
		"Too long.\n```\n@: FAIL\n```":    "Too long.",
		"@: PASS":                         "",
		"@: REJECTED: too long":           "too long",
		"Too long.\n@: Rejected":          "Too long.",
		"FAIL: too long":                  "too long",
		"Failure handling is left out.":   "Failure handling is left out.",
		"I cannot tell.":                  "I cannot tell.",
	} {
		if _, got := judge(text); got != want {
			t.Errorf("the reason in %q is %q, want %q", text, got, want)
		}
	}
}
