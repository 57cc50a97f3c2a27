package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

func TestServeTakesOneDecisionForEachRound(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	id := d.beginAndAwait(t, "sign", "waiting")
	d.tell(t, http.StatusOK, id, "reject", `{"step":"sign@1","note":"Shorter."}`)
	d.await(t, runsPath+"/"+id, "waits.0.round", "sign@2")
	d.tell(t, http.StatusConflict, id, "approve", `{"step":"sign@1"}`)
	d.tell(t, http.StatusBadRequest, id, "approve", `{"choice":"always"}`)

	statuses := make([]int, 8)
	var clients sync.WaitGroup
	for i := range statuses {
		clients.Go(func() {
			statuses[i] = d.send(t, "POST "+runsPath+"/"+id+"/approve", `{"step":"sign@2","who":"grace"}`).status
		})
	}
	clients.Wait()
	if slices.Sort(statuses); statuses[0] != http.StatusOK || statuses[1] != http.StatusConflict || statuses[7] != http.StatusConflict {
		t.Errorf("the statuses were %v", statuses)
	}
	d.awaitStatus(t, id, "completed").expectFields(t, "steps.1.outputs.note", "Shorter.", "steps.3.outputs.who", "grace")
	u.expectLines("work", "draft", "draft", "send")
}

func TestServePausesAndResumes(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	id := d.begin(t, "held")
	u.awaitLines("work", 1)
	d.tell(t, http.StatusOK, id, "resume", "").expectFields(t, "status", "running")
	d.tell(t, http.StatusOK, id, "pause", "").expectFields(t, "status", "running", "pausing", "true")
	u.write("go", "")
	d.awaitStatus(t, id, "paused")
	u.expectLines("work", "first")
	d.tell(t, http.StatusOK, id, "resume", "")
	d.awaitStatus(t, id, "completed")
	u.expectLines("work", "first", "second")
}

func TestServeResumesWithANoteAndABudget(t *testing.T) {
	t.Parallel()
	u, model := servingUser(t, costsFortyCents)
	d := u.serve("--budget", "0.30")
	id := d.begin(t, "ask")
	d.awaitStatus(t, id, "waiting").expectFields(t, "waits.0.kind", "budget", "usage.cost_usd", "0.4")
	d.tell(t, http.StatusOK, id, "resume", `{"note":"Use the new figures.","budget_usd":5}`)
	d.awaitStatus(t, id, "completed").expectFields(t, "usage.cost_usd", "0.8")
	if calls := model.Requests(); len(calls) != 2 || !strings.Contains(calls[1].Last, "Use the new figures.") {
		t.Errorf("the model was sent %+v", calls)
	}
	d.awaitStatus(t, d.call(t, http.StatusCreated, "POST "+runsPath, `{"workflow":"ask","budget_usd":5}`).at("id"), "completed")
}

func TestServeCancels(t *testing.T) {
	t.Parallel()
	u, _ := servingUser(t, costsFortyCents)
	u.write("asks.yaml", "steps: [{await: never}]\nhooks: [{at: stop, approval: Tidy up?}]")
	d := u.serve("asks.yaml")
	running := d.begin(t, "held")
	pids := u.awaitLines("pids", 1)
	d.tell(t, http.StatusOK, running, "cancel", `{"who":"grace"}`).expectFields(t, "status", "cancelled")
	expectList(t, "processes", alive(t, pids))
	d.tell(t, http.StatusOK, d.beginAndAwait(t, "paid", "waiting"), "cancel", "").expectFields(t, "status", "cancelled")

	// A stop hook that parks the run keeps neither a client nor a command waiting.
	id := d.beginAndAwait(t, "asks", "waiting")
	d.tell(t, http.StatusOK, id, "cancel", "").expectFields(t, "status", "waiting", "waits.0.prompt", "Tidy up?")
	d.tell(t, http.StatusOK, id, "cancel", "").expectFields(t, "status", "cancelled")
	id = d.beginAndAwait(t, "asks", "waiting")
	u.run(3, "cancel", id)
	u.run(4, "cancel", id)
}

