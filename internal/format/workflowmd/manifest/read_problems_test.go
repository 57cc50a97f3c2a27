package manifest_test

import (
	"strings"
	"testing"
)

func TestReadReportsEachMistakeOnce(t *testing.T) {
	agent := func(text string) string { return withStep("kind: agent, adapter: x, prompt: P,\n" + text) }
	tool := func(text string) string { return withStep("kind: tool, tool: tt,\n" + text) }
	schedule := func(text string) string {
		return withKeys("routines: [{inline: {target: {tool: tt}, schedule:\n " + text + "}}]")
	}
	for _, c := range []struct{ text, want string }{
		{"[]", "1:1 error: the workflow must be a map"},
		{strings.Replace(withKeys(""), "1.0.0", "1.0", 1), "4:10 error: version must be a semantic version"},
		{strings.Replace(withKeys(""), "W", strings.Repeat("é", 81), 1), "1:1 error: name has 81 characters"},
		{strings.Replace(withKeys(""), "ww", "My_Flow", 1), `3:5 warning: "My_Flow" is not an id`},
		{strings.Replace(withKeys(""), "aa", "$end", 1), `7:14 error: "$end" is not an id`},
		{strings.Replace(withKeys(""), "outputs", "ouputs", 1), `6:1 error: unknown key "ouputs" in the workflow; did you mean "outputs"?`},
		{withInputs(""), `8:1 error: the workflow needs "inputs"; write inputs: {}`},
		{withInputs("{city: string}"), `8:10 warning: "city" is no keyword`},
		{withInputs("{city: {type: text}}"), "8:23 error: inputs is not a valid JSON Schema"},
		{withInputs("{properties: {a: {minimum: x}}}"), "8:36 error: inputs is not a valid JSON Schema"},
		{withInputs("{$ref: other.json}"), "8:9 error: inputs is not a valid JSON Schema"},
		{withKeys("runtime: {engine: node}"), `8:1 error: "runtime" is not supported`},
		{withKeys("finally: []"), `8:1 error: "finally" is not supported`},
		{withKeys("secrets: [A]"), "8:1 error: \"secrets\" is not supported in the workflow; the spec has retired it"},
		{withKeys("timeout_ms: 0"), "8:13 error: timeout_ms must be a whole number from 1"},
		{withKeys("timeout_ms: 9999999999999999"), "8:13 error: timeout_ms must be"},
		{withKeys("retry: {max_attempts: 21, backoff: fixed}"), "8:23 error: max_attempts must be a whole number from 1 to 20"},
		{withKeys("retry: {max_attempts: 2}"), `8:9 error: retry needs "backoff"`},
		{withKeys("approval: allways"), `8:11 error: approval cannot be "allways"; did you mean "always"?`},
		{withKeys("tags: [Big]"), `8:8 error: "Big" cannot be a tag`},
		{withKeys("requires: {network: [a]}"), "8:12 warning: network has no effect"},
		{withKeys("inputsFiles: {../a: {path: b}}"), `8:15 error: "../a" names no file inside the run's folder`},
		{withKeys("outputsFiles: {a: {path: /etc/b}}"), `8:26 error: "/etc/b" names no file inside the workspace`},
		{withKeys("outputsFiles: {a: {path: b/../..}}"), "8:26 error:"},
		{withStep("kind: suspend, resume: {on: [a]}") + "\nsuspendable: false", "9:1 warning: suspendable has no effect"},

		{withKeys("triggers: [{kind: schedule, cron: 61 * * * *}]"), "8:35 error: cron cannot be read"},
		{withKeys("triggers: [{kind: schedule, cron: TZ=UTC}]"), "8:35 error: cron cannot be read"},
		{withKeys("triggers: [{kind: schedule, cron: 1 * * * *, timezone: EST}]"), "8:56 error: timezone must be an IANA name"},
		{withKeys("triggers: [{kind: webhook, path: in}]"), "8:34 error: path must be a path that starts with /"},
		{withKeys("triggers: [{kind: manual, path: /in}]"), `8:27 error: unknown key "path" in a trigger with kind: manual`},
		{withKeys("triggers: [{kind: timer, cron: 1 * * * *}]"), `8:19 error: kind cannot be "timer"`},
		{withKeys("routines: [{ref: weekly}]"), "8:18 error: cannot read .routines/weekly/ROUTINE.md"},
		{withKeys("routines: [{}]"), "8:12 error: an entry of routines needs ref or file or inline"},
		{withKeys("routines: [{file: bare.md}]"), "bare.md:1:1 error: the file does not start with front matter"},
		{withKeys("routines: [{file: unnamed.md}]"), `unnamed.md:2:1 error: a routine needs "id"`},
		{schedule("{kind: interval, every: 0m}"), "9:26 error: every must be"},
		{schedule("{kind: interval, every: 1d, from: noon}"), "9:36 error: from must be"},
		{schedule("{kind: calendar, rrule: weekly}"), "9:26 error: rrule must be"},
		{schedule("{kind: cron, cron: 1 * * * *, jitter_seconds: 3601}"), "9:48 error: jitter_seconds must be"},

		{withStep("tool: tt"), `error: a step needs "kind"`},
		{withStep("type: tool, tool: tt"), `8:1 error: unknown key "type" in a step; did you mean "kind"?`},
		{withStep("kind: tol, tool: tt"), `8:7 error: kind cannot be "tol"; did you mean "tool"?`},
		{withStep("kind: pipeline, stages: []"), "8:7 error: steps of kind pipeline are not supported"},
		{withStep("kind: artifact, path: a"), "8:7 error: steps of kind artifact are not supported"},
		{withStep("kind: tool"), "error: a step of kind tool needs tool or action"},
		{withStep("kind: tool, tool: {entry: a.ts}"), "8:19 error: a tool cannot be an entry"},
		{tool("action: a"), "9:1 error: a step of kind tool cannot have both tool and action"},
		{tool("over: $input.a"), "9:1 error: unknown key \"over\" in a step of kind tool; it belongs in a step of kind map"},
		{tool("with: {}"), `9:1 error: unknown key "with" in a step of kind tool; did you mean "inputs"?`},
		{tool(`inputs: {a: ["${{ input.a }}"]}`), "9:15 error: ${{ }} is only for"},
		{tool("inputs: [a]"), "9:9 error: inputs must be a map"},
		{tool("cacheable: yes"), "9:12 error: cacheable must be true or false"},
		{withStep("kind: group, steps: [], cacheable: true"), "it belongs in a step of kind agent or tool"},
		{withStep("kind: group, steps: [], inputs: {a: 1}"), "8:25 warning: inputs has no effect"},
		{withStep("kind: branch, branches: [{when: true}]"), `8:27 error: an arm of a branch needs "next"`},
		{withStep("kind: branch, branches: [{when: true, next: $end}], join: aa, fallthrough: true"), "cannot have both fallthrough and join"},
		{withStep("kind: parallel, branches: [{id: a, steps: []}]"), "8:17 error: branches must list 2 or more, not 1"},
		{withStep("kind: suspend, resume: {on: []}"), "8:25 error: on must list 1 or more"},
		{withStep("kind: suspend, resume: {on: [a], on_timeout: cancel}"), "8:34 warning: on_timeout has no effect"},
		{withStep("kind: approval, prompt: P, approvers: [kim]"), "8:40 error: an approver must be a map"},
		{withStep("kind: map, over: input.a, steps: []"), "8:18 error: over must be a reference or a list"},
		{withStep("kind: loop, while: true, steps: []"), `needs "max_iterations"`},
		{withStep("kind: subworkflow, workflow: a, inputs: {}, with: {}"), "cannot have both inputs and with"},
		{withStep("kind: gate, command: make test"), "8:22 warning: no shell splits a command"},
		{withStep("kind: gate, command: make, on_fail: {reprompt: aa}"), "8:48 warning: reprompt has no effect"},
		{withStep("kind: transform, compute: a"), `8:18 error: "compute" is not supported`},

		{withStep("kind: agent, adapter: x"), "an agent with no prompt needs its entry module"},
		{withStep("kind: agent, adapter: x, prompt: 'Hi ${{ input.a }}'"), "8:38 error: ${{ }} is only for"},
		{withStep("kind: agent, adapter: x, harness: {promptFile: gone.md}"), "8:48 error: cannot read gone.md"},
		{withStep("kind: agent, adapter: x, harness: {promptFile: blank.md}"), "8:48 error: blank.md is empty"},
		{withStep("kind: agent, adapter: x, harness: {promptFile: open.md}"), "open.md:2:1 error:"},
		{withStep("kind: agent, prompt: P, sessionRef: aa, sandbox: box"), "8:41 error: a session that is already open cannot move"},
		{withStep("kind: agent, prompt: P, sessionRef: aa, model: m"), "8:41 warning: model has no effect"},
		{agent("sessionRef: aa"), "9:1 warning: sessionRef has no effect"},
		{agent("maxRetries: 1"), "9:1 warning: maxRetries has no effect"},
		{agent("agent: {ref: a}"), `9:1 error: "agent" is not supported`},
		{agent("options: {}"), `9:1 error: "options" is not supported`},
		{agent("cwd: a"), `9:1 error: "cwd" is not supported`},
		{agent("harness: {effort: high}"), `9:11 error: "effort" is not supported`},
		{agent("harness: {cwd: a}"), `9:11 error: "cwd" is not supported`},
		{agent("harness: {knowledge: []}"), `9:11 error: "knowledge" is not supported`},
		{agent("policy: {awaiting: auto-allow}"), `needs "prompt"`},
		{agent("policy: {awaiting: escalate, webhookUrl: 'ftp://a'}"), "9:42 error: webhookUrl must be a URL"},
	} {
		w, got := readText(c.text, false)
		if len(got) != 1 || !strings.Contains(got[0], c.want) || (w == nil) != strings.Contains(got[0], " error: ") {
			t.Errorf("%s\ngave %q, want %q", c.text, got, c.want)
		}
	}
}

