package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestPipelineCommands(t *testing.T) {
	checkPipelineRules(t, []pipelineRule{
		{name: "a dry run calls nobody and stores nothing", steps: stepA + stepGate + stepSign + stepB, keys: "clear_artifacts: false", session: texts("0 run --dry-run", "0 runs -o json"),
			says: texts("would ask Ann", "would ask Gus", "would ask for approval", "would ask Bob", "<stdout>[]</stdout>")},
		{name: "validate warns of a repair", steps: "{agent: 0, on_error: panic}", session: texts("0 validate p.yaml"), says: texts("p.yaml:7:", "panic")},
		{name: "an unknown kind is refused", steps: "{agent: 0, kind: gaet}", session: texts("2 validate p.yaml", "2 run"), says: texts(`"gate"`)},
		{name: "a pipeline with no step is refused", session: texts("2 run"), says: texts("no step")},
		{name: "graph draws the loop-backs", steps: stepA + stepGate + stepSign, session: texts("0 graph p.yaml"),
			says: texts("flowchart TD", "agent Ann", "gate Gus", `n3 -->|"FAIL"| n2`, `n4 -->|"rework"| n2`)},
	})
}

func TestPipelineWithoutAModelIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("p.yaml", pipelineRule{steps: stepSign + stepA}.file())
	expectInOrder(t, "the error", u.start("run", "p.yaml").expect(2).stderr.String(), texts("1-ann", "--model"))
}

func TestPipelineKilledInALoopBackRepeatsNoFinishedCall(t *testing.T) {
	t.Parallel()
	const caught = 4 // the second step of the second pass
	answer := scriptedReplies("", "", gateFails)
	u, model := pipelineUser(t, func(r testkit.Request) testkit.Reply {
		if r.N == caught {
			<-r.Gone
		}
		return answer(r)
	})
	u.write("p.yaml", pipelineRule{steps: stepA + stepB + "{agent: 3, kind: gate, on_fail_position: 0}"}.file())
	p := u.start("run", "p.yaml", "--model", "openai/small")
	testkit.Eventually(t, "the call is in flight", func() bool { return len(model.Requests()) > caught })
	p.signal(syscall.SIGKILL)

	text := value.Get(u.run(0, "resume", "last").Outputs, "text")
	calls, agents := model.Requests(), ""
	for _, r := range calls {
		agents += pipelineAgent(r)
	}
	if agents != "ABGABBG" || calls[caught].Prompt != calls[caught+1].Prompt || text != "prose-5.\npiece-5." {
		t.Errorf("got %q from these calls: %+v", text, calls)
	}
}

// keepsACursor is a model that saves key when it is told to, and otherwise works.
func keepsACursor(key string) func(testkit.Request) testkit.Reply {
	return func(r testkit.Request) testkit.Reply {
		switch {
		case strings.Contains(r.Prompt, "QUALITY GATE"):
			return pipelineReply(r, gatePasses)
		case strings.Contains(r.Prompt, "workflow_state_set") && r.Replies == 0:
			return pipelineReply(r, fmt.Sprintf(`call workflow_state_set {"key":%q,"value":"the-cursor"}`, key))
		}
		return pipelineReply(r, "")
	}
}

func expectPipelineCalls(t *testing.T, model *testkit.Model, count int, told toldTo) {
	t.Helper()
	calls := model.Requests()
	if len(calls) != count {
		t.Fatalf("got %d calls, want %d", len(calls), count)
	}
	for _, r := range calls {
		expectInOrder(t, fmt.Sprint("call ", r.N), pipelineTranscript(r), append(told[r.N], "!{{", "!(unset)"))
	}
}

func TestPipelinesOfTheAuthoringPage(t *testing.T) {
	t.Parallel()
	corpus := os.Getenv("BATON_CORPUS")
	if corpus == "" {
		t.Skip("BATON_CORPUS is not set")
	}
	page, err := os.ReadFile(filepath.Join(corpus, "spec", "precursor-authoring.txt"))
	// An example ends where prose, with its capital letter, starts a line.
	examples := regexp.MustCompile(`(?ms)^(format: 1.*?)^[A-Z]`).FindAllStringSubmatch(string(page), -1)
	if len(examples) != 2 {
		t.Fatalf("found %d examples: %v", len(examples), err)
	}
	u, model := pipelineUser(t, keepsACursor("last_digest_at"))
	for _, example := range []int{0, 1, 1} {
		name := fmt.Sprint(example, ".yaml")
		u.write(name, examples[example][1])
		u.run(0, "run", name, "--brief", "otters", "--model", "openai/small")
	}
	expectPipelineCalls(t, model, 10, toldTo{
		0: {"Instructions", "otters"}, 1: {"Instructions", "piece-0"},
		2: {"!the-cursor"}, 3: {"Instructions", "piece-2"}, 5: {`"created":true`},
		6: {"Instructions", "the-cursor"}, 7: {"piece-6", "!piece-2"}, 9: {`"created":false`},
	})
}

func TestPipelineDigestExample(t *testing.T) {
	t.Parallel()
	file, err := filepath.Abs("../examples/digest.pipeline.yaml")
	if err != nil {
		t.Fatal(err)
	}
	u, model := pipelineUser(t, keepsACursor("reported"))
	u.run(3, "run", file, "--brief", "Fixed the login.", "--model", "openai/small")
	u.run(3, "reject", "last", "--note", "Lead with the outage.")
	u.run(0, "approve", "last")
	u.run(3, "run", file, "--brief", "Shipped search.", "--model", "openai/small")
	expectPipelineCalls(t, model, 8, toldTo{
		0: {"tools: none", "Fixed the login.", "!the-cursor"}, 1: {"Fixed the login.", "piece-0"}, 2: {"Lead with the outage.", "piece-0"},
		4: {"piece-2"}, 6: {"Shipped search.", "the-cursor"}, 7: {"piece-6", "the-cursor"},
	})
}

// BenchmarkPipeline times the binary from start to exit, with a model that answers at once.
func BenchmarkPipeline(b *testing.B) {
	for _, c := range []struct {
		steps int
		mode  string
	}{{1, "auto"}, {500, "none"}, {500, "auto"}} {
		b.Run(fmt.Sprint(c.steps, " steps ", c.mode), func(b *testing.B) {
			home, model := b.TempDir(), testkit.NewModel(b, scriptedReplies())
			file := filepath.Join(home, "p.yaml")
			text := pipelineRule{steps: strings.Repeat("{agent: 1, context_mode: "+c.mode+"}, ", c.steps)}.file()
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				b.Fatal(err)
			}
			var cpu time.Duration
			for b.Loop() {
				cmd := exec.Command(binary, "run", file, "-q", "--model", "openai/small")
				cmd.Dir, cmd.Env = home, append(baseEnv(home), "OPENAI_BASE_URL="+model.URL)
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}
