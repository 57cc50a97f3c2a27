package manifest

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/yamldoc"
)

// Options say how a manifest is read.
type Options struct {
	// Strict holds it to the published spec.
	Strict bool
	// ReadFile gives a file that it names, relative to itself. If nil, it can name none.
	ReadFile func(name string) ([]byte, error)
}

var (
	versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][a-zA-Z0-9.-]+)?$`)
	tagPattern     = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	policyPattern  = regexp.MustCompile(`^policy:[A-Za-z0-9_./-]+$`)
)

// Read reads and wires a manifest. It gives nil if it has added an error to problems.
func Read(root *yamldoc.Node, options Options, problems *diag.List) *Workflow {
	if root == nil {
		return nil
	}
	before := problems.Errors()
	w := readWorkflow((&reader{options, problems}).open(root, workflowShape))
	if problems.Errors() == before {
		Wire(w, problems)
	}
	if problems.Errors() > before {
		return nil
	}
	return w
}

func readWorkflow(s section) *Workflow {
	w := &Workflow{
		ID:          s.id(),
		Name:        s.requiredText("name", 80),
		Description: s.requiredText("description", 2000),
		Version:     s.requiredText("version", keyed.AnyLength),
		Inputs:      readInputs(s),
		Outputs:     s.schema(s.Get("outputs"), "outputs"),
		Start:       s.name("start"),
		Result:      readResult(s),
		Timeout:     s.duration("timeout_ms", 1),
		MaxSteps:    s.integer("max_steps", 1, math.MaxInt, 0),
		Retry:       s.retry(s.Get("retry")),
		Approval:    ReadClass(s.Get("approval"), s.Problems),
		Triggers:    slices.Concat(readTriggers(s), readRoutines(s)),
		Entry:       s.name("entry"),
	}
	for _, key := range []string{"inputs", "outputs"} {
		if d := s.Require(key); d != nil {
			d.WithHint("write %s: {} to admit anything", key)
		}
	}
	w.Steps = readList(s, 1)
	w.InputFiles, w.OutputFiles = readFiles(s, "inputsFiles", w.ID), readFiles(s, "outputsFiles", w.ID)
	readRequires(s.child("requires", requiresShape), w)
	checkLabels(s)
	review(s, w)
	return w
}

func readResult(s section) expr.Value {
	if n := s.Get("result"); n != nil && !n.Is(yamldoc.Map) && !isText(n) {
		s.extension(n.Pos, "a result that is neither a map nor text")
	}
	return s.mapping(s.Get("result"))
}

// checkLabels checks the keys that only describe a workflow.
func checkLabels(s section) {
	checkVersion(s)
	s.integer("risk_level", 0, 3, 0)
	s.Choice("cost_class", "trivial", "metered", "expensive")
	s.Expect(s.Get("metadata"), yamldoc.Map, "metadata")
	for _, tag := range s.names("tags") {
		if !tagPattern.MatchString(tag.Text) {
			s.Problems.Errorf(tag.Pos, "value", "%q cannot be a tag", tag.Text).WithHint("start with a letter, and use only a-z, 0-9 and -")
		}
	}
}

func checkVersion(s section) {
	if n := s.Get("version"); n.Is(yamldoc.Scalar) && n.Text != "" && !versionPattern.MatchString(n.Text) {
		s.Problems.Errorf(n.Pos, "value", "version must be a semantic version, not %s", n.Describe()).WithHint("write three numbers, such as 1.0.0")
	}
}

// review reports what can be seen only once the whole file is read.
func review(s section, w *Workflow) {
	waits := false
	for step := range w.All() {
		waits = waits || step.Kind == Suspend || step.Kind == Approval
		retry := keyed.Or(step.Retry, keyed.Or(w.Retry, Retry{}))
		if step.Check != nil && step.Check.Reprompt.Text != "" && retry.Attempts < 2 {
			s.Problems.Warnf(step.Check.Reprompt.Pos, "unused", "reprompt has no effect on a gate that is tried only once").
				WithHint("give the gate a retry with max_attempts of 2 or more")
		}
	}
	if !keyed.Or(s.Boolean("suspendable"), true) && waits {
		s.noEffect("suspendable", "here: a suspend or approval step makes the run wait")
	}
	for _, ref := range w.Refs() {
		if ref.Root == expr.Workspace {
			s.extension(ref.Pos, string(expr.Workspace))
		}
	}
}

func readRequires(s section, w *Workflow) {
	w.Needs, w.Tools = slices.Concat(s.names("env"), s.names("secrets")), s.names("tools")
	for _, key := range []string{"network", "fs.read", "fs.write"} {
		if len(s.names(key)) > 0 {
			s.noEffect(key, "under requires: Baton neither grants nor limits by it")
		}
	}
}

func readFiles(owner section, key string, workflow Name) (files []File) {
	n := owner.Get(key)
	if !owner.Expect(n, yamldoc.Map, key) {
		return nil
	}
	for _, field := range n.Fields {
		s := owner.open(field.Value, fileShape)
		path := s.requiredName("path")
		if !isInside(field.Key.Text) {
			s.Problems.Errorf(field.Key.Pos, "path", "%q names no file inside the run's folder", field.Key.Text).WithHint("use a plain file name")
		}
		if path.Text != "" && !isInside(strings.ReplaceAll(path.Text, "<workflowId>", cmp.Or(workflow.Text, "id"))) {
			s.Problems.Errorf(path.Pos, "path", "%q names no file inside the workspace", path.Text).WithHint("write it relative to the workspace, without ..")
		}
		s.Choice("mode", "ro", "rw")
		s.text("contentType", keyed.AnyLength)
		required := s.Boolean("required")
		if key == "inputsFiles" && !keyed.Or(required, true) {
			s.noEffect("required", "on an input, which must always be there")
		}
		files = append(files, File{Key: field.Key.Text, Path: path.Text, Required: keyed.Or(required, false)})
	}
	return files
}

func isInside(path string) bool { return filepath.IsLocal(path) && filepath.Clean(path) != "." }

// ReadRetry reads a retry policy. It gives nil for nil.
func ReadRetry(n *yamldoc.Node, problems *diag.List) *Retry {
	return (&reader{problems: problems}).retry(n)
}

func (r *reader) retry(n *yamldoc.Node) *Retry {
	if n == nil || n.Is(yamldoc.Null) {
		return nil
	}
	s := r.open(n, retryShape)
	s.Require("max_attempts")
	if d := s.Require("backoff"); d != nil {
		d.WithHint("write backoff: fixed or backoff: exponential")
	}
	return &Retry{
		Attempts:    s.integer("max_attempts", 1, 20, 1),
		Initial:     s.duration("initial_ms", 0),
		Exponential: s.Choice("backoff", "fixed", "exponential") == "exponential",
	}
}

// ReadClass reads an approval class. It gives "" for nil.
func ReadClass(n *yamldoc.Node, problems *diag.List) Class {
	if n == nil || n.Is(yamldoc.Null) {
		return ""
	}
	classes := []string{string(Auto), string(OnMutate), string(Always), string(PerStep)}
	if !slices.Contains(classes, n.Text) && !policyPattern.MatchString(n.Text) {
		problems.Errorf(n.Pos, "value", "approval cannot be %s", n.Describe()).Suggest(n.Text, append(classes, "policy:NAME"))
		return ""
	}
	return Class(n.Text)
}
