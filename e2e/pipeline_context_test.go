package e2e

import (
	"strings"
	"testing"
)

const pipelineDivider = "\n\n---\n\n"

func TestPipelineKindsAndPlaceholders(t *testing.T) {
	long := strings.Repeat("é long line of output\n", 10_000) + "the end"
	checkPipelineRules(t, []pipelineRule{
		{name: "the four kinds", steps: stepA + "{agent: 1, kind: inline}, " + stepGate + stepSign,
			session: texts("3 run", "0 approve last"), calls: "A B G", says: texts("<stdout>prose-1.\npiece-1.</stdout>"),
			told: toldTo{0: {"never emit NEED_INPUT", "!QUALITY GATE"}, 1: {"prose-0", "never emit NEED_INPUT"}, 2: {"prose-1", "QUALITY GATE", "!NEED_INPUT"}}},
		{name: "gates and approvals are transparent", steps: stepA + stepGate + stepSign + stepB,
			replies: texts("", "ARTIFACT: Aside | by-the-gate\n"+gatePasses), session: texts("3 run", "0 approve last"), calls: "A G B",
			told: toldTo{2: {"previous step (Ann):\nprose-0.\n\n[Piece]\npiece-0." + pipelineDivider, "!sound", "!by-the-gate", "!Approved", "!summary-0"}}},
		{name: "an approval shows its instructions and the work", steps: stepA + stepGate + `{kind: approval, instructions: "Send {{run.input}}?"}`,
			session: texts("3 run --brief memo -o json"), calls: "A G", says: texts("Send memo?", "piece-0")},
		{name: "placeholders are for instructions only", steps: `{agent: 0, instructions: "On {{ run.input }}, as {{ other.thing | x }}."}`,
			session: texts("0 run --brief otters"), calls: "A",
			told: toldTo{0: {"On otters, as {{ other.thing | x }}." + pipelineDivider + "Task A {{run.input}}"}}},
		{name: "a missing or blank value falls back, or is unset", steps: stepA + `{agent: 1, instructions: "<{{run.input | no brief }}|{{step.0.output|blank}}|{{state.k}}|{{step.9.output}}>"}`,
			replies: texts(" \n"), calls: "A B", told: toldTo{1: {noOutput, "<no brief|blank|(unset)|(unset)>"}}},
		{name: "a step's output is its latest attempt", steps: stepA + stepGate + `{agent: 1, context_mode: none, instructions: "<{{step.0.output}}>"}`,
			replies: texts("first", gateFails, "second"), calls: "A G A G B", told: toldTo{4: {"<second>", "!first"}}},
		{name: "the summary is the output only if nothing else is", steps: stepA + stepB + `{agent: 2, context_mode: none, instructions: "<{{step.0.output}}|{{step.1.output}}>"}`,
			replies: texts("PROGRESS: 50\nbody\nOBJECTIVE_COMPLETE: gist", "OBJECTIVE_COMPLETE: all"), calls: "A B C", told: toldTo{2: {"<body|all>"}}},
		{name: "a gate's reason and a note can be asked for", steps: stepA + stepGate + stepSign + `{agent: 1, instructions: "<{{step.1.output}}|{{step.2.output}}>"}`,
			session: texts("3 run", "0 approve last"), calls: "A G B", told: toldTo{2: {"<sound|Approved.>"}}},
		{name: "a value is not scanned again", steps: stepA + `{agent: 1, context_mode: none, instructions: "<{{step.0.output}}|{{state.k}}|{{state.K}}>"}`,
			replies: texts(`call workflow_state_set {"key":"k","value":" {{step.0.output}} "}`, "{{state.k}}"), calls: "A A B",
			told: toldTo{2: {"<{{state.k}}|{{step.0.output}}|(unset)>"}}},
		{name: "a large output stays whole", steps: stepA + `{agent: 1, instructions: "<{{step.0.output}}>"}, ` + stepC,
			replies: texts("ARTIFACT: Big\n"+long, "", long), calls: "A B C", told: toldTo{1: {long, "<" + long + ">"}, 2: {long}}, says: texts("<stdout>" + long + "</stdout>")},
		{name: "an agent document", files: map[string]string{"p.yaml": "kind: agent\nagents: [{title: Ann, task: Task A}]"},
			session: texts("0 run --brief otters"), calls: "A", told: toldTo{0: {"tools: none", "otters" + pipelineDivider + "Task A", "!automated step"}}, says: texts("<stdout>prose-0.")},
	})
}

