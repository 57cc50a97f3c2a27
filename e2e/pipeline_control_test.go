package e2e

import "testing"

func TestPipelineGates(t *testing.T) {
	gateTo := func(position string) string { return "{agent: 3, kind: gate, on_fail_position: " + position + "}, " }
	verdict := func(name, calls string, replies ...string) pipelineRule {
		return pipelineRule{name: name, steps: stepA + stepGate, replies: append(texts(""), replies...), calls: calls}
	}
	alwaysFails := texts("", gateFails, "", gateFails, "", gateFails, "", gateFails)
	checkPipelineRules(t, []pipelineRule{
		{name: "a FAIL goes to on_fail_position with the critique", steps: stepA + stepB + gateTo("0"), replies: texts("", "", gateFails), calls: "A B G A B G",
			told: toldTo{3: {"too-thin", "!piece-0"}, 4: {"piece-3", "!too-thin", "!piece-0"}}},
		{name: "the default target is the last producer", steps: stepA + stepB + stepGate + stepGate, replies: texts("", "", "", gateFails), calls: "A B G G B G G"},
		{name: "a target out of range falls back", steps: stepA + stepB + gateTo("9") + gateTo("-1"), replies: texts("", "", gateFails, "", "", gateFails), calls: "A B G B G G B G G"},
		{name: "a gate may name itself", steps: stepA + gateTo("1") + stepB, replies: texts("", gateFails), calls: "A G G B", told: toldTo{2: {"too-thin", "piece-0"}, 3: {"piece-0"}}},
		{name: "rejected work does not get past a gate that jumps ahead", steps: stepA + gateTo("3") + stepB + `{agent: 2, instructions: "<{{step.0.output}}>"}`,
			replies: texts("", gateFails), calls: "A G C", told: toldTo{2: {"too-thin", noOutput, "<(unset)>", "!piece-0"}}},
		{name: "nor past one that fails the second time", steps: stepA + "{agent: 3, kind: gate, on_fail_position: 1, on_error: continue}, " + stepB,
			replies: texts("", gateFails, "500 kaput"), calls: "A G G B", told: toldTo{3: {noOutput, "!piece-0", "!kaput"}}},
		{name: "a step can ask for its rejected draft, even after an error", steps: `{agent: 0, on_error: retry, max_retries: 1, instructions: "<{{step.0.output}}>"}, ` + stepGate,
			replies: texts("first", gateFails, "500 kaput"), calls: "A G A A G", told: toldTo{2: {"<first>"}, 3: {"too-thin", "kaput", "<first>"}}},
		{name: "with no earlier step a FAIL fails the run", steps: stepGate + stepA, replies: texts(gateFails), session: texts("1 run"), calls: "G", says: texts("no earlier step", "too-thin")},
		{name: "max_loops is 3", steps: stepA + stepGate + stepB, replies: alwaysFails, session: texts("1 run"), calls: "A G A G A G A G", says: texts("(max_loops: 3): too-thin")},
		{name: "max_loops counts for each step", steps: stepA + stepGate + stepGate, keys: "max_loops: 1", replies: texts("", gateFails, "", "", gateFails), calls: "A G A G G A G G"},
		{name: "a loop-back past the cap is not an error to pass over", steps: stepA + "{agent: 3, kind: gate, on_error: continue}, " + stepB, keys: "max_loops: 1",
			replies: alwaysFails, session: texts("1 run"), calls: "A G A G"},
		verdict("the directive's PASS beats other words", "A G", "Nothing failed.\nOBJECTIVE_COMPLETE: PASS: no unsafe content"),
		verdict("the directive's FAIL beats other words", "A G A G", "OBJECTIVE_COMPLETE: FAIL: safe, and approved, but short"),
		verdict("without a directive a keyword passes", "A G", "Approved."),
		verdict("among keywords a failure wins", "A G A G", "The style is OK. Rejected."),
		verdict("a negated pass word is no pass", "A G A G", "I cannot approve this."),
		{name: "an unclear gate is asked once more", steps: stepA + stepGate, replies: texts("", "Hmm.", gateFails), calls: "A G G A G", told: toldTo{2: {"last: Your answer has no verdict"}}},
		{name: "and then fails", steps: stepA + stepGate + stepB, replies: texts("", "Hmm.", "Well."), session: texts("1 run"), calls: "A G G", says: texts("no verdict")},
		{name: "under its on_error", steps: stepA + "{agent: 3, kind: gate, on_error: retry, max_retries: 1}", replies: texts("", "Hmm.", "Well."), calls: "A G G G"},
		{name: "on_unclear passes only what is unclear", steps: stepA + "{agent: 3, kind: gate, on_unclear: pass}, " + stepB, replies: texts("", gateFails, "", "Hmm."), calls: "A G A G B"},
	})
}

