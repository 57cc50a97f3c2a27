package engine

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/baton/baton/internal/journal"
)

// unsure holds, by the path of its first attempt, each effect whose last try did
// not complete. It may have half happened, so the next try with the same inputs
// shows the service the same idempotency key, even if that is in another attempt
// at a block, or in another run. An effect that completed gets a new key when it
// runs again, since it is then meant to happen twice.
type unsure map[journal.Path]*journal.Record

func (u unsure) add(rec *journal.Record) {
	switch {
	case rec.Key != "":
		u[rec.Path.FirstAttempt()] = rec
	case rec.Kind == journal.Result && rec.Status == journal.Completed && len(u) > 0:
		delete(u, rec.Path.FirstAttempt())
	}
}

func (r *run) idempotencyKey(path journal.Path, digest string) string {
	if key, ok := r.log.keyFor(path, digest); ok {
		return key
	}
	sum := sha256.Sum256([]byte(r.ID + "/" + string(path)))
	return hex.EncodeToString(sum[:16])
}
