package stages

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/yamldoc"
)

const (
	mostStages = 20
	defaultID  = "stages"
)

var (
	// labels say where a request came from, and have no effect.
	labels = []string{"workspaceSlug", "appId", "appRunId", "item"}
	// foreignKeys are at the top of Baton YAML or of a pipeline.
	foreignKeys = strings.Fields("steps workflows triggers imports workflow agents format kind")

	otherNames   = map[string][]string{"id": {"label", "workflowId"}, "name": {"label", "workflowId"}, "model": {"adapter"}, "agent": {"adapter"}}
	requestShape = shape("the request", "workflowId stages cwd notifyUrl cacheKey "+strings.Join(labels, " "))
	stageShape   = shape("a stage", "label steps")
	stepShape    = shape("a step", "label adapter prompt sessionRef cacheable sandbox policy")
)

func shape(what, keys string) keyed.Shape {
	return keyed.Shape{What: what, Keys: strings.Fields(keys), OtherNames: otherNames}
}

// Is reports whether a parsed file is a request, and not some other format.
func Is(root *yamldoc.Node) bool {
	has := func(key string) bool { return root.Get(key) != nil }
	return has("workflowId") && has("stages") || (has("workflowId") || has("stages")) && !slices.ContainsFunc(foreignKeys, has)
}

// Read reads a request. It gives nil if it has added an error to problems. A request
// with no workflowId is called "stages": a caller that needs one must ask for it.
func Read(root *yamldoc.Node, problems *diag.List) *Request {
	if root == nil {
		return nil
	}
	before := problems.Errors()
	s := open(root, requestShape, problems)
	r := &Request{
		WorkflowID: manifest.Name{Text: defaultID, Pos: root.Pos},
		Dir:        s.Text("cwd", keyed.AnyLength), NotifyURL: manifest.ReadURL(s, "notifyUrl"), CacheKey: s.Text("cacheKey", keyed.AnyLength),
	}
	if s.Get("workflowId") != nil {
		r.WorkflowID = readName(s, "workflowId")
	}
	for _, key := range labels {
		s.Text(key, keyed.AnyLength)
	}
	for _, n := range s.RequiredItems("stages", 1) {
		r.Stages = append(r.Stages, readStage(open(n, stageShape, problems), n.Pos))
	}
	if len(r.Stages) > mostStages {
		problems.Errorf(s.KeyPos("stages"), "limit", "there are %d stages, over the limit of %d", len(r.Stages), mostStages)
	}
	if checkLabels(r.Stages, problems); problems.Errors() > before {
		return nil
	}
	return r
}

func open(n *yamldoc.Node, shape keyed.Shape, problems *diag.List) keyed.Section {
	s := keyed.Open(n, shape, problems)
	for _, field := range s.Unknown() {
		s.ReportUnknown(field)
	}
	return s
}

func readName(s keyed.Section, key string) manifest.Name {
	if text := s.RequiredText(key, keyed.AnyLength); text != "" {
		return manifest.Name{Text: text, Pos: s.Get(key).Pos}
	}
	return manifest.Name{}
}

func readStage(s keyed.Section, pos diag.Pos) Stage {
	stage := Stage{Label: s.Text("label", keyed.AnyLength), Pos: pos}
	for _, n := range s.RequiredItems("steps", 1) {
		stage.Steps = append(stage.Steps, readStep(open(n, stepShape, s.Problems)))
	}
	return stage
}

func readStep(s keyed.Section) Step {
	session := manifest.ReadSession(s)
	return Step{
		Label: readName(s, "label"), Prompt: s.Text("prompt", keyed.AnyLength), Cacheable: keyed.Or(s.Boolean("cacheable"), false),
		Adapter: session.Adapter, SessionRef: session.Ref, Sandbox: session.Sandbox, Policy: session.Policy,
	}
}

// checkLabels checks that the steps' labels can serve as ids, beside those of the stages.
func checkLabels(stages []Stage, problems *diag.List) {
	owners := map[string]string{}
	for i, stage := range stages {
		owners[StageID(i)] = "the id of the stage at " + stage.Pos.String()
	}
	for _, stage := range stages {
		for _, step := range stage.Steps {
			label := step.Label
			if owner, taken := owners[label.Text]; taken {
				problems.Errorf(label.Pos, "duplicate", "%q is already %s", label.Text, owner).WithHint("give this step another label")
			} else if label.Text != "" {
				owners[label.Text] = "the label of the step at " + label.Pos.String()
			}
		}
	}
}
