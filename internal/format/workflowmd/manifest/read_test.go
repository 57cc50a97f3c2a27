package manifest_test

import (
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const (
	readHead = "name: W\ndescription: D\nid: ww\nversion: 1.0.0\n"
	nightly  = "---\nschema: routine/v1\nid: nightly\ndescription: D\nschedule: {kind: cron, cron: 0 3 * * *}\ntarget: {workflow: ww}\n---\n"
)

var besideManifest = map[string]string{
	"ask.md": "Sum up {{topic}}.", "blank.md": "\n", "open.md": "One\n{{#a}}", "bare.md": "No front matter",
	"../../.routines/nightly/ROUTINE.md": nightly, "routine.md": nightly, "unnamed.md": strings.Replace(nightly, "id: nightly\n", "", 1),
}

// withKeys and withStep make a manifest in which their text starts line 8.
func withKeys(text string) string {
	return readHead + "inputs: {}\noutputs: {}\nsteps: [{id: aa, kind: tool, tool: tt}]\n" + text
}

func withStep(text string) string {
	return readHead + "inputs: {}\noutputs: {}\nsteps: [{id: aa, kind: agent, adapter: x, prompt: P}, {id: bb,\n" + text + "}]"
}

func withInputs(text string) string {
	return readHead + "outputs: {}\nsteps: [{id: aa, kind: tool, tool: tt}]\n\ninputs: " + text
}

// readText returns a manifest, and a line for each of its problems.
func readText(text string, strict bool) (*manifest.Workflow, []string) {
	var problems diag.List
	readFile := func(name string) ([]byte, error) {
		if text, ok := besideManifest[name]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}
	root := yamldoc.Parse("WORKFLOW.md", []byte(text), program.DefaultLimits(), &problems)
	w := manifest.Read(root, manifest.Options{Strict: strict, ReadFile: readFile}, &problems)
	var lines []string
	for _, d := range problems.Sorted() {
		line := fmt.Sprintf("%s:%d:%d %s: %s; %s", d.File, d.Line, d.Column, d.Severity, d.Message, d.Hint)
		lines = append(lines, strings.TrimPrefix(line, "WORKFLOW.md:"))
	}
	return w, lines
}

func readClean(t *testing.T, text string) *manifest.Workflow {
	t.Helper()
	w, problems := readText(text, false)
	if w == nil || len(problems) > 0 {
		t.Fatalf("problems:\n%s", strings.Join(problems, "\n"))
	}
	return w
}

func wantFields(t *testing.T, pairs map[string][2]any) {
	t.Helper()
	for name, pair := range pairs {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("%s is %#v, want %#v", name, pair[0], pair[1])
		}
	}
}

func wordsOf(names []manifest.Name) string {
	var words []string
	for _, name := range names {
		words = append(words, name.Text)
	}
	return strings.Join(words, " ")
}

func sourcesOf(v expr.Value) string {
	var sources []string
	for _, ref := range expr.Refs(v) {
		sources = append(sources, ref.Source)
	}
	return strings.Join(sources, " ")
}

func TestReadTheWorkflowsKeys(t *testing.T) {
	w := readClean(t, withKeys(`start: aa
result: {sum: $steps.aa.sum, text: {kind: literal, value: "${{ kept }}"}}
timeout_ms: 1500
max_steps: 7
retry: {max_attempts: 3, backoff: exponential, initial_ms: 20}
approval: policy:spend
requires: {env: [A], secrets: [B], tools: [tt]}
inputsFiles: {in: {path: data/in.csv, mode: ro}}
outputsFiles: {out: {path: out/<runId>.csv, required: true}}
entry: main.ts
triggers: [{kind: manual}, {kind: schedule, cron: "*/5 * * * MON", timezone: Europe/Oslo}, {kind: webhook, path: /in}]
routines:
  - ref: "@acme/routines/nightly"
  - file: routine.md
  - inline: {schedule: {kind: interval, every: 15m}, target: {workflow: {ref: ./}, inputs: {at: "${{ now }}"}}}
  - inline: {schedule: {kind: event, on: push}, target: {tool: tt}, enabled: false}`))
	wantFields(t, map[string][2]any{
		"names":       {[]string{w.ID.Text, w.Name, w.Description, w.Version, w.Start.Text, w.Entry.Text}, []string{"ww", "W", "D", "1.0.0", "aa", "main.ts"}},
		"result":      {sourcesOf(w.Result), "$steps.aa.sum"},
		"timeout":     {w.Timeout, 1500 * time.Millisecond},
		"max_steps":   {w.MaxSteps, 7},
		"retry":       {w.Retry, &manifest.Retry{Attempts: 3, Initial: 20 * time.Millisecond, Exponential: true}},
		"approval":    {w.Approval, manifest.Class("policy:spend")},
		"needs":       {wordsOf(w.Needs), "A B"},
		"tools":       {wordsOf(w.Tools), "tt"},
		"inputsFiles": {w.InputFiles, []manifest.File{{Key: "in", Path: "data/in.csv"}}},
		"outputFiles": {w.OutputFiles, []manifest.File{{Key: "out", Path: "out/<runId>.csv", Required: true}}},
		"triggers":    {wordsOf(w.Triggers), "schedule webhook cron cron interval"},
	})
}

