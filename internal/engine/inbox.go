package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/baton/baton/internal/journal"
)

// inbox holds the messages that the run has read. Messages are never removed;
// the journal says which wait took which.
type inbox struct {
	journal Journal
	reading sync.Mutex // held from fetching messages to filing them

	mu        sync.Mutex
	read      int64
	logged    int64 // the last message that the journal mentions
	decisions map[journal.Path]journal.Message
	signals   map[string][]journal.Message // by event, those not yet taken
	taken     map[int64]bool
	notes     []journal.Message // resumes with a note that no step has taken
	budget    journal.Money
	paused    bool
	cancels   int
	changed   chan struct{}
}

func newInbox(j Journal, records []journal.Record) *inbox {
	in := &inbox{
		journal: j, changed: make(chan struct{}), taken: map[int64]bool{},
		decisions: map[journal.Path]journal.Message{}, signals: map[string][]journal.Message{},
	}
	for i := range records {
		if rec := &records[i]; rec.Kind == journal.Mail {
			in.logged = rec.Message
		} else if rec.Message != 0 {
			in.taken[rec.Message] = true
		}
	}
	return in
}

func (r *run) watchInbox() {
	for {
		select {
		case <-r.inbox.journal.Bell():
			r.readInbox()
		case <-r.alive.Done():
			return
		}
	}
}

// readInbox fetches new messages, obeys those meant for the run as a whole, and
// has the suspended branches look at the rest.
func (r *run) readInbox() {
	in := r.inbox
	in.reading.Lock()
	defer in.reading.Unlock()
	_, read := in.watch()
	messages, err := in.journal.Messages(context.WithoutCancel(r.alive), read)
	if err != nil {
		r.log.fail(err)
		return
	}
	if len(messages) == 0 {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, m := range messages {
		if m.Seq > in.logged {
			r.log.note(journal.Mail, m.Wait, 0, journal.Body{Name: string(m.Request), Message: m.Seq, Outputs: details(m)})
		}
		in.file(m)
	}
	cancelled := &halt{status: journal.Cancelled, reason: "cancelled"}
	if in.cancels > 0 {
		r.stop(cancelled)
	}
	if in.cancels > 1 {
		r.force(cancelled)
	}
	in.stirLocked()
}

func details(m journal.Message) map[string]any {
	fields := map[string]any{}
	for name, text := range map[string]string{"who": m.Who, "note": m.Note, "event": m.Event, "choice": string(m.Choice)} {
		if text != "" {
			fields[name] = text
		}
	}
	if m.Budget != 0 {
		fields["budget"] = m.Budget.String()
	}
	return fields
}

func (in *inbox) file(m journal.Message) {
	in.read, in.budget = m.Seq, cmp.Or(m.Budget, in.budget)
	switch m.Request {
	case journal.Approve, journal.Reject, journal.Answer, journal.Lapse:
		in.decisions[m.Wait] = m
	case journal.Signal:
		if m.Wait != "" {
			in.decisions[m.Wait] = m
		} else if !in.taken[m.Seq] {
			in.signals[m.Event] = append(in.signals[m.Event], m)
		}
	case journal.Pause, journal.Unpause:
		if in.paused = m.Request == journal.Pause; in.taken[m.Seq] {
			in.notes = nil
		} else if m.Note != "" {
			in.notes = append(in.notes, m)
		}
	case journal.Cancel:
		in.cancels++
	}
}

// watch returns a channel that is closed when a suspended branch might next be
// able to go on, and the number of messages read up to now.
func (in *inbox) watch() (changed <-chan struct{}, read int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.changed, in.read
}

func (in *inbox) stir() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.stirLocked()
}

func (in *inbox) stirLocked() {
	close(in.changed)
	in.changed = make(chan struct{})
}

// isPaused reports whether new steps must not start. A cancel overrides a
// pause, or its stop hooks could never run.
func (in *inbox) isPaused() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.paused && in.cancels == 0
}

func (in *inbox) decision(wait journal.Path) (journal.Message, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	m, ok := in.decisions[wait]
	return m, ok
}

// take claims the signal that was sent to a wait, or else the oldest for any of its
// events, if that one counts.
func (in *inbox) take(wait journal.Path, events []string, counts func(journal.Message) bool) (journal.Message, bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if own, sent := in.decisions[wait]; sent {
		return own, counts(own)
	}
	var oldest journal.Message
	for _, event := range events {
		if queue := in.signals[event]; len(queue) > 0 && (oldest.Seq == 0 || queue[0].Seq < oldest.Seq) {
			oldest = queue[0]
		}
	}
	if oldest.Seq == 0 || !counts(oldest) {
		return journal.Message{}, false
	}
	in.signals[oldest.Event] = in.signals[oldest.Event][1:]
	return oldest, true
}

// takeNotes claims all the notes, and returns the number of the last.
func (in *inbox) takeNotes() (notes []string, last int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, m := range in.notes {
		notes, last = append(notes, m.Note), m.Seq
	}
	in.notes = nil
	return notes, last
}

// newBudget returns the last budget that a message has set, or zero.
func (in *inbox) newBudget() journal.Money {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.budget
}