func TestReadReportsAllMistakesAtOnce(t *testing.T) {
	if _, got := readText(withStep("kind: map, over: 3, paralelism: 2, steps: [{id: cc, kind: tool}]")+"\nmax_steps: 0", false); len(got) != 4 {
		t.Errorf("got %q, want 4 problems", got)
	}
}

func TestStrictModeRefusesExtensions(t *testing.T) {
	step := func(text string) string { return readHead + "inputs: {}\noutputs: {}\nsteps: [{id: bb, " + text + "}]" }
	for _, text := range []string{
		step("kind: agent, adapter: x, prompt: P"), step("kind: gate, command: make"), step("kind: group, steps: []"), step("kind: transform"),
		step("kind: tool, tool: tt, cacheable: true"), step("kind: tool, tool: t_t"), step("kind: tool, tool: tt, next: null"),
		step("kind: tool, tool: tt, inputs: $input"), step("kind: tool, tool: tt, inputs: {a: $run.workspace}"),
		step("kind: branch, branches: [{when: true, next: $end}]"), step("kind: branch, branches: [{when: ($input.a), next: $end}]"),
		step("kind: branch, branches: [{when: $input.a, next: $end}], fallthrough: true"),
		step("kind: map, over: $input.a, steps: [], onError: throw"), step("kind: map, over: [1], steps: []"),
		step("kind: loop, while: $input.a, max_iterations: 1, steps: [], on_max_iterations: continue"),
		step("kind: subworkflow, workflow: a, with: {}"), step("kind: approval, prompt: '{{a}}', approvers: [{role: a}]"),
		withInputs("{a: {type: string}}"), withKeys("outputsFiles: {a: {path: a, required: true}}"), withKeys("max_steps: '5'"),
		strings.Replace(withKeys(""), "aa", "a", 1),
	} {
		if w, problems := readText(text, false); w == nil {
			t.Errorf("%s\nis refused outside strict mode: %q", text, problems)
		}
		if w, problems := readText(text, true); w != nil || len(problems) != 1 {
			t.Errorf("%s\ngave %q in strict mode, want one error", text, problems)
		}
	}
	for _, text := range []string{
		step("kind: tool, action: 'a:b', pinned_provider: c"), withKeys("routines: [{ref: nightly}]"),
		step(`kind: branch, branches: [{when: '$input.a == "(x)"', next: $end}]`),
	} {
		if _, problems := readText(text, true); len(problems) > 0 {
			t.Errorf("%s\ngave %q in strict mode", text, problems)
		}
	}
}
