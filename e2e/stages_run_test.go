package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// staged returns a request with further members, and the steps of each stage.
func staged(members string, stages ...string) string {
	return `{` + members + `"workflowId":"w","stages":[{"steps":[` + strings.Join(stages, `]},{"steps":[`) + `]}]}`
}

func asking(label, prompt, members string) string {
	return fmt.Sprintf(`{"label":%s,"adapter":"openai","prompt":%s%s}`, value.JSON(label), value.JSON(prompt), members)
}

func asksOnce(r testkit.Request) testkit.Reply {
	if r.Replies == 0 {
		return testkit.Reply{Text: "NEED_INPUT: Which one?"}
	}
	return echoesLastLine(r)
}

// A receiver keeps what is posted to it, and answers with an error that nobody may mind.
type receiver struct {
	url    string
	mu     sync.Mutex
	bodies []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, string(body))
		w.WriteHeader(http.StatusInternalServerError)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	testkit.Eventually(t, fmt.Sprint("there are posts: ", want), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got = slices.Clone(r.bodies)
		return len(got) >= len(want)
	})
	expectList(t, "posts", got, want...)
}

func endNotice(kind string, record answer) string {
	return fmt.Sprintf(`{"result":%s,"runId":%q,"type":"workflow:%s"}`, record.at("result"), record.at("runId"), kind)
}

func TestStagePromptsAreLiteral(t *testing.T) {
	t.Parallel()
	const odd, label = "$input.x {{a}} ${HOME} \\/ \x7f\u0085\u2028\ufeff 🎼", "b/[1]:#2@3 é"
	u, model := agentUser(t, "", echoesLastLine)
	c := u.mcp()
	run := c.start(staged("", asking("a", "A?", "")+","+asking(label, odd, ""), asking("c", "C?", ""), `{"label":"d","adapter":"openai/large"}`))
	c.until(run, "status=done", "stages.0.steps.1.label="+label, "stages.0.steps.1.output=re "+odd, "result.sessionIds.#=4")
	earlier := "[Output from step \"a\"]\nre A?\n\n[Output from step \"" + label + "\"]\nre " + odd + "\n\n"
	if calls := model.Requests(); calls[2].Prompt != earlier+"---\n\nC?" ||
		calls[3].Prompt != earlier+"[Output from step \"c\"]\nre C?\n\n---\n\n" || calls[3].Model != "large" {
		t.Errorf("the model got %+v", calls)
	}
}

func TestRunOfAStagesFile(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "", asksOnce)
	const escalates = `,"policy":{"awaiting":"escalate"}`
	u.write("stages.json", staged(`"cwd":"..",`, asking("a", "A?", escalates)+","+asking("b", "B?", escalates)+","+asking("c", "C?", escalates)))
	u.run(0, "run", "stages.json", "--dry-run")
	id := u.parks(journal.ForInput, "Which one?", "run", "stages.json").ID
	u.start("resume", id, "--step", "z", "--note", "none").expect(2)
	if r := u.run(3, "resume", id, "--step", "b", "--note", "second"); len(r.Waits) != 2 {
		t.Fatalf("the run waits for %+v", r.Waits)
	}
	d := u.serve()
	d.call(t, http.StatusConflict, "POST /api/v1/runs/"+id+"/resume", `{"step":"b"}`)
	d.call(t, http.StatusOK, "POST /api/v1/runs/"+id+"/resume", `{"step":"a","note":"first"}`)
	d.call(t, http.StatusOK, "POST /api/v1/runs/"+id+"/resume", `{"note":"rest"}`)
	d.mcp().until(id, "status=done", "stages.0.steps.*.output=re first,re second,re rest", "cwd!"+u.dir)
	expectModelCalls(t, model, 6)
}

func TestSessionOutlastsAKill(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "", stallsAt(2, echoesLastLine))
	c := u.mcp()
	run := c.start(staged("", asking("a", "A?", ""), `{"label":" session a","sessionRef":"a","prompt":"B?"}`, `{"label":"c","sessionRef":"a","prompt":"C?"}`))
	awaitModelCalls(t, model, 3)
	c.signal(syscall.SIGKILL)
	record := u.mcp().until(run, "status=done", "result.sessionIds.#=1")
	expectModelCalls(t, model, 4)
	if last := model.Requests()[3]; last.Prompt != "A?" || last.Replies != 2 || record.at("stages.2.steps.0.sessionId") != record.at("result.sessionIds.0") {
		t.Errorf("the model got %+v, in %s", last, record.text)
	}
}

func TestCacheableSteps(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "", echoesLastLine)
	c := u.mcp()
	for _, row := range []struct {
		key, prompt string
		calls       int
	}{{"", "A?", 2}, {"", "A?", 2}, {"k", "A?", 2}, {"k", "A?", 1}, {"other", "A?", 2}, {"k", "Changed?", 2}, {"k", "Changed?", 1}} {
		before, key := len(model.Requests()), ""
		if row.key != "" {
			key = `"cacheKey":"` + row.key + `",`
		}
		run := c.start(staged(key, asking("a", row.prompt, `,"cacheable":true`), `{"label":"b","sessionRef":"a","prompt":"B?"}`))
		c.until(run, "status=done", "stages.0.steps.0.output=re "+row.prompt, "result.sessionIds.#=1")
		if calls := model.Requests()[before:]; len(calls) != row.calls || calls[len(calls)-1].Prompt != row.prompt {
			t.Errorf("%+v: the model got %+v", row, calls)
		}
	}
}

