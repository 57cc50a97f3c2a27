package manifest_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

var (
	wireID    = regexp.MustCompile(`@(\w+)`)
	wireKinds = strings.NewReplacer(
		"TOOL", "kind: tool, tool: some-tool", "ASK", "kind: approval, prompt: ok, approvers: [{role: any}]",
		"WAIT", "kind: suspend, resume", "IF", "kind: branch, branches", "ARM", "when: $input.x, next", "BOTH", "kind: parallel, branches",
		"EACH", "kind: map, over: $input.x, steps", "LOOP", "kind: loop, max_iterations: 3, while", "AGENT", "kind: agent, prompt: go")
)

// wireSteps reads steps in a shorthand, in which @aa is an id and capitals are kinds.
func wireSteps(steps, more string) (*manifest.Workflow, diag.List) {
	text := "name: n\nid: flow\ndescription: d\nversion: 1.0.0\noutputs: {}\n" +
		"inputs: {type: object, properties: {x: {}}, additionalProperties: false}\n" +
		"steps: [" + wireKinds.Replace(wireID.ReplaceAllString(steps, "id: $1,")) + "]\n" + more
	var problems diag.List
	return manifest.Read(yamldoc.Parse("f", []byte(text), program.DefaultLimits(), &problems), manifest.Options{}, &problems), problems
}

func wireTarget(r manifest.Route) string {
	switch {
	case r.Cancels:
		return "cancel"
	case r.Fails:
		return "fail"
	case r.To == nil:
		return "end"
	}
	return r.To.ID.Text
}

// wireSketch gives the first step, and then each step's arms, successor and the rest.
func wireSketch(w *manifest.Workflow) string {
	text := w.Steps.First.ID.Text + ":"
	for s := range w.All() {
		if s.OnlyUndoes {
			continue
		}
		text += " " + s.ID.Text + ">"
		for _, arm := range s.Arms {
			text += wireTarget(arm.Next) + "|"
		}
		switch text += wireTarget(s.Next); {
		case s.Kind == manifest.Approval:
			text += "," + wireTarget(s.OnReject) + "," + wireTarget(s.OnTimeout)
		case s.Kind == manifest.Suspend:
			text += "," + wireTarget(s.OnTimeout)
		case s.Undo != nil:
			text += "~" + s.Undo.ID.Text
		case s.Session != nil:
			text += "=" + s.Session.Opener.ID.Text
		case s.Check != nil:
			text += "=" + s.Check.Agent.ID.Text
		case s.RunsFirst:
			text += "!"
		}
	}
	return text
}

