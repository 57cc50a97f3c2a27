package pipeline

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

const (
	formatVersion    = 1
	maxDocumentBytes = 2_000_000

	workflowDocument, agentDocument = "workflow", "agent"

	defaultMaxLoops = 3
	defaultMaxSteps = 12
	everyDay        = 127 // a bit for each day of the week
)

// Is reports whether a file is a transfer document rather than Baton YAML. It weighs
// several signs, so that a document with a mistake gets this format's diagnostics.
func Is(root *yamldoc.Node) bool {
	if !root.Is(yamldoc.Map) {
		return false
	}
	signs, needed := 0, 1
	for _, field := range root.Fields {
		if isTransferField(field) {
			signs++
		} else if slices.Contains([]string{"steps", "workflows", "triggers", "imports"}, field.Key.Text) {
			needed = 2
		}
	}
	return signs >= needed
}

func isTransferField(field yamldoc.Field) bool {
	switch key, _ := diag.Nearest(field.Key.Text, documentShape.keys); key {
	case "format", "exported_by", "exported_at":
		return field.Key.Text == key && field.Value.Is(yamldoc.Scalar)
	case "kind":
		_, ok := diag.Nearest(field.Value.Text, []string{workflowDocument, agentDocument})
		return ok
	case "agents":
		return field.Value.Is(yamldoc.List)
	case "workflow":
		return field.Value.Get("name").Is(yamldoc.Scalar) || field.Value.Get("steps").Is(yamldoc.List)
	}
	return false
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads the text of a transfer document, as [Read] does its tree.
func Parse(name string, text []byte, limits program.Limits, problems *diag.List) *Document {
	start := diag.Pos{File: diag.NewFile(name, ""), Line: 1, Column: 1}
	if len(text) > maxDocumentBytes {
		problems.Errorf(start, "limit", "the document has %d bytes, over the limit of %d", len(text), maxDocumentBytes)
		return nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		problems.Errorf(start, "yaml", "the document cannot be decoded: %v", err).WithHint("save it as UTF-8")
		return nil
	}
	return Read(yamldoc.Parse(name, []byte(lineEnds.Replace(string(text))), limits, problems), problems)
}

// Read returns the document in a tree, with its defaults filled in. It adds all that
// is wrong to problems, and returns nil if they then hold an error in that file.
func Read(root *yamldoc.Node, problems *diag.List) *Document {
	if root == nil {
		return nil
	}
	doc := readDocument(readSection(root, documentShape, problems))
	if slices.ContainsFunc(*problems, func(d *diag.Diagnostic) bool { return d.Severity == diag.Error && d.File == root.Pos.File.Name }) {
		return nil
	}
	return doc
}

func readDocument(s section) *Document {
	if n := s.Get("format"); n != nil && n.Text != strconv.Itoa(formatVersion) {
		s.Problems.Errorf(n.Pos, "value", "format must be %d, not %s", formatVersion, n.Describe()).WithHint("this release of Baton reads no other")
	}
	s.Text("exported_by", keyed.AnyLength)
	s.Text("exported_at", keyed.AnyLength)

	doc := &Document{Agents: []Agent{}}
	for _, n := range s.Items("agents") {
		doc.Agents = append(doc.Agents, readAgent(readSection(n, agentShape, s.Problems)))
	}
	agentsKnown := s.Get("agents").Is(yamldoc.List) || s.Get("agents") == nil && !s.Misspells("agents")
	switch s.Choice("kind", workflowDocument, agentDocument) {
	case workflowDocument:
		s.Require("workflow")
	case agentDocument:
		if s.Get("workflow") != nil {
			s.Problems.Errorf(s.KeyPos("workflow"), "key", "an agent document cannot hold a workflow").WithHint("write kind: workflow")
		} else if agentsKnown && len(doc.Agents) != 1 {
			s.Problems.Errorf(s.KeyPos("agents"), "value", "an agent document holds exactly one agent, not %d", len(doc.Agents))
		}
	default:
		if s.Get("workflow") == nil && !s.Misspells("workflow") {
			s.Require("kind")
		}
	}
	if n := s.Get("workflow"); n != nil {
		doc.Workflow = readWorkflow(readSection(n, workflowShape, s.Problems), roster{doc.Agents, agentsKnown})
	}
	return doc
}

func readAgent(s section) Agent {
	a := Agent{Role: readRole(s), AgentOptions: AgentOptions{
		ExportID:       s.Text("export_id", keyed.AnyLength),
		Title:          s.RequiredText("title", 200),
		Task:           s.Text("task", keyed.AnyLength),
		Model:          s.Text("model", keyed.AnyLength),
		UseMCP:         keyed.Or(s.boolean("use_mcp"), true),
		UseSkills:      keyed.Or(s.boolean("use_skills"), true),
		UseMemory:      keyed.Or(s.boolean("use_memory"), true),
		Autonomy:       keyed.Or(s.boolean("autonomy_enabled"), false),
		MaxSteps:       keyed.Or(s.Integer("max_steps", 1, 100), defaultMaxSteps),
		MaxRetries:     keyed.Or(s.Integer("max_retries", 0, 10), 0),
		TokenBudget:    int64(keyed.Or(s.Integer("token_budget", 1, math.MaxInt), 0)),
		ApprovalPolicy: readPolicy(s),
		Inline:         keyed.Or(s.boolean("inline"), false),
		Schedule:       readSchedule(s.Get("schedule"), true, s.Problems),
	}}
	adviseAgent(s, a)
	return a
}

func readWorkflow(s section, agents roster) *Workflow {
	w := &Workflow{Role: readRole(s), Schedule: readSchedule(s.Get("schedule"), false, s.Problems), Steps: []Step{}, WorkflowOptions: WorkflowOptions{
		ExportID:           s.Text("export_id", keyed.AnyLength),
		Name:               s.RequiredText("name", 200),
		Description:        s.Text("description", keyed.AnyLength),
		Icon:               s.Text("icon", 40),
		Color:              s.Text("color", 24),
		ClearArtifacts:     keyed.Or(s.boolean("clear_artifacts"), true),
		MaxLoops:           keyed.Or(s.Integer("max_loops", 1, 25), defaultMaxLoops),
		StepTimeoutSeconds: readStepTimeout(s),
		ApprovalPolicy:     readPolicy(s),
	}}
	w.MoreSchedules = readMoreSchedules(s)
	adviseColor(s)
	var sections []section
	for _, n := range s.Items("steps") {
		step := readSection(n, stepShape, s.Problems)
		sections, w.Steps = append(sections, step), append(w.Steps, readStep(step, agents))
	}
	adviseSteps(sections, w.Steps, agents.list)
	return w
}

func readStepTimeout(s section) int {
	const key = "step_timeout_seconds"
	if n := s.Get(key); n != nil && n.Text == "0" {
		return 0
	}
	return keyed.Or(s.Integer(key, 30, 86_400), 0)
}

func readPolicy(s section) string {
	return s.Choice("approval_policy", "manual", "balanced", "autonomous")
}

// readRole reads a role, which may be given by its name alone.
func readRole(owner section) *Role {
	n := owner.Get("role")
	switch {
	case n == nil || n.Is(yamldoc.Scalar) && n.Text == "":
		return nil
	case n.Is(yamldoc.Scalar):
		return &Role{Name: owner.Text("role", 64)}
	}
	s := readSection(n, roleShape, owner.Problems)
	return &Role{Name: s.RequiredText("name", 64), SystemPrompt: s.Text("system_prompt", 20_000)}
}

func readMoreSchedules(s section) (more []Schedule) {
	const key, most = "more_schedules", 19
	for _, n := range s.Items(key) {
		more = append(more, *readSchedule(n, false, s.Problems))
	}
	if len(more) > most || len(more) > 0 && s.Get("schedule") == nil {
		s.Problems.Errorf(s.KeyPos(key), "value", "%s takes at most %d rules, to follow the one under schedule", key, most)
	}
	return more
}

func readSchedule(n *yamldoc.Node, ofAgent bool, problems *diag.List) *Schedule {
	if n == nil {
		return nil
	}
	s := readSection(n, scheduleShape, problems)
	schedule := &Schedule{
		IntervalSeconds: s.Integer("interval_seconds", 60, math.MaxInt),
		RunAtMinute:     s.Integer("run_at_minute", 0, 24*60-1),
		Timezone:        s.Text("timezone", keyed.AnyLength),
		DaysOfWeek:      keyed.Or(s.Integer("days_of_week", 0, everyDay), everyDay),
	}
	if schedule.Timezone == "" {
		schedule.Timezone = "UTC"
	}
	clearContext := keyed.Or(s.boolean("clear_context"), true)
	if ofAgent {
		schedule.ClearContext = &clearContext
	} else if !clearContext {
		s.noEffect("clear_context", "on a workflow's schedule").WithHint("it is for an agent's schedule")
	}
	adviseSchedule(s, schedule)
	return schedule
}