func TestStagesThatFail(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "", func(testkit.Request) testkit.Reply { return testkit.Reply{Text: "NEED_INPUT: Sure?"} })
	c := u.mcp()
	for _, row := range []struct {
		step, code string
		calls      int
	}{
		{asking("a", "A?", `,"sandbox":"docker"`), "sandbox-unavailable", 0},
		{asking("a", "A?", `,"sandbox":{"provider":"e2b"}`), "sandbox-unavailable", 0},
		{`{"label":"a","prompt":"A?"}`, "no-session", 0},
		{asking("a", "", ""), "empty-prompt", 0},
		{asking("a", "A?", ""), "awaiting-input", 1},
		{asking("a", "A?", `,"policy":{"awaiting":"fail"}`), "awaiting-input", 1},
		{asking("a", "A?", `,"policy":{"awaiting":"auto-allow","prompt":"Yes."}`), "awaiting-input", 11},
		{asking("a", "A?", `,"policy":{"awaiting":"escalate","timeoutMs":50}`), "timeout", 1},
	} {
		before := len(model.Requests())
		c.until(c.start(staged("", row.step, asking("b", "B?", ""))), "status=failed", "errorCode="+row.code, "stages.*.status=failed,pending", "stages.0.steps.0.error~"+row.code)
		expectModelCalls(t, model, before+row.calls)
	}
}

func TestEscalationOutlastsARestart(t *testing.T) {
	t.Parallel()
	u, model := agentUser(t, "", asksOnce)
	notices, questions := newReceiver(t), newReceiver(t)
	c := u.mcp()
	run := c.start(staged(`"notifyUrl":"`+notices.url+`",`,
		asking("stock", "S?", `,"policy":{"awaiting":"auto-allow","prompt":"Any."}`),
		asking("a", "A?", `,"policy":{"awaiting":"escalate"}`)+","+asking("b", "B?", `,"policy":{"awaiting":"escalate","webhookUrl":"`+questions.url+`"}`),
		`{"label":"c","sessionRef":"b","prompt":"C?"}`))
	asked := c.until(run, "escalations.#=2", "status=awaiting-input", "escalations.0.question=Which one?", "stages.0.steps.0.output=re Any.", "notifyUrl="+notices.url)
	question := func(step string) string {
		return `{"sessionId":"` + asked.at("stages.1.steps."+step+".sessionId") + `","type":"workflow:awaiting-input"}`
	}
	notices.expect(t, question("0"))
	questions.expect(t, question("1"))
	c.signal(syscall.SIGKILL)

	c = u.mcp()
	c.call(resolveTool, about(run, `"stageIndex":0,"stepIndex":1,"response":"stray"`))
	c.call(resolveTool, about(run, `"stageIndex":1,"stepIndex":1,"response":"blue"`))
	c.until(run, "stages.1.steps.1.status=done", "status=awaiting-input", "escalations.*.stepId=a")
	c.call(resolveTool, about(run, `"stageIndex":1,"stepIndex":0,"response":"red"`))
	record := c.until(run, "status=done", "stages.1.steps.*.output=re red,re blue")
	notices.expect(t, question("0"), endNotice("done", record))
	questions.expect(t, question("1"))
	expectModelCalls(t, model, 7)
}

func TestAFailureOrACancelEndsTheStage(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"failed", "cancelled"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			stalled, hungUp := make(chan struct{}), make(chan struct{})
			u, model := agentUser(t, "", func(r testkit.Request) testkit.Reply {
				switch {
				case strings.HasSuffix(r.Prompt, "Slow?"):
					close(stalled)
					<-r.Gone
					close(hungUp)
				case strings.HasSuffix(r.Prompt, "Other?"):
					if <-stalled; ending == "failed" {
						return testkit.Reply{Status: http.StatusBadRequest, Text: "no"}
					}
				}
				return echoesLastLine(r)
			})
			notices, c := newReceiver(t), u.mcp()
			run := c.start(staged(`"notifyUrl":"`+notices.url+`",`, asking("first", "First?", ""), asking("slow", "Slow?", "")+","+asking("other", "Other?", ""), asking("never", "Never?", "")))
			if ending == "cancelled" {
				c.until(run, "stages.1.steps.1.status=done")
				c.call("cancel", about(run), "status=cancelled", "runId="+run)
			}
			record := c.until(run, "status="+ending, "stages.*.status=done,failed,pending", "stages.1.steps.0.error~cancelled", "stages.2.steps.0.status=pending")
			<-hungUp
			notices.expect(t, endNotice(ending, record))
			expectModelCalls(t, model, 3)
		})
	}
}
