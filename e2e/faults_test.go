package e2e

import (
	"bytes"
	"encoding/base64"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// holdUntilGo is shell text that waits for the test to create the file "go".
const holdUntilGo = `until [ -e go ]; do sleep 0.02; done`

func (u *user) expectLines(name string, want ...string) {
	u.t.Helper()
	if got := u.lines(name); !slices.Equal(got, want) {
		u.t.Errorf("%s has %q, want %q", name, got, want)
	}
}

// alive returns those of the processes that still run.
func alive(t *testing.T, pids []string) []string {
	t.Helper()
	ps := testkit.Need(t, "ps")
	return slices.DeleteFunc(slices.Clone(pids), func(pid string) bool {
		state, _ := exec.Command(ps, "-o", "stat=", "-p", pid).Output() // it fails if there is none
		return len(state) == 0 || bytes.HasPrefix(bytes.TrimSpace(state), []byte("Z"))
	})
}

func TestKilledInsideALoopInsideACall(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", "steps: [{call: ./items.yaml}]")
	u.write("items.yaml", `
steps:
  - for_each: 1,2,3,4,5,6,7,8,9,10
    command: [sh, -c, 'echo {{.item}} >> done; if [ {{.item}} = 7 ]; then `+holdUntilGo+`; fi']`)
	p := u.start("run", "flow.yaml")
	u.awaitLines("done", 7)
	p.signal(syscall.SIGKILL)

	// The run has pinned its files and its folder.
	u.write("items.yaml", "not a workflow")
	u.write("go", "")
	elsewhere := *u
	elsewhere.dir = t.TempDir()
	elsewhere.start("resume").expect(0)
	u.expectLines("done", "1", "2", "3", "4", "5", "6", "7", "7", "8", "9", "10")
}

func TestParallelApprovalsAcrossARestart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", `
steps:
  - parallel:
      - [{id: a, approval: "A?"}, {id: after-a, command: [sh, -c, "echo a >> done"]}]
      - [{id: b, approval: "B?"}, {command: [sh, -c, "echo b >> done"]}]
      - [{command: [sh, -c, "echo >> started x; `+holdUntilGo+`; echo c >> done"]}]
  - command: [sh, -c, "echo join >> done"]`)
	p := u.start("run", "flow.yaml")
	u.awaitLines("started", 1)
	testkit.Eventually(t, "both approvals are open", func() bool { return len(u.run(0, "runs", "last").Waits) == 2 })
	u.start("approve", "last").expect(2) // which one?
	u.start("resume", "last").expect(2)  // it has an owner
	if r := u.run(0, "approve", "last", "--step", "a@1"); r.Status != journal.Running {
		t.Errorf("with a branch at work the run is %s", r.Status)
	}
	testkit.Eventually(t, "the approved branch has moved", func() bool { return u.stepStatus("after-a") == journal.Completed })
	p.signal(syscall.SIGKILL)

	p = u.start("resume", "last")
	u.awaitLines("started", 2)
	u.write("go", "")
	p.expect(3)
	u.expectLines("done", "a", "c")
	u.run(0, "approve", "last")
	u.expectLines("done", "a", "c", "b", "join")
}

func (u *user) stepStatus(id string) journal.Status {
	for _, step := range u.run(0, "runs", "last").Steps {
		if step.ID == id {
			return step.Status
		}
	}
	return ""
}

// The tree has a plain child, one that ignores SIGTERM, one in a session of its
// own, and one with an empty environment.
const processTree = `
loop='echo $$ >> pids; while :; do echo x >> writes; sleep 0.02; done'
sh -c "$loop" &
sh -c "trap '' TERM; $loop" &
perl -MPOSIX -e 'exit if fork; setsid; exec @ARGV' sh -c "$loop"
env -i PATH="$PATH" sh -c "$loop" &
wait
`

func TestCancelEndsEveryLevelAndProcess(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "perl")
	for name, ownerDies := range map[string]bool{"live owner": false, "dead owner": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.write("tree.sh", processTree)
			u.write("flow.yaml", `
workflows:
  grandchild: {steps: [{command: [sh, tree.sh]}, {command: [touch, after]}]}
  child: {steps: [{uses: workflow.run, options: {name: grandchild}}, {command: [touch, after]}]}
steps: [{call: child}, {command: [touch, after]}]`)
			p := u.start("run", "flow.yaml")
			pids := u.awaitLines("pids", 4)
			testkit.Eventually(t, "the steps are recorded", func() bool { return len(u.run(0, "runs", "last").Steps) == 3 })
			if ownerDies {
				p.signal(syscall.SIGKILL)
			}
			report := u.run(4, "cancel", "last")
			if left := alive(t, pids); len(left) > 0 {
				t.Errorf("the processes %v outlived the cancel", left)
			}
			for _, step := range report.Steps {
				if step.Status != journal.Cancelled {
					t.Errorf("%s is %s", step.Path, step.Status)
				}
			}
			if !ownerDies {
				p.expect(4)
			}
			if _, err := os.Stat(filepath.Join(u.dir, "after")); err == nil || len(report.Steps) != 3 {
				t.Errorf("a step ran after the cancel: %v", report.Steps)
			}
		})
	}
}

func TestLeftoverProcessesEndBeforeTheirStepRunsAgain(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", `
steps:
  - command: [sh, -c, 'sleep 300 >/dev/null 2>&1 & echo $! > server']
  - command: [sh, -c, 'if [ -e orphan ]; then ps -o stat= -p $(cat orphan) | grep -v Z > seen; true; else sleep 300 & echo $! > orphan; wait; fi']
  - approval: ok`)
	p := u.start("run", "flow.yaml")
	u.awaitLines("orphan", 1)
	p.signal(syscall.SIGKILL)
	if len(alive(t, u.lines("orphan"))) == 0 {
		t.Fatal("the kill left no process, so this test shows nothing")
	}
	u.run(3, "resume", "last")
	u.expectLines("seen")
	if len(alive(t, u.lines("server"))) == 0 {
		t.Error("resuming ended a process that a finished step had left on purpose")
	}
	if u.run(4, "cancel", "last"); len(alive(t, u.lines("server"))) > 0 {
		t.Error("cancelling left a process")
	}
}

func TestShutdownInterruptsWithoutHooks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", `
steps: [{command: [sh, -c, 'echo $$ >> pids; `+holdUntilGo+`'], hooks: &hooks [
  {at: done, command: &note [sh, -c, "echo {{.hook.phase}} >> hooks"]}, {at: fail, command: *note}, {at: stop, command: *note}]}]
hooks: *hooks`)
	p := u.start("run", "flow.yaml", "-o", "json")
	pids := u.awaitLines("pids", 1)
	p.signal(syscall.SIGTERM)
	if r := p.expect(3).report(); r.Status != journal.Interrupted || len(alive(t, pids)) > 0 {
		t.Errorf("the run is %s, with the processes %v", r.Status, alive(t, pids))
	}
	u.expectLines("hooks")
	u.write("go", "")
	u.run(0, "resume", "last")
	u.expectLines("hooks", "done", "done")
	if audit := u.start("logs", "last", "--audit", "-o", "json").expect(0).stdout.String(); strings.Count(audit, "workflow_interrupted") != 1 {
		t.Errorf("want one interruption in the audit log:\n%s", audit)
	}
}

func TestATimerOutlivesItsProcess(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", "steps: [{sleep: 2d}]")
	p := u.start("run", "flow.yaml")
	testkit.Eventually(t, "the run sleeps", func() bool {
		look := u.start("runs", "last", "-o", "json")
		return look.wait() == 0 && look.report().Status == journal.Waiting
	})
	due := u.run(0, "runs", "last").Waits[0].Until
	p.signal(syscall.SIGKILL)

	p = u.start("resume")
	testkit.Eventually(t, "the run sleeps again", func() bool { return u.run(0, "runs", "last").Status == journal.Waiting })
	if again := u.run(0, "runs", "last").Waits[0].Until; !again.Equal(due) {
		t.Errorf("the timer moved from %s to %s", due, again)
	}
	u.start("pause", "last").wait()
	p.expect(3)
	if r := u.run(0, "runs", "last"); r.Status != journal.Paused {
		t.Errorf("the run is %s", r.Status)
	}
}

func TestAnInterruptedStepThatAsks(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", `steps: [{id: pay, on_interrupt: ask, retry: {max: 1, backoff: 0s}, command: [sh, -c, 'echo paid >> done; `+holdUntilGo+`']}]`)
	for n, args := range [][]string{{"run", "flow.yaml"}, {"approve", "last"}} {
		p := u.start(args...)
		u.awaitLines("done", n+1)
		p.signal(syscall.SIGKILL)
		if r := u.run(3, "resume", "last"); len(r.Waits) != 1 || r.Waits[0].Kind != journal.ForApproval {
			t.Fatalf("after kill %d the run waits for %v", n+1, r.Waits)
		}
	}
	if r := u.run(1, "reject", "last"); *r.Error != "step pay: interrupted, and ada chose not to run it again" {
		t.Error(*r.Error)
	}
	u.start("retry", "last").expect(2) // not without --yes
	u.expectLines("done", "paid", "paid")
}

func TestSecretsAreUsedButNeverShown(t *testing.T) {
	t.Parallel()
	const secret, passed, undeclared = `made-up "key" & more`, "made-up-passed-key", "made-up-undeclared-key"
	u := newUser(t)
	first := *u
	first.env = append(slices.Clone(u.env), "TOKEN="+secret, "PASSED="+passed, "HTTPS_PROXY=http://me:made-up-password@127.0.0.1:1", "http_proxy=me:made-up-too@127.0.0.1:1",
		"OTHER="+undeclared, "OPENAI_API_KEY="+undeclared)
	u.write(".env", "FROM_FILE="+undeclared)
	u.write("flow.yaml", `
steps:
  - id: leak
    env: {T: "${TOKEN}"}
    pass_env: [PASSED]
    command: [sh, -c, 'env > env; printf %s "$T"; { echo $PASSED $HTTPS_PROXY $http_proxy; printf "user:%s" "$T" | base64; } >&2']
  - {log: "got {{.leak.stdout}} {{json .leak}} {{urlquery .leak.stdout}}"}
  - {approval: {prompt: "Use {{.leak.stdout}}?", show: ["{{.leak}}"]}}
  - {log: "and {{.leak.stderr}}"}
  - {command: [sh, -c, 'cat > used'], stdin: "{{.leak.stdout}}"}
  - {command: [sh, -c, 'echo {{.leak.stdout}} >&2; exit 1']}`)
	var shown []byte
	for _, p := range []*process{
		first.start("run", "flow.yaml", "-v").expect(3),
		u.start("approve", "last", "-v", "--note", secret).expect(1), // from a shell that lacks the variable
		u.start("runs", "-o", "json").expect(0), u.start("runs", "last").expect(0), u.start("logs", "last").expect(0),
		u.start("retry", "last", "-o", "json").expect(1),
		first.start("run", "flow.yaml", "--dry-run").expect(0),
	} {
		shown = slices.Concat(shown, p.stdout.Bytes(), p.stderr.Bytes())
	}
	u.expectLines("used", secret)
	if env := strings.Join(u.lines("env"), "\n"); strings.Contains(env, undeclared) || strings.Contains(env, "BATON_HOME") || !strings.Contains(env, passed) {
		t.Errorf("the command saw:\n%s", env)
	}
	shown = append(shown, u.dataDirectory()...)
	for _, form := range []string{"made-up", base64.StdEncoding.EncodeToString([]byte("user:" + secret))[8:28]} {
		if i := bytes.Index(shown, []byte(form)); i >= 0 {
			t.Errorf("a secret shows: %q", shown[max(0, i-80):min(len(shown), i+40)])
		}
	}
}

func TestAStepWaitsForAVariableThatItWasToBePassed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	with := *u
	with.env = append(slices.Clone(u.env), "TOKEN=made-up")
	u.write("flow.yaml", `steps: [{approval: ok}, {pass_env: [TOKEN, NEVER_SET], command: [sh, -c, 'echo $TOKEN >> seen; until [ -e go ]; do sleep 0.01; done']}]`)
	with.run(3, "run", "flow.yaml")
	if r := u.run(3, "approve", "last"); r.Waits[0].Kind != journal.ForSetup || !strings.Contains(r.Waits[0].Prompt, "TOKEN") {
		t.Errorf("the run waits for %v", r.Waits)
	}
	resumed := with.start("resume", "last")
	testkit.Eventually(t, "the working step no longer waits", func() bool { return len(u.run(0, "runs", "last").Waits) == 0 })
	u.write("go", "")
	resumed.expect(0)
	u.expectLines("seen", "made-up")
}

func TestARetryKeepsEarlySignalsAndTakesRaisedLimits(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	strict := *u
	strict.env, u.env = append(slices.Clone(u.env), "BATON_MAX_OUTPUT_BYTES=2"), append(u.env, "BATON_MAX_OUTPUT_BYTES=100")
	u.write("flow.yaml", `steps: [{await: first}, {command: [echo, too long]}, {await: second}]`)
	strict.run(3, "run", "flow.yaml")
	strict.run(3, "signal", "last", "second")
	strict.run(1, "signal", "last", "first")
	u.run(0, "retry", "last")
}

// dataDirectory returns the content of every file in it.
func (u *user) dataDirectory() []byte {
	home := u.env[slices.IndexFunc(u.env, func(v string) bool { return strings.HasPrefix(v, "BATON_HOME=") })]
	var all []byte
	err := filepath.WalkDir(strings.TrimPrefix(home, "BATON_HOME="), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			all = append(all, content...)
		}
		return err
	})
	if err != nil {
		u.t.Fatal(err)
	}
	return all
}

func TestValuesArriveAsWrittenAfterAResume(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("flow.yaml", `
inputs: {id: {type: integer}, zip: {type: string}}
outputs: {args: "{{.after.text}}", all: "{{.v}}", from: ["{{.json.id}}", "{{.e.payload.id}}", "{{.inputs.id}}", "{{.inputs.zip}}"]}
steps:
  - {id: v, set: {zip: 007, version: 1.10, no: no, quoted: "true", id: 12345678901234567890123}}
  - {id: json, command: [echo, '{"id": 9007199254740993}']}
  - {id: e, await: go}
  - {id: after, command: [echo, 007, 1.10, no, 1e3, 0x1F, "{{.v.id}}", "{{.v.version}}"]}`)
	u.run(3, "run", "flow.yaml", "--input", "id=9007199254740995", "--input", "zip=0123")
	got := value.JSON(u.run(0, "signal", "last", "go", "--json", `{"id": 9007199254740997}`).Outputs)
	const want = `{"all":{"id":12345678901234567890123,"no":"no","quoted":"true","version":1.10,"zip":"007"},` +
		`"args":"007 1.10 no 1e3 0x1F 12345678901234567890123 1.10","from":[9007199254740993,9007199254740997,9007199254740995,"0123"]}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
