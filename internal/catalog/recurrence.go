package catalog

import (
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/baton/baton/internal/format/pipeline"
)

const (
	everyDay = 1<<7 - 1
	day      = 24 * time.Hour
)

// after returns the schedule's first firing after now, or zero if it has none.
func (s Schedule) after(now time.Time) (first time.Time) {
	if !s.Enabled {
		return first
	}
	for _, rule := range s.Rules {
		var next time.Time
		switch {
		case rule.RunAtMinute != nil:
			zone, _ := zoneOf(rule)
			next = nextDaily(rule, zone, now)
		case rule.IntervalSeconds != nil:
			next = nextInterval(rule, now)
		default:
			continue
		}
		if first.IsZero() || next.Before(first) {
			first = next
		}
	}
	return first
}

// zoneOf returns a rule's zone, or UTC if that is not known.
func zoneOf(rule pipeline.Schedule) (_ *time.Location, known bool) {
	zone, err := time.LoadLocation(rule.Timezone)
	// Go takes "Local" for the machine's zone, which would not travel.
	if err != nil || rule.Timezone == "Local" {
		return time.UTC, false
	}
	return zone, true
}

// nextInterval judges days in UTC, whatever the rule's zone.
func nextInterval(rule pipeline.Schedule, now time.Time) time.Time {
	const longest = 100 * 365 * day / time.Second // much more would overflow
	next := now.UTC().Add(min(time.Duration(*rule.IntervalSeconds), longest) * time.Second)
	for !allows(rule, next.Weekday()) {
		next = next.Add(day)
	}
	return next
}

// nextDaily gives each date one instant, so no change of the clocks can make a day
// fire twice or not at all. It starts with yesterday, whose time may have been
// pushed past midnight.
func nextDaily(rule pipeline.Schedule, zone *time.Location, now time.Time) time.Time {
	year, month, date := now.In(zone).Date()
	for wall := time.Date(year, month, date-1, 0, *rule.RunAtMinute, 0, 0, time.UTC); ; wall = wall.Add(day) {
		if at := instant(wall, zone); at.After(now) && allows(rule, wall.Weekday()) {
			return at
		}
	}
}

// instant returns when a zone's clocks read as wall does in UTC. As in RFC 5545, a
// time that comes twice is the first, and one that is skipped comes late by the
// length of the gap. [time.Date] promises neither.
func instant(wall time.Time, zone *time.Location) time.Time {
	offset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(wall.Add(-day)), offset(wall.Add(day))
	if offset(wall.Add(-before)) != before && offset(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

func allows(rule pipeline.Schedule, weekday time.Weekday) bool {
	days, sinceMonday := rule.DaysOfWeek&everyDay, (weekday+6)%7
	return days == 0 || days&(1<<sinceMonday) != 0
}
