package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestEachValueIsOneArgument(t *testing.T) {
	b := newBench(t)
	b.tool("job")
	b.driver("print", "bin: printf", `bin_args: ['<%s>']`, implements("cli",
		`argv: ['${input.text}', '-n=${input.n | default(3)}', '${input.list}', "${input.on | flag('--on')}", "${input.o | optional('-o')}"]`,
		"mapping: {text: words}"))
	bound := b.bind(job())
	b.gives(bound, `{"words": "a b; $(c) ${input.n}", "list": [1, "x y"], "on": true, "o": 0}`, `"<a b; $(c) ${input.n}><-n=3><1><x y><--on><-o><0>"`)
	b.gives(bound, `{"n": 1.10, "on": false}`, `"<-n=1.10>"`)
	b.fails(bound, `{"words": "a\u0000"}`, "final input_invalid: NUL")
}

func TestAProgramSeesOnlyWhatIsDeclared(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"KEY", "PASSED", "OTHER", "LANG", "HTTP_PROXY", "BATON_TOKEN"} {
		b.Env[name] = "made-up-" + name
	}
	b.tool("job")
	b.driver("env", "bin: env", "auth: {state: {env: [KEY]}}", "sandbox: {env: {pass: [PASSED, UNSET, HOME], set: {MODE: 'k=${secrets.KEY}'}}}")
	catalog := b.open()
	bound := catalog.Bind(job())
	output, err := b.perform(t.Context(), bound, `{}`, "key-1")
	var names []string
	for line := range strings.Lines(value.Text(output)) {
		name, _, _ := strings.Cut(line, "=")
		names = append(names, name)
	}
	const want = "BATON_ATTEMPT BATON_IDEMPOTENCY_KEY BATON_PROCESS_MARK BATON_RUN_ID BATON_STEP HOME KEY MODE PASSED PATH PWD"
	if err != nil || strings.Join(names, " ") != want || !strings.Contains(value.Text(output), "MODE=k=made-up-KEY\n") {
		t.Errorf("got %v, %v", output, err)
	}
	if got := catalog.Secrets(); !slices.Equal(got, []string{"made-up-KEY", "made-up-PASSED"}) {
		t.Errorf("the secrets are %q", got)
	}
	effect, _ := b.resolve(bound, `{"a": 1}`)
	text, err := value.Encode(effect)
	for _, part := range []string{`"tool":"job"`, `"version":"1.2.0"`, `"id":"env"`, `"k=${secrets.KEY}"`, `"input":{"a":1}`} {
		if err != nil || !strings.Contains(string(text), part) || strings.Contains(string(text), "made-up") {
			t.Errorf("the effect is %s, %v; want %s in it, and no secret", text, err, part)
		}
	}
}

func TestAProgramBesideItsDriverRunsInTheWorkspace(t *testing.T) {
	for _, lines := range [][]string{
		{"bin: ./run.sh", "output: {json_flag: --as, json_flag_args: [json]}"},
		{"kind: cli", "metadata: {cli: {bin: run.sh, binArgs: [--as, json], output: {defaultFormat: json}}}"},
		{"bin: run.sh", implements("cli", "argv: [--as, json], outputFormat: json")},
	} {
		t.Run(lines[1], func(t *testing.T) {
			b := newBench(t)
			b.tool("job")
			b.write("note", "here")
			b.write(".drivers/own/script", `printf '{"note": "%s", "args": "%s"}' "$(cat note)" "$*"`)
			// A file that was just written may be busy in a test that runs in parallel.
			if err := os.Symlink("/bin/sh", filepath.Join(b.dir, ".drivers/own/run.sh")); err != nil {
				t.Fatal(err)
			}
			for i := range lines {
				lines[i] = strings.NewReplacer("[--as", "[.drivers/own/script, --as", "bin: ./run.sh", "bin: ./run.sh\nbin_args: [.drivers/own/script]").Replace(lines[i])
			}
			b.driver("own", lines...)
			b.gives(b.bind(job()), `{}`, `{"args":"--as json","note":"here"}`)
		})
	}
}

func TestExitStatusesBecomeCodes(t *testing.T) {
	b := newBench(t)
	b.files.Limits.OutputBytes.Max = 100
	b.tool("job", "outputs: {type: object}")
	b.driver("exit", "bin: sh", "output: {default_format: json, exit_codes: {3: ok, 5: rate_limited, 6: on_fire}}",
		implements("cli", `argv: [-c, 'echo "$2"; echo why >&2; exit ${1:-0}', sh, '${input.status}', "${input.out | default('{}')}"]`))
	bound := b.bind(job())
	b.gives(bound, `{"status": 3}`, `{}`)
	for input, want := range map[string]string{
		`{"status": 1}`:               "retry upstream_error: exit status 1: why",
		`{"status": 2}`:               "final input_invalid: usage_error",
		`{"status": 4}`:               "final auth_required: why",
		`{"status": 5}`:               "retry rate_limited: why",
		`{"status": 6}`:               "retry upstream_error: on_fire",
		`{"status": 124}`:             "retry timeout: why",
		`{"status": 0, "out": "no"}`:  "final upstream_error: is not JSON",
		`{"status": 0, "out": "[1]"}`: "final upstream_error: does not fit its schema",

		`{"status": 0, "out": "` + strings.Repeat("x", 200) + `"}`: "final upstream_error: is over",
	} {
		b.fails(bound, input, want)
	}
}

func TestAProgramStopsWithItsContext(t *testing.T) {
	b := newBench(t)
	b.tool("job")
	b.driver("wait", "bin: sh", "bin_args: [-c, 'touch started; sleep 600']")
	bound, stop, done := b.bind(job()), errors.New("stop"), make(chan error)
	ctx, cancel := context.WithCancelCause(t.Context())
	go func() {
		_, err := b.perform(ctx, bound, `{}`, "key-1")
		done <- err
	}()
	testkit.Eventually(t, "the program starts", func() bool {
		_, err := os.Stat(filepath.Join(b.dir, "started"))
		return err == nil
	})
	cancel(stop)
	if err := <-done; !errors.Is(err, stop) {
		t.Errorf("got %v", err)
	}
}

func TestAPlaceholderInAShellScriptIsRefused(t *testing.T) {
	for line, refused := range map[string]bool{
		`sh [-c, 'echo ${input.a}']`:                             true,
		`/bin/bash [-euo, pipefail, -c, '${input.a}']`:           true,
		`bash [-c, -o, errexit, --, 'echo ${context.step}']`:     true,
		`env [A=1, sh, -ec, 'echo ${input.a}']`:                  true,
		`sh ["${input.x | flag('-x')}", -c, 'echo ${input.a}']`:  true,
		`sh [-c, 'echo "$1" ${HOME} ${1%.x}', sh, '${input.a}']`: false,
		`sh [script.sh, -c, '${input.a}']`:                       false,
		`grep [-c, '${input.a}']`:                                false,
	} {
		t.Run(line, func(t *testing.T) {
			b := newBench(t)
			bin, args, _ := strings.Cut(line, " ")
			b.tool("job")
			if b.driver("shell", "bin: "+bin, "bin_args: "+args); refused {
				b.refuse(job(), "would let a value run as code")
			} else {
				b.bind(job())
			}
		})
	}
}
