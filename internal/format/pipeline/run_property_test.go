package pipeline

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/state"
	"github.com/baton/baton/internal/value"
)

func drawPipeline(t *rapid.T, path string) *Pipeline {
	count := rapid.IntRange(2, 6).Draw(t, "steps")
	position := rapid.IntRange(0, count)
	doc := &Document{Workflow: &Workflow{WorkflowOptions: WorkflowOptions{Name: "W", MaxLoops: drawOne(t, 1, 2)}}}
	for i := range count {
		step := Step{StepOptions: StepOptions{
			Kind: drawOne(t, Task, Gate, Inline, Approval), OnError: drawOne(t, Continue, Retry, Fail), MaxRetries: drawOne(t, 1, 2, 0),
			OnReject: drawOne(t, Rework, Skip, Stop), ContextMode: drawOne(t, Auto, None), UseMCP: new(false),
			OnFailPosition: drawMaybe(t, position.Draw(t, "target")), Instructions: fmt.Sprintf("{{step.%d.output}}", position.Draw(t, "source")),
		}}
		if i == 0 {
			step.Kind = Task
		}
		if step.Kind != Approval {
			step.Agent = &i
		}
		doc.Agents = append(doc.Agents, Agent{AgentOptions: AgentOptions{Title: "A", Task: fmt.Sprint("#", i)}})
		doc.Workflow.Steps = append(doc.Workflow.Steps, step)
	}
	return InFile(doc, path)
}

// A referee plays the model and the people at random, and checks what each is shown.
// Every draft and every error has a mark of its own.
type referee struct {
	t *rapid.T
	*Workflow
	moves int
	// newest has each step's last draft, and reach the last position that may see a mark.
	newest        map[int]string
	reach         map[string]int
	faults, loops map[int]int
	complaint     string
}

var mark = regexp.MustCompile(`(draft|fault)-\d+-\d+`)

const (
	nobody   = -1
	everyone = 1000
)

func (r *referee) check(position int, text string) {
	for _, m := range mark.FindAllString(text, -1) {
		if strings.HasPrefix(m, "fault") && !strings.HasPrefix(m, fmt.Sprintf("fault-%d-", position)) || position > r.reach[m] {
			r.complaint = fmt.Sprintf("step %d was shown %s:\n%s", position, m, text)
		}
	}
}

// work returns the draft that the step at a position decides on.
func (r *referee) work(position int) string {
	for !r.Steps[position].Kind.Produces() {
		position--
	}
	return r.newest[position]
}

// spare returns how many faults of a step a run outlives.
func (r *referee) spare(position int) int {
	step := r.Steps[position]
	return map[string]int{Fail: 0, Retry: step.MaxRetries, Continue: r.moves}[step.OnError]
}

func (r *referee) decide(position int, accepts bool, then string) {
	switch work := r.work(position); {
	case accepts && r.reach[work] == position:
		r.reach[work] = everyone
	case !accepts && then == Rework:
		r.loops[position]++
		r.reach[work] = min(r.reach[work], position)
	case !accepts:
		r.reach[work] = nobody
	}
}

// answer takes its moves from a list, since a draw must not fail inside the engine.
func (r *referee) answer(moves []int) func(context.Context, string) (string, error) {
	return func(_ context.Context, prompt string) (string, error) {
		position, _ := strconv.Atoi(prompt[strings.LastIndex(prompt, "#")+1:])
		r.check(position, prompt)
		r.moves++
		move, serial := moves[r.moves%len(moves)], fmt.Sprintf("-%d-%d", position, r.moves)
		switch {
		case r.moves > 5000:
			r.complaint = "the run does not end"
			return "NEED_INPUT: Stop?", nil
		case move == 3:
			r.faults[position]++
			r.reach["fault"+serial] = position
			// A run that outlives the fault must not take the older draft for the new one.
			if draft := r.newest[position]; r.faults[position] <= r.spare(position) {
				r.reach[draft] = min(r.reach[draft], position)
			}
			return "", errors.New("fault" + serial)
		case move == 4 && r.moves < 20:
			return "NEED_INPUT: Which?", nil
		case r.Steps[position].Kind == Gate:
			r.decide(position, move == 1, Rework)
			return map[bool]string{true: passes, false: fails}[move == 1], nil
		}
		r.reach[r.newest[position]] = nobody
		r.newest[position], r.reach["draft"+serial] = "draft"+serial, everyone
		return "ARTIFACT: Work | draft" + serial, nil
	}
}

func (r *referee) reply(wait journal.Record) journal.Message {
	if wait.Name == journal.ForInput {
		return journal.Message{Request: journal.Answer, Note: "That one."}
	}
	position, _ := Position(wait.Path)
	r.check(position, wait.Text+value.JSON(wait.Outputs))
	approves := drawBool(r.t)
	if r.decide(position, approves, r.Steps[position].OnReject); approves {
		return journal.Message{Request: journal.Approve}
	}
	return journal.Message{Request: journal.Reject}
}

func TestRandomRunsKeepTheRules(t *testing.T) {
	w := newWorld(t)
	rapid.Check(t, func(t *rapid.T) {
		p := drawPipeline(t, fmt.Sprint("/", w.runs))
		r := &referee{t: t, Workflow: p.Document.Workflow, newest: map[int]string{}, reach: map[string]int{}, faults: map[int]int{}, loops: map[int]int{}}
		w.answer = r.answer(rapid.SliceOfN(rapid.IntRange(0, 4), 7, 20).Draw(t, "moves"))
		run := w.start(t, p)
		for run.Status == journal.Waiting && r.complaint == "" {
			run.tell(r.reply(run.wait()))
		}
		board, err := state.Board(w.store.Docs(context.Background()), p.Scope)
		r.check(everyone, value.JSON(run.Outputs)+value.JSON(board))
		if err != nil || r.complaint != "" || !run.Status.Ended() || strings.Contains(run.Error, "internal error") {
			t.Fatalf("%s\n%+v, %v", r.complaint, run.State, err)
		}
		for position := range r.Steps {
			// The one that is too many must have failed the run.
			over := max(r.loops[position]-r.MaxLoops, r.faults[position]-r.spare(position))
			if over > 1 || over == 1 && run.Status != journal.Failed {
				t.Fatalf("step %d had %d loop-backs and %d faults, and the run ended in %+v", position, r.loops[position], r.faults[position], run.State)
			}
		}
	})
}
