package engine

import (
	"bytes"
	"strings"
	"sync"

	"github.com/baton/baton/internal/journal"
)

const (
	// logBudget bounds what one stream of one attempt adds to the run's log. The
	// step's outputs hold all of it.
	logBudget = 1 << 20
	// recordCost is charged for each write, to bound the number of records too.
	recordCost = 64
)

// A stream logs whole lines only, so that a secret is never split between two
// records, where no mask would find it.
type stream struct {
	task *task
	name string

	mu     sync.Mutex
	line   []byte
	budget int
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.budget <= 0 {
		return len(p), nil
	}
	fits := p[:min(len(p), s.budget)]
	s.budget -= len(fits)
	if end := bytes.LastIndexByte(fits, '\n'); end >= 0 {
		s.log(string(s.line) + string(fits[:end]))
		s.line, fits, s.budget = s.line[:0], fits[end+1:], s.budget-recordCost
	}
	s.line = append(s.line, fits...)
	if s.budget <= 0 {
		s.line = nil
		s.log("[the log is cut here; the step's outputs are whole]")
	}
	return len(p), nil
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.line) > 0 {
		s.log(string(s.line))
	}
	s.line, s.budget = nil, 0
}

func (s *stream) log(text string) {
	r, v := s.task.run, s.task.visit
	text = r.Secrets.Text(strings.ToValidUTF8(text, "\uFFFD")) // replay never needs the real text
	r.log.note(journal.Output, v.path, v.attempt, journal.Body{Name: s.name, Text: text})
}
