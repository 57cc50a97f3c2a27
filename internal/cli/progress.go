package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
)

// progress shows a run on stderr while this process carries it: a line for each
// thing that happens and, on a terminal, the steps in flight below them.
type progress struct {
	*session
	done  context.CancelFunc
	tasks sync.WaitGroup
	// label is put before each line when several runs share the screen.
	label string

	mu     sync.Mutex
	id     string
	trace  app.Trace
	latest map[journal.Path]string // the last line that each step printed
	drawn  int                     // lines of the live part
	questions
}

// watch returns the watcher for one run, and what to call when it has been carried.
func (s *session) watch(ctx context.Context) (w app.Watcher, finish func()) {
	p := &progress{session: s, latest: map[journal.Path]string{}}
	p.closed, p.changed = map[journal.Path]bool{}, make(chan struct{}, 1)
	ctx, p.done = context.WithCancel(ctx)
	return app.Watcher{
		Begin: func(id, workflow string) { p.begin(ctx, id, workflow) }, Record: p.record, Attended: s.keyboard != nil,
		Notice: func(text string) { s.err.printf("%s\n", printable(text)) },
	}, p.finish
}

// watchAmong returns the watcher for one of several runs, which share lock.
func (s *session) watchAmong(id string, lock *sync.Mutex) app.Watcher {
	p := &progress{session: s, id: id, label: s.err.paint(dim, id) + " ", latest: map[journal.Path]string{}}
	return app.Watcher{Record: func(rec journal.Record) {
		lock.Lock()
		defer lock.Unlock()
		p.record(rec)
	}}
}

func (p *progress) live() bool { return p.err.terminal && !p.quiet && p.label == "" }

func (p *progress) begin(ctx context.Context, id, workflow string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.id = id
	p.say(p.err.paint(bold, printable(workflow)) + " " + p.err.paint(dim, id))
	if p.live() {
		p.tasks.Go(func() { p.animate(ctx) })
	}
	if p.keyboard != nil {
		p.tasks.Go(func() { p.askApprovals(ctx) })
	}
}

func (p *progress) finish() {
	p.done()
	p.tasks.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progress) record(rec journal.Record) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.label == "" && (p.live() || p.keyboard != nil) {
		p.trace.Add(rec)
		p.notice(rec)
	}
	event, ok := app.EventOf(p.id, rec)
	switch rec.Kind {
	case journal.Output:
		p.latest[rec.Path] = rec.Text[strings.LastIndexAny(strings.TrimRight(rec.Text, "\r\n"), "\r\n")+1:]
		ok = p.verbose
	case journal.Part, journal.Spend:
		ok = ok && (p.verbose || event.Type == agent.ToolPart)
	case journal.Start:
		ok = !p.live() // which shows what is in flight
	case journal.Wait:
		ok = ok && !p.asks(strings.TrimSuffix(event.Type, "_wait"))
	case journal.Change:
		ok = false // the last line of the command tells
	case journal.Result:
		delete(p.latest, rec.Path)
	default:
	}
	if ok {
		p.say(p.err.event(event))
	}
}

func (p *progress) say(line string) {
	switch {
	case p.quiet:
	case p.question != "":
		p.held = append(p.held, line)
	default:
		p.erase()
		p.err.printf("%s%s\n", p.label, line)
	}
}

func (p *progress) erase() {
	if p.drawn > 0 {
		p.err.printf("\x1b[%dA\x1b[J", p.drawn)
		p.drawn = 0
	}
}

func (p *progress) animate(ctx context.Context) {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			p.draw(string(spinner[frame%len(spinner)]))
		}
	}
}

func (p *progress) draw(spinner string) {
	const most = 8
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.question != "" {
		return
	}
	var lines []string
	for _, step := range p.trace.Steps(journal.Running) {
		if step.Status == journal.Running {
			lines = append(lines, fmt.Sprintf("%s %s %s  %s", spinner, step.Path, roughly(time.Since(step.Started).Truncate(100*time.Millisecond)), p.latest[step.Path]))
		}
	}
	if len(lines) > most {
		lines = append(slices.Clone(lines[:most]), fmt.Sprintf("  and %d more", len(lines)-most))
	}
	if len(p.trace.Waits()) > 0 || len(lines) == 0 {
		lines = append(lines, spinner+" waiting; Ctrl-C leaves the run to be resumed later")
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(p.err.paint(dim, clipped(line, p.err.width()-1)) + "\n")
	}
	p.erase()
	p.err.printf("%s", text.String())
	p.drawn = len(lines)
}