func TestWireRoutes(t *testing.T) {
	for _, test := range []struct{ name, steps, more, want string }{
		{"start", `{@aa TOOL, next: $end}, {@bb TOOL, next: aa}`, "start: bb", "bb: aa>end bb>aa"},
		{"arms", `{@br IF: [{ARM: aa}], default: cc}, {@aa TOOL}, {@bb TOOL}, {@cc TOOL}, {@dd TOOL}`, "", "br: br>aa|cc aa>bb bb>dd cc>dd dd>end"},
		{"join", `{@br IF: [{ARM: aa}], default: bb, join: dd}, {@aa TOOL}, {@bb TOOL}, {@cc TOOL}, {@dd TOOL}`, "", "br: br>aa|bb aa>dd bb>cc cc>dd dd>end"},
		{"fallthrough", `{@br IF: [{ARM: aa}], default: bb, fallthrough: true}, {@aa TOOL}, {@bb TOOL}`, "", "br: br>aa|bb aa>bb bb>end"},
		{"no match, plain", `{@br IF: [{ARM: aa}]}, {@aa TOOL}, {@bb TOOL}`, "", "br: br>aa|bb aa>bb bb>end"},
		{"no match, steps between", `{@br IF: [{ARM: bb}]}, {@aa TOOL}, {@bb TOOL}, {@cc TOOL}`, "", "br: br>bb|aa aa>cc bb>cc cc>end"},
		{"no match, wired", `{@br IF: [{ARM: aa}]}, {@aa TOOL, next: bb}, {@bb TOOL}`, "", "br: br>aa|end aa>bb bb>end"},
		{"a branch in an arm", `{@br IF: [{ARM: in}], default: cc}, {@in IF: [{ARM: aa}], default: bb}, {@aa TOOL}, {@bb TOOL}, {@cc TOOL}, {@dd TOOL}`, "",
			"br: br>in|cc in>aa|bb aa>dd bb>dd cc>dd dd>end"},
		{"meeting point", `{@pp BOTH: [{@b1 steps: [{@aa TOOL}], next: $end}, {@b2 steps: [{@bb TOOL}]}]}, {@cc TOOL, next: pp}`, "start: cc", "cc: pp>end aa>end bb>end cc>pp"},
		{"approval", `{@ok ASK}, {@aa TOOL}`, "", "ok: ok>aa,fail,fail aa>end"},
		{"judged approval", `{@ok ASK}, {@br IF: [{when: $steps.ok.approved, next: aa}]}, {@aa TOOL}`, "", "ok: ok>br,br,br br>aa|end aa>end"},
		{"rework", `{@aa TOOL, inputs: {n: $steps.ok.note}}, {@ok ASK, on_approve: {next: $end}, on_reject: {next: aa}}`, "", "aa: aa>ok ok>end,aa,aa"},
		{"timeouts", `{@aa WAIT: {on: [e], timeout_ms: 1}}, {@bb WAIT: {on: [e], timeout_ms: 1, on_timeout: continue}}, {@cc WAIT: {on: [e], timeout_ms: 1, on_timeout: aa}}`, "",
			"aa: aa>bb,cancel bb>cc,cc cc>end,aa"},
		{"compensation", `{@un TOOL, inputs: {n: $steps.aa.n}}, {@aa TOOL, compensation: un}`, "", "aa: aa>end~un"},
		{"an item's compensation", `{@mm EACH: [{@aa TOOL, compensation: un}]}, {@un TOOL, inputs: {i: $item, n: $steps.aa}}`, "", "mm: mm>end aa>end~un"},
		{"loop", `{@ll LOOP: $steps.bb.more, steps: [{@aa TOOL, inputs: {n: $steps.bb}}, {@bb TOOL}]}`, "result: $steps.aa", "ll: ll>end! aa>bb bb>end"},
		{"sessions", `{@aa AGENT, adapter: x}, {@bb AGENT, sessionRef: aa}, {@cc AGENT, sessionRef: bb}, {@gg kind: gate, command: c, retry: {max_attempts: 2, backoff: fixed}, on_fail: {reprompt: bb}}`, "",
			"aa: aa>bb=aa bb>cc=aa cc>gg=aa gg>end=bb"},
	} {
		if w, problems := wireSteps(test.steps, test.more); len(problems) > 0 {
			t.Errorf("%s: %v", test.name, problems)
		} else if got := wireSketch(w); got != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestWireMistakes(t *testing.T) {
	const opens = `{@op AGENT, adapter: x}, `
	for _, test := range []struct{ steps, more, want string }{
		{`{@aa TOOL}, {@aa TOOL}`, "", `error step "aa", id: another step`},
		{`{@pp BOTH: [{@b1 steps: [{@aa TOOL}]}, {@b1 steps: [{@bb TOOL}]}]}`, "", `error step "pp", branches: two branches`},
		{`{@aa TOOL, next: zz}`, "", `error step "aa", next: there is no step`},
		{`{@mm EACH: [{@aa TOOL, next: mm}]}`, "", `another list`},
		{`{@mm EACH: [{@aa TOOL}]}`, "start: aa", `error start: "aa" is not a top-level`},
		{`{@pp BOTH: [{@b1 steps: [{@aa TOOL}], next: $end}, {@b2 steps: [{@bb TOOL}], next: cc}]}, {@cc TOOL}`, "", `goes on at "cc"`},
		{`{@br IF: [{ARM: bb}], join: aa}, {@aa TOOL}, {@bb TOOL}`, "", `after every arm`},
		{`{@ok ASK}, {@br IF: [{ARM: ok}], join: aa}, {@aa TOOL}`, "", `lead forward`},
		{`{@br IF: [{ARM: aa}], join: bb, fallthrough: true}, {@aa TOOL}, {@bb TOOL}`, "", `fallthrough`},
		{`{@aa TOOL}, {@bb TOOL, next: aa}`, "", `error step "bb", next: going back`},
		{`{@aa TOOL, next: $end}, {@bb TOOL}`, "", `warning step "bb", id: no route`},
		{`{@aa TOOL, compensation: zz}`, "", `compensation: there is no step`},
		{`{@aa TOOL, compensation: aa}`, "", `undo itself`},
		{`{@aa TOOL, compensation: ok}, {@ok ASK}`, "", `undoes nothing`},
		{`{@mm EACH: [{@aa TOOL, compensation: mm}]}`, "", `part of the compensation`},
		{`{@aa TOOL, compensation: un}, {@bb TOOL}, {@un TOOL, inputs: {n: $steps.bb}}`, "", `cannot have run`},
		{`{@aa TOOL, compensation: un}, {@un TOOL}`, "result: $steps.un", `only as a compensation`},
		{`{@aa TOOL, inputs: {n: $steps.aa}}`, "", `error step "aa", inputs: $steps.aa reads`},
		{`{@br IF: [{ARM: aa}], default: bb}, {@aa TOOL}, {@bb TOOL, inputs: {n: $steps.aa}}`, "", `cannot have run`},
		{`{@pp BOTH: [{@b1 steps: [{@aa TOOL}]}, {@b2 steps: [{@bb TOOL, inputs: {n: $steps.aa}}]}]}`, "", `another branch`},
		{`{@mm EACH: [{@aa TOOL}]}, {@bb TOOL, inputs: {n: $steps.aa}}`, "", `inside the map`},
		{`{@ll LOOP: true, steps: [{@mm EACH: [{@aa TOOL, inputs: {n: $steps.aa}}]}]}`, "", `cannot have run`},
		{`{@aa TOOL}`, "result: $index", `error result: $index has a value only`},
		{`{@aa kind: agent, adapter: x, prompt: "{{steps.zz}}"}`, "", `warning step "aa", prompt: there is no step`},
		{`{@aa TOOL, inputs: {n: $input.y}}`, "", `warning step "aa", inputs: $input.y is always missing`},
		{`{@aa TOOL}, {@bb AGENT, sessionRef: aa}`, "", `no agent step`},
		{`{@ll LOOP: true, steps: [{@aa AGENT, sessionRef: bb}, {@bb AGENT, adapter: x}]}`, "", `cannot have run`},
		{`{@aa AGENT, sessionRef: bb}, {@bb AGENT, sessionRef: aa}, {@ok ASK, on_reject: {next: aa}}`, "", `nothing opens`},
		{opens + `{@pp BOTH: [{@b1 steps: [{@aa AGENT, sessionRef: op}]}, {@b2 steps: [{@bb AGENT, sessionRef: op}]}]}`, "", `at the same time`},
		{opens + `{@mm parallelism: 2, EACH: [{@aa AGENT, sessionRef: op}]}`, "", `the items of "mm"`},
	} {
		_, problems := wireSteps(test.steps, test.more)
		if len(problems) != 1 || !strings.Contains(string(problems[0].Severity)+" "+problems[0].Message, test.want) {
			t.Errorf("%s: want only %q, got %v", test.steps, test.want, problems)
		}
	}
}

func TestAWiredListEndsOrWaits(t *testing.T) {
	forms := []string{"TOOL", "TOOL", "TOOL, next: ?", "TOOL, compensation: ?", "ASK, on_reject: {next: ?}", "IF: [{ARM: ?}]", "IF: [{ARM: ?}], default: ?"}
	rapid.Check(t, func(t *rapid.T) {
		steps := make([]string, rapid.IntRange(1, 7).Draw(t, "steps"))
		for i := range steps {
			steps[i] = fmt.Sprintf("{@s%d %s}", i, rapid.SampledFrom(forms).Draw(t, "form"))
			for strings.Contains(steps[i], "?") {
				steps[i] = strings.Replace(steps[i], "?", fmt.Sprint("s", len(steps)-1-rapid.IntRange(0, len(steps)-1).Draw(t, "to")), 1)
			}
		}
		w, _ := wireSteps(strings.Join(steps, ", "), "")
		if w == nil {
			return
		}
		var walk func(s *manifest.Step, taken int)
		walk = func(s *manifest.Step, taken int) {
			if s == nil || s.Kind == manifest.Approval {
				return
			}
			if taken > len(steps) || taken > 0 && s.OnlyUndoes {
				t.Fatalf("after %d steps, a walk is at %s: %v", taken, s.ID.Text, steps)
			}
			walk(s.Next.To, taken+1)
			for _, arm := range s.Arms {
				walk(arm.Next.To, taken+1)
			}
		}
		for s := range w.All() {
			walk(s, 0)
		}
	})
}

func BenchmarkWire1000Steps(b *testing.B) {
	steps := []string{"{@s0 TOOL}"}
	for i := 1; i < 1000; i++ {
		steps = append(steps, fmt.Sprintf("{@s%d TOOL, inputs: {n: $steps.s%d}}", i, i/2))
	}
	w, problems := wireSteps(strings.Join(steps, ",\n  "), "")
	for len(problems) == 0 && b.Loop() {
		manifest.Wire(w, &problems)
	}
	if len(problems) > 0 {
		b.Fatal(problems)
	}
}