func TestPipelinePreamble(t *testing.T) {
	const remember = `call workflow_state_set {"key":"cursor","value":"its-body"}`
	// C is sent back, blocked, and failed before its last attempt.
	everything := func(mode string, material ...string) pipelineRule {
		told := texts("prompt: The brief for this run:\notters", pipelineDivider+"Reviewer directives", "in-French", pipelineDivider+"Guidance", "Which year?", "last-year",
			pipelineDivider+`"Gus" rejected`, "too-thin", pipelineDivider+"Your previous attempt failed", "kaput")
		told = append(append(told, material...), pipelineDivider+"The keys", "- cursor (8 characters, updated 20", "!its-body",
			pipelineDivider+"This is an automated step", pipelineDivider+"Instructions for this step:\nBe brief."+pipelineDivider+"Task C")
		return pipelineRule{
			name:    "the sections in order, with context_mode " + mode,
			steps:   stepA + stepB + stepSign + "{agent: 2, on_error: retry, max_retries: 1, instructions: Be brief., context_mode: " + mode + "}, " + stepGate,
			replies: texts(remember, "", "", "", gateFails, "NEED_INPUT: Which year?", "500 kaput"),
			session: texts("3 run --brief otters", "3 approve last --note in-French", "0 resume last --note last-year"),
			calls:   "A A B C G C C C G", told: toldTo{7: told, 8: {"in-French", "!Which year?", "!kaput", "!too-thin"}},
		}
	}
	selected := func(sources string) string {
		return `{agent: 2, context_mode: selected, context_sources: "` + sources + `"}`
	}
	checkPipelineRules(t, []pipelineRule{
		everything("auto", pipelineDivider+"Output of the previous step (Bob)", "piece-2", pipelineDivider+"Artifacts of earlier steps", "piece-1"),
		everything("none", "!piece-", "!previous step"),
		{name: "absent sections leave nothing behind", steps: stepA, calls: "A", told: toldTo{0: {"prompt: This is an automated step", `sentences>".` + pipelineDivider + "Task A"}}},
		{name: "the state index needs the precursor server",
			steps:   stepA + `{agent: 1, use_mcp: false, instructions: "<{{state.cursor}}>"}, {agent: 1, mcp_servers: fetch}, {agent: 1, mcp_servers: ""}, {agent: 1, mcp_servers: "fetch, precursor"}`,
			replies: texts(remember), calls: "A A B B B B",
			told: toldTo{0: {"!saved state"}, 2: {"tools: none", "!saved state", "<its-body>"}, 3: {"tools: none", "!cursor"}, 4: {"tools: none", "!cursor"}, 5: {"workflow_state_get", "- cursor", "!its-body"}}},
		{name: "auto gives the nearest output, and all earlier artifacts", steps: stepA + stepB + stepB + stepC, calls: "A B B C",
			told: toldTo{3: {"prose-2", "piece-2", "From Ann:\n[Piece]\npiece-0", "From Bob:\n[Piece]\npiece-1", "!prose-0", "!prose-1"}}},
		{name: "selected hands off the highest position", steps: stepA + stepB + stepB + stepB + selected("2; x, 0,0, 4, 9"), calls: "A B B B C",
			told: toldTo{4: {"previous step (Bob):\nprose-2", "Artifacts of earlier", "piece-0", "!piece-1", "!piece-3"}}},
		{name: "a selected step counts without artifacts", steps: stepA + stepB + selected("1,0"), replies: texts("plain-words"), calls: "A B C", told: toldTo{2: {"prose-1", "plain-words"}}},
		{name: "selected with no valid source is none", steps: stepA + selected("x,7"), calls: "A C", told: toldTo{1: {"!piece-0", "!previous step"}}},
		{name: "the hand-off is never an earlier run's", steps: "{agent: 0, on_error: continue}, " + stepB, keys: "clear_artifacts: false",
			replies: texts("", "", "500 kaput"), session: texts("0 run", "0 run"), calls: "A B A B",
			told: toldTo{3: {noOutput, "in an earlier run", "piece-0", "!prose-0", "!kaput"}}},
	})
}

