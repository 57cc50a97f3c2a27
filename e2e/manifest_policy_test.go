package e2e

import (
	"strings"
	"testing"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/testkit"
)

// expectNoSurvivor checks that the processes listed in "pids" have ended.
func expectNoSurvivor(u *user, _ *app.Report) {
	pids := u.awaitLines("pids", 1)
	testkit.Eventually(u.t, "the step's processes end", func() bool { return len(alive(u.t, pids)) == 0 })
}

func TestManifestRetriesAndLimits(t *testing.T) {
	const four = "retry: {max_attempts: 4, backoff: exponential, initial_ms: 1}"
	checkManifestRules(t, []manifestRule{
		{name: "the workflow's retry repeats the step", do: "1", log: "aa bb bb bb bb", keys: four + "\nsteps: [{<say aa>}, {<fail bb>}]"},
		{name: "the tool's comes before it", do: "1", log: "aa aa", keys: four + "\nsteps: [{<twice aa>}]"},
		{name: "the driver's before that", do: "1", log: "aa aa aa", keys: four + "\nsteps: [{<thrice aa>}]"},
		{name: "the step's before all", do: "1", log: "aa", keys: four + "\nsteps: [{<thrice aa>, retry: {max_attempts: 1, backoff: fixed}}]"},
		{name: "a tool's bad input is not retried", do: "1", says: "input_invalid", keys: four + "\nsteps: [{<picky aa>}]"},
		{name: "nor its bad output", do: "1", log: "picky", keys: four + "\nsteps: [{id: aa, kind: tool, tool: picky, inputs: {id: 1}}]"},
		{name: "a step's limit is for each attempt, and ends its processes", do: "1", log: "aa aa", says: "timeout", then: expectNoSurvivor, keys: `
steps: [{<hang aa>, timeout_ms: 700, retry: {max_attempts: 2, backoff: fixed}}]`},
		{name: "the tool's limit holds if it is less", do: "1", log: "aa", says: "within 200ms", keys: `steps: [{<stall aa>, timeout_ms: 600000}]`},
	})
}

func TestManifestCompensation(t *testing.T) {
	checkManifestRules(t, []manifestRule{
		{name: "is no part of the flow", log: "aa bb", keys: `steps: [{<say aa>, compensation: undo}, {<say undo>}, {<say bb>}]`},
		{name: "runs newest first, past a failure, and not for the failed step", do: "1", log: "aa bb cc undo-b aa", says: `"error": "step cc`, keys: `
steps:
  - {<say aa>, compensation: undo-a}
  - {<say bb>, compensation: undo-b}
  - {<fail cc>, compensation: undo-c}
  - {id: undo-a, kind: tool, tool: say}
  - {<fail undo-b>, next: undo-c-too}
  - {<say undo-c>}
  - {<say undo-c-too>}`},
		{name: "has the scope of its item or pass", do: `1 --json {"all":["a","b"]}`, log: "a b nn nn zz 2 1 b a", keys: `
steps:
  - {id: each, kind: map, over: $input.all, steps: [{<say aa $item>, compensation: undo}, {<say undo $item>}]}
  - {id: again, kind: loop, while: $steps.nn.n < 2, max_iterations: 2, steps: [{<count nn>, compensation: less}, {<say less $steps.nn.n>}]}
  - {<fail zz>}`},
		{name: "reaches into a child that has completed", do: "1", log: "aa zz undo", keys: `
steps: [{id: sub, kind: subworkflow, workflow: child}, {<fail zz>}]`, child: `steps: [{<say aa>, compensation: undo}, {<say undo>}]`},
		{name: "follows a rejection", do: "3\n1 reject last", log: "aa undo", says: "approval_rejected", keys: `
steps: [{<say aa>, compensation: undo}, {<say undo>}, {id: ok, ` + anyoneApproves + `}]`},
		{name: "does not follow a cancel", do: "3\n4 cancel last", log: "aa", keys: `
steps: [{<say aa>, compensation: undo}, {<say undo>}, {id: ok, ` + anyoneApproves + `}]`},
		{name: "can wait for consent", do: "3\n1 approve last", log: "aa zz undo", keys: `
steps: [{<say aa>, compensation: undo}, {<say undo>, approval: always}, {<fail zz>}]`},
	})
}

