package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/convert"
	"github.com/baton/baton/internal/value"
)

func (u *user) writeDeep(name, text string) {
	u.t.Helper()
	if err := os.MkdirAll(filepath.Join(u.dir, filepath.Dir(name)), 0o700); err != nil {
		u.t.Fatal(err)
	}
	u.write(name, text)
}

// frontMatter writes a manifest, with those of the required keys that head lacks.
func (u *user) frontMatter(name, id, head string) {
	u.t.Helper()
	for _, key := range []string{"inputs", "outputs"} {
		if filepath.Base(name) != "DRIVER.md" && !strings.Contains("\n"+head, "\n"+key+":") {
			head += "\n" + key + ": {}"
		}
	}
	u.writeDeep(name, fmt.Sprintf("---\nid: %s\nname: Sample\ndescription: A sample.\nversion: 1.0.0\n%s\n---\n", id, head))
}

func (u *user) cliDriver(tool, bin, argv string) {
	u.t.Helper()
	u.frontMatter(".drivers/"+tool+"/DRIVER.md", tool+"-cli", fmt.Sprintf(
		"kind: cli\nbin: %s\noutput: {default_format: json}\nimplements: [{tool: %s, version: ^1, metadata: {cli: {argv: [%s]}}}]", bin, tool, argv))
}

// convert writes converted.yaml, checks that it loads, and returns it.
func (u *user) convert(args ...string) string {
	u.t.Helper()
	converted := u.start(append([]string{"convert"}, args...)...).expect(0).stdout.String()
	u.write("converted.yaml", converted)
	u.start("validate", "converted.yaml").expect(0)
	return converted
}

func TestWorkThatIsNotCarriedFailsTheRun(t *testing.T) {
	t.Parallel()
	unused := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was called", r.URL) }))
	t.Cleanup(unused.Close)
	for kind, keys := range map[string]string{
		"http": "base_url: " + unused.URL + "\nimplements: [{tool: post, version: ^1, metadata: {http: {endpoint: /post}}}]",
		"mcp": `transport: http
server: {kind: remote, url: "` + unused.URL + `"}
implements: [{tool: post, version: ^1, metadata: {mcp: {tool_name: post}}}]`,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := markingUser(t)
			u.env = append(u.env, "POST_KEY=made-up-post-key")
			u.frontMatter(".tools/post/TOOL.md", "post", "")
			u.frontMatter(".drivers/post/DRIVER.md", "post-"+kind, "kind: "+kind+"\nnetwork: {egress: [127.0.0.1]}\nauth: {state: {env: [POST_KEY]}}\n"+keys)
			u.frontMatter("WORKFLOW.md", "sample", `steps:
  - {id: before, kind: tool, tool: mark, inputs: {word: before}}
  - {id: all, kind: map, over: $input.rows, onError: collect, steps: [{id: post, kind: tool, tool: post}]}
  - {id: after, kind: tool, tool: mark, inputs: {word: after}}`)

			p := u.start("convert", "WORKFLOW.md", "--to", "baton", "-o", "json").expect(0)
			var result convert.Result
			if err := value.Decode(p.stdout.Bytes(), &result); err != nil || result.YAML != u.convert("WORKFLOW.md") {
				t.Fatalf("%v\n%s", err, &p.stdout)
			}
			lost := slices.DeleteFunc(result.Losses, func(d *diag.Diagnostic) bool { return d.Rule != convert.NotCarried })
			if len(lost) != 1 || lost[0].Line != 8 || !strings.Contains(p.stderr.String(), lost[0].Message) || strings.Contains(p.stdout.String(), "made-up") {
				t.Fatalf("%s%s", &p.stdout, &p.stderr)
			}
			report := u.run(1, "run", "converted.yaml", "--json", `{"rows": [1]}`)
			if effects := u.lines("effects"); !strings.Contains(*report.Error, "of the kind "+kind) || !slices.Equal(effects, []string{"[before]"}) {
				t.Errorf("%s, after %q", *report.Error, effects)
			}
		})
	}
}

