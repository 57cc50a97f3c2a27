package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

// A trial is one run of a workflow: its input, and a command for each time that it waits.
type trial struct {
	input   string
	answers []string
	status  journal.Status
	effects string
}

var conversions = map[string]struct {
	head   string
	trials []trial
}{
	"branches": {`
inputs: {kg: {type: number, required: true}, tag: {type: string}, rush: {type: boolean}, notes: {type: array}}
steps:
  - id: size
    kind: branch
    default: van
    branches: [{when: $input.kg > 900 && $input.rush != false, next: truck}, {when: $input.tag || $input.notes, next: bike}]
  - {id: truck, kind: tool, tool: mark, inputs: {word: truck}}
  - {id: permit, kind: tool, tool: mark, inputs: {word: permit, more: $steps.truck.word}}
  - {id: bike, kind: tool, tool: mark, inputs: {word: bike, more: $input.tag}}
  - {id: van, kind: tool, tool: mark, inputs: {word: "{{van}} ${HOME} $${x}"}}
  - {id: bill, kind: tool, tool: mark, inputs: {word: bill, more: $steps.bike.word, loud: $input.rush}}
result: {last: $steps.bill.word, count: $steps.bill.n}`, []trial{
		{input: `{"kg": 901}`, effects: "[truck] [permit][truck] [bill]"},
		{input: `{"kg": 901, "rush": false}`, effects: "[{{van}} ${HOME} $${x}] [bill]"},
		{input: `{"kg": 1, "tag": "false", "rush": true}`, effects: "[bike][false] [bill][bike][-v]"},
		{input: `{"kg": 1, "notes": []}`, effects: "[bike] [bill][bike]"},
	}},
	"fan-out": {`
inputs: {names: {type: array, items: {type: string}, default: [a, "b c"]}}
steps:
  - {id: each, kind: map, over: $input.names, steps: [{id: one, kind: tool, tool: mark, inputs: {word: $item, more: $index}}]}
  - {id: again, kind: map, over: $steps.each, steps: [{id: two, kind: subworkflow, workflow: child, inputs: {name: $item.word}}]}
  - id: both
    kind: parallel
    branches:
      - {id: left, steps: [{id: hold, kind: suspend, resume: {on: [go]}}, {id: late, kind: tool, tool: mark, inputs: {word: $steps.hold.word}}]}
      - {id: right, steps: [{id: early, kind: tool, tool: mark, inputs: {word: early}}]}
  - {id: any, kind: branch, branches: [{when: $steps.each.length > 0, next: all}], default: $end}
  - {id: all, kind: tool, tool: mark, inputs: {word: $steps.both.left.word, json: $steps.again}}
result: {right: $steps.both.right}`, []trial{
		{input: `{}`, answers: []string{`signal go --json {"word":"late"}`}, effects: `[a][0] [b c][1] [child][a] [child][b c] [early] [late] [late][[{"n":3,"word":"child"},{"n":4,"word":"child"}]]`},
		{input: `{"names": []}`, answers: []string{`signal go --json {"word":"x"}`}, effects: "[early] [x]"},
	}},
	"loops": {`
inputs: {upto: {type: integer, required: true}}
steps:
  - {id: count, kind: loop, while: $steps.tick.n < $input.upto, max_iterations: 3, steps: [{id: tick, kind: tool, tool: mark, inputs: {word: tick, more: $steps.tick.n}}]}
  - {id: spare, kind: loop, while: $input.upto == 1, max_iterations: 2, on_max_iterations: continue, steps: [{id: tock, kind: tool, tool: mark, inputs: {word: tock}}]}
result: {n: $steps.count.n}`, []trial{
		{input: `{"upto": 1}`, effects: "[tick] [tock] [tock]"},
		{input: `{"upto": 3}`, effects: "[tick] [tick][1] [tick][2]"},
		{input: `{"upto": 4}`, status: journal.Failed, effects: "[tick] [tick][1] [tick][2]"},
	}},
	"approvals": {`
steps:
  - {id: draft, kind: tool, tool: mark, inputs: {word: draft}, compensation: scrap, next: read}
  - {id: scrap, kind: tool, tool: mark, inputs: {word: scrap}}
  - {id: mend, kind: tool, tool: mark, inputs: {word: mend, more: $steps.read.note}, next: read}
  - {id: read, kind: approval, prompt: Good?, approvers: [{userId: ada}], on_reject: {next: mend}, next: send}
  - {id: send, kind: tool, tool: mark, approval: always, inputs: {word: send, more: $steps.mend.n}}`, []trial{
		{input: `{}`, answers: []string{"approve", "approve"}, effects: "[draft] [send]"},
		{input: `{}`, answers: []string{"reject --note x", "reject --note y", "approve", "approve"}, effects: "[draft] [mend][x] [mend][y] [send][3]"},
		{input: `{}`, answers: []string{"approve", "reject"}, status: journal.Failed, effects: "[draft] [scrap]"},
	}},
	"timeouts": {`
steps:
  - {id: ask, kind: approval, prompt: Good?, approvers: [{userId: ada}], timeout_ms: 20, on_timeout: hear, next: $end}
  - {id: hear, kind: suspend, resume: {on: [word], timeout_ms: 20, on_timeout: continue}}
  - {id: chase, kind: tool, tool: mark, inputs: {word: chase, more: $steps.hear.eventName}}
result: {word: $steps.chase.word}`, []trial{{input: `{}`, effects: "[chase]"}}},
	"a timeout that is read": {`
steps:
  - {id: ask, kind: approval, prompt: Good?, approvers: [{userId: ada}], timeout_ms: 20, on_timeout: continue}
  - {id: why, kind: branch, branches: [{when: $steps.ask.timedOut, next: late}], default: $end}
  - {id: late, kind: tool, tool: mark, inputs: {word: late, more: $steps.ask.timedOut}}
result: {late: $steps.ask.timedOut}`, []trial{{input: `{}`, effects: "[late][true]"}}},
	"a rejection that no branch judges": {`
steps:
  - {id: ask, kind: approval, prompt: Good?, approvers: [{userId: ada}]}
  - {id: who, kind: branch, branches: [{when: $steps.ask.who != null, next: send}], default: $end}
  - {id: send, kind: tool, tool: mark, inputs: {word: send}}`, []trial{{input: `{}`, answers: []string{"reject"}, status: journal.Failed}}},
	"printed JSON": {`
steps:
  - {id: print, kind: tool, tool: print, inputs: {text: $input.text}, compensation: undo}
  - {id: undo, kind: tool, tool: mark, inputs: {word: undo}}
  - {id: show, kind: tool, tool: mark, inputs: {word: got, json: $steps.print}}`, []trial{
		{input: `{"text": "{\"stdout\": 1.50, \"result\": {\"a\": 1}}"}`, effects: `[got][{"result":{"a":1},"stdout":1.50}]`},
		{input: `{"text": "\"a\""}`, effects: `[got]["a"]`},
		{input: `{"text": "oops"}`, status: journal.Failed},
		{input: `{"text": "{}\n{}"}`, status: journal.Failed},
		{input: `{"text": " "}`, status: journal.Failed},
	}},
	"length": {`
steps:
  - {id: size, kind: branch, branches: [{when: $input.box.length > 2, next: long}], default: deep}
  - {id: long, kind: tool, tool: mark, inputs: {word: long, more: $input.box.length}}
  - {id: deep, kind: tool, tool: mark, inputs: {word: "short", more: $input.box.length.cm}}
result: {}`, []trial{
		{input: `{"box": {"length": 40, "w": 2}}`, effects: "[long][40]"},
		{input: `{"box": [1, 2, 3]}`, effects: "[long][3]"},
		{input: `{"box": "four"}`, effects: "[long][4]"},
		{input: `{"box": {"length": 0, "w": 2, "h": 2}}`, effects: "[short]"},
		{input: `{"box": {"d": 2, "w": 2, "h": 2}}`, effects: "[short]"},
		{input: `{"box": {"length": {"cm": 7}}}`, effects: "[short][7]"},
		{input: `{"box": 5}`, effects: "[short]"},
	}},
	"whole inputs": {`
inputs: {a: {type: string}, b: {type: integer}}
steps:
  - {id: own, kind: tool, tool: mark, inputs: {word: own, json: $input}}
  - {id: named, kind: subworkflow, workflow: whole, inputs: $input}
  - {id: closed, kind: subworkflow, workflow: whole, inputs: $steps.own}
  - {id: implied, kind: subworkflow, workflow: whole}
  - {id: last, kind: tool, tool: mark, inputs: {word: last, more: $input.c}}`, []trial{
		{input: `{"b": 0, "c": "x"}`, effects: `[own][{"b":0,"c":"x"}] [whole][{"b":0,"c":"x"}] [whole][{"n":1,"word":"own"}] [whole][{"b":0,"c":"x"}] [last][x]`},
	}},
	"a gate's words": {`
steps: [{id: check, kind: gate, command: sh, args: [mark.sh, $input.dir/out]}]
result: {}`, []trial{
		{input: `{"dir": "a"}`, effects: "[a/out]"},
		{input: `{"dir": ""}`, effects: "[/out]"},
		{input: `{"dir": null}`, status: journal.Failed},
		{input: `{}`, status: journal.Failed},
	}},
	"saga": {`
steps:
  - {id: seat, kind: tool, tool: mark, inputs: {word: seat}, compensation: free}
  - {id: free, kind: tool, tool: mark}
  - id: rooms
    kind: map
    over: $input.rooms
    steps:
      - {id: room, kind: tool, tool: mark, inputs: {word: $item}, compensation: leave}
      - {id: leave, kind: tool, tool: mark, inputs: {word: leave, more: $item}}
  - {id: check, kind: gate, command: test, args: [-s, effects]}
  - {id: pay, kind: tool, tool: mark, inputs: {word: fail, more: $steps.check.ok}, retry: {max_attempts: 2, backoff: fixed}}`, []trial{
		{input: `{"rooms": ["a", "b"]}`, status: journal.Failed, effects: "[seat] [a] [b] [fail][true] [fail][true] [leave][b] [leave][a] [seat]"},
	}},
}

