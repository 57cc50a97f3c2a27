package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const webLines = "kind: http\nbase_url: http://127.0.0.1:1\nnetwork: {egress: [127.0.0.1]}"

func TestTheOrderOfChoice(t *testing.T) {
	const dear, narrow = "cost_override: {cost_units_per_call: 5}", "implements: [{tool: job, version: '*', schema_narrowing: {drop_inputs: [style]}}]"
	for title, c := range map[string]struct{ tool, aa, bb, pin, want string }{
		"by id":                {want: "aa"},
		"by kind":              {bb: webLines, want: "bb"},
		"by cost":              {bb: webLines + "\n" + dear, want: "aa"},
		"by the entry's cost":  {aa: "implements: [{tool: job, version: 1.x, " + dear + "}]", want: "bb"},
		"the default":          {tool: "default_implementation: bb", bb: dear, want: "bb"},
		"a default that lacks": {tool: "default_implementation: bb", bb: "bin: no-such-program", want: "aa"},
		"the pin":              {tool: "default_implementation: aa", aa: "timeout_override_ms: soon", pin: "bb", want: "bb"},
		"forbidden":            {tool: "driver_constraints: {forbid: [http]}", bb: webLines, want: "aa"},
		"required":             {tool: "driver_constraints: {require_kind: [cli]}", bb: webLines, want: "aa"},
		"out of range":         {aa: "implements: [{tool: job, version: '>=1.0.0 <1.2.0 || ^2'}]\nauth: broken", want: "bb"},
		"narrowed":             {aa: narrow, want: "bb"},
		"no credential":        {aa: "auth: {state: {env: [KEY]}}", want: "bb"},
		"by path":              {aa: "implements: [{tool: .tools/job/TOOL.md, version: ~1.2}]", want: "aa"},
		"by relative path":     {aa: "implements: [{tool: ../../.tools/job, version: ~1.2}]", want: "aa"},
	} {
		t.Run(title, func(t *testing.T) {
			b := newBench(t)
			b.tool("job", c.tool)
			b.driver("aa", c.aa)
			b.driver("bb", c.bb)
			s := &manifest.Step{Tool: name("job"), PinnedProvider: name(c.pin), Inputs: expr.Object{{Key: "style"}}}
			if got := b.bind(s).Driver.ID; got != c.want {
				t.Errorf("it chose %s", got)
			}
		})
	}
}

func TestMistakesAreReported(t *testing.T) {
	const mcpLines = "kind: mcp\nimplements: [{tool: job, version: ^1, metadata: {mcp: {tool_name: t}}}]\n"
	for _, c := range []struct{ tool, driver, pin, want string }{
		{tool: "approvql: always\nrisk_level: 9", want: `TOOL.md:2:1: a tool has no key "approvql" (did you mean "approval"|TOOL.md:3:13: risk_level must be a whole number from 0 to 3`},
		{tool: "run: x.js", want: "only a contract"},
		{tool: "version: 1", want: "a version such as"},
		{tool: "inputs: {type: strnig}", want: "not a valid JSON Schema"},
		{tool: "implements: mail:send", want: `there is no action "mail:send"`},
		{tool: "id: jobs", want: `there is no tool "job" under .tools (did you mean "jobs"`},
		{tool: "version: 2.0.0", want: `no_route: no driver can run the tool "job": the driver "only" is for the versions ^1, not 2.0.0`},
		{pin: "onlx", want: `pinned_provider_unavailable: the tool "job" has no driver "onlx" (did you mean "only"`},
		{driver: "implements: [{tool: other, version: ^1}]", want: "no_route: no driver implements"},
		{driver: "implements: [", want: "DRIVER.md|no driver implements"},
		{driver: "implements: {tool: job, version: ^1}", want: "must be a list"},
		{driver: "implements: [{tool: job, version: new}]", want: "a range such as"},
		{driver: "kind: cli", want: "a driver needs bin"},
		{driver: "kind: clii", want: `did you mean "cli"`},
		{driver: "metadata: {cli: {bin: cat}}", want: "sets bin twice"},
		{driver: "auth: {state: {env: [BATON_TOKEN]}}\nsandbox: {env: {pass: [BATON_TOKEN]}}", want: "never handed|never handed"},
		{driver: "bin_args: ['a ${secrets.KEY}', '${inptu.a}']", want: `DRIVER.md:2:15: the driver does not declare the secret KEY|did you mean "input"`},
		{driver: `bin_args: ["x${input.a | flag('-a')}"]`, want: "a whole argument"},
		{tool: "inputs: {required: [a]}", driver: implements("cli", "", "schema_narrowing: {drop_inputs: [a]}"), want: `cannot list "a"`},
		{driver: "kind: sdk", want: "needs the tool as a Go function"},
		{driver: "runner: {engine: sandbox}", want: "asks for a runner"},
		{driver: "sandbox: {fs: {read: [a]}}", want: "sandbox.fs"},
		{driver: "requires: {os: [windows]}", want: "another os"},
		{driver: "output: {default_format: yaml}", want: "output format yaml"},
		{driver: implements("cli", "", "mapping: {a: {from: b, transform: f}}"), want: "with a transform"},
		{driver: "kind: http\nbase_url: http://127.0.0.1:1", want: "may not reach 127.0.0.1:1"},
		{driver: "kind: http\nbase_url: 'http://${input.a}'\nnetwork: {egress: ['http://a']}", want: "cannot choose a server|host:port"},
		{driver: webLines + "\n" + implements("http", `endpoint: 'http://a', body_template: '{"a": "${input.a}"}', response_extract: a`), want: "must be a path|as a map|start with $"},
		{driver: mcpLines + "transport: sse\nserver: {kind: remote, url: 'http://127.0.0.1:1'}\nnetwork: {egress: [127.0.0.1]}", want: "the sse transport"},
		{driver: mcpLines + "server: {kind: remote, url: 'http://127.0.0.1:1'}", want: "may not reach"},
		{driver: mcpLines + "server: {kind: npm, path: x}", want: "needs package|has no path"},
		{driver: mcpLines + "server_ref: x", want: "needs server|use server"},
	} {
		t.Run(c.want, func(t *testing.T) {
			b := newBench(t)
			b.tool("job", c.tool)
			b.driver("only", c.driver)
			b.refuse(&manifest.Step{Tool: name("job"), PinnedProvider: name(c.pin)}, strings.Split(c.want, "|")...)
		})
	}
}

