package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/engine"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/store"
)

// A world runs pipelines on the real engine and store, with a model in the process.
type world struct {
	store  *store.Store
	offer  *agent.Offer
	answer func(ctx context.Context, prompt string) (string, error)
	// prompts has the first message of each model call so far.
	prompts []string
	runs    int
}

func newWorld(t testing.TB) *world {
	dir := t.TempDir()
	s, err := store.Open(t.Context(), dir, filepath.Join(dir, "key"))
	if err != nil {
		t.Fatal(err)
	}
	w := &world{store: s}
	services := agent.NewServices(
		func(context.Context) (*store.Store, error) { return s, nil },
		map[agent.API]agent.Connector{agent.Chat: func(agent.Endpoint) agent.Model { return w }})
	t.Cleanup(func() {
		services.Close()
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	w.offer = &agent.Offer{Base: agent.Agent{
		Services: services, Runtime: &agent.Runtime{Endpoint: agent.Endpoint{API: agent.Chat, BaseURL: "http://model.invalid"}, Model: "small"},
		MaxCalls: agent.DefaultMaxCalls, Idle: agent.DefaultIdle, Limit: program.DefaultLimits().OutputBytes,
	}}
	return w
}

// Complete implements [agent.Model].
func (w *world) Complete(ctx context.Context, request agent.Request, heard func(string)) (agent.Reply, error) {
	w.prompts = append(w.prompts, request.Messages[0].Text)
	text, err := w.answer(ctx, request.Messages[0].Text)
	if err == nil {
		heard(text)
	}
	return agent.Reply{Message: agent.Message{Text: text}, End: agent.Finished}, err
}

// Two replies of a script stand for no reply.
const hangs, breaks = "(hangs)", "(breaks)"

// script has the model give these replies in turn, and the last from then on.
func (w *world) script(replies ...string) {
	w.prompts = nil
	w.answer = func(ctx context.Context, _ string) (string, error) {
		switch reply := replies[min(len(w.prompts), len(replies))-1]; reply {
		case hangs:
			<-ctx.Done()
			return "", ctx.Err()
		case breaks:
			return "", errors.New("out of order")
		default:
			return reply, nil
		}
	}
}

type fataler interface{ Fatal(...any) }

type testRun struct {
	t    fataler
	spec engine.Run
	journal.Memory
	journal.State
}

// start takes a new run as far as it goes without a person.
func (w *world) start(t fataler, p *Pipeline) *testRun {
	compiled := &program.Program{Limits: program.DefaultLimits()}
	p.Compile(compiled, w.offer, agent.NewLive())
	w.runs++
	r := &testRun{t: t, spec: engine.Run{ID: fmt.Sprint("run", w.runs), Program: compiled, Workflow: compiled.Main, Digest: w.store.Digest}}
	r.advance()
	return r
}

// advance sits through timers.
func (r *testRun) advance() {
	for {
		var err error
		if r.State, err = engine.Advance(context.Background(), r.spec, &r.Memory, r.Status); err != nil {
			r.t.Fatal(err)
		} else if !r.OnTimer {
			return
		}
		time.Sleep(time.Until(r.WakeAt))
	}
}

func (r *testRun) records() []journal.Record {
	records, _ := r.Records(context.Background()) // a journal in memory cannot fail
	return records
}

// wait returns the newest thing that the run has waited for.
func (r *testRun) wait() (newest journal.Record) {
	for _, rec := range r.records() {
		if rec.Kind == journal.Wait {
			newest = rec
		}
	}
	return newest
}

// tell answers what the run is waiting for.
func (r *testRun) tell(m journal.Message) {
	m.Wait = r.wait().Path
	if err := r.Post(context.Background(), m); err != nil {
		r.t.Fatal(err)
	}
	r.advance()
}

// inFile reads a pipeline that has one agent, and these keys in its workflow.
func inFile(t fataler, agentKeys, workflowKeys string) *Pipeline {
	doc, problems := parseText(fmt.Sprintf("kind: workflow\nagents: [{title: A, task: Work., %s}]\nworkflow: {name: W, %s}", agentKeys, workflowKeys))
	if problems.Errors() > 0 {
		t.Fatal(problems)
	}
	return InFile(doc, "/w.yaml")
}

func BenchmarkRun(b *testing.B) {
	for _, steps := range []int{1, 500} {
		b.Run(fmt.Sprint(steps, " steps"), func(b *testing.B) {
			w := newWorld(b)
			p := inFile(b, "", "steps: ["+strings.Repeat("{agent: 0}, ", steps)+"]")
			for b.Loop() {
				w.script("ARTIFACT: Note\nA line of work.\nEND_ARTIFACT\nOBJECTIVE_COMPLETE: done")
				if r := w.start(b, p); r.Status != journal.Completed {
					b.Fatal(r.State)
				}
			}
		})
	}
}
