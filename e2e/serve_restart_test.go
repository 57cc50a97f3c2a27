package e2e

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/testkit"
)

const threeStepFlow = `
steps:
  - command: [sh, -c, "echo one >> work"]
  - command: [sh, -c, 'echo two >> work; echo $$ >> pids; ` + holdUntilGo + `']
  - command: [sh, -c, "echo three >> work"]
`

func TestServeGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	u, model := servingUser(t, stallsAt(1, costsFortyCents))
	u.write("three.yaml", threeStepFlow)
	d := u.serve("three.yaml")
	commands, agents := d.begin(t, "three"), d.begin(t, "ask")
	orphans := u.awaitLines("pids", 1)
	awaitModelCalls(t, model, 2)
	d.signal(syscall.SIGKILL)

	u.unlink("three.yaml")
	d = u.serve()
	u.awaitLines("pids", 2)
	expectList(t, "orphans", alive(t, orphans))
	u.write("go", "")
	d.awaitStatus(t, commands, "completed")
	d.awaitStatus(t, agents, "completed")
	u.expectLines("work", "one", "two", "two", "three")
	expectModelCalls(t, model, 3)
}

func TestServeShutsDownGracefully(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	u, model := servingUser(t, func(r testkit.Request) testkit.Reply {
		select {
		case <-release:
		case <-r.Gone:
		}
		return costsFortyCents(r)
	})
	d := u.serve()
	commands, agents, parked := d.begin(t, "held"), d.begin(t, "ask"), d.beginAndAwait(t, "paid", "waiting")
	u.awaitLines("work", 1)
	awaitModelCalls(t, model, 1)
	stream := d.follow(t, parked, "")

	if err := d.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	eventsUpTo(stream, "")
	testkit.Eventually(t, "the port is closed", func() bool {
		response, err := http.DefaultClient.Do(d.request(t, "GET /healthz", nil))
		return err != nil || response.Body.Close() != nil
	})
	u.write("go", "")
	close(release)
	d.expect(0)
	u.expectLines("work", "first")
	expectModelCalls(t, model, 1)
	for _, id := range []string{commands, agents} {
		shown := u.start("runs", id, "-o", "json")
		if shown.wait(); shown.report().Status != journal.Interrupted || shown.report().Steps[0].Status != journal.Completed {
			t.Errorf("the run is %s", &shown.stdout)
		}
	}

	d = u.serve()
	d.awaitStatus(t, commands, "completed")
	d.awaitStatus(t, agents, "completed").expectFields(t, "usage.calls", "2")
	d.awaitStatus(t, parked, "waiting")
	u.expectLines("work", "first", "second")
	expectModelCalls(t, model, 2)
}

func TestServeInterruptsWhatOutlastsTheGrace(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("three.yaml", threeStepFlow)
	d := u.serve("three.yaml", "--grace", "50ms")
	id := d.begin(t, "three")
	pids := u.awaitLines("pids", 1)
	d.signal(syscall.SIGTERM)
	d.expect(0)
	expectList(t, "processes", alive(t, pids))

	u.write("go", "")
	u.serve().awaitStatus(t, id, "completed")
	u.expectLines("work", "one", "two", "two", "three")
}

func TestASecondDaemonTakesOver(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("three.yaml", threeStepFlow)
	first := u.serve("three.yaml")
	id := first.begin(t, "three")
	u.awaitLines("pids", 1)
	second := u.serve()
	second.tell(t, http.StatusOK, id, "resume", "").expectFields(t, "status", "running")
	u.expectLines("work", "one", "two")

	first.signal(syscall.SIGKILL)
	u.awaitLines("pids", 2)
	u.write("go", "")
	second.awaitStatus(t, id, "completed")
	u.expectLines("work", "one", "two", "two", "three")
}

func TestTwoDaemonsFireEachTimerOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("nap.yaml", `steps: [{sleep: 1200ms}, {command: [sh, -c, "echo $BATON_RUN_ID >> work"]}]`)
	first, second := u.serve("nap.yaml"), u.serve()
	var ids []string
	for range 10 {
		ids = append(ids, first.begin(t, "nap"))
	}
	for _, id := range ids {
		second.awaitStatus(t, id, "completed")
	}
	if lines := u.lines("work"); len(lines) != len(ids) {
		t.Errorf("the runs %q wrote %q", ids, lines)
	}
}
