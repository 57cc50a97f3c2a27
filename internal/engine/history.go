package engine

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/secret"
)

// history is a run's journal in memory. Noting a record costs no write: it goes
// to disk with the next sync, which only a step with an effect asks for.
type history struct {
	journal Journal
	secrets *secret.Masker
	observe func(journal.Record)
	broken  func() // called when a write fails

	mu       sync.Mutex
	index    map[recordKey]*journal.Record
	resumes  []*journal.Record
	unsure   unsure
	doubts   doubts
	holds    holds
	waits    holds
	seq      int64
	progress time.Time // when a step last moved
	status   journal.Status
	pending  []journal.Record
	// young holds the starts of steps that may yet end before the next flush.
	// The start of a step that has ended tells nothing, and is never written.
	young  map[journal.Path]*journal.Record
	timer  *time.Timer // runs while pending has records
	closed bool
	err    error
	unseen []journal.Record // appended, and not yet observed

	sending   sync.Mutex // keeps appends in order, without holding up notes
	lastWait  func() error
	observing sync.Mutex
	flushing  sync.WaitGroup
}

type recordKey struct {
	kind    journal.Kind
	path    journal.Path
	attempt int
	part    string
}

func keyOf(rec *journal.Record) recordKey {
	key := recordKey{kind: rec.Kind, path: rec.Path, attempt: rec.Attempt}
	switch rec.Kind {
	case journal.Result:
		key.attempt = 0 // a step has one, whichever attempt gave it
	case journal.Part:
		key.part = rec.Name
	default:
	}
	return key
}

func newHistory(j Journal, records []journal.Record, secrets *secret.Masker, observe func(journal.Record), broken func()) *history {
	h := &history{
		journal: j, secrets: secrets, observe: observe, broken: broken,
		index: make(map[recordKey]*journal.Record, len(records)), young: map[journal.Path]*journal.Record{},
		unsure: unsure{}, doubts: doubts{}, waits: holds{anyWait: true}, lastWait: func() error { return nil },
	}
	for i := range records {
		h.remember(&records[i])
	}
	return h
}

func (h *history) remember(rec *journal.Record) {
	h.seq = rec.Seq
	switch rec.Kind {
	case journal.Mail:
		h.waits.add(rec)
		return
	case journal.Output, journal.Spend:
		return
	case journal.Change:
		h.status = rec.Status
		if rec.Status == journal.Paused {
			h.progress = rec.Time
		}
		return
	case journal.Resume:
		h.resumes, h.progress = append(h.resumes, rec), rec.Time
		if rec.Status != journal.Paused { // which it may well still be
			h.status = journal.Running
		}
		return
	default:
	}
	h.unsure.add(rec)
	h.doubts.add(rec)
	h.holds.add(rec)
	h.waits.add(rec)
	h.index[keyOf(rec)], h.progress, h.status = rec, rec.Time, journal.Running
}

func (h *history) find(kind journal.Kind, path journal.Path, attempt int) (*journal.Record, bool) {
	return h.lookup(recordKey{kind: kind, path: path, attempt: attempt})
}

func (h *history) lookup(key recordKey) (*journal.Record, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	rec, ok := h.index[key]
	return rec, ok
}

// startOf returns the start of the step at path, if it has begun.
func (h *history) startOf(path journal.Path) (*journal.Record, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if rec, ok := h.young[path]; ok {
		return rec, true
	}
	rec, ok := h.index[recordKey{kind: journal.Start, path: path, attempt: 1}]
	return rec, ok
}

func (h *history) has(kind journal.Kind, path journal.Path, attempt int) bool {
	_, ok := h.find(kind, path, attempt)
	return ok
}

// note adds a record.
func (h *history) note(kind journal.Kind, path journal.Path, attempt int, body journal.Body) *journal.Record {
	rec := h.draft(kind, path, attempt, body)
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.add(rec)
}

// once adds a record unless an earlier walk has, and returns the one that stands.
func (h *history) once(kind journal.Kind, path journal.Path, attempt int, body journal.Body) *journal.Record {
	rec := h.draft(kind, path, attempt, body)
	h.mu.Lock()
	defer h.mu.Unlock()
	if old, ok := h.index[keyOf(rec)]; ok {
		return old
	}
	return h.add(rec)
}

func (h *history) draft(kind journal.Kind, path journal.Path, attempt int, body journal.Body) *journal.Record {
	rec := &journal.Record{Kind: kind, Path: path, Attempt: attempt, Body: body}
	outputs, found := h.secrets.Value(body.Outputs)
	if text := h.secrets.Text(body.Text); found || text != body.Text {
		masked := body
		masked.Outputs, masked.Text = outputs, text
		if text != body.Text {
			masked.Choices = nil // they are in the text
		}
		rec.Masked, rec.Secrets = &masked, h.secrets.Within([]any{body.Outputs, body.Text})
	}
	return rec
}

// begin notes the start of a step. It gets its place in the journal with the
// first record that lies inside the step, or with the next flush.
func (h *history) begin(path journal.Path) *journal.Record {
	rec := &journal.Record{Kind: journal.Start, Path: path, Attempt: 1, Time: now()}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.young[path] = rec
	h.arm()
	return rec
}

func (h *history) add(rec *journal.Record) *journal.Record {
	if rec.Kind == journal.Result {
		delete(h.young, rec.Path)
	}
	h.age(rec.Path)
	rec.Time = now()
	h.push(rec)
	return rec
}

// age gives the starts that a record at path depends on their place in the journal.
func (h *history) age(path journal.Path) {
	if len(h.young) == 0 {
		return
	}
	for _, outer := range append(path.Enclosing(), path) {
		if start, ok := h.young[outer]; ok {
			delete(h.young, outer)
			h.push(start)
		}
	}
}

func (h *history) ageAll() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(h.young)) {
		h.age(path)
	}
}

func (h *history) push(rec *journal.Record) {
	rec.Seq = h.seq + 1
	h.remember(rec)
	h.pending = append(h.pending, *rec)
	h.arm()
}

// now is as exact as the store is, so that replay sees the same times.
func now() time.Time { return time.Now().Truncate(time.Microsecond) }

func isEffect(result *journal.Record) bool { return result.Digest != "" }

// keyFor returns the idempotency key that an effect must use again, if any.
func (h *history) keyFor(path journal.Path, digest string) (string, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	rec, ok := h.unsure[path.FirstAttempt()]
	if !ok || rec.Digest != digest {
		return "", false
	}
	return rec.Key, true
}
