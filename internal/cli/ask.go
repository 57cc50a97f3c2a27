package cli

import (
	"bufio"
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
)

// A keyboard reads answers from a terminal.
type keyboard struct {
	file  *os.File
	start sync.Once
	lines chan string
}

func newKeyboard(file *os.File, prompts *screen) *keyboard {
	// A job in the background would be stopped at its first read, with the run in its hands.
	foreground, err := unix.IoctlGetInt(int(file.Fd()), unix.TIOCGPGRP)
	if err != nil || foreground != unix.Getpgrp() || !term.IsTerminal(int(prompts.file.Fd())) {
		return nil
	}
	return &keyboard{file: file, lines: make(chan string)}
}

// forget drops what was typed before a question was on the screen, which cannot
// be an answer to it.
func (k *keyboard) forget() {
	k.start.Do(func() {
		go func() { // a read cannot be called off, so this lasts as long as the process
			for scanner := bufio.NewScanner(k.file); scanner.Scan(); {
				k.lines <- strings.TrimSpace(scanner.Text())
			}
			close(k.lines)
		}()
	})
	for {
		select {
		case _, open := <-k.lines:
			if !open {
				return
			}
		case <-time.After(10 * time.Millisecond):
			return
		}
	}
}

func (k *keyboard) read(ctx context.Context) (line string, ok bool) {
	select {
	case line, ok = <-k.lines:
	case <-ctx.Done():
	}
	return line, ok
}

// choose asks until it is told one of the answers, or its first letter. It
// returns "" if no answer can come.
func (s *session) choose(ctx context.Context, question string, answers ...string) string {
	s.keyboard.forget()
	for {
		s.err.printf("%s [%s] ", question, strings.Join(answers, "/"))
		line, ok := s.keyboard.read(ctx)
		if !ok {
			s.err.printf("\n")
			return ""
		}
		for _, answer := range answers {
			if strings.EqualFold(line, answer) || strings.EqualFold(line, answer[:1]) {
				return answer
			}
		}
	}
}

// questions is the part of a progress that asks approvals in place.
type questions struct {
	inherited []app.Wait // open before this process took the run
	closed    map[journal.Path]bool
	changed   chan struct{}

	question journal.Path // the one on the screen, if any
	giveUp   context.CancelFunc
	held     []string // lines kept back until it is answered
}

// askApprovals puts each open approval to the person at the terminal. An answer
// goes through the run's inbox, as one from anywhere else does.
func (p *progress) askApprovals(ctx context.Context) {
	asked := map[journal.Path]bool{}
	if report, err := p.app.Report(ctx, p.id); err == nil {
		p.mu.Lock()
		p.inherited = report.Waits
		p.mu.Unlock()
	}
	for {
		open := p.openApprovals()
		if i := slices.IndexFunc(open, func(w app.Wait) bool { return !asked[w.Path] }); i >= 0 {
			asked[open[i].Path] = true
			p.ask(ctx, open[i])
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-p.changed:
		}
	}
}

// asks reports whether a wait of this kind is put to the person at the terminal.
func (p *progress) asks(kind string) bool {
	return p.keyboard != nil && p.label == "" && journal.IsDecision(kind)
}

func (p *progress) openApprovals() []app.Wait {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Concat(p.inherited, p.trace.Waits()), func(w app.Wait) bool {
		return !journal.IsDecision(w.Kind) || p.closed[w.Path] || p.closed[w.Path.Waiter()]
	})
}

func (p *progress) ask(ctx context.Context, wait app.Wait) {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	p.mu.Lock()
	p.erase()
	p.question, p.giveUp = wait.Path, giveUp
	p.mu.Unlock()
	defer p.resume()

	p.err.printf("\n%s\n", p.err.wait(wait))
	decision, ok := p.decide(ctx, wait)
	if !ok {
		return
	}
	if err := p.app.Answer(ctx, p.id, decision); err != nil && ctx.Err() == nil {
		p.err.printf("%s\n", p.err.paint(red, printable(err.Error())))
	}
}

func (p *progress) decide(ctx context.Context, wait app.Wait) (d app.Decision, ok bool) {
	answers := []string{"yes", "no"}
	if wait.Kind == journal.ForPermission {
		answers = append(answers, "always")
	}
	answer := p.choose(ctx, "Approve?", answers...)
	d, ok = app.Decision{Approve: answer != "no", Step: wait.Round, Who: p.who()}, answer != ""
	switch answer {
	case "always":
		d.Choice = journal.Always
	case "no":
		p.err.printf("Note (optional): ")
		d.Note, ok = p.keyboard.read(ctx)
	}
	return d, ok
}

// notice keeps the questions in step with the run: one may be answered from
// elsewhere, or run out of time, while it is on the screen.
func (p *progress) notice(rec journal.Record) {
	if rec.Kind == journal.Mail || rec.Kind == journal.Result {
		p.closed[rec.Path] = true
		if p.question != "" && (rec.Path == p.question || rec.Path == p.question.Waiter()) {
			p.giveUp()
		}
	}
	if rec.Kind == journal.Wait {
		select {
		case p.changed <- struct{}{}:
		default:
		}
	}
}

func (p *progress) resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.held
	p.question, p.held = "", nil
	for _, line := range held {
		p.say(line)
	}
}