func TestManifestWaits(t *testing.T) {
	suspends := func(more string) string {
		return `steps: [{id: wait, kind: suspend, resume: {on: [paid, gone]` + more + `}}, {<say aa>}, {<say bb>}]` + "\nresult: $steps.wait"
	}
	asks := func(more string) string {
		return `steps: [{id: ok, ` + anyoneApproves + more + `}, {<say aa>}, {<say bb>}]` + "\nresult: $steps.ok"
	}
	const lapsed = `{"approved": false, "who": "timeout", "timedOut": true}`
	checkManifestRules(t, []manifestRule{
		{name: "any of the events, in both shapes", keys: suspends(""), do: "3\n" + `0 signal last gone --json {"id":7}`, log: "aa bb",
			outputs: `{"id": 7, "eventName": "gone", "eventPayload": {"id": 7}}`},
		{name: "a suspend's timeout cancels", keys: suspends(", timeout_ms: 1"), lapses: true, do: "4", says: "timed out"},
		{name: "or continues", keys: suspends(", timeout_ms: 1, on_timeout: continue"), lapses: true, log: "aa bb", outputs: `{"eventName": null, "eventPayload": null}`},
		{name: "or jumps", keys: suspends(", timeout_ms: 1, on_timeout: bb"), lapses: true, log: "bb"},
		{name: "on_approve", keys: asks(", on_approve: {next: bb}"), do: "3\n0 approve last --note fine", log: "bb", outputs: `{"approved": true, "who": "ada", "note": "fine"}`},
		{name: "on_reject", keys: asks(", on_reject: {next: $end}"), do: "3\n0 reject last", outputs: `{"approved": false, "who": "ada"}`},
		{name: "a branch may judge a rejection", do: "3\n0 reject last", log: "no", keys: `
steps: [{id: ok, ` + anyoneApproves + `}, {id: if, kind: branch, default: no, branches: [{when: $steps.ok.approved, next: yes}]}, {<say yes>}, {<say no>}]`},
		{name: "an approval's timeout is a rejection", keys: asks(", timeout_ms: 1"), lapses: true, do: "1", says: "approval_rejected"},
		{name: "which takes on_reject", keys: asks(", timeout_ms: 1, on_reject: {next: bb}"), lapses: true, log: "bb", outputs: lapsed},
		{name: "unless on_timeout says otherwise", keys: asks(", timeout_ms: 1, on_reject: {next: bb}, on_timeout: continue"), lapses: true, log: "aa bb", outputs: lapsed},
		{name: "a name is not a timeout", keys: asks(", timeout_ms: 600000, on_timeout: continue"), do: "3\n1 reject last --who timeout", says: "approval_rejected"},
		{name: "a branch that reads only who does not judge", do: "3\n1 reject last", says: "approval_rejected", keys: `
steps: [{id: ok, ` + anyoneApproves + `}, {id: if, kind: branch, default: no, branches: [{when: "$steps.ok.who == 'bo'", next: yes}]}, {<say yes>}, {<say no>}]`},
		{name: "only a listed user decides", do: "3\n2 approve last\n0 approve last --who bo", outputs: `{"approved": true, "who": "bo"}`, keys: `
steps: [{id: ok, kind: approval, prompt: Sure, approvers: [{userId: bo}, {userId: cy}]}]`},
		{name: "the prompt and the artifacts are shown", do: "3 --input who=bo", keys: `
steps: [{id: ok, kind: approval, prompt: "Pay {{who}}?", artifacts: [$input.who], approvers: [{role: ops}]}]`,
			then: func(u *user, r *app.Report) {
				if w := r.Waits[0]; w.Prompt != "Pay bo?" || len(w.Show) != 1 || w.Show[0] != "bo" {
					u.t.Errorf("it waits for %+v", w)
				}
			}},
	})
}

