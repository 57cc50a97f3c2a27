package catalog

import (
	"cmp"
	"fmt"
	"time"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

// A Schedule says when a workflow starts by itself.
type Schedule struct {
	Enabled bool                `json:"enabled"`
	Rules   []pipeline.Schedule `json:"rules,omitempty"`
	// Next is zero unless the schedule is enabled and a rule has an interval or a time of day.
	Next time.Time `json:"next,omitzero"`
}

// First returns the rule that the API's flat fields stand for, even if there is none yet.
func (s Schedule) First() pipeline.Schedule {
	if len(s.Rules) == 0 {
		return RuleInput{}.rule()
	}
	return s.Rules[0]
}

// scheduled is the parent of the workflows that will fire.
const scheduled = "scheduled"

func (w Workflow) willFire() bool { return !w.Schedule.Next.IsZero() && w.Archived.IsZero() }

// Due reports whether the workflow's schedule has come to a firing.
func (w Workflow) Due(now time.Time) bool { return w.willFire() && !w.Schedule.Next.After(now) }

// A SchedulePatch changes a schedule. Null changes nothing, unless a field says so.
type SchedulePatch struct {
	Enabled         *bool         `json:"schedule_enabled,omitempty" nullable:"true"`
	IntervalSeconds *int          `json:"interval_seconds,omitempty" nullable:"true" minimum:"60" doc:"Of the first rule."`
	RunAtMinute     Nullable[int] `json:"run_at_minute,omitzero" minimum:"0" maximum:"1439" doc:"Of the first rule. Null goes back to the interval."`
	Timezone        string        `json:"timezone,omitempty" nullable:"true" doc:"Of the first rule."`
	DaysOfWeek      *int          `json:"days_of_week,omitempty" nullable:"true" minimum:"0" maximum:"127" doc:"Of the first rule."`
	Rules           []RuleInput   `json:"rules,omitzero" nullable:"true" maxItems:"20" doc:"Replaces all the rules, whatever is said of the first. The earliest time wins."`
}

// A RuleInput describes one recurrence.
type RuleInput struct {
	IntervalSeconds *int   `json:"interval_seconds,omitempty" nullable:"true" minimum:"60" doc:"Counted from the save, then from each firing."`
	RunAtMinute     *int   `json:"run_at_minute,omitempty" nullable:"true" minimum:"0" maximum:"1439" doc:"Minutes after local midnight. With it, the interval is not used."`
	Timezone        string `json:"timezone,omitempty" nullable:"true" doc:"An IANA name. With none, or one that is not known, UTC."`
	DaysOfWeek      *int   `json:"days_of_week,omitempty" nullable:"true" minimum:"0" maximum:"127" doc:"1 is Monday, 2 Tuesday, 4 Wednesday, and so on, added up. 0 and 127 are every day."`
}

func (in RuleInput) rule() pipeline.Schedule {
	return pipeline.Schedule{
		IntervalSeconds: in.IntervalSeconds, RunAtMinute: in.RunAtMinute,
		Timezone: cmp.Or(in.Timezone, "UTC"), DaysOfWeek: *cmp.Or(in.DaysOfWeek, new(everyDay)),
	}
}

// SetSchedule changes a workflow's schedule, and counts its next firing from now.
func SetSchedule(d *store.Docs, id int64, p SchedulePatch, now time.Time) ([]Warning, error) {
	w, err := changeWorkflow(d, id, func(w *Workflow) {
		w.Schedule.patch(p)
		w.Schedule.Next = w.Schedule.after(now)
	})
	if err != nil {
		return nil, err
	}
	return zoneWarnings(w.Schedule.Rules), nil
}

func (s *Schedule) patch(p SchedulePatch) {
	set(&s.Enabled, p.Enabled)
	switch {
	case p.Rules != nil:
		s.Rules = nil
		for _, in := range p.Rules {
			s.Rules = append(s.Rules, in.rule())
		}
	case p.IntervalSeconds != nil || p.RunAtMinute.Sent || p.Timezone != "" || p.DaysOfWeek != nil:
		if len(s.Rules) == 0 {
			s.Rules = []pipeline.Schedule{s.First()}
		}
		first := &s.Rules[0]
		first.IntervalSeconds = cmp.Or(p.IntervalSeconds, first.IntervalSeconds)
		first.Timezone = cmp.Or(p.Timezone, first.Timezone)
		set(&first.DaysOfWeek, p.DaysOfWeek)
		if p.RunAtMinute.Sent {
			first.RunAtMinute = p.RunAtMinute.Value
		}
	}
}

func zoneWarnings(rules []pipeline.Schedule) (list []Warning) {
	for _, rule := range rules {
		if _, known := zoneOf(rule); !known {
			list = append(list, Warning{"repaired", fmt.Sprintf("unknown timezone %q is taken as UTC; use an IANA name, such as Europe/Lisbon", rule.Timezone)})
		}
	}
	return list
}

// Scheduled returns the workflows that will fire: enabled, not archived, and with a next time.
func Scheduled(d *store.Docs) ([]*Workflow, error) { return workflows.Under(d, scheduled) }

// Fire reports whether a workflow is due and, if so, moves its next time past now,
// however many firings were missed. Of several callers, only one is told so.
func Fire(d *store.Docs, id int64, now time.Time) (due bool, err error) {
	w, err := workflows.Get(d, id)
	if w == nil || !w.Due(now) {
		return false, err
	}
	w.Schedule.Next = w.Schedule.after(now)
	return true, workflows.Put(d, w)
}