func TestServeRetries(t *testing.T) {
	t.Parallel()
	u, d := servedUser(t)
	failed := d.beginAndAwait(t, "flaky", "failed")
	u.write("go", "")
	second := d.tell(t, http.StatusCreated, failed, "retry", "").at("id")
	d.awaitStatus(t, second, "completed").expectFields(t, "retry_of", failed, "steps.0.kept", "true")
	d.tell(t, http.StatusConflict, failed, "retry", "")
	d.tell(t, http.StatusConflict, second, "retry", `{"from":"build"}`)
	u.expectLines("work", "build")
	d.awaitStatus(t, d.tell(t, http.StatusCreated, second, "retry", `{"from":"build","confirm":true}`).at("id"), "completed")
	u.expectLines("work", "build", "build")
}

// Mail that meets a run as it parks, or as it is taken up, must wake it all the same.
func TestServeLosesNoSignal(t *testing.T) {
	t.Parallel()
	const runs, signals = 6, 10
	u := newUser(t)
	u.write("ticks.yaml", fmt.Sprintf("steps: [{loop: {max: %d, steps: [{await: tick}]}}]", signals))
	daemons := []*daemon{u.serve("ticks.yaml"), u.serve("ticks.yaml")}
	var clients sync.WaitGroup
	for i := range runs {
		id := daemons[i%2].begin(t, "ticks")
		for _, d := range daemons {
			clients.Go(func() {
				for range signals / len(daemons) {
					if a := d.send(t, "POST "+runsPath+"/"+id+"/signal", `{"event":"tick"}`); a.status != http.StatusOK {
						t.Errorf("a signal got %d: %s", a.status, a.text)
					}
				}
			})
		}
	}
	clients.Wait()
	for _, id := range daemons[0].pagedIDs(t, "runs", "") {
		daemons[0].awaitStatus(t, id, "completed")
	}
}

// Each step that does work writes down WHERE, which tells whose environment it had.
const whereFlow = `
x-note: &note { command: [sh, -c, 'echo $WHERE >> work'], pass_env: [WHERE] }
workflows:
  sign: { steps: [{ id: sign, approval: { prompt: "Go?", on_reject: skip } }, *note] }
  paid: { steps: [{ await: paid }, *note] }
  held:
    steps: [{ command: [sh, -c, 'echo $$ >> pids; ` + holdUntilGo + `'] }, *note]
    hooks: [{ at: stop, <<: *note }]
  parked: { steps: [{ await: never }], hooks: [{ at: stop, <<: *note }] }
  flaky: { steps: [{ command: [test, -e, go] }, *note] }
`

func (u *user) with(variables ...string) *user {
	return &user{t: u.t, dir: u.dir, env: slices.Concat(u.env, variables)}
}

// handsOver runs a command that leaves the work to a daemon. That may have got
// anywhere by the time that the command prints the run, so only a refusal is wrong.
func (u *user) handsOver(args ...string) string {
	u.t.Helper()
	p := u.start(append(args, "-o", "json")...)
	if status := p.wait(); status != 3 {
		p.expect(0)
	}
	return p.report().ID
}

func TestCommandsOnAParkedRunOfTheDaemon(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ workflow, before, commands, after string }{
		{"sign", "waiting", "approve", "completed"},
		{"sign", "waiting", "reject", "completed"},
		{"paid", "waiting", "signal paid", "completed"},
		{"paid", "waiting", "pause, signal paid, resume", "completed"},
		{"parked", "waiting", "resume, cancel", "cancelled"},
		{"flaky", "failed", "retry", "completed"},
	} {
		for _, where := range []string{"daemon", "shell"} {
			t.Run(c.commands+" in the "+where, func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				u.write("baton.yaml", whereFlow)
				d := u.with("WHERE=daemon").serve()
				id := d.beginAndAwait(t, c.workflow, c.before)
				if u.write("go", ""); where == "shell" {
					d.signal(syscall.SIGKILL)
					u = u.with("WHERE=shell")
				}
				for command := range strings.SplitSeq(c.commands, ", ") {
					if args := slices.Insert(strings.Fields(command), 1, id); args[0] == "cancel" {
						u.run(4, args...)
					} else {
						id = u.handsOver(args...)
					}
				}
				u.start("logs", id, "--follow").wait()
				shown := u.start("runs", id, "-o", "json")
				if shown.wait(); string(shown.report().Status) != c.after {
					t.Errorf("the run is %s", &shown.stdout)
				}
				u.expectLines("work", where)
			})
		}
	}
}

