package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
)

// task implements [program.Task].
type task struct {
	run   *run
	visit visit
	key   string
	// launched is set from a launch until the part that it announces.
	launched bool

	mu      sync.Mutex
	streams []*stream
}

func (t *task) Identity() program.Identity {
	return program.Identity{Run: t.run.ID, Path: t.visit.path, Attempt: t.visit.attempt, Key: t.key}
}

func (t *task) Mask(text string) string { return t.run.Secrets.Text(text) }

func (t *task) Budget() journal.Money { return cmp.Or(t.run.inbox.newBudget(), t.run.Budget) }

func (t *task) Recall(name string) (any, bool) {
	rec, ok := t.run.log.lookup(recordKey{journal.Part, t.visit.path, t.visit.attempt, name})
	if !ok {
		return nil, false
	}
	return rec.Outputs, true
}

func (t *task) Once(name string, do func() (program.Part, error)) (any, error) {
	if result, ok := t.Recall(name); ok {
		return result, nil
	}
	launched := t.launched
	if t.launched = false; isClosed(t.run.Draining) && !launched {
		return nil, errInterrupted
	}
	if err := t.proceed(); err != nil {
		return nil, err
	}
	log, v, began := t.run.log, t.visit, time.Now()
	part, err := do()
	body := journal.Body{Name: name, Usage: part.Usage, Meters: part.Meters, Span: time.Since(began)}
	if err == nil {
		body.Outputs, body.Launched = part.Result, launched
		log.note(journal.Part, v.path, v.attempt, body)
	} else if part.Usage.Calls > 0 {
		log.note(journal.Spend, v.path, v.attempt, body)
	}
	return body.Outputs, cmp.Or(log.sync(), err)
}

// proceed ends any hold on the step, and makes all that came before durable.
func (t *task) proceed() error {
	t.Unblock()
	t.run.log.ageAll()
	return t.run.log.sync()
}

func (t *task) Unblock() {
	if _, held := t.run.log.holdOn(t.visit.path); held {
		t.run.log.note(journal.Release, t.visit.work(), 0, journal.Body{})
	}
}

func (t *task) Launch(ctx context.Context, n int, what string) error {
	if err := t.run.cause(ctx); err != nil {
		return err
	}
	if isClosed(t.run.Draining) {
		return errInterrupted
	}
	t.launched = true
	t.run.log.once(journal.Launch, t.visit.work(), n, journal.Body{Text: what})
	return t.proceed()
}

func (t *task) Launched(n int) bool { return t.run.log.has(journal.Launch, t.visit.work(), n) }

func (t *task) Ask(ctx context.Context, n int, q program.Question) (journal.Message, error) {
	log, path := t.run.log, t.visit.work().Ask(n)
	question := journal.Body{Name: q.For, Text: q.Prompt, Outputs: q.Show}
	asked := log.has(journal.Wait, path, 0)
	answer, err := t.run.ask(ctx, path, question, q.Timeout)
	_, waits := errors.AsType[*suspension](err)
	if waits && !asked && q.Announce != nil && log.sync() == nil {
		q.Announce()
	}
	switch hold, held := log.holdOn(t.visit.path); {
	case held && hold.Path == path && err == nil:
		log.note(journal.Release, path, 0, journal.Body{})
	case held && hold.Path != path && waits:
		// A step shows only its latest wait, and a hold has come since the question.
		log.note(journal.Wait, path, 0, question)
	}
	return answer, err
}

func (t *task) Guidance(name string) string {
	if text, ok := t.Recall(name); ok {
		guidance, _ := text.(string)
		return guidance
	}
	notes, last := t.run.inbox.takeNotes()
	if len(notes) == 0 {
		return ""
	}
	text := strings.Join(notes, "\n\n")
	t.run.log.note(journal.Part, t.visit.path, t.visit.attempt, journal.Body{Name: name, Outputs: text, Message: last})
	return text
}

func (t *task) Output(name string) io.Writer {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &stream{task: t, name: name, budget: logBudget}
	t.streams = append(t.streams, s)
	return s
}

func (t *task) close() {
	for _, s := range t.streams {
		s.close()
	}
}
