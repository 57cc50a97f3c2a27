package testkit

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Aimock starts @copilotkit/aimock, a model server that is not ours, and returns
// its URL. It answers from a file of fixtures, and only to callers with the key.
// It has no telemetry, and forwards nothing unless told to.
func Aimock(t testing.TB, fixtures, key string) string {
	t.Helper()
	cmd := exec.Command(Need(t, "llmock"), "--host", "127.0.0.1", "--port", "0", "--chunk-size", "5", "--fixtures", fixtures)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "DO_NOT_TRACK=1", "AIMOCK_API_KEYS=" + key}
	cmd.Stderr = t.Output()
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "listening on "); ok {
			return url
		}
	}
	t.Fatal("aimock did not start")
	return ""
}
