package e2e

import "testing"

const (
	anyoneApproves = `kind: approval, prompt: "Go on?", approvers: [{role: ops}]`
	sortsBySize    = `
inputs: {type: object, properties: {kg: {type: number}}}
steps:
  - {id: size, kind: branch, default: van, branches: [{when: $input.kg > 900, next: truck}, {when: $input.kg > 500, next: van}]}
  - {<say truck>}
  - {<say permit>}
  - {<say van>}
  - {<say bill>}`
)

func TestManifestControlFlow(t *testing.T) {
	checkManifestRules(t, []manifestRule{
		{name: "start, next and $end", log: "cc aa", outputs: `{"say": "aa"}`, statuses: "bb=skipped", keys: `
start: cc
steps: [{<say aa>, next: $end}, {<say bb>}, {<say cc>, next: aa}]`},
		{name: "an arm runs up to the next and then joins", keys: sortsBySize, do: "0 --input kg=901", log: "truck permit bill", statuses: "van=skipped"},
		{name: "the default arm", keys: sortsBySize, log: "van bill", statuses: "truck=skipped permit=skipped"},
		{name: "a written join", log: "aa dd", keys: `
steps: [{id: if, kind: branch, join: dd, branches: [{when: true, next: aa}, {when: true, next: bb}]}, {<say aa>}, {<say bb>}, {<say cc>}, {<say dd>}]`},
		{name: "fallthrough", log: "aa bb", keys: `
steps: [{id: if, kind: branch, fallthrough: true, branches: [{when: true, next: aa}, {when: true, next: bb}]}, {<say aa>}, {<say bb>}]`},
		{name: "no match in a plain list runs what lies between", log: "aa cc", keys: `
steps: [{id: if, kind: branch, branches: [{when: false, next: bb}]}, {<say aa>}, {<say bb>}, {<say cc>}]`},
		{name: "no match ends a wired list, whose output is not the branch's", log: "aa", outputs: `{"say": "aa"}`, keys: `
steps: [{<say aa>, next: if}, {id: if, kind: branch, branches: [{when: false, next: bb}]}, {<say bb>}, {<say cc>}]`},
		{name: "$end finishes only its list, and a group's steps stay visible", log: "aa aa", keys: `
steps: [{id: gg, kind: group, steps: [{<say aa>, next: $end}, {<say bb>}]}, {<say cc $steps.aa.say>}]`},
		{name: "a cycle through a wait overwrites outputs", do: "3\n3 reject last\n0 approve last", log: "draft draft", outputs: `2`, keys: `
steps: [{<count draft>}, {id: ok, ` + anyoneApproves + `, on_reject: {next: draft}}]
result: $steps.draft.n`},
		{name: "a cycle without a wait is refused", do: "2", says: "cycle", keys: `steps: [{<say aa>}, {<say bb>, next: aa}]`},
		{name: "max_steps ends a cycle", do: "3\n1 reject last", log: "aa aa", says: "max_steps", keys: `
max_steps: 3
steps: [{<say aa>}, {id: ok, ` + anyoneApproves + `, on_reject: {next: aa}}]`},
		{name: "max_steps counts each walk apart", do: `0 --json {"all":["a","b","c"]}`, log: "a a b b c c", keys: `
max_steps: 2
steps: [{id: each, kind: map, over: $input.all, steps: [{<say aa $item>}, {<say bb $item>}]}]`},
		{name: "references keep their types, and what is missing is dropped", do: `0 --json {"n":1.5}`, log: "aa", keys: `
steps: [{<list aa>}]
result: {n: $input.n, second: $steps.aa.1, size: $steps.aa.length, gone: $input.no, list: [$input.no], price: $$5, raw: {kind: literal, value: $input}}`,
			outputs: `{"n": 1.5, "second": "two", "size": 2, "list": [null], "price": "$5", "raw": "$input"}`},
		{name: "an output need not be an object, and a misfit is a warning", log: "aa", outputs: `[1, "two"]`, says: "does not fit", keys: `
outputs: {type: object}
steps: [{<list aa>}]`},
		{name: "a step's misfit is a warning", log: "aa bb", says: "does not fit", keys: `steps: [{<say aa>, outputs: {type: array}}, {<say bb>}]`},
	})
}

