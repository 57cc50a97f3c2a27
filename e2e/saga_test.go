package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var sagaDeeds = []string{
	"hold a", "hold b", "hold c", "pay card", "ship parcel",
	"refund pay-card", "free hold-c", "free hold-b", "free hold-a",
}

func TestOneSagaInThreeFormats(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "saga")
	if out, err := exec.Command("go", "build", raceFlag, "-o", program, "./testdata/saga").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for file, carrier := range map[string]string{"saga.yaml": binary, "WORKFLOW.md": binary, "main.go": program} {
		for _, killedIn := range []string{"nothing", "refund pay-card", "free hold-b"} {
			t.Run(file+" killed in "+killedIn, func(t *testing.T) {
				t.Parallel()
				checkSaga(newUser(t), carrier, file, killedIn)
			})
		}
	}
}

func checkSaga(u *user, carrier, file, killedIn string) {
	t := u.t
	if err := os.CopyFS(u.dir, os.DirFS("testdata/saga")); err != nil {
		t.Fatal(err)
	}
	u.write("stall "+killedIn, "")
	u.startProgram(carrier, "run", file).expect(3)
	if got := u.lines("ledger"); len(got) != 3 {
		t.Fatalf("before the approval, the ledger has %q", got)
	}
	id := u.run(0, "runs", "last").ID
	p := u.startProgram(carrier, "approve", id)
	cut := slices.Index(sagaDeeds, killedIn)
	if cut >= 0 {
		u.awaitLines("ledger", cut+1)
		p.signal(syscall.SIGKILL)
		if err := os.Remove(filepath.Join(u.dir, "stall "+killedIn)); err != nil {
			t.Fatal(err)
		}
		p = u.startProgram(carrier, "resume", id)
	}
	p.expect(1)

	ledger := u.lines("ledger")
	if cut >= 0 { // Only the deed that was cut off is asked for again, and with the same key.
		if ledger[cut] != ledger[cut+1] {
			t.Fatalf("the ledger has %q", ledger)
		}
		ledger = slices.Delete(ledger, cut, cut+1)
	}
	deeds, keys := []string{}, map[string]bool{}
	for _, line := range ledger {
		words := strings.SplitN(line, " ", 3)
		deeds, keys[words[2]] = append(deeds, words[0]+" "+words[1]), true
	}
	if !slices.Equal(deeds, sagaDeeds) || len(keys) != len(deeds) {
		t.Errorf("the ledger has %q, want %q, each with a key of its own", ledger, sagaDeeds)
	}
}