const everyKind = readHead + `inputs: {}
outputs: {}
steps:
  - {id: call, kind: tool, name: Call, action: "mail:send", pinned_provider: smtp, cacheable: true, timeout_ms: 9, approval: always}
  - {id: pick, kind: branch, branches: [{when: $input.n > 1, next: both}], default: wait, join: ask}
  - {id: both, kind: parallel, branches: [{id: left, steps: [{id: sum, kind: transform}]}, {id: right, steps: []}]}
  - {id: wait, kind: suspend, resume: {on: [paid, lost], timeout_ms: 5, on_timeout: continue}}
  - {id: ask, kind: approval, prompt: Go?, approvers: [{role: ops}, {userId: kim}], artifacts: [$steps.call], timeout_ms: 6, on_reject: {next: $end}}
  - {id: each, kind: map, over: $input.list, onError: collect, steps: [{id: sub, kind: subworkflow, workflow: child, with: {a: $item}}]}
  - {id: wide, kind: map, over: [1, 2], parallelism: 0, steps: []}
  - {id: again, kind: loop, while: true, max_iterations: 4, on_max_iterations: continue, steps: [{id: inner, kind: group, steps: []}]}
  - id: write
    kind: agent
    adapter: main
    sandbox: {provider: box, config: {cpus: 2}}
    policy: {awaiting: escalate, webhookUrl: "https://example.com/hook", timeoutMs: 8}
    outputSchema: {type: object}
    harness: {model: small, role: editor, tools: [files], skills: [style], promptFile: ask.md}
  - {id: more, kind: agent, sessionRef: write, prompt: "It costs ${{price}}", policy: {awaiting: auto-allow, prompt: Yes}}
  - id: test
    kind: gate
    command: make
    args: [-j, 2, $input.dir/out]
    report: out.json
    retry: {max_attempts: 2, backoff: fixed}
    on_fail: {reprompt: write, with: {hint: $input.hint}}
`

func TestReadEveryKindOfStep(t *testing.T) {
	s := map[string]*manifest.Step{}
	for step := range readClean(t, everyKind).All() {
		s[step.ID.Text] = step
	}
	call, pick, ask, agent, check := s["call"], s["pick"], s["ask"], s["write"].Session, s["test"].Check
	wantFields(t, map[string][2]any{
		"tool":      {[]any{call.Title, call.Action.Text, call.PinnedProvider.Text, call.Cacheable, call.Timeout, call.Approval}, []any{"Call", "mail:send", "smtp", true, 9 * time.Millisecond, manifest.Always}},
		"branch":    {[]string{pick.Arms[0].When.Source, pick.Arms[0].Next.Text, pick.Default.Text, pick.Join.Text}, []string{"$input.n > 1", "both", "wait", "ask"}},
		"parallel":  {s["both"].Branches[0].Steps.Steps[0].Kind, manifest.Transform},
		"suspend":   {[]any{s["wait"].Events, s["wait"].Patience, s["wait"].OnTimeout.Text}, []any{[]string{"paid", "lost"}, 5 * time.Millisecond, "continue"}},
		"approval":  {[]any{ask.Patience, ask.Timeout, ask.OnReject.Text, sourcesOf(ask.Artifacts)}, []any{6 * time.Millisecond, time.Duration(0), "$end", "$steps.call"}},
		"approvers": {ask.Approvers, []manifest.Approver{{Role: "ops"}, {UserID: "kim"}}},
		"map":       {[]any{s["each"].Parallelism, s["each"].Collects, s["wide"].Parallelism, s["wide"].Collects}, []any{1, true, 0, false}},
		"child":     {s["sub"].Workflow.Text + " " + sourcesOf(s["sub"].Inputs), "child $item"},
		"loop":      {[]any{s["again"].MaxIterations, s["again"].Lenient}, []any{4, true}},
		"agent":     {wordsOf([]manifest.Name{agent.Adapter, agent.Model, agent.Sandbox, agent.Role, agent.Tools[0], agent.Skills[0]}), "main small box editor files style"},
		"schema":    {[]any{agent.Corrections, agent.Schema.Validate("text") != nil}, []any{2, true}},
		"prompts":   {sourcesOf(s["write"].Prompt) + sourcesOf(s["more"].Prompt), "{{topic}}{{price}}"},
		"escalate":  {agent.Policy, manifest.Policy{Awaiting: manifest.Escalate, WebhookURL: "https://example.com/hook", Timeout: 8 * time.Millisecond}},
		"allow":     {s["more"].Session.Policy, manifest.Policy{Awaiting: manifest.AutoAllow, Prompt: "Yes"}},
		"gate":      {[]string{check.Command, sourcesOf(check.Args[2]), check.Report, check.Reprompt.Text, sourcesOf(check.With)}, []string{"make", "$input.dir", "out.json", "write", "$input.hint"}},
	})
}

func TestShortInputsBecomeASchema(t *testing.T) {
	w := readClean(t, withInputs("{type: {type: string, required: true}, n: {required: true, default: 2}, at: {required: [x]}, no: {required: false}}"))
	const want = `{"properties":{"at":{"required":["x"]},"n":{"default":2},"no":{},"type":{"type":"string"}},"required":["type"],"type":"object"}`
	if got := value.JSON(w.Inputs.Document); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoSpellingDropsASandbox(t *testing.T) {
	for _, sandbox := range []string{"box", "false", "0", "''", "{}", "[]", "{provider: ''}", "{provider: null}", "{config: {}}"} {
		if w, _ := readText(withStep("kind: agent, adapter: x, prompt: P, sandbox: "+sandbox), false); w != nil && w.Steps.Steps[1].Session.Sandbox.Text == "" {
			t.Errorf("sandbox: %s was dropped", sandbox)
		}
	}
}

func TestAnAbsentRetryOrClassIsZero(t *testing.T) {
	var problems diag.List
	for _, n := range []*yamldoc.Node{nil, {Kind: yamldoc.Null}} {
		if retry, class := manifest.ReadRetry(n, &problems), manifest.ReadClass(n, &problems); retry != nil || class != "" || len(problems) > 0 {
			t.Errorf("got %v, %q and %v", retry, class, problems)
		}
	}
}
