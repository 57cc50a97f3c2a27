package stages

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/baton/baton/internal/store"
)

// Callers of workflow_start expect wfrun_ and a UUID. A run's ten bytes go in the
// places that a UUID of version 8 leaves free, so either id gives the other.

const publicPrefix = "wfrun_"

// PublicID returns a run's id as the MCP tools give it.
func PublicID(run string) string {
	raw, err := store.IDEncoding.DecodeString(run)
	if err != nil || len(raw) != 10 {
		return publicPrefix + run
	}
	return fmt.Sprintf("%s%x-%x-8000-8000-0000%x", publicPrefix, raw[:4], raw[4:6], raw[6:])
}

// RunID is the inverse of [PublicID]. Any other id is returned as it is.
func RunID(public string) string {
	digits := strings.Replace(strings.TrimPrefix(public, publicPrefix), "-8000-8000-0000", "", 1)
	raw, err := hex.DecodeString(strings.ReplaceAll(digits, "-", ""))
	if run := store.IDEncoding.EncodeToString(raw); err == nil && run != "" && PublicID(run) == public {
		return run
	}
	return public
}