// marker appends its arguments to a file, each in brackets, and fails if the first says so.
const marker = `printf '[%s]' "$@" >> effects; echo >> effects; test "$1" != fail && printf '{"word": "%s", "n": %d}' "$1" $(wc -l < effects)`

func markingUser(t *testing.T) *user {
	u := newUser(t)
	u.write("mark.sh", marker)
	u.frontMatter(".tools/mark/TOOL.md", "mark", `
inputs: {type: object, required: [word], properties: {word: {type: string}}}
outputs: {type: object, required: [word, n], additionalProperties: false, properties: {word: {type: string}, n: {type: integer}}}`)
	u.cliDriver("mark", "sh", `mark.sh, "${input.word}", "${input.more}", "${input.loud | flag('-v')}", "${input.json | json}"`)
	u.frontMatter(".workflows/child/WORKFLOW.md", "child", "steps: [{id: say, kind: tool, tool: mark, inputs: {word: child, more: $input.name}}]")
	u.frontMatter(".workflows/whole/WORKFLOW.md", "whole", "steps: [{id: say, kind: tool, tool: mark, inputs: {word: whole, json: $input}}]")
	u.frontMatter(".tools/print/TOOL.md", "print", "")
	u.cliDriver("print", "printf", `"%s", "${input.text}"`)
	return u
}