func TestAnInputWithUnknownKeysIsNotCarriedToAChildThatUsesItWhole(t *testing.T) {
	t.Parallel()
	u := markingUser(t)
	u.frontMatter(".workflows/relay/WORKFLOW.md", "relay", "steps: [{id: on, kind: subworkflow, workflow: whole}]")
	for child, carried := range map[string]bool{"whole": false, "relay": false, "child": true} {
		for _, given := range []string{"$steps.print", "$item", "$input.rows.0"} {
			u.frontMatter("WORKFLOW.md", "sample", fmt.Sprintf(`steps:
  - {id: print, kind: tool, tool: print, inputs: {text: "{}"}}
  - {id: all, kind: map, over: $input.rows, steps: [{id: hand, kind: subworkflow, workflow: %s, inputs: %s}]}`, child, given))
			if converted := u.convert("WORKFLOW.md"); strings.Contains(converted, "uses its whole input") == carried {
				t.Errorf("%s to %s:\n%s", given, child, converted)
			}
		}
	}
}

func TestConvertRefusesByName(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", "steps: [{log: hello}]")
	u.write("pipeline.yaml", "format: 1\nkind: workflow\nworkflow: {name: a, steps: []}")
	u.frontMatter("WORKFLOW.md", "sample", "steps: [{id: gone, kind: tool, tool: gone}]")
	for args, want := range map[string]string{
		"flow.yaml":               "flow.yaml is read as Baton YAML",
		"pipeline.yaml":           "pipeline.yaml is a pipeline",
		"WORKFLOW.md --to mastra": `cannot convert to "mastra"`,
		"WORKFLOW.md":             `"gone"`,
		"nothing.md":              "read nothing.md",
	} {
		if p := u.start(strings.Fields("convert " + args)...).expect(2); !strings.Contains(p.stderr.String(), want) || p.stdout.Len() > 0 {
			t.Errorf("%s: %s%s", args, &p.stdout, &p.stderr)
		}
	}
}

func TestPublishedExamplesConvert(t *testing.T) {
	t.Parallel()
	if os.Getenv("BATON_CORPUS") == "" {
		t.Skip("BATON_CORPUS is not set")
	}
	examples, _ := filepath.Glob(filepath.Join(os.Getenv("BATON_CORPUS"), "corpus", "workflow-md", "examples", "*", "WORKFLOW.md"))
	if len(examples) != 6 {
		t.Fatalf("found %q", examples)
	}
	u := newUser(t)
	for _, child := range []string{"lead-triage", "contract-send"} {
		u.frontMatter(".workflows/"+child+"/WORKFLOW.md", child, `steps: [{id: check, kind: gate, command: "true"}]`)
	}
	for _, example := range examples {
		text, err := os.ReadFile(example)
		if err != nil {
			t.Fatal(err)
		}
		u.writeDeep(filepath.Join(".workflows", filepath.Base(filepath.Dir(example)), "WORKFLOW.md"), string(text))
		for _, tool := range regexp.MustCompile(`\btool: ([a-z-]+)`).FindAllStringSubmatch(string(text), -1) {
			u.frontMatter(".tools/"+tool[1]+"/TOOL.md", tool[1], "")
			u.cliDriver(tool[1], "echo", `"${input | json}"`)
		}
	}
	for _, example := range examples {
		name := filepath.Base(filepath.Dir(example))
		if name == "stripe-invoice-sync" { // it does not load
			u.start("convert", ".workflows/"+name).expect(2)
			continue
		}
		// Only that one waits for several events.
		if converted := u.convert(".workflows/" + name); strings.Contains(converted, "Not carried") != (name == "onboarding-after-payment") {
			t.Errorf("%s:\n%s", name, converted)
		}
	}
}
