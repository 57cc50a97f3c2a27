package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/baton/baton/internal/journal"
)

// This file takes a history's records to the disk, and then to the observer.

// rideAlong is the longest that a record waits for a commit to share.
const rideAlong = 25 * time.Millisecond

func (h *history) arm() {
	if h.timer == nil && !h.closed {
		h.flushing.Add(1)
		h.timer = time.AfterFunc(rideAlong, h.flush)
	}
}

func (h *history) flush() {
	defer h.flushing.Done()
	h.mu.Lock()
	h.timer = nil
	h.mu.Unlock()
	h.ageAll()
	_ = h.sync() // a failure interrupts the run, and settle reports it
}

// sync returns once all that was noted is durable, but for young starts.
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
	h.sending.Lock()
	defer h.sending.Unlock()
	h.mu.Lock()
	batch, through := h.pending, h.seq
	if h.pending = nil; h.observe != nil {
		h.unseen = append(h.unseen, batch...)
	}
	h.mu.Unlock()
	if len(batch) > 0 {
		h.lastWait = h.journal.Append(batch)
	}
	return h.lastWait, through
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
	h.ageAll()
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