func TestPipelineApprovals(t *testing.T) {
	onReject := func(choice string) string { return stepA + "{kind: approval, on_reject: " + choice + "}, " + stepB }
	checkPipelineRules(t, []pipelineRule{
		{name: "spends nothing while it waits", steps: stepSign + stepA, session: texts("3 run", "3 resume last")},
		{name: "notes reach every later step", steps: stepA + stepSign + stepB + stepSign + stepSign + "{agent: 2, context_mode: none}",
			session: texts("3 run", "3 approve last --note in-French", "3 approve last --note Approved.", "0 approve last --note no-jokes"), calls: "A B C",
			told: toldTo{1: {"- in-French"}, 2: {"- in-French\n- no-jokes", "!Approved."}}},
		{name: "rework goes past a gate to the producer", steps: stepA + stepGate + stepSign + stepB, session: texts("3 run", "3 reject last --note shorter", "0 approve last"),
			calls: "A G A G B", told: toldTo{2: {"shorter"}, 4: {"piece-2", "!shorter", "!piece-0"}}},
		{name: "rework goes to on_fail_position", steps: stepA + stepB + "{kind: approval, on_fail_position: 0}", session: texts("3 run", "3 reject last"), calls: "A B A B"},
		{name: "an approval that names itself falls back", steps: stepA + "{kind: approval, on_fail_position: 1}", session: texts("3 run", "3 reject last"), calls: "A A"},
		{name: "rework with no earlier step fails the run", steps: stepSign + stepA, session: texts("3 run", "1 reject last"), says: texts("no earlier step")},
		{name: "max_loops caps reworks", steps: stepA + stepSign, keys: "max_loops: 1", session: texts("3 run", "3 reject last", "1 reject last --note still-long"),
			calls: "A A", says: texts("(max_loops: 1): still-long")},
		{name: "stop is not a failure", steps: onReject("stop"), session: texts("3 run", "4 reject last"), calls: "A"},
		{name: "skip abandons the work", steps: stepA + `{kind: approval, on_reject: skip}, {agent: 1, instructions: "<{{step.0.output}}>"}, ` + stepC,
			session: texts("3 run", "0 reject last --note dreadful"), calls: "A B C", told: toldTo{1: {noOutput, "<(unset)>", "!-0.", "!dreadful"}, 2: {"!-0."}}},
		{name: "skipped work is not the result", steps: stepA + stepSign, session: texts("3 run -q", "0 reject last --action skip"), calls: "A", says: texts("!<stdout>prose-0")},
		{name: "an approval decides on the step that it selects", steps: stepA + stepB + `{kind: approval, on_reject: skip, context_mode: selected, context_sources: "0"}, ` + stepC,
			session: texts("3 run", "0 reject last"), calls: "A B C", told: toldTo{2: {"piece-1", "!piece-0"}}},
		{name: "an action overrides stop for one decision", steps: onReject("stop"), session: texts("3 run", "3 reject last --action rework", "4 reject last"), calls: "A A"},
		{name: "an action overrides skip", steps: onReject("skip"), session: texts("3 run", "2 reject last --action bin", "4 reject last --action stop"), calls: "A"},
	})
}

func TestPipelineFailures(t *testing.T) {
	const retryOnce = "{agent: 0, on_error: retry, max_retries: 1}, "
	checkPipelineRules(t, []pipelineRule{
		{name: "fail stops the run", steps: stepA + stepB, replies: texts("500 kaput"), session: texts("1 run"), calls: "A", says: texts("kaput")},
		{name: "retry is told why, and later steps are not", steps: retryOnce + stepB, replies: texts("500 kaput"), calls: "A A B", told: toldTo{1: {"kaput"}, 2: {"piece-1", "!kaput"}}},
		{name: "each run has its own retries", steps: retryOnce + stepB, replies: texts("500 kaput", "500 again", "500 anew"), session: texts("1 run", "0 run"), calls: "A A A A B",
			told: toldTo{2: {"!attempt failed"}}},
		{name: "a loop-back gives no more retries", steps: retryOnce + stepGate, replies: texts("500 kaput", "", gateFails, "500 again"), session: texts("1 run"), calls: "A A G A"},
		{name: "continue hands on no error text", steps: stepA + `{agent: 1, on_error: continue}, {agent: 2, instructions: "<{{step.1.output}}>"}`, replies: texts("", "500 kaput"),
			calls: "A B C", told: toldTo{2: {"(Bob) " + noOutput, "piece-0", "<(unset)>", "!kaput"}}},
		{name: "baton retry keeps the steps and the decisions", steps: stepA + stepGate + stepSign + stepB, replies: texts("", gateFails, "", "", "500 kaput"),
			session: texts("3 run", "1 approve last --note in-French", "0 retry last"), calls: "A G A G B B", told: toldTo{5: {"in-French", "piece-2"}}},
		{name: "baton retry takes a raised max_loops", steps: stepA + stepGate, keys: "max_loops: 1", replies: texts("", gateFails, "", gateFails),
			session: texts("1 run", "2 retry last", "edit 1} 2}", "0 retry last --file p.yaml"), calls: "A G A G A G"},
		{name: "baton retry makes one more attempt", steps: retryOnce, replies: texts("500 kaput", "500 again"), session: texts("1 run", "0 retry last"), calls: "A A A"},
	})
}

