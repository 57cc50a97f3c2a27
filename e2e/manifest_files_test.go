package e2e

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/testkit"
	"github.com/baton/baton/internal/value"
)

// inFolder is a step that runs a script in the run's folder, and notes where that is.
func inFolder(id, script string) string {
	return `{id: ` + id + `, kind: gate, command: sh, args: [-c, 'echo "$0" > folder; cd "$0" && ` + script + `', $input._workflowFsRoot]}`
}

// expectFile checks a file's lines, and that the run's folder has gone.
func expectFile(name string, want ...string) func(*user, *app.Report) {
	return func(u *user, _ *app.Report) {
		if got := u.lines(name); !slices.Equal(got, want) {
			u.t.Errorf("%s has %q, want %q", name, got, want)
		}
		if _, err := os.Stat(u.awaitLines("folder", 1)[0]); !os.IsNotExist(err) {
			u.t.Errorf("the run's folder is still there (%v)", err)
		}
	}
}

func TestManifestFiles(t *testing.T) {
	const optional, required = "outputsFiles: {out: {path: made/out}}\n", "outputsFiles: {out: {path: made/out, required: true}}\n"
	makes := inFolder("make", "echo made > out")
	checkManifestRules(t, []manifestRule{
		{name: "a missing input stops the run from starting", do: "2", says: "absent is missing", keys: "inputsFiles: {in: {path: absent}}\nsteps: [{<say aa>}]"},
		{name: "the caller cannot choose the folder", do: "0 --input _workflowFsRoot=.", then: expectFile("made/out", "made"), keys: optional + "steps: [" + makes + "]"},
		{name: "a failed run gives what it made", do: "1", log: "aa", then: expectFile("made/out", "made"), keys: required + "steps: [" + makes + ", {<fail aa>}]"},
		{name: "a cancelled one does not", do: "3\n4 cancel last", then: expectFile("made/out"), keys: optional + "steps: [" + makes + ", {id: ok, " + anyoneApproves + "}]"},
		{name: "an output may be missing", then: expectFile("made/out"), keys: optional + "steps: [" + inFolder("make", "true") + "]"},
		{name: "unless it is required", do: "1", says: "it is missing", then: expectFile("made/out"), keys: required + "steps: [" + inFolder("make", "true") + "]"},
		{name: "a link out of the folder is not followed", do: "1", says: "escapes", then: expectFile("made/out"),
			keys: required + "steps: [" + inFolder("make", `ln -s "$OLDPWD/folder" out`) + "]"},
		{name: "a pipe is not waited for", do: "1", says: "not a regular file", keys: required + "steps: [" + inFolder("make", "mkfifo out") + "]"},
		{name: "a path cannot lead out", do: "2", says: "../out", keys: "outputsFiles: {out: {path: ../out}}\nsteps: [{<say aa>}]"},
		{name: "a child's folder lasts until it is undone", do: "1", log: "aa", then: expectFile("undone", "made"),
			keys:  "steps: [{id: sub, kind: subworkflow, workflow: child}, {<fail aa>}]",
			child: optional + "steps: [{id: all, kind: group, compensation: undo, steps: [" + makes + "]}, " + inFolder("undo", `cp out "$OLDPWD/undone"`) + "]"},
		{name: "and no longer than the run", then: expectFile("made/out", "made"), keys: "steps: [{id: sub, kind: subworkflow, workflow: child}]", child: optional + "steps: [" + makes + "]"},
		{name: "a private file stays private", keys: optional + "steps: [" + inFolder("make", "umask 077; echo made > out") + "]",
			then: func(u *user, _ *app.Report) {
				if info, err := os.Stat(filepath.Join(u.dir, "made/out")); err != nil || info.Mode() != 0o600 {
					u.t.Errorf("got %v, %v", info, err)
				}
			}},
	})
}

func TestManifestLinksOutOfTheWorkspaceAreNotFollowed(t *testing.T) {
	t.Parallel()
	for _, files := range []string{"inputsFiles: {out: {path: link/in}}", "outputsFiles: {out: {path: link/in, required: true}}"} {
		u, outside := manifestUser(t, files+"\nsteps: ["+inFolder("make", "echo made > out")+"]"), newUser(t)
		outside.write("in", "theirs")
		if err := os.Symlink(outside.dir, filepath.Join(u.dir, "link")); err != nil {
			t.Fatal(err)
		}
		if r := u.run(1, "run", "WORKFLOW.md"); !strings.Contains(*r.Error, "escapes") || outside.lines("in")[0] != "theirs" {
			t.Errorf("%s: %s, and the file has %q", files, *r.Error, outside.lines("in"))
		}
	}
}

func TestManifestFolderOutlastsAWaitAndAKill(t *testing.T) {
	t.Parallel()
	u := manifestUser(t, `
inputsFiles: {in: {path: in.txt}}
outputsFiles: {out: {path: "<workflowId>/<runId>/<isoDate>"}}
steps:
  - `+inFolder("first", "cp in out")+`
  - {id: ok, `+anyoneApproves+`}
  - {id: hold, kind: gate, command: sh, args: [-c, 'echo held >> log; until test -e go; do sleep 0.02; done']}
  - `+inFolder("second", "cat in >> out"))
	u.write("in.txt", "old\n")
	u.run(3, "run", "WORKFLOW.md")
	u.write("in.txt", "new\n")
	p := u.start("approve", "last")
	u.awaitLines("log", 1)
	p.signal(syscall.SIGKILL)
	u.write("go", "")
	r := u.run(0, "resume", "last")
	copied := r.Steps[len(r.Steps)-1]
	path := value.Text(value.Get(copied.Outputs, "out"))
	if _, err := time.Parse("main/2006-01-02", strings.Replace(path, r.ID+"/", "", 1)); err != nil {
		t.Errorf("the output went to %s", path)
	}
	expectFile(path, "old", "old")(u, r)
}

func TestManifestRunIsPinnedAndKeepsNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "made-up-shop-key"
	u := manifestUser(t, `steps: [{<secret aa>}, {id: ok, `+anyoneApproves+`}, {id: sub, kind: subworkflow, workflow: child}]`)
	u.addManifest(".workflows/child/WORKFLOW.md", "child", `steps: [{<secret bb>}]`)
	u.env = append(u.env, "SHOP_KEY="+secret)
	u.run(3, "run", "WORKFLOW.md")
	u.write("WORKFLOW.md", "no longer a manifest")
	for _, dir := range []string{".tools", ".workflows"} {
		if err := os.RemoveAll(filepath.Join(u.dir, dir)); err != nil {
			t.Fatal(err)
		}
	}
	p := u.start("approve", "last", "-v").expect(0)
	if expectList(t, "the log", u.lines("log"), "aa", "bb"); strings.Contains(p.stdout.String()+p.stderr.String(), secret) {
		t.Errorf("the secret was printed:\n%s%s", &p.stdout, &p.stderr)
	}
	data := os.DirFS(agentDataDir(u))
	err := fs.WalkDir(data, ".", func(name string, _ fs.DirEntry, err error) error {
		if text, _ := fs.ReadFile(data, name); bytes.Contains(text, []byte(secret)) {
			t.Errorf("the secret is in %s", name)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestManifestGates(t *testing.T) {
	checkManifestRules(t, []manifestRule{
		{name: "the report is stdout", do: "0 --input n=7", outputs: `{"ok": true, "exitCode": 0, "report": [7]}`, keys: `
steps: [{id: check, kind: gate, command: printf, args: ["[%s]", $input.n], report: unread.json}]`},
		{name: "or else a file in its folder", do: "0 --input dir=.tools", log: "aa", outputs: `{"ok": true, "exitCode": 0, "report": [8]}`, keys: `
steps: [{<say aa>}, {id: check, kind: gate, command: sh, args: [-c, "echo [8] > r.json; echo done"], cwd: $input.dir/say, report: r.json}]`},
		{name: "a word is not made without its reference", do: "1", says: "$input.dir names nothing", keys: `
steps: [{id: check, kind: gate, command: sh, args: [-c, 'echo "$0" >> log', $input.dir/out]}]`},
		{name: "its last failure fails the step", do: "1", log: "gate gate", statuses: "check=failed", keys: `
steps: [{id: check, kind: gate, command: sh, args: [-c, "echo gate >> log; exit 3"], retry: {max_attempts: 2, backoff: fixed}}]`},
	})
}

func TestManifestGateSendsItsReportToTheAgent(t *testing.T) {
	t.Parallel()
	for passesAt, status := range map[string]int{"2": 0, "9": 1} {
		model := testkit.NewModel(t, func(testkit.Request) testkit.Reply { return testkit.Reply{Text: "Done."} })
		u := manifestUser(t, `
steps:
  - {id: fix, kind: agent, adapter: openai/small, prompt: Fix it.}
  - id: check
    kind: gate
    command: sh
    args: [-c, 'echo gate >> log; n=$(grep -c "" log); echo "{\"round\": $n}"; test $n -ge `+passesAt+`']
    retry: {max_attempts: 3, backoff: fixed}
    on_fail: {reprompt: fix, with: {hint: look again}}`)
		u.env = append(u.env, "OPENAI_BASE_URL="+model.URL)
		u.run(status, "run", "WORKFLOW.md")
		requests := model.Requests()
		last := requests[len(requests)-1]
		if len(requests) != 2+status || len(u.lines("log")) != 2+status || last.Prompt != "Fix it." || last.Replies != 1+status ||
			!strings.Contains(last.Last, `{"round":`+string(rune('1'+status))+`}`) || !strings.Contains(last.Last, "look again") {
			t.Errorf("after %d checks, the model was asked %+v", len(u.lines("log")), requests)
		}
	}
}

func TestManifestStrictValidation(t *testing.T) {
	t.Parallel()
	for steps, status := range map[string]int{`{<say aa>}`: 0, `{id: gg, kind: group, steps: [{<say aa>}]}`: 2} {
		u := manifestUser(t, "steps: ["+steps+"]")
		u.start("validate", "WORKFLOW.md").expect(0)
		u.start("validate", "--strict", "WORKFLOW.md").expect(status)
	}
}

func TestManifestRunsUnderTheDaemon(t *testing.T) {
	t.Parallel()
	u := manifestUser(t, `
inputs: {type: object, required: [who]}
steps: [{id: ok, `+anyoneApproves+`}, {<list aa $input.who>}]`)
	d := u.serve("WORKFLOW.md")
	if refused := d.send(t, "POST "+runsPath, `{"workflow": "main"}`); refused.status/100 != 4 || !strings.Contains(refused.text, "invalid-input") {
		t.Errorf("a run without its input got %d %s", refused.status, refused.text)
	}
	id := d.call(t, http.StatusCreated, "POST "+runsPath, `{"workflow": "main", "inputs": {"who": "bo"}}`).at("id")
	d.awaitStatus(t, id, "waiting")
	u.handsOver("approve", id)
	d.awaitStatus(t, id, "completed").expectFields(t, "outputs.1", "two")
	expectList(t, "the log", u.lines("log"), "bo")
}
