package pipelines

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/catalog"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A Status is that of a workflow, a run or an attempt, in Precursor's words.
type Status string

// The statuses.
const (
	Draft            Status = "draft"
	Idle             Status = "idle"
	Running          Status = "running"
	Paused           Status = "paused"
	AwaitingApproval Status = "awaiting_approval"
	Completed        Status = "completed"
	Failed           Status = "failed"
	Cancelled        Status = "cancelled"

	// These are only for attempts.
	Passed  Status = "passed"
	Skipped Status = "skipped"
	Blocked Status = "blocked"
)

// InFlight reports whether a workflow or a run with this status has a run that has not ended.
func (s Status) InFlight() bool { return s == Running || s == Paused || s == AwaitingApproval }

// A Run is a run with its history.
type Run struct {
	Head
	Status         Status
	Summary, Error string
	Ended          time.Time
	Usage          journal.Usage
	Attempts       []*Attempt
	// Engine is the id of the engine's run that it now stands or falls with.
	Engine string
	// LoopBacks and Retries are what each position has used of its limits.
	LoopBacks, Retries map[int]int

	// These are of that run: its steps, the position that it began at, and its newest attempt.
	steps  []StepNote
	entry  int
	latest *Attempt
}

// history returns nil if the run has just been deleted.
func (k *Desk) history(ctx context.Context, head *Head) (*Run, error) {
	all, err := legs.Under(k.Docs(ctx), legsOf(head.ID))
	if len(all) == 0 || err != nil {
		return nil, err
	}
	r := &Run{Head: *head, Attempts: []*Attempt{}, LoopBacks: map[int]int{}, Retries: map[int]int{}}
	numbers := map[bool]map[int]int{false: {}, true: {}}
	for _, l := range all {
		report, records, err := k.app.History(ctx, l.Engine)
		if err != nil {
			return nil, err
		}
		if l.Reopens != nil {
			r.entry, r.latest = *l.Reopens, nil
			delete(r.Retries, r.entry)
		}
		attempts := attemptsIn(l, records, report)
		for _, a := range attempts {
			numbers[l.Replay][a.Position]++
			a.Number = numbers[l.Replay][a.Position]
			r.count(a)
		}
		if !l.Replay {
			r.Engine, r.steps = l.Engine, l.Steps
			r.conclude(report, attempts)
		}
	}
	return r, nil
}

func (r *Run) count(a *Attempt) {
	r.Attempts = append(r.Attempts, a)
	r.Usage.Add(a.Usage)
	if a.sentBack && !a.Replay {
		r.LoopBacks[a.Position]++
	} else if a.retried {
		r.Retries[a.Position]++
	}
}

func (r *Run) conclude(report *app.Report, attempts []*Attempt) {
	r.Ended, r.Summary, r.Error = report.Ended, value.Text(value.Get(report.Outputs, "text")), ""
	last := &Attempt{}
	if len(attempts) > 0 {
		last = attempts[len(attempts)-1]
		r.latest = last
	}
	switch parked := report.Status == journal.Waiting && last.Ended.IsZero(); {
	case report.Status == journal.Completed:
		r.Status = Completed
	case report.Status == journal.Failed:
		r.Status, r.Error = Failed, *cmp.Or(report.Error, new(""))
	case report.Status == journal.Stopped:
		r.Status, r.Summary = Cancelled, last.Output
	case report.Status == journal.Cancelled:
		r.Status = Cancelled
	case report.Pausing, parked && last.Status == Blocked:
		r.Status = Paused
	case parked && last.Status == AwaitingApproval:
		r.Status = AwaitingApproval
	default:
		r.Status = Running
	}
}

// Newest returns the newest attempt that accept picks, or nil. It is safe on nil.
func (r *Run) Newest(accept func(*Attempt) bool) *Attempt {
	if r != nil {
		for _, a := range slices.Backward(r.Attempts) {
			if accept(a) {
				return a
			}
		}
	}
	return nil
}

func (k *Desk) newestRun(ctx context.Context, scope string) (*Run, error) {
	head, err := newestHead(k.Docs(ctx), scope)
	if head == nil {
		return nil, err
	}
	return k.history(ctx, head)
}

// runOf returns the run that one of the engine's is a leg of, or nil.
func (k *Desk) runOf(ctx context.Context, engine string) (*Run, error) {
	l, err := legs.Named(k.Docs(ctx), engine)
	if l == nil {
		return nil, err
	}
	return k.runWith(ctx, l)
}

func (k *Desk) runWith(ctx context.Context, l *leg) (*Run, error) {
	head, err := heads.Get(k.Docs(ctx), l.Head)
	if head == nil {
		return nil, err
	}
	return k.history(ctx, head)
}

// Runs returns a workflow's last few runs, newest first.
func (k *Desk) Runs(ctx context.Context, id int64, limit int) ([]*Run, error) {
	w, err := catalog.GetWorkflow(k.Docs(ctx), id)
	if err != nil {
		return nil, err
	}
	newest, err := heads.Newest(k.Docs(ctx), w.Scope(), limit)
	runs := make([]*Run, len(newest))
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i], err = k.history(ctx, newest[i])
	}
	return slices.DeleteFunc(runs, func(r *Run) bool { return r == nil }), err
}

// Attempt returns an attempt at a step of a workflow, and its run.
func (k *Desk) Attempt(ctx context.Context, workflow, id int64) (*Attempt, *Run, error) {
	d := k.Docs(ctx)
	if _, err := catalog.GetWorkflow(d, workflow); err != nil {
		return nil, nil, err
	}
	missing := refuse(catalog.Missing, "Step attempt not found")
	l, err := legs.Get(d, id/attemptsPerLeg)
	if l == nil {
		return nil, nil, cmp.Or(err, missing)
	}
	run, err := k.runWith(ctx, l)
	if a := run.Newest(func(a *Attempt) bool { return a.ID == id }); a != nil && run.WorkflowID == workflow {
		return a, run, nil
	}
	return nil, nil, cmp.Or(err, missing)
}