func TestPipelineTurns(t *testing.T) {
	const autonomous = "autonomy_enabled: true"
	checkPipelineRules(t, []pipelineRule{
		{name: "a question blocks the step until it is answered", steps: stepA + stepB, replies: texts("**NEED_INPUT:** Which year?"),
			session: texts("3 run", "0 resume last --note last-year"), calls: "A A B", says: texts("Which year?"), told: toldTo{1: {"Which year?", "last-year"}, 2: {"piece-1", "!last-year"}}},
		{name: "a second question keeps the first answer", steps: stepA, replies: texts("NEED_INPUT: Which year?", "NEED_INPUT: Which land?"),
			session: texts("3 run", "3 resume last --note last-year", "0 resume last"), calls: "A A A", told: toldTo{2: {"Which year?", "last-year", "Which land?", "own judgement"}}},
		{name: "a gate can be blocked", steps: stepA + stepGate, replies: texts("", "NEED_INPUT: Is slang OK?"), session: texts("3 run", "0 resume last --note no"), calls: "A G G"},
		{name: "completing beats asking", steps: stepA, replies: texts("NEED_INPUT: More?\nOBJECTIVE_COMPLETE: done"), calls: "A"},
		{name: "one turn is the default", steps: stepA, replies: texts("PROGRESS: 10\nA start."), calls: "A", says: texts("<stdout>A start.</stdout>")},
		{name: "autonomy goes on until it completes", steps: stepA + stepB, a: autonomous, replies: texts("ARTIFACT: Early | early-piece", "ARTIFACT: Piece | outdated"), calls: "A A A B",
			told: toldTo{0: {"system: You work in turns"}, 1: {"last: You have not ended"}, 3: {"system: none", "prose-2", "early-piece", "piece-2", "!outdated"}}},
		{name: "autonomy with no artifact publishes its result", steps: stepA + stepB + stepC, a: autonomous, replies: texts("found-it\nOBJECTIVE_COMPLETE: done"), calls: "A B C",
			told: toldTo{2: {"[Result]\nfound-it"}}},
		{name: "max_steps blocks", steps: stepA, a: autonomous + ", max_steps: 2", replies: texts("PROGRESS: 1", "PROGRESS: 2", "PROGRESS: 3"),
			session: texts("3 run", "0 resume last --note wrap-up"), calls: "A A A A", says: texts("max_steps: 2"), told: toldTo{3: {"wrap-up"}}},
		{name: "three turns without new progress block", steps: stepA, a: autonomous, replies: texts("a", "b", "c", "PROGRESS: 5", "d", "PROGRESS: 5", "e"),
			session: texts("3 run"), calls: "A A A A A A A", says: texts("no progress in 3 turns")},
		{name: "token_budget counts over runs, and can be raised", steps: stepA + stepB, a: "token_budget: 200",
			session: texts("0 run", "3 run", "3 resume last", "3 run", "edit 200 900", "0 resume last"), calls: "A B A A B", says: texts(`token_budget of the agent "Ann"`, "220 tokens used of 200")},
		{name: "a reply that reached the budget is not paid for twice", steps: stepA + stepB, a: "token_budget: 100", session: texts("3 run", "edit 100 900", "0 resume last"), calls: "A B"},
		{name: "agents with one title have their own budgets", session: texts("3 run"), calls: "A B", says: texts("110 tokens used of 50"), files: map[string]string{"p.yaml": `
kind: workflow
agents: [{title: Step, task: Task A, inline: true}, {title: Step, task: Task B, inline: true, token_budget: 50}]
workflow: {name: Twins, steps: [{agent: 0, kind: inline}, {agent: 1, kind: inline}]}`}},
	})
}
