package manifest_test

import (
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// mutants yields, for each value in a tree, a copy without it and copies with
// others in its place, and the path of the change.
func mutants(n *yamldoc.Node, others []*yamldoc.Node) iter.Seq2[string, *yamldoc.Node] {
	return func(yield func(string, *yamldoc.Node) bool) {
		for i := range len(n.Items) + len(n.Fields) {
			with := func(by ...*yamldoc.Node) *yamldoc.Node {
				changed := *n
				if n.Kind == yamldoc.List {
					changed.Items = slices.Concat(n.Items[:i], by, n.Items[i+1:])
				} else if changed.Fields = slices.Clone(n.Fields); by == nil {
					changed.Fields = slices.Delete(changed.Fields, i, i+1)
				} else {
					changed.Fields[i].Value = by[0]
				}
				return &changed
			}
			key, inner := entryOf(n, i)
			if !yield(key+" removed", with()) {
				return
			}
			for _, other := range others {
				if !yield(key+" = "+other.Describe(), with(other)) {
					return
				}
			}
			for path, mutant := range mutants(inner, others) {
				if !yield(key+"/"+path, with(mutant)) {
					return
				}
			}
		}
	}
}

func entryOf(n *yamldoc.Node, i int) (string, *yamldoc.Node) {
	if n.Kind == yamldoc.List {
		return value.Text(value.Int(i)), n.Items[i]
	}
	return n.Fields[i].Key.Text, n.Fields[i].Value
}

func wrongValues() []*yamldoc.Node {
	text := `[null, true, 0, -1, 3, 1001, 1.5, "7", "", ok, Bad_Name, [], [ok], {}, {odd: 1}, ` + strings.Repeat("x", 90) + "]"
	return yamldoc.Parse("WORKFLOW.md", []byte(text), program.DefaultLimits(), &diag.List{}).Items
}

func TestNoMistakeGetsPastReadInSilence(t *testing.T) {
	root := yamldoc.Parse("WORKFLOW.md", []byte(strings.Replace(everyKind, "promptFile: ask.md}", "}\n    prompt: P", 1)), program.DefaultLimits(), &diag.List{})
	for change, mutant := range mutants(root, wrongValues()) {
		var problems diag.List
		w := manifest.Read(mutant, manifest.Options{}, &problems)
		if (w == nil) != (problems.Errors() > 0) || slices.ContainsFunc(problems, func(d *diag.Diagnostic) bool { return d.Line == 0 }) {
			t.Errorf("%s gave a workflow: %t, and %v", change, w != nil, problems)
		}
	}
}

func publishedSchema(t *testing.T, dir string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	var id string
	for _, name := range []string{"IO", "RUNNER", "WORKFLOW"} {
		text, err := os.ReadFile(filepath.Join(dir, name+".schema.json"))
		if err != nil {
			t.Fatal(err)
		}
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(string(text)))
		if err != nil {
			t.Fatal(err)
		}
		id = value.Text(value.Get(document, "$id"))
		if err := compiler.AddResource(id, document); err != nil {
			t.Fatal(err)
		}
	}
	return compiler.MustCompile(id)
}

// beyondSchema matches the mistakes that the spec's prose names and its schema lets by.
var beyondSchema = regexp.MustCompile(`^step "|^(start|result): |cannot be empty|over must be a reference|not supported|entry of a code module|tool id with _|names no file`)

func TestStrictModeAgreesWithThePublishedSchema(t *testing.T) {
	corpus := os.Getenv("BATON_CORPUS")
	if corpus == "" {
		t.Skip("BATON_CORPUS is not set")
	}
	dir := filepath.Join(corpus, "corpus", "workflow-md")
	published := publishedSchema(t, filepath.Join(dir, "schemas"))
	files, _ := filepath.Glob(filepath.Join(dir, "examples", "*", "WORKFLOW.md"))
	if len(files) != 6 {
		t.Fatalf("found %d examples, want 6", len(files))
	}
	judge := func(root *yamldoc.Node) (problems diag.List, verdict error) {
		manifest.Read(root, manifest.Options{Strict: true}, &problems)
		return slices.DeleteFunc(problems, func(d *diag.Diagnostic) bool { return d.Severity != diag.Error }), published.Validate(root.Data())
	}
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file))
		root, _ := source.Open(dir, file, program.DefaultLimits(), nil, nil).FrontMatter(file, &diag.List{})
		if problems, verdict := judge(root); (len(problems) == 0) != (verdict == nil) {
			t.Errorf("%s: Read says %v, and the schema %v", name, problems, verdict)
		}
		if w := manifest.Read(root, manifest.Options{}, &diag.List{}); (w == nil) != (name == "stripe-invoice-sync") {
			t.Errorf("%s is accepted outside strict mode: %t", name, w != nil)
		}
		for change, mutant := range mutants(root, wrongValues()) {
			problems, verdict := judge(mutant)
			if verdict != nil && len(problems) == 0 {
				t.Errorf("%s, %s: only the schema refuses it: %v", name, change, verdict)
			}
			for _, d := range problems {
				if verdict == nil && !slices.Contains([]string{"schema", "expression"}, d.Rule) && !beyondSchema.MatchString(d.Message) {
					t.Errorf("%s, %s: only Read refuses it: %s: %s", name, change, d.Rule, d.Message)
				}
			}
		}
	}
}
