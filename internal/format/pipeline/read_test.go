package pipeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/testkit"
)

func TestMain(m *testing.M) { testkit.RunSeeded(m) }

func parseText(text string) (*Document, diag.List) {
	var problems diag.List
	doc := Parse("p.yaml", []byte(text), program.DefaultLimits(), &problems)
	return doc, problems.Sorted()
}

func parseClean(t *testing.T, text string) *Document {
	t.Helper()
	doc, problems := parseText(text)
	if len(problems) > 0 {
		t.Fatalf("unexpected problems:\n%v", problems)
	}
	return doc
}

func readFixture(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "read", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func sameDocument(t interface{ Fatalf(string, ...any) }, got, want *Document) {
	if !reflect.DeepEqual(got, want) {
		gotJSON, _ := json.Marshal(got)
		wantJSON, _ := json.Marshal(want)
		t.Fatalf("got  %s\nwant %s", gotJSON, wantJSON)
	}
}

// These put entries in one place of a small document. Each place starts a line.
func inAgent(entries string) string { return "kind: agent\nagents: [{title: A,\n" + entries + "}]" }
func inWorkflow(entries string) string {
	return "kind: workflow\nworkflow: {name: W,\n" + entries + "}"
}

func inSecondStep(entries string) string {
	return "agents: [{title: Author}, {title: Critic, use_mcp: false}]\nworkflow: {name: W, steps: [{agent: 0}, {\n" + entries + "}, {agent: 0}]}"
}

func TestEveryKeyIsRead(t *testing.T) {
	plain := StepOptions{OnError: Fail, OnReject: Rework, ContextMode: Auto}
	first, gate, approval := plain, plain, plain
	first.Name, first.Kind, first.Instructions = "Plot", Inline, "Sail to {{run.input | Horta}}.\n\n  Mind the reef.\n"
	first.OnError, first.MaxRetries, first.MCPServers = Retry, 3, new("tides,charts")
	first.UseMCP, first.UseSkills, first.UseMemory = new(true), new(false), new(true)
	gate.Kind, gate.OnFailPosition, gate.PassUnclear = Gate, new(0), true
	gate.ContextMode, gate.ContextSources, gate.MCPServers = Selected, "0", new("")
	approval.Kind, approval.OnReject = Approval, Stop

	sameDocument(t, parseClean(t, readFixture(t, "full.yaml")), &Document{
		Agents: []Agent{
			{Role: &Role{Name: "Navigator"}, AgentOptions: AgentOptions{
				ExportID: "a-1", Title: "Harbour pilot", Task: "Plot a course from ${PORT} to the café.", Model: "4.10",
				Autonomy: true, MaxSteps: 30, MaxRetries: 2, TokenBudget: 5e9, ApprovalPolicy: "manual", Inline: true,
			}},
			{AgentOptions: AgentOptions{Title: "007", UseMCP: true, UseSkills: true, UseMemory: true, MaxSteps: 12}},
		},
		Workflow: &Workflow{
			WorkflowOptions: WorkflowOptions{
				ExportID: "w-1", Name: "Passage plan", Description: "Plans a passage, then checks it.", Icon: "⚓", Color: "#003366",
				MaxLoops: 5, StepTimeoutSeconds: 600, ApprovalPolicy: "autonomous",
			},
			Role:     &Role{Name: "Skipper", SystemPrompt: "Be brief."},
			Schedule: &Schedule{IntervalSeconds: new(3600), RunAtMinute: new(0), Timezone: "Europe/Lisbon", DaysOfWeek: 31},
			Steps:    []Step{{first, new(0)}, {gate, new(1)}, {approval, nil}},
		},
	})
}

func TestAbsentAndNullMeanTheDefault(t *testing.T) {
	want := &Document{
		Agents: []Agent{{AgentOptions: AgentOptions{Title: "A", UseMCP: true, UseSkills: true, UseMemory: true, MaxSteps: 12}}},
		Workflow: &Workflow{
			WorkflowOptions: WorkflowOptions{Name: "W", ClearArtifacts: true, MaxLoops: 3},
			Schedule:        &Schedule{Timezone: "UTC", DaysOfWeek: 127},
			Steps:           []Step{{StepOptions{Kind: Task, OnError: Fail, OnReject: Rework, ContextMode: Auto}, new(0)}},
		},
	}
	for _, null := range []string{"absent", "null", "~", ""} {
		fill := func(shape mapShape, given map[string]string) string {
			var entries []string
			for _, key := range shape.keys {
				if value, ok := given[key]; ok || null != "absent" {
					entries = append(entries, key+": "+cmp.Or(value, null))
				}
			}
			return "{" + strings.Join(entries, ", ") + "}"
		}
		agent, step := fill(agentShape, map[string]string{"title": "A"}), fill(stepShape, map[string]string{"agent": "0"})
		workflow := fill(workflowShape, map[string]string{"name": "W", "steps": "[" + step + "]", "schedule": fill(scheduleShape, nil)})
		sameDocument(t, parseClean(t, fill(documentShape, map[string]string{"agents": "[" + agent + "]", "workflow": workflow})), want)
	}
	sameDocument(t, parseClean(t, string(Write(want, exportTime))), want)
}

func TestRangesAndLengths(t *testing.T) {
	inStep := func(entries string) string { return inSecondStep("agent: 0, " + entries) }
	inSchedule := func(entries string) string { return inWorkflow("schedule: {" + entries + "}") }
	check := func(text, key string, valid bool) {
		t.Helper()
		if doc, problems := parseText(text); (doc != nil) != valid || !valid && (problems.Errors() != 1 || !strings.Contains(problems.Error(), key)) {
			t.Errorf("%.200s\nshould be valid: %t, but gave %v", text, valid, problems)
		}
	}
	for _, c := range []struct {
		in          func(string) string
		key         string
		least, most int
	}{
		{inAgent, "max_steps", 1, 100}, {inAgent, "max_retries", 0, 10}, {inAgent, "token_budget", 1, 0},
		{inWorkflow, "max_loops", 1, 25}, {inWorkflow, "step_timeout_seconds", 30, 86400}, {inStep, "max_retries", 0, 10},
		{inSchedule, "interval_seconds", 60, 0}, {inSchedule, "run_at_minute", 0, 1439}, {inSchedule, "days_of_week", 0, 127},
	} {
		values := map[int]bool{c.least - 1: false, c.least: true}
		if c.most > 0 {
			values[c.most], values[c.most+1] = true, false
		}
		for value, valid := range values {
			check(c.in(fmt.Sprintf("%s: %d", c.key, value)), c.key, valid)
		}
	}
	for _, c := range []struct {
		text, key string
		longest   int
	}{
		{"kind: agent\nagents: [{title: %s}]", "title", 200}, {"workflow: {name: %s}", "name", 200},
		{inWorkflow("icon: %s"), "icon", 40}, {inWorkflow("color: %s"), "color", 24},
		{inWorkflow("role: %s"), "role", 64}, {inAgent("role: {name: %s}"), "name", 64},
		{inAgent("role: {name: R, system_prompt: %s}"), "system_prompt", 20000},
		{inStep("name: %s"), "name", 200}, {inStep("instructions: %s"), "instructions", 8000},
		{inStep("context_sources: %s"), "context_sources", 200}, {inStep("context_sources: [%s]"), "context_sources", 200},
	} {
		check(fmt.Sprintf(c.text, strings.Repeat("語", c.longest)), c.key, true)
		check(fmt.Sprintf(c.text, strings.Repeat("x", c.longest+1)), c.key, false)
	}
	full := inWorkflow("") + "\n#"
	full += strings.Repeat("x", 2_000_000-len(full))
	check(full, "", true)
	check(full+"x", "2000001 bytes, over the limit of 2000000", false)
}

func TestLooseSpellings(t *testing.T) {
	for loose, exact := range map[string]string{
		inWorkflow("step_timeout_seconds: 0"):            inWorkflow(""),
		inWorkflow("steps: [], role: ''"):                inWorkflow(""),
		inWorkflow("max_loops: '5'"):                     inWorkflow("max_loops: 5"),
		inWorkflow("role: Cook"):                         inWorkflow("role: {name: Cook}"),
		inWorkflow("schedule: {clear_context: true}"):    inWorkflow("schedule: {}"),
		inSecondStep("agent: 0, mcp_servers: []"):        inSecondStep("agent: 0, mcp_servers: ''"),
		inSecondStep("agent: 0, mcp_servers: 365"):       inSecondStep("agent: 0, mcp_servers: '365'"),
		inSecondStep("agent: 0, context_sources: [0,2]"): inSecondStep("agent: 0, context_sources: '0,2'"),
		inSecondStep("agent: 0, on_error: again"):        inSecondStep("agent: 0"),
		inSecondStep("agent: 0, on_reject: halt"):        inSecondStep("agent: 0"),
		inSecondStep("agent: 0, context_mode: all"):      inSecondStep("agent: 0"),
		inSecondStep("agent: 9, kind: approval"):         inSecondStep("kind: approval"),
	} {
		got, problems := parseText(loose)
		if want, _ := parseText(exact); got == nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s\ndoes not read as\n%s\n%v", loose, exact, problems)
		}
	}
	if doc, _ := parseText(inSecondStep("agent: 0, kind: gate, on_fail_position: 9")); *doc.Workflow.Steps[1].OnFailPosition != 9 {
		t.Error("an on_fail_position out of range was not kept")
	}
}