// try runs a file to its end.
func (u *user) try(file string, trial trial) (report *app.Report, effects string) {
	u.t.Helper()
	u.write("effects", "")
	p := u.start("run", file, "--json", trial.input, "-o", "json")
	for _, answer := range trial.answers {
		words := slices.Insert(strings.Fields(answer), 1, p.expect(3).report().ID)
		p = u.start(append(words, "-o", "json")...)
	}
	testkit.Eventually(u.t, "the run's timeouts have passed", func() bool {
		if p.wait() != 3 {
			return true
		}
		p = u.start("resume", p.report().ID, "-o", "json")
		return false
	})
	return p.report(), strings.Join(u.lines("effects"), " ")
}

func TestAConversionHasTheEffectsOfItsSource(t *testing.T) {
	t.Parallel()
	for name, c := range conversions {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := markingUser(t)
			u.frontMatter("WORKFLOW.md", "sample", c.head)
			converted := u.convert("WORKFLOW.md")
			if strings.Contains(converted, "Not carried") {
				t.Fatal(converted)
			}
			for _, trial := range c.trials {
				if trial.status == "" {
					trial.status = journal.Completed
				}
				var outputs []any
				for _, file := range []string{"WORKFLOW.md", "converted.yaml"} {
					report, effects := u.try(file, trial)
					if outputs = append(outputs, report.Outputs); report.Status != trial.status || effects != trial.effects {
						t.Errorf("%s with %s: %s with the effects\n%s\nwant %s with\n%s\n%s", file, trial.input, report.Status, effects, trial.status, trial.effects, converted)
					}
				}
				if diff := cmp.Diff(outputs[0], outputs[1]); diff != "" {
					t.Errorf("the outputs with %s (-source +converted):\n%s", trial.input, diff)
				}
			}
		})
	}
}

func TestConvertedStagesSendTheSamePrompts(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t, func(r testkit.Request) testkit.Reply {
		return testkit.Reply{Text: fmt.Sprintf("{{%d}} from %s", len(r.Prompt), r.Model)}
	})
	u := newUser(t)
	u.env = append(u.env, "LOCAL_KEY=made-up-local-key", "OPENAI_BASE_URL="+model.URL)
	u.write("baton.yaml", `runtimes: {local: {use: openai, base_url: "`+model.URL+`", api_key: "${LOCAL_KEY}", models: {default: small}}}`)
	u.write("stages.json", `{"workflowId": "review", "stages": [
		{"steps": [{"label": "first look", "adapter": "local", "prompt": "Mind {{.this}}, $that and ${HOME}."}, {"label": "run", "adapter": "local/big", "prompt": " Look.\n"}]},
		{"steps": [{"label": "sum", "adapter": "openai", "prompt": "Sum up."}]}]}`)
	if converted := u.convert("stages.json", "--model", "openai/tiny"); strings.Contains(converted, "made-up") {
		t.Errorf("the key is shown:\n%s", converted)
	}
	u.run(0, "run", "stages.json", "--model", "openai/tiny")
	u.run(0, "run", "converted.yaml")
	var asked []string
	for _, r := range model.Requests() {
		asked = append(asked, r.Model+"|"+r.System+"|"+r.Prompt)
	}
	if len(asked) != 6 {
		t.Fatalf("asked %q", asked)
	}
	slices.Sort(asked[:2]) // the steps of a stage come in any order
	slices.Sort(asked[3:5])
	if diff := cmp.Diff(asked[:3], asked[3:]); diff != "" {
		t.Errorf("(-source +converted):\n%s", diff)
	}
}