func TestLikelySlipsAreWarnedOf(t *testing.T) {
	b := newBench(t)
	b.tool("job", "inputs: {properties: {city: {}, name: {}, size: {}}}", "mutates: ['db:x']")
	b.driver("only", "bin_arg: [a]", "network: {egress: [a.test]}", implements("cli", "argv: ['${input.ctiy}', '${input.name}']", "mapping: {who: name, size: s}"))
	bound := b.bind(job(), `"bin_args"`, "can reach any host", `"city"`, "write ${input.who}", "driverKey: toolKey", "has mutates and no approval")
	if bound.Approval != manifest.OnMutate {
		t.Errorf("the approval is %q", bound.Approval)
	}
}

func TestStrictHoldsFilesToTheSpec(t *testing.T) {
	for _, c := range []struct{ tool, driver string }{
		{tool: "mutates: ['db:x']"},
		{tool: "mutates: ['db:x']\napproval: auto"},
		{tool: "tags: [a, a]"},
		{tool: "timeoutMs: 5"},
		{tool: "name: " + strings.Repeat("x", 81)},
		{driver: "id: my_driver"},
		{driver: "health_check: {method: guess}"},
		{driver: "timeout_override_ms: 50"},
		{driver: "timeout_override_ms: 40000"},
		{driver: "kind: cli\nmetadata: {cli: {bin: echo}}"},
		{driver: implements("cli", "output_format: json")},
		{driver: `bin_args: ["${input.a | flag('-a')}"]`},
	} {
		t.Run(c.tool+c.driver, func(t *testing.T) {
			b := newBench(t)
			b.tool("job", c.tool)
			b.driver("only", c.driver)
			if b.open().Bind(job()) == nil {
				t.Errorf("it is refused anyway:\n%v", b.problems)
			}
			b.Strict = true
			b.refuse(job(), "")
		})
	}
	b := newBench(t)
	b.Strict = true
	b.tool("job", "default_implementation: null", "examples: [{name: a, input: {}}]", "implements: {inline: {id: 'do:it'}}")
	b.driver("only", "install: [{method: apt}]", "region: [EU]", "health_check: {method: noop}", "x-own: 1")
	b.bind(job())
}

func TestOnlyWhatIsNeededMatters(t *testing.T) {
	b := newBench(t)
	b.tool("deep/er", "id: job", "timeout_ms: 900", "retry: {max_attempts: 2, backoff: fixed}")
	b.manifest(".tools/deep/er/DRIVER.md", []string{
		"id: beside", "name: n", "description: d", "version: 1.0.0", "kind: cli", "bin: echo", "implements: [{tool: ./TOOL.md, version: ^1}]",
		"timeout_override_ms: 500", "retry_override: {max_attempts: 4, initial_ms: 7}",
	})
	b.write(".tools/broken/TOOL.md", "---\n[\n---\n")
	b.write(".drivers/broken/DRIVER.md", "no front matter")
	b.tool("one", "id: twin")
	b.tool("two", "id: twin")
	want := Contract{ID: "job", Timeout: 500 * time.Millisecond, Retry: &manifest.Retry{Attempts: 4, Initial: 7 * time.Millisecond}}
	if diff := cmp.Diff(want, b.bind(job()).Contract); diff != "" {
		t.Error(diff)
	}
	b.refuse(&manifest.Step{Tool: name("broken")}, "broken/TOOL.md")
	b.refuse(&manifest.Step{Tool: name("twin")}, `has the id "twin" too`)

	if err := os.RemoveAll(filepath.Join(b.dir, ".tools")); err != nil {
		t.Fatal(err)
	}
	b.files = b.files.Pinned()
	b.gives(b.bind(job()), `{}`, `"\n"`)
}

