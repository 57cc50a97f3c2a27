package assistant

import (
	"cmp"
	"time"

	"github.com/baton/baton/internal/action/session"
	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/value"
)

type stage struct {
	Index  int    `json:"index"`
	Label  string `json:"label,omitempty"`
	Status string `json:"status"`
	Steps  []step `json:"steps"`
}

type step struct {
	Index     int       `json:"index"`
	Label     string    `json:"label"`
	Status    string    `json:"status"`
	SessionID string    `json:"sessionId,omitempty"`
	Started   time.Time `json:"startedAt,omitzero"`
	Ended     time.Time `json:"endedAt,omitzero"`
	Error     string    `json:"error,omitempty"`
	// Output is what the agent of a stage has said.
	Output string `json:"output,omitempty"`
}

// A place is where a step stands in a record.
type place struct {
	Stage int `json:"stageIndex"`
	Step  int `json:"stepIndex"`
}

// A row is a step to show, and its latest visit, if it has had one.
type row struct {
	label string
	visit *app.Step
}

// layOut sets the view's stages: those that were asked for, or else a single one.
func (v *view) layOut() {
	sessions := v.openedSessions()
	request := v.request()
	if request == nil {
		only := v.stage(0, "", v.leaves(), sessions)
		only.Status = stepStatus(&app.Step{Status: v.Status})
		v.stages = []stage{only}
		return
	}
	visits := map[journal.Path]*app.Step{}
	for i := range v.Steps {
		visits[v.Steps[i].Path] = &v.Steps[i]
	}
	for i, asked := range request.Stages {
		rows := make([]row, len(asked.Steps))
		for j, s := range asked.Steps {
			rows[j] = row{s.Label.Text, visits[journal.Path(stages.StageID(i)).Item(j).Step(workflowmd.NodeID(s.Label.Text))]}
		}
		shown := v.stage(i, asked.Label, rows, sessions)
		shown.Status = stepStatus(visits[journal.Path(stages.StageID(i))])
		for j, r := range rows {
			if shown.Steps[j].Status == done {
				shown.Steps[j].Output = value.Text(value.Get(r.visit.Outputs, "text"))
			}
		}
		v.stages = append(v.stages, shown)
	}
}

func (v *view) stage(index int, label string, rows []row, sessions map[journal.Path]string) stage {
	shown := stage{Index: index, Label: v.mask(label), Steps: make([]step, len(rows))}
	for i, r := range rows {
		s := &shown.Steps[i]
		if s.Index, s.Label, s.Status = i, v.mask(r.label), stepStatus(r.visit); r.visit == nil {
			continue
		}
		v.places[r.visit.Path] = place{index, i}
		if s.Status != skipped {
			s.Started, s.Ended, s.Error = r.visit.Started.UTC(), r.visit.Ended.UTC(), r.visit.Error
		}
		if s.Status == failed {
			s.Error = cmp.Or(s.Error, string(r.visit.Status))
		}
		s.SessionID, _ = value.Get(r.visit.Outputs, "sessionId").(string) // which a cached step has too
		s.SessionID = cmp.Or(s.SessionID, sessions[r.visit.Path])
	}
	return shown
}

// openedSessions gives the session of each agent step that has begun its turn.
func (v *view) openedSessions() map[journal.Path]string {
	sessions := map[journal.Path]string{}
	for _, rec := range v.records {
		if rec.Kind == journal.Part && rec.Name == session.IDPart {
			sessions[rec.Path] = value.Text(rec.Public().Outputs)
			if outer := rec.Path.Enclosing(); rec.Path.ID() == workflowmd.TurnID && len(outer) > 0 {
				sessions[outer[len(outer)-1]] = sessions[rec.Path]
			}
		}
	}
	return sessions
}

// stepStatus counts a step that was cut short as failed, having no other word for it.
func stepStatus(visit *app.Step) string {
	switch {
	case visit == nil:
		return pending
	case visit.Status == journal.Completed:
		return done
	case visit.Status == journal.Skipped:
		return skipped
	case visit.Status.Ended():
		return failed
	}
	return running
}
