package pipelines

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/objective"
	"github.com/baton/baton/internal/action/objective/directive"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// attemptsPerLeg spaces the ids of attempts, which are worked out from their leg's.
const attemptsPerLeg = 1_000_000

// An Attempt is one coming of a run to a step. It holds no secret.
type Attempt struct {
	ID       int64
	Position int
	Step     StepNote
	// Number counts from 1 for each position, and for replays apart.
	Number int
	Replay bool
	Status Status

	Input, Output string
	Verdict       directive.Verdict
	// Error is set if the attempt itself failed, as opposed to the work that it judged.
	Error string
	// Question says what blocked it.
	Question string
	// Permission is its open request to use a tool, if any.
	Permission *Permission

	Usage          journal.Usage
	Started, Ended time.Time
	Records        []journal.Record

	engine string
	path   journal.Path
	// sentBack and retried say what followed from it.
	sentBack, retried bool
}

// A Permission is an agent's request to use a tool.
type Permission struct {
	// ID names this request and no other.
	ID           string
	Title        string
	Server, Tool string
	Arguments    any
}

// PermissionIn returns the request that a record of the attempt opened, or nil.
func (a *Attempt) PermissionIn(rec journal.Record) *Permission {
	if rec.Kind != journal.Wait || rec.Name != journal.ForPermission {
		return nil
	}
	shown := func(key string) any { return value.Get(rec.Outputs, "0", key) }
	return &Permission{
		ID: a.engine + "/" + string(rec.Path), Title: rec.Text,
		Server: value.Text(shown("server")), Tool: value.Text(shown("tool")), Arguments: shown("arguments"),
	}
}

// Said returns the model's latest message, with the latest progress that any has reported.
func (a *Attempt) Said() (said directive.Message) {
	for _, rec := range slices.Backward(a.Records) {
		if rec.Kind != journal.Part || !strings.HasPrefix(rec.Name, agent.ModelPart) {
			continue
		}
		m := directive.Parse(value.Text(value.Get(rec.Outputs, "text")))
		said.Output, said.Progress, said.Label = cmp.Or(said.Output, m.Output), m.Progress, m.Label
		if m.Progress != nil {
			break
		}
	}
	return said
}

// attemptsIn folds a leg's records.
func attemptsIn(l *leg, records []journal.Record, report *app.Report) []*Attempt {
	var attempts []*Attempt
	index := map[journal.Path]*Attempt{}
	for _, rec := range records {
		path := rec.Path.Waiter()
		position, isStep := pipeline.Position(path)
		if !isStep || path.IsAside() || rec.Kind == journal.Key {
			continue
		}
		a := index[path]
		if a == nil {
			a = &Attempt{
				ID: l.ID*attemptsPerLeg + int64(len(index)) + 1, Position: position, Step: l.Steps[position], Replay: l.Replay,
				Status: Running, Started: rec.Time, Input: l.Steps[position].Instructions, engine: l.Engine, path: path,
			}
			index[path], attempts = a, append(attempts, a)
		}
		if a.add(rec); rec.Kept { // an earlier leg shows it
			attempts = slices.DeleteFunc(attempts, func(other *Attempt) bool { return other == a })
		}
	}
	for _, wait := range report.Waits {
		if a := index[wait.Path.Waiter()]; a != nil {
			a.await(wait)
		}
	}
	return attempts
}

func (a *Attempt) add(rec journal.Record) {
	a.Records = append(a.Records, rec)
	a.Usage.Add(rec.Usage)
	switch {
	case rec.Kind == journal.Part && rec.Name == objective.KickoffPart:
		a.Input = value.Text(rec.Outputs)
	case rec.Kind == journal.Result:
		a.Ended = rec.Time
		a.end(rec)
	}
}

func (a *Attempt) end(rec journal.Record) {
	field := func(key string) string { return value.Text(value.Get(rec.Outputs, key)) }
	switch approved, decided := value.Get(rec.Outputs, "approved").(bool); {
	case rec.Failure != nil:
		a.Status, a.Error, a.Output = Failed, rec.Failure.Message, rec.Failure.Message
		a.retried = rec.Continued && a.Step.Retries
	case rec.Status == journal.Cancelled:
		a.Status = Cancelled
	case decided && approved:
		a.Status, a.Output = Passed, cmp.Or(field("note"), "Approved.")
	case decided:
		choice := cmp.Or(field("choice"), a.Step.OnReject)
		a.Status, a.Output, a.sentBack = Failed, cmp.Or(field("note"), "Rejected."), choice == pipeline.Rework
		if choice == pipeline.Skip {
			a.Status = Skipped
		}
	case field("question") != "":
		a.Status, a.Question = Blocked, field("question")
	default:
		a.Output, a.Verdict = field("text"), directive.Verdict(field("verdict"))
		a.Status = map[directive.Verdict]Status{directive.Unclear: Completed, directive.Pass: Passed, directive.Fail: Failed}[a.Verdict]
		a.sentBack = a.Verdict == directive.Fail
	}
}

func (a *Attempt) await(wait app.Wait) {
	switch wait.Kind {
	case journal.ForApproval:
		a.Status = AwaitingApproval
	case journal.ForSetup, journal.ForInput, journal.ForBudget:
		a.Status, a.Question = Blocked, wait.Prompt
	case journal.ForPermission:
		opened := slices.IndexFunc(a.Records, func(rec journal.Record) bool { return rec.Kind == journal.Wait && rec.Path == wait.Path })
		a.Permission = a.PermissionIn(a.Records[opened])
	}
}