func TestManifestFanOutsAndLoops(t *testing.T) {
	const counts = `steps: [{id: again, kind: loop, while: $steps.nn.n < 3, steps: [{<count nn>}], `
	checkManifestRules(t, []manifestRule{
		{name: "parallel gives each branch's output, and shows its steps", log: "~aa bb bb", outputs: `{"left": {"say": "aa"}, "right": {"say": "bb"}}`, keys: `
steps:
  - {id: both, kind: parallel, branches: [{id: left, steps: [{<say aa>}]}, {id: right, steps: [{<say bb>}]}]}
  - {<say cc $steps.bb.say>}
result: $steps.both`},
		{name: "a branch cannot read its sibling", do: "2", says: "aa", keys: `
steps: [{id: both, kind: parallel, branches: [{id: left, steps: [{<say aa>}]}, {id: right, steps: [{<say bb $steps.aa.say>}]}]}]`},
		{
			name: "the first failure cancels work and waits", do: "1", log: "~aa bb", then: expectNoSurvivor,
			statuses: "both[0]/gg=cancelled both[0]/gg/aa=cancelled both[1]/bb=failed both[2]/ok=cancelled", keys: `
steps:
  - id: both
    kind: parallel
    branches:
      - {id: one, steps: [{id: gg, kind: group, steps: [{<hang aa>}]}]}
      - {id: two, steps: [{<outlast bb>}]}
      - {id: three, steps: [{id: ok, ` + anyoneApproves + `}]}`,
		},
		{name: "map keeps the order, and each item its scope", do: `0 --json {"all":["a","b"]}`, log: "~0 1 a a b b", outputs: `[{"say": "a"}, {"say": "b"}]`, keys: `
steps: [{id: each, kind: map, over: $input.all, parallelism: 0, steps: [{<say aa $item>}, {<say ii $index>}, {<say bb $steps.aa.say>}]}]`},
		{name: "map over nothing", do: `0 --json {"all":[]}`, outputs: `[]`, keys: `steps: [{id: each, kind: map, over: $input.all, steps: [{<say aa>}]}]`},
		{name: "map needs an array", do: "1", says: "must give an array", keys: `steps: [{id: each, kind: map, over: $input.all, steps: [{<say aa>}]}]`},
		{name: "map stops at the first failure", do: `1 --json {"all":["true","false","never"]}`, log: "true false", keys: `
steps: [{id: each, kind: map, over: $input.all, steps: [{<shell aa $item>}]}]`},
		{name: "onError collect runs every item", do: `0 --json {"all":["false","true"]}`, log: "false true", keys: `
steps: [{id: each, kind: map, over: $input.all, onError: collect, steps: [{<shell aa $item>}]}]
result: {counts: [$steps.each.succeeded, $steps.each.failed], bad: [$steps.each.results.0.status, $steps.each.results.0.item], good: $steps.each.results.1}`,
			outputs: `{"counts": [1, 1], "bad": ["rejected", "false"], "good": {"status": "fulfilled", "index": 1, "value": null}}`},
		{name: "a loop that reads its body runs it first", keys: counts + `max_iterations: 3}]`, log: "nn nn nn", outputs: `{"n": 3}`},
		{name: "a loop fails at its limit", keys: counts + `max_iterations: 2}]`, do: "1", log: "nn nn", says: "loop_limit"},
		{name: "or goes on if told to", keys: counts + `max_iterations: 2, on_max_iterations: continue}]`, log: "nn nn", outputs: `{"n": 2}`},
		{name: "a loop may make no pass", outputs: `null`, keys: `steps: [{id: again, kind: loop, while: $input.on, max_iterations: 2, steps: [{<say aa>}]}]`},
	})
}

func TestManifestInputsAndChildren(t *testing.T) {
	const (
		typed = `
inputs: {type: object, required: [n], additionalProperties: false, properties: {n: {type: integer}, unit: {type: string, default: kg}}}
steps: [{<say aa>}]
result: $input`
		calls = `steps: [{id: sub, kind: subworkflow, workflow: child`
	)
	checkManifestRules(t, []manifestRule{
		{name: "--input is typed, and defaults are filled in", keys: typed, do: "0 --input n=5", log: "aa", outputs: `{"n": 5, "unit": "kg"}`},
		{name: "--json is not converted", keys: typed, do: `2 --json {"n":"5"}`, says: "invalid-input"},
		{name: "a required input", keys: typed, do: "2", says: "invalid-input"},
		{name: "an input that a closed schema lacks", keys: typed, do: "2 --input n=5 --input m=6", says: "invalid-input"},
		{name: "the short form", do: "0 --input city=7", log: "7", outputs: `{"city": "7", "days": 2}`, keys: `
inputs: {city: {type: string, required: true}, days: {type: integer, required: true, default: 2}}
steps: [{<say aa $input.city>}]
result: $input`},
		{name: "a child gets the input unchanged", keys: calls + `}]`, child: typed, do: `0 --json {"n":1}`, log: "aa", outputs: `{"n": 1, "unit": "kg"}`},
		{name: "a closed child takes the input of a parent with a folder", child: typed, do: `0 --json {"n":1}`, log: "aa", keys: `
outputsFiles: {out: {path: out}}
` + calls + `}]`},
		{name: "a child checks its input", keys: calls + `, with: {n: x}}]`, child: typed, do: "1", says: "invalid-input"},
		{name: "a child's input must name something", keys: calls + `, inputs: {n: 1, unit: $input.no}}]`, child: typed, do: "1", says: "$input.no names nothing"},
		{name: "a parent waits with its child, and fails with it", keys: calls + `}, {<say never>}]`, do: "3\n1 approve last", log: "aa", statuses: "sub=failed",
			child: `steps: [{id: ok, ` + anyoneApproves + `}, {<fail aa>}]`},
		{name: "a child cannot call its parent", keys: calls + `}]`, child: `steps: [{id: up, kind: subworkflow, workflow: child}]`, do: "2", says: "child"},
	})
}