func TestTextAsEditorsSaveIt(t *testing.T) {
	clean := readFixture(t, "full.yaml")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), wide} {
		sameDocument(t, parseClean(t, text), parseClean(t, clean))
	}
}

func TestIs(t *testing.T) {
	for text, want := range map[string]bool{
		"kind: agent":                           true,
		"kind: workflow\nagents: {a: {}}":       true,
		"format: 1":                             true,
		"workflow: {steps: []}":                 true,
		"worklfow: {name: W}":                   true,
		"agnets: [{title: A}]":                  true,
		"agents: []\nworkflows: {name: W}":      true,
		"kind: workflow\nagents: []\nsteps: []": true,
		"steps: []":                             false,
		"name: W\nstep: []":                     false,
		"agents: {fixer: {model: m}}":           false,
		"agents: {a: {}}\ntriggers: []":         false,
		"agents: []\nsteps: []":                 false,
		"workflows: {name: {steps: []}}":        false,
		"workflow: {build: {steps: []}}":        false,
		"kind: Deployment":                      false,
		"- kind: workflow":                      false,
	} {
		if got := Is(yamldoc.Parse("p.yaml", []byte(text), program.DefaultLimits(), new(diag.List))); got != want {
			t.Errorf("Is(%q) = %t", text, got)
		}
	}
	if Is(nil) {
		t.Error("Is(nil)")
	}
}

func TestExamplesOfTheAuthoringPage(t *testing.T) {
	corpus := os.Getenv("BATON_CORPUS")
	if corpus == "" {
		t.Skip("BATON_CORPUS is not set")
	}
	page, err := os.ReadFile(filepath.Join(corpus, "spec", "precursor-authoring.txt"))
	if err != nil {
		t.Fatal(err)
	}
	// An example ends where prose, with its capital letter, starts a line.
	examples := regexp.MustCompile(`(?ms)^(format: 1.*?)^[A-Z]`).FindAllStringSubmatch(string(page), -1)
	if len(examples) != 2 {
		t.Fatalf("found %d examples", len(examples))
	}
	for i, example := range examples {
		doc := parseClean(t, example[1])
		if len(doc.Agents) != i+2 || len(doc.Workflow.Steps) != i+2 || doc.Workflow.Steps[1].ContextMode != None {
			t.Errorf("example %d reads as %+v", i, doc)
		}
		sameDocument(t, parseClean(t, string(Write(doc, exportTime))), doc)
	}
}