func TestPipelineBoard(t *testing.T) {
	const kept = "clear_artifacts: false"
	checkPipelineRules(t, []pipelineRule{
		{name: "is cleared between runs", steps: stepA + stepB, keys: "clear_artifacts: true", session: texts("0 run", "0 run", "edit true false", "0 run"),
			calls: "A B A B A B", told: toldTo{3: {"piece-2", "!piece-0"}, 5: {"piece-4", "piece-2", "!piece-0"}}},
		{name: "can be cumulative", steps: stepA + stepB + "{agent: 2, context_mode: none}", keys: kept, session: texts("0 run", "0 run", "0 run"), calls: "A B C A B C A B C",
			told: toldTo{6: {"!piece-"}, 7: {"piece-6", "piece-0", "piece-3", "!piece-1"}, 8: {"!piece-"}}},
		{name: "has only the newest attempt", steps: stepA + stepGate + stepB + stepC, keys: kept, replies: texts("", gateFails), session: texts("0 run", "0 run"),
			calls: "A G A G B C A G B C", told: toldTo{5: {"piece-2", "!piece-0"}, 9: {"piece-2", "piece-6", "!piece-0"}}},
		{name: "drops what a gate rejected to the end", steps: stepA + stepGate, keys: kept + ", max_loops: 1", replies: texts("", gateFails, "", gateFails),
			session: texts("1 run", "0 run"), calls: "A G A G A G", told: toldTo{5: {"!earlier run"}}},
		{name: "drops a rejected draft whose rework failed", steps: "{agent: 0, on_error: continue}, " + stepGate, keys: kept, replies: texts("", gateFails, "500 kaput"),
			session: texts("0 run", "0 run"), calls: "A G A G A G", told: toldTo{3: {noOutput, "!piece-0"}, 5: {"!earlier run"}}},
		{name: "drops what was skipped or stopped, and not what was cancelled", steps: stepA + stepSign + stepB, keys: kept,
			session: texts("3 run", "0 reject last --action skip", "3 run", "4 reject last --action stop", "3 run", "4 cancel last", "3 run", "0 approve last"),
			calls:   "A B A A A B", told: toldTo{5: {"piece-4", "piece-3", "!piece-0", "!piece-2"}}},
		{name: "keeps other work when an empty hand is rejected", steps: stepA + "{agent: 1, on_error: continue}, {kind: approval, on_reject: stop}", keys: kept,
			replies: texts("", "500 kaput"), session: texts("3 run", "4 reject last", "3 run"), calls: "A B A B", told: toldTo{3: {"earlier run", "piece-0"}}},
		{name: "takes a retry for the same run", steps: stepA + stepGate, keys: kept, replies: texts("", "500 kaput", gateFails),
			session: texts("1 run", "0 retry last", "0 run"), calls: "A G G A G A G", told: toldTo{2: {"piece-0", "!earlier run"}, 6: {"earlier run", "piece-3", "!piece-0"}}},
		{name: "takes back what a retry approves", steps: stepA + stepSign + stepB, keys: kept,
			session: texts("3 run", "4 reject last --action stop", "3 retry last", "0 approve last", "3 run", "0 approve last"), calls: "A B A B", told: toldTo{3: {"earlier run", "piece-0"}}},
	})
}
