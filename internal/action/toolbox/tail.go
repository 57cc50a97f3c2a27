package toolbox

import (
	"io"
	"strings"
	"sync"
)

const (
	tailBytes = 2048
	tailLines = 5
)

// A tail passes a server's stderr on, and keeps the end of it.
type tail struct {
	copyTo io.Writer

	mu        sync.Mutex
	kept      []byte
	startsMid bool // kept begins inside a line
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	t.kept = append(t.kept, data...)
	if extra := len(t.kept) - tailBytes; extra > 0 {
		t.startsMid = t.kept[extra-1] != '\n'
		t.kept = append(t.kept[:0], t.kept[extra:]...)
	}
	t.mu.Unlock()
	if t.copyTo != nil {
		_, _ = t.copyTo.Write(data) // a broken log must not stop the server
	}
	return len(data), nil
}

// lastLines takes whole lines, so that no secret is cut where a mask would miss it.
func (t *tail) lastLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	if t.startsMid {
		_, text, _ = strings.Cut(text, "\n")
	}
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