func TestCommandsOnARunThatTheDaemonIsAdvancing(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("baton.yaml", whereFlow)
	d := u.with("WHERE=daemon").serve()
	cancelled := d.begin(t, "held")
	pids := u.awaitLines("pids", 1)
	u.run(4, "cancel", cancelled)
	expectList(t, "processes", alive(t, pids))

	id := d.begin(t, "held")
	u.awaitLines("pids", 2)
	u.run(0, "resume", id)
	u.start("resume").expect(0)
	if r := u.run(0, "pause", id); r.Status != journal.Running || !r.Pausing {
		t.Errorf("got %+v", r)
	}
	u.write("go", "")
	d.awaitStatus(t, id, "paused")
	u.handsOver("resume", id)
	d.awaitStatus(t, id, "completed")
	u.expectLines("work", "daemon", "daemon")
}

func TestWithoutTheDaemonAMissingVariableOnlyBlocks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("baton.yaml", whereFlow)
	d := u.with("WHERE=daemon").serve()
	id := d.beginAndAwait(t, "sign", "waiting")
	d.signal(syscall.SIGTERM)
	if r := u.run(3, "approve", id); len(r.Waits) != 1 || r.Waits[0].Kind != journal.ForSetup {
		t.Fatalf("got %+v", r)
	}
	d = u.with("WHERE=daemon").serve()
	u.handsOver("resume", id)
	d.awaitStatus(t, id, "completed")
	u.expectLines("work", "daemon")
}

func TestARunThatACommandBegan(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("baton.yaml", whereFlow)
	d, shell := u.with("WHERE=daemon").serve(), u.with("WHERE=shell")
	shell.run(0, "approve", shell.run(3, "run", "sign").ID)
	id := shell.run(3, "run", "sign").ID
	d.tell(t, http.StatusOK, id, "approve", "")
	d.awaitStatus(t, id, "completed")

	carrying := shell.start("run", "held")
	u.awaitLines("pids", 1)
	id = d.call(t, http.StatusOK, "GET "+runsPath+"?status=running", "").at("runs.0.id")
	d.tell(t, http.StatusOK, id, "cancel", "").expectFields(t, "status", "cancelled")
	carrying.expect(4)
	u.expectLines("work", "shell", "daemon", "shell")
}

func TestServeFiresTimersAndQuotas(t *testing.T) {
	t.Parallel()
	u, model := servingUser(t, func(r testkit.Request) testkit.Reply {
		if r.N == 0 {
			return testkit.Reply{Status: http.StatusTooManyRequests, RetryAfter: "2", Text: "Slow down."}
		}
		return testkit.Reply{Text: "Done."}
	})
	u.write("nap.yaml", "steps: [{sleep: 1500ms}, {log: awake}]")
	u.write("late.yaml", "steps: [{approval: {prompt: Go?, timeout: 500ms}}]")
	d := u.serve("nap.yaml")
	nap, quota, late := d.begin(t, "nap"), d.begin(t, "ask"), u.run(3, "run", "late.yaml").ID
	d.awaitStatus(t, nap, "completed")
	d.awaitStatus(t, quota, "completed").expectFields(t, "steps.0.attempt", "1")
	expectModelCalls(t, model, 3)
	if events := column(d.call(t, http.StatusOK, "GET "+runsPath+"/"+quota+"/events", "").json, "event"); !slices.Contains(events, "quota_wait") {
		t.Errorf("the events were %q", events)
	}
	if reason := value.Get(d.awaitStatus(t, late, "failed").json, "error"); !strings.Contains(value.Text(reason), "nobody decided") {
		t.Errorf("the error was %v", reason)
	}
}
