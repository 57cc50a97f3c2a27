// Package testkit holds what tests in several packages share.
package testkit

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Need returns the path of an outside program. Without it the test is skipped,
// or under CI=true fails, since .ci/run installs them all.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", program)
	} else if err != nil {
		t.Skipf("%s is not installed", program)
	}
	return path
}

// Eventually waits for a condition. Its deadline only stops a test that hangs.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