func TestActions(t *testing.T) {
	b := newBench(t)
	b.action("mail-send", "mutates: ['mail:out']", "approval: on-mutate", "risk_level: 2")
	b.tool("aa", "implements: mail:send", "cost_class: metered")
	b.tool("bb", "implements: .actions/mail-send/ACTION.md")
	b.tool("cc", "implements: '@us/standard/mail-send'", "mutates: ['db:sent']", "approval: always")
	b.tool("lax", "implements: mail:send", "approval: auto", "risk_level: 1", "cost_class: expensive")
	b.driver("all", "implements: [{tool: aa, version: ^1}, {tool: cc, version: ^1}]")
	for want, s := range map[*Contract]*manifest.Step{
		{ID: "aa", Mutates: []string{"mail:out"}, Approval: manifest.OnMutate, Timeout: defaultTimeout}:          {Tool: name("aa")},
		{ID: "cc", Mutates: []string{"mail:out", "db:sent"}, Approval: manifest.Always, Timeout: defaultTimeout}: {Action: name("mail:send")},
	} {
		if diff := cmp.Diff(*want, b.bind(s).Contract); diff != "" {
			t.Error(diff)
		}
	}
	b.refuse(&manifest.Step{Tool: name("lax")}, "cannot relax", "cannot lower")
	b.refuse(&manifest.Step{Action: name("mail:sedn")}, `did you mean "mail:send"`)
}

func TestAStepWaitsForWhatItsDriversLack(t *testing.T) {
	b := newBench(t)
	b.tool("job")
	b.driver("aa", "auth: {state: {env: [KEY]}}")
	b.driver("bb", "bin: ./absent")
	const reason = `no_route: the tool "job" cannot run: the driver "aa" lacks the variable KEY; the driver "bb" lacks the program ./absent`
	bound := b.bind(job(), reason)
	checker, _ := bound.Action(nil).(program.Checker)
	_, performed := b.perform(t.Context(), bound, `{}`, "key-1")
	for _, err := range []error{checker.Check(), performed} {
		if blocked, ok := errors.AsType[*program.Blocked](err); !ok || blocked.Reason != reason {
			t.Errorf("got %v", err)
		}
	}
	b.Env["KEY"] = "made-up-key"
	b.gives(bound, `{}`, `"\n"`)
}

func TestAnInputThatTheDriverDropsIsRefused(t *testing.T) {
	b := newBench(t)
	b.tool("job")
	b.driver("only", implements("cli", "", "schema_narrowing: {drop_inputs: [style]}"))
	b.fails(b.bind(job()), `{"style": 1}`, "final input_unsupported: style")
}

func TestAFunctionStandsInForATool(t *testing.T) {
	b := newBench(t)
	echo := func(_ context.Context, _ program.Identity, input any) (any, error) { return input, nil }
	b.Funcs = map[string]*Func{"job": {Contract: Contract{Timeout: time.Second}, Call: echo}, "bare": {Call: echo}}
	b.tool("job", "inputs: {required: [a]}", "outputs: {properties: {a: {type: string}}}", "mutates: ['db:x']", "approval: always")
	b.driver("unused", "bin: [")
	bound := b.bind(job())
	if diff := cmp.Diff(Contract{ID: "job", Mutates: []string{"db:x"}, Approval: manifest.Always, Timeout: time.Second}, bound.Contract); diff != "" {
		t.Error(diff)
	}
	b.gives(bound, `{"a": "x"}`, `{"a":"x"}`)
	b.fails(bound, `{}`, "final input_invalid: missing property 'a'")
	b.fails(bound, `{"a": 1}`, "final upstream_error: does not fit")
	effect, _ := b.resolve(bound, `{"a": "x"}`)
	if _, result := effect.Rehearse(); value.JSON(result) != `{"a":""}` {
		t.Errorf("a rehearsal gives %v", result)
	}
	if diff := cmp.Diff(Contract{ID: "bare", Idempotent: true}, b.bind(&manifest.Step{Tool: name("bare")}).Contract); diff != "" {
		t.Error(diff)
	}
}
