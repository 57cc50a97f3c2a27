package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit"
)

// A pipelineRule is one rule of a pipeline's run, with a session that shows it.
type pipelineRule struct {
	name string
	// steps may use the agents 0 to 3, which are A, B, C and G. keys are the workflow's
	// other keys, and a those of agent A.
	steps, keys, a string
	files          map[string]string
	// replies are the model's, in turn; see [pipelineReply].
	replies []string
	// session has a line for each command: its exit status, and its arguments. The line
	// "edit OLD NEW" changes p.yaml. The default is "0 run".
	session []string
	// calls names the agent of each model call.
	calls string
	// told has what some calls must hold, and says what the session must print: each
	// in this order, or with a leading ! not at all.
	told map[int][]string
	says []string
}

type toldTo = map[int][]string

func texts(each ...string) []string { return each }

const (
	gatePasses = "OBJECTIVE_COMPLETE: PASS: sound"
	gateFails  = "OBJECTIVE_COMPLETE: FAIL: too-thin"
	noOutput   = "produced no output in this run"
	stepA      = "{agent: 0}, "
	stepB      = "{agent: 1}, "
	stepC      = "{agent: 2}, "
	stepGate   = "{agent: 3, kind: gate}, "
	stepSign   = "{kind: approval}, "
)

// pipelineReply reads a reply: "500 MESSAGE" and "404 MESSAGE" are errors, and
// "call TOOL JSON" uses a tool. With none, G passes, and the others give prose-N with
// the artifact piece-N, where N counts the calls from 0.
func pipelineReply(r testkit.Request, written string) testkit.Reply {
	switch word, rest, _ := strings.Cut(written, " "); {
	case word == "500":
		return testkit.Reply{Status: http.StatusInternalServerError, Text: rest}
	case word == "404":
		return testkit.Reply{Status: http.StatusNotFound, Text: rest}
	case word == "call":
		var reply testkit.Reply
		for line := range strings.Lines(rest) {
			tool, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
			reply.Calls = append(reply.Calls, testkit.Call{Tool: tool, Arguments: arguments})
		}
		return reply
	case written != "":
		return testkit.Reply{Text: written}
	case pipelineAgent(r) == "G":
		return testkit.Reply{Text: gatePasses}
	}
	return testkit.Reply{Text: fmt.Sprintf("prose-%[1]d.\nARTIFACT: Piece\npiece-%[1]d.\nEND_ARTIFACT\nOBJECTIVE_COMPLETE: summary-%[1]d.", r.N)}
}

func pipelineAgent(r testkit.Request) string {
	_, task, _ := strings.Cut(r.Prompt, "Task ")
	return task[:min(1, len(task))]
}

func pipelineUser(t *testing.T, answer func(testkit.Request) testkit.Reply) (*user, *testkit.Model) {
	u, model := newUser(t), testkit.NewModel(t, answer)
	u.env = append(u.env, "OPENAI_BASE_URL="+model.URL, "MODEL_URL="+model.URL)
	return u, model
}

func scriptedReplies(replies ...string) func(testkit.Request) testkit.Reply {
	return func(r testkit.Request) testkit.Reply {
		if r.N < len(replies) {
			return pipelineReply(r, replies[r.N])
		}
		return pipelineReply(r, "")
	}
}

func (rule pipelineRule) file() string {
	return fmt.Sprintf(`kind: workflow
agents:
  - {title: Ann, task: "Task A {{run.input}}", %s}
  - {title: Bob, task: Task B}
  - {title: Cyd, task: Task C}
  - {title: Gus, task: Task G}
workflow: {name: Rules, steps: [%s], %s}
`, rule.a, rule.steps, rule.keys)
}

func checkPipelineRules(t *testing.T, rules []pipelineRule) {
	t.Parallel()
	for _, rule := range rules {
		t.Run(rule.name, func(t *testing.T) {
			t.Parallel()
			u, model := pipelineUser(t, scriptedReplies(rule.replies...))
			u.write("p.yaml", rule.file())
			for name, text := range rule.files {
				if err := os.MkdirAll(filepath.Join(u.dir, filepath.Dir(name)), 0o700); err != nil {
					t.Fatal(err)
				}
				u.write(name, text)
			}
			expectInOrder(t, "the output", rule.play(u), rule.says)
			var calls []string
			for _, r := range model.Requests() {
				calls = append(calls, pipelineAgent(r))
				expectInOrder(t, fmt.Sprint("call ", r.N), pipelineTranscript(r), rule.told[r.N])
			}
			if got := strings.Join(calls, " "); got != rule.calls {
				t.Errorf("the calls went to %q, want %q", got, rule.calls)
			}
		})
	}
}

// play returns all that the session printed.
func (rule pipelineRule) play(u *user) string {
	var printed strings.Builder
	if rule.session == nil {
		rule.session = texts("0 run")
	}
	for _, line := range rule.session {
		words := strings.Fields(line)
		if words[0] == "edit" {
			u.write("p.yaml", strings.Replace(strings.Join(u.lines("p.yaml"), "\n"), words[1], words[2], 1))
			continue
		}
		if words[1] == "run" && !strings.Contains(line, ".yaml") {
			words = append(words, "p.yaml")
		}
		if words[1] == "run" && !strings.Contains(line, "--runtime") {
			words = append(words, "--model", "openai/small")
		}
		status, _ := strconv.Atoi(words[0])
		p := u.start(words[1:]...).expect(status)
		fmt.Fprintf(&printed, "%s<stdout>%s</stdout>\n", &p.stderr, strings.TrimSpace(p.stdout.String()))
	}
	return printed.String()
}

func pipelineTranscript(r testkit.Request) string {
	text := fmt.Sprintf("model: %s\ntools: %s\nsystem: %s\nprompt: %s\n%s",
		r.Model, cmp.Or(strings.Join(r.Tools, " "), "none"), cmp.Or(r.System, "none"), r.Prompt, strings.Join(r.Results, "\n"))
	if r.Replies > 0 && len(r.Results) == 0 {
		text += "\nlast: " + r.Last
	}
	return text
}

func expectInOrder(t *testing.T, what, text string, wants []string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		unwanted, negated := strings.CutPrefix(want, "!")
		_, after, found := strings.Cut(rest, want)
		switch {
		case negated && strings.Contains(text, unwanted):
			t.Errorf("%s has %.200q:\n%.4000s", what, unwanted, text)
		case !negated && !found:
			t.Errorf("%s lacks %.200q, or has it too early:\n%.4000s", what, want, text)
		case !negated:
			rest = after
		}
	}
}
