package pipeline

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var exportTime = time.Date(2026, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600))

func TestExport(t *testing.T) {
	doc := parseClean(t, readFixture(t, "full.yaml"))
	if got := string(Write(doc, exportTime)); got != readFixture(t, "full.export.yaml") {
		t.Errorf("got:\n%s", got)
	}
}

func TestExportedTextIsReadable(t *testing.T) {
	for text, want := range map[string]string{
		"Plain words, 日本語":              "Plain words, 日本語",
		"no":                            `"no"`,
		"12:30":                         `"12:30"`,
		"Allez, ça va\n\tnow":           "|-\n      Allez, ça va\n      \tnow",
		strings.Repeat("on ", 50) + "x": strings.Repeat("on ", 50) + "x",
	} {
		if got := string(Write(&Document{Agents: []Agent{{AgentOptions: AgentOptions{Task: text}}}}, exportTime)); !strings.Contains(got, "task: "+want+"\n") {
			t.Errorf("want %s in:\n%s", want, got)
		}
	}
}

func TestAnExportReadsBackUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		doc := &Document{Agents: []Agent{drawAgent(t)}}
		if rapid.IntRange(0, 4).Draw(t, "kind") > 0 {
			doc.Agents = rapid.SliceOfN(rapid.Custom(drawAgent), 0, 3).Draw(t, "agents")
			doc.Workflow = drawWorkflow(t, len(doc.Agents))
		}
		text := Write(doc, exportTime)
		got, problems := parseText(string(text))
		if got == nil {
			t.Fatalf("%s\n%v", text, problems)
		}
		sameDocument(t, got, doc)
	})
}

var hostilePieces = rapid.OneOf(rapid.StringN(1, 2, -1), rapid.SampledFrom([]string{
	"word", "word", "\n", "\n", "\n\n", " ", "  ", "\t", "\r", "\r\n", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\u2029",
	"\ufeff", "\ufffd", "\uffff", "\u200d", "🚀", "null", "~", "true", "1e3", "{{", "}}", "${A}", ": ", " #", "- ", "---", "...", "<<", "|", `"`, "'", `\`, "!", "*",
}))

func drawText(t *rapid.T, least int) string {
	return strings.Join(rapid.SliceOfN(hostilePieces, least, 6).Draw(t, "text"), "")
}

func drawOne[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawBool(t *rapid.T) bool { return drawOne(t, false, true) }

func drawMaybe[T any](t *rapid.T, value T) *T { return drawOne(t, nil, &value) }

func drawRole(t *rapid.T) *Role { return drawMaybe(t, Role{drawText(t, 1), drawText(t, 0)}) }

func drawPolicy(t *rapid.T) string { return drawOne(t, "", "manual", "balanced", "autonomous") }

func drawSchedule(t *rapid.T, clearContext *bool) *Schedule {
	return drawMaybe(t, Schedule{drawMaybe(t, 60), drawMaybe(t, drawOne(t, 0, 1439)), drawOne(t, "UTC", "Asia/Tokyo"), drawOne(t, 0, 31, 127), clearContext})
}

func drawAgent(t *rapid.T) Agent {
	return Agent{Role: drawRole(t), AgentOptions: AgentOptions{
		ExportID: drawText(t, 0), Title: drawText(t, 1), Task: drawText(t, 0), Model: drawText(t, 0),
		UseMCP: drawBool(t), UseSkills: drawBool(t), UseMemory: drawBool(t), Autonomy: drawBool(t), Inline: drawBool(t),
		MaxSteps: drawOne(t, 1, 12, 100), MaxRetries: drawOne(t, 0, 10), TokenBudget: drawOne[int64](t, 0, 1, 1<<62),
		ApprovalPolicy: drawPolicy(t), Schedule: drawSchedule(t, new(drawBool(t))),
	}}
}

func drawWorkflow(t *rapid.T, agents int) *Workflow {
	steps := rapid.Custom(func(t *rapid.T) Step { return drawStep(t, agents) })
	return &Workflow{
		Role: drawRole(t), Schedule: drawSchedule(t, nil), Steps: rapid.SliceOfN(steps, 0, 4).Draw(t, "steps"),
		WorkflowOptions: WorkflowOptions{
			ExportID: drawText(t, 0), Name: drawText(t, 1), Description: drawText(t, 0), Icon: drawText(t, 0), Color: drawText(t, 0),
			ClearArtifacts: drawBool(t), MaxLoops: drawOne(t, 1, 3, 25), StepTimeoutSeconds: drawOne(t, 0, 30, 86400), ApprovalPolicy: drawPolicy(t),
		},
	}
}

func drawStep(t *rapid.T, agents int) Step {
	step := Step{StepOptions: StepOptions{
		Name: drawText(t, 0), Kind: drawOne(t, Task, Inline, Gate, Approval), Instructions: drawText(t, 0),
		OnError: drawOne(t, Fail, Retry, Continue), MaxRetries: drawOne(t, 0, 10), OnFailPosition: drawMaybe(t, drawOne(t, -1, 0, 99)),
		OnReject: drawOne(t, Rework, Stop, Skip), PassUnclear: drawBool(t), ContextMode: drawOne(t, Auto, Selected, None),
		ContextSources: drawText(t, 0), MCPServers: drawMaybe(t, drawText(t, 0)),
		UseMCP: drawMaybe(t, drawBool(t)), UseSkills: drawMaybe(t, drawBool(t)), UseMemory: drawMaybe(t, drawBool(t)),
	}}
	if agents == 0 {
		step.Kind = Approval
	}
	if step.Kind != Approval {
		step.Agent = new(rapid.IntRange(0, agents-1).Draw(t, "agent"))
	}
	return step
}
