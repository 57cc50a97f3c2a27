package engine

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/secret"
)

// rideAlong is the longest that a record waits for a commit to share.
const rideAlong = 25 * time.Millisecond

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
	seq      int64
	progress time.Time // when a step last moved
	status   journal.Status
	pending  []*journal.Record
	lastWait func() error
	timer    *time.Timer // runs while pending has records
	closed   bool
	err      error
	unseen   []journal.Record // appended, and not yet observed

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
		index: make(map[recordKey]*journal.Record, len(records)), lastWait: func() error { return nil },
	}
	for i := range records {
		h.remember(&records[i])
	}
	return h
}

func (h *history) remember(rec *journal.Record) {
	h.seq = rec.Seq
	switch rec.Kind {
	case journal.Output, journal.Mail:
		return
	case journal.Change:
		h.status = rec.Status
		if rec.Status == journal.Paused {
			h.progress = rec.Time
		}
		return
	case journal.Resume:
		h.resumes = append(h.resumes, rec)
	default:
	}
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
		rec.Masked = &masked
	}
	return rec
}

func (h *history) add(rec *journal.Record) *journal.Record {
	rec.Seq, rec.Time = h.seq+1, time.Now().Truncate(time.Microsecond) // as it is stored
	h.remember(rec)
	if last := len(h.pending) - 1; last >= 0 && rec.Kind == journal.Result {
		// The start of a step that has already ended tells nothing.
		if start := h.pending[last]; start.Kind == journal.Start && start.Path == rec.Path {
			h.pending = h.pending[:last]
		}
	}
	h.pending = append(h.pending, rec)
	if h.timer == nil && !h.closed {
		h.flushing.Add(1)
		h.timer = time.AfterFunc(rideAlong, h.flush)
	}
	return rec
}

func isEffect(result *journal.Record) bool { return result.Digest != "" }

func (h *history) flush() {
	defer h.flushing.Done()
	h.mu.Lock()
	h.timer = nil
	h.mu.Unlock()
	_ = h.sync() // a failure interrupts the run, and settle reports it
}

// sync returns once all that was noted is durable.
func (h *history) sync() error {
	wait, through := h.send()
	if err := wait(); err != nil {
		h.fail(err)
		return errInterrupted
	}
	h.deliver(through)
	return nil
}

func (h *history) send() (wait func() error, through int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.pending) > 0 {
		batch := make([]journal.Record, len(h.pending))
		for i, rec := range h.pending {
			batch[i] = *rec
		}
		h.pending, h.lastWait = h.pending[:0], h.journal.Append(batch)
		if h.observe != nil {
			h.unseen = append(h.unseen, batch...)
		}
	}
	return h.lastWait, h.seq
}

func (h *history) deliver(through int64) {
	if h.observe == nil {
		return
	}
	h.observing.Lock()
	defer h.observing.Unlock()
	h.mu.Lock()
	n := slices.IndexFunc(h.unseen, func(rec journal.Record) bool { return rec.Seq > through })
	if n < 0 {
		n = len(h.unseen)
	}
	durable := h.unseen[:n]
	h.unseen = h.unseen[n:]
	h.mu.Unlock()
	for _, rec := range durable {
		h.observe(rec.Public())
	}
}

// fail interrupts the run because its journal cannot be read or written.
func (h *history) fail(err error) {
	h.mu.Lock()
	if h.err == nil {
		h.err = err
	}
	h.mu.Unlock()
	h.broken()
}

// noteStatus records an interruption or a pause, unless that is the last news.
func (h *history) noteStatus(status journal.Status) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.status != status && (status == journal.Interrupted || status == journal.Paused) {
		h.add(&journal.Record{Kind: journal.Change, Body: journal.Body{Status: status}})
	}
}

// settle stores the run's state, in one commit with the last of its records.
func (h *history) settle(state journal.State) error {
	h.noteStatus(state.Status)
	h.mu.Lock()
	failed := h.err
	h.mu.Unlock()
	_, through := h.send()
	err := h.journal.Settle(state)
	if failed != nil {
		return failed
	}
	if err == nil || errors.Is(err, journal.ErrUnread) {
		h.deliver(through)
	}
	return err
}

func (h *history) close() {
	h.mu.Lock()
	h.closed = true
	if h.timer != nil && h.timer.Stop() {
		h.flushing.Done()
	}
	h.mu.Unlock()
	h.flushing.Wait()
}

// idleFor returns how long ago a step last moved.
func (h *history) idleFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.progress.IsZero() {
		return 0
	}
	return max(0, time.Since(h.progress))
}

// idleSince returns how long the run has lain interrupted or paused since rec.
func (h *history) idleSince(rec *journal.Record) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	var idle time.Duration
	for _, resume := range h.resumes {
		if resume.Seq > rec.Seq {
			idle += resume.Span
		}
	}
	return idle
}