func TestManifestApprovalClasses(t *testing.T) {
	checkManifestRules(t, []manifestRule{
		{name: "on-mutate asks only for a tool that mutates", do: "3", log: "aa", keys: "approval: on-mutate\nsteps: [{<say aa>}, {<write bb>}]"},
		{name: "a step's class replaces the workflow's", do: "3", log: "aa", keys: "approval: always\nsteps: [{<say aa>, approval: auto}, {<say bb>}]"},
		{name: "but not the tool's", do: "3\n1 reject last", says: "approval_rejected", keys: `steps: [{<risky aa>, approval: auto}]`},
		{name: "on-mutate looks into a child", do: "3", child: `steps: [{<say aa>}, {<write bb>}]`, keys: "approval: on-mutate\nsteps: [{id: sub, kind: subworkflow, workflow: child}]"},
		{name: "and passes one that changes nothing", log: "aa", child: `steps: [{<say aa>}]`, keys: "approval: on-mutate\nsteps: [{id: sub, kind: subworkflow, workflow: child}]"},
		{name: "a policy asks", do: "3", keys: `steps: [{<say aa>, approval: "policy:spend"}]`},
		{name: "the workflow's class holds for a child", do: "3", child: `steps: [{<say aa>}]`, keys: `
approval: always
steps: [{id: sub, kind: subworkflow, workflow: child}]`},
		{name: "one decision covers all attempts, and is audited", do: "3\n0 approve last --note looks-safe", log: "aa aa", keys: `
steps: [{<risky aa>, retry: {max_attempts: 2, backoff: fixed}}]`,
			then: func(u *user, r *app.Report) {
				audit := u.start("logs", "last", "--audit", "-o", "json").expect(0).stdout.String()
				for _, want := range []string{"ada", "looks-safe", "aa:ask0", "approve", r.Created.UTC().Format(`"2006-`)} {
					if !strings.Contains(audit, want) {
						u.t.Errorf("no %s in:\n%s", want, audit)
					}
				}
			}},
	})
}

func TestManifestRetryAndDryRun(t *testing.T) {
	checkManifestRules(t, []manifestRule{
		{name: "a retry keeps an event as it came", do: "3\n" + `3 signal last go --json {"id":7}` + "\n1 approve last\n3 retry last\n0 approve last",
			log: "7 aa aa", outputs: `{"id": 7, "eventName": "go", "eventPayload": {"id": 7}}`, keys: `
steps: [{id: wait, kind: suspend, resume: {on: [go], timeout_ms: 600000}}, {<say id $steps.wait.id>}, {<risky aa>}]
result: $steps.wait`},
		{name: "a retry asks again after a rejection", do: "3\n1 reject last\n3 retry last\n0 approve last", log: "aa bb", keys: `
steps: [{<say aa>}, {id: ok, ` + anyoneApproves + `}, {<say bb>}]`},
		{name: "a dry run does nothing, and comes to an end", do: "0 --dry-run", says: "would go back to wait", keys: `
outputsFiles: {out: {path: out, required: true}}
steps:
  - {<risky aa>}
  - {id: each, kind: map, over: $steps.aa.all, steps: [{<say bb $item>}]}
  - {id: again, kind: loop, while: $steps.nn.n != 3, max_iterations: 2, steps: [{<count nn>}]}
  - {id: check, kind: gate, command: sh, args: [-c, echo gate >> log]}
  - {id: wait, kind: suspend, resume: {on: [go]}}
  - {id: if, kind: branch, default: wait, branches: [{when: $steps.wait.done, next: $end}]}`},
	})
}
