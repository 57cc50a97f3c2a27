package baton

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

// A Run is how a run stood at one moment. Secrets in it are masked.
type Run struct {
	ID, Workflow string
	Status       Status
	// Output is set if it has completed. Err, a [*RunError], if it has ended otherwise.
	Output json.RawMessage
	Err    error
	// Steps are in the order in which they began, and so are Waits.
	Steps []StepRun
	Waits []Wait
	// CostUSD is what its model calls have cost, as far as their prices are known.
	CostUSD        float64
	Created, Ended time.Time
}

// A StepRun is one visit to one step.
type StepRun struct {
	// Path tells apart the visits to the step ID, in items, passes and child workflows.
	ID, Path       string
	Status         Status
	Attempt        int
	Output         json.RawMessage
	Error          string
	Started, Ended time.Time
}

// A Status is the condition of a run or of a step.
type Status string

// The statuses.
const (
	Running     Status = "running"
	Waiting     Status = "waiting"
	Paused      Status = "paused"      // by baton pause, until it is resumed
	Interrupted Status = "interrupted" // until an engine takes it up
	Completed   Status = "completed"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
	Skipped     Status = "skipped" // only of a step
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s != "" && journal.Status(s).Ended() }

// A Wait is something that a run is waiting for.
type Wait struct {
	// Step is the path of what waits.
	Step string
	For  WaitKind
	// Prompt is the question, or what must be put right. Artifacts are shown with it.
	Prompt    string
	Artifacts []any
	// Approvers, if set, are who may decide: user ids, and roles as "role:NAME".
	Approvers []string
	// Events are those that a [Suspend] takes.
	Events []string
	// Until is zero if the wait has no end.
	Since, Until time.Time
}

// A WaitKind says what a wait is for, and so what ends it.
type WaitKind string

// The kinds of wait.
const (
	ForApproval   WaitKind = "approval"   // [Engine.Approve] or [Engine.Reject]
	ForPermission WaitKind = "permission" // the same, for an agent's use of a tool
	ForEvent      WaitKind = "event"      // [Engine.Signal]
	ForInput      WaitKind = "input"      // [Engine.Resume] with a note
	ForBudget     WaitKind = "budget"     // [Engine.Resume] with a larger budget
	ForSetup      WaitKind = "setup"      // [Engine.Resume], once the matter is put right
	ForTimer      WaitKind = "timer"      // time, as between attempts
	ForQuota      WaitKind = "quota"      // time, until a quota is renewed
)

// Inspect returns a run as it stands. It can be any run in the data directory.
func (e *Engine) Inspect(ctx context.Context, id string) (run *Run, err error) {
	err = e.use(func() error {
		run, err = e.inspect(ctx, id)
		return err
	})
	return run, err
}

func (e *Engine) inspect(ctx context.Context, id string) (*Run, error) {
	report, err := e.app.Report(ctx, id)
	if err != nil {
		return nil, err
	}
	run := &Run{
		ID: report.ID, Workflow: report.Workflow, Status: Status(report.Status), Created: report.Created, Ended: report.Ended,
		CostUSD: *cmp.Or(report.Usage.Cost, &report.Usage.KnownCost),
	}
	if run.Status == Completed {
		run.Output = json.RawMessage(value.JSON(report.Outputs))
	} else if run.Status.Ended() {
		run.Err = runError(report)
	}
	for _, s := range report.Steps {
		step := StepRun{ID: s.ID, Path: string(s.Path), Status: Status(s.Status), Attempt: s.Attempt, Error: s.Error, Started: s.Started, Ended: s.Ended}
		if step.Status == Completed {
			step.Output = json.RawMessage(value.JSON(s.Outputs))
		}
		run.Steps = append(run.Steps, step)
	}
	for _, w := range report.Waits {
		run.Waits = append(run.Waits, Wait{
			Step: string(w.Path), For: WaitKind(w.Kind), Prompt: w.Prompt, Artifacts: w.Show, Approvers: w.Approvers, Events: w.Events, Since: w.Since, Until: w.Until,
		})
	}
	return run, nil
}

func runError(report *app.Report) *RunError {
	e := &RunError{RunID: report.ID, Status: Status(report.Status), Step: string(report.Failure.Step), Code: report.Failure.Code}
	if report.Error != nil {
		e.Message = *report.Error
	}
	return e
}
