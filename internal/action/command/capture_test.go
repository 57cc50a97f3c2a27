package command

import (
	"io"
	"testing"
	"time"

	"github.com/baton/baton/internal/program"
)

// A busy Baton may come to a pipe long after the program has ended.
func TestALateReaderLosesNothing(t *testing.T) {
	c, err := newCapture(io.Discard, program.Limit{Max: 100}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	past := time.Now().Add(-time.Minute)
	if _, err := c.writeEnd.WriteString("last words"); err != nil || c.readEnd.SetReadDeadline(past) != nil {
		t.Fatal(err)
	}
	go c.read()
	if text, err := c.finish(past); text != "last words" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}
