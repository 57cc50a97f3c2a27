package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/baton/baton/internal/value"
)

func TestFileCensusExample(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := os.CopyFS(u.dir+"/examples/file-census", os.DirFS("../examples/file-census")); err != nil {
		t.Fatal(err)
	}
	u.write("main.go", "")
	git := exec.Command("sh", "-c", "git init -q && git add .")
	git.Dir, git.Env = u.dir, u.env
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	u.start("validate", "--strict", "examples/file-census").expect(0)
	const want = `{"counts":[{"files":1,"kind":"go"},{"files":5,"kind":"md"},{"files":0,"kind":"yaml"}]}`
	if got := value.JSON(u.run(0, "run", "examples/file-census").Outputs); got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	const report = "examples/file-census/counts.json"
	u.run(3, "run", "examples/file-census", "--input", "kinds=go,sql", "--input", "save=counts.json")
	if saved := u.lines(report); len(saved) > 0 {
		t.Fatalf("%q was saved before anyone agreed", saved)
	}
	u.run(0, "approve", "last")
	u.expectLines(report, `[{"files":1,"kind":"go"},{"files":0,"kind":"sql"}]`)
}
