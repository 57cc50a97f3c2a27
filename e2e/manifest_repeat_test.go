package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/testkit"
)

func TestManifestToolThatWasCutOffRepeatsOnlyIfThatIsSafe(t *testing.T) {
	t.Parallel()
	const changes = "mutates: ['file:log']\napproval: auto\n"
	for keys, asks := range map[string]bool{"": false, changes: true, changes + "idempotent: true": false} {
		u := manifestUser(t, "steps: [{<charge aa>}]")
		u.addTool("charge", shellTool{script: `until test -e go; do sleep 0.02; done; echo null`, keys: keys})
		p := u.start("run", "WORKFLOW.md")
		u.awaitLines("log", 1)
		p.signal(syscall.SIGKILL)
		u.write("go", "")
		if asks {
			u.run(3, "resume", "last")
			u.expectLines("log", "aa")
			u.run(0, "approve", "last")
		} else {
			u.run(0, "resume", "last")
		}
		u.expectLines("log", "aa", "aa")
	}
}

func TestManifestWhatCanBeUndoneIsNotCached(t *testing.T) {
	const says = "can be undone"
	checkManifestRules(t, []manifestRule{
		{name: "itself", do: "2", says: says, keys: `steps: [{<say aa>, cacheable: true, compensation: bb}, {<say bb>}]`},
		{name: "in a child", do: "2", says: says, child: `steps: [{<say aa>, cacheable: true}]`, keys: `
steps: [{id: sub, kind: subworkflow, workflow: child, compensation: bb}, {<say bb>}]`},
	})
}

func TestManifestSessionGoesThroughAMap(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t, func(testkit.Request) testkit.Reply { return testkit.Reply{Text: "Done."} })
	u := manifestUser(t, `
steps:
  - {id: open, kind: agent, adapter: openai/small, prompt: Begin.}
  - {id: each, kind: map, over: $input.list, steps: [{id: item, kind: agent, sessionRef: open, prompt: "{{item}}"}]}
  - {id: close, kind: agent, sessionRef: open, prompt: End.}`)
	u.env = append(u.env, "OPENAI_BASE_URL="+model.URL)
	u.run(0, "run", "WORKFLOW.md", "--json", `{"list": ["x", "y"]}`)
	requests := model.Requests()
	for i, last := range []string{"Begin.", "x", "y", "End."} {
		if requests[i].Last != last || requests[i].Replies != i {
			t.Errorf("turn %d was %+v", i, requests[i])
		}
	}
}

func TestManifestChildIsFoundFromInsideTheWorkspaceAndOnlyOnce(t *testing.T) {
	t.Parallel()
	u := manifestUser(t, "steps: [{id: sub, kind: subworkflow, workflow: child}]")
	u.addManifest(".workflows/child/WORKFLOW.md", "child", "steps: [{<say aa>}]")
	inside := &user{t: t, dir: filepath.Join(u.dir, ".workflows/child"), env: u.env}
	inside.run(0, "run", ".")
	u.expectLines("log", "aa")

	u.addManifest(".workflows/backup/WORKFLOW.md", "child", "steps: [{<say bb>}]")
	if got := u.start("run", "WORKFLOW.md").expect(2).stderr.String(); !strings.Contains(got, `have the id "child"`) {
		t.Errorf("got %s", got)
	}
}
