package journal

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Memory is a journal that is never stored, for runs that must leave no trace.
// The zero value is empty and ready. It is safe for concurrent use.
type Memory struct {
	mu       sync.Mutex
	records  []Record
	messages []Message
	bell     chan struct{}
}

// Records returns what has been appended.
func (m *Memory) Records(context.Context) ([]Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.records), nil
}

// Append adds records.
func (m *Memory) Append(records []Record) (wait func() error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records = append(m.records, records...)
	return func() error { return nil }
}

// Messages returns the inbox, less its first messages.
func (m *Memory) Messages(_ context.Context, after int64) ([]Message, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.messages[after:]), nil
}

// Post leaves a message in the inbox.
func (m *Memory) Post(_ context.Context, message Message) error {
	bell := m.doorbell()
	m.mu.Lock()
	defer m.mu.Unlock()
	if message.Wait != "" && slices.ContainsFunc(m.messages, func(old Message) bool { return old.Wait == message.Wait }) {
		return ErrDecided
	}
	message.Seq, message.Time = int64(len(m.messages)+1), time.Now()
	m.messages = append(m.messages, message)
	select {
	case bell <- struct{}{}:
	default:
	}
	return nil
}

// Bell receives when there may be a new message.
func (m *Memory) Bell() <-chan struct{} { return m.doorbell() }

func (m *Memory) doorbell() chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.bell == nil {
		m.bell = make(chan struct{}, 1)
	}
	return m.bell
}

// Settle accepts any state but a wait that has overlooked a message.
func (m *Memory) Settle(state State) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if (state.Status == Waiting || state.Status == Paused) && state.Read < int64(len(m.messages)) {
		return ErrUnread
	}
	return nil
}
