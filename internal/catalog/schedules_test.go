package catalog

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/baton/baton/internal/format/pipeline"
	"github.com/baton/baton/internal/store"
)

func TestFirings(t *testing.T) {
	daily := func(minute int, zone string, days int) pipeline.Schedule {
		return pipeline.Schedule{RunAtMinute: &minute, Timezone: zone, DaysOfWeek: days}
	}
	every := func(seconds, days int) pipeline.Schedule {
		return pipeline.Schedule{IntervalSeconds: &seconds, Timezone: "Asia/Tokyo", DaysOfWeek: days}
	}
	type rules = []pipeline.Schedule
	const layout = "2006-01-02 15:04"
	for name, test := range map[string]struct {
		rules rules
		times []string // in UTC: the save, then each firing
	}{
		"weekdays":             {rules{daily(510, "Europe/Oslo", 31)}, []string{"2026-03-26 12:00", "2026-03-27 07:30", "2026-03-30 06:30"}},
		"the day is local":     {rules{daily(60, "Asia/Tokyo", 1)}, []string{"2026-03-04 12:00", "2026-03-08 16:00"}},
		"skipped":              {rules{daily(150, "America/New_York", 0)}, []string{"2026-03-07 12:00", "2026-03-08 07:30", "2026-03-09 06:30"}},
		"doubled":              {rules{daily(150, "Europe/Oslo", 127)}, []string{"2026-10-24 12:00", "2026-10-25 00:30", "2026-10-26 01:30"}},
		"pushed past midnight": {rules{daily(1410, "America/Nuuk", 32)}, []string{"2026-03-29 01:10", "2026-03-29 01:30"}},
		"a barred day, in UTC": {rules{every(3600, 31)}, []string{"2026-03-06 22:30", "2026-03-06 23:30", "2026-03-09 00:30"}},
		"the earliest rule":    {rules{daily(1080, "UTC", 0), {}, daily(360, "UTC", 0)}, []string{"2026-03-04 12:00", "2026-03-04 18:00", "2026-03-05 06:00"}},
		"a huge interval":      {rules{every(math.MaxInt, 0)}, []string{"2026-03-04 12:00", "2126-02-08 12:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			at := must(time.Parse(layout, test.times[0]))
			for _, want := range test.times[1:] {
				at = Schedule{Enabled: true, Rules: test.rules}.after(at)
				equal(t, at.Format(layout), want)
			}
		})
	}
}

func TestEachAllowedDayFiresOnceAllYear(t *testing.T) {
	zones := []string{"UTC", "Europe/Dublin", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Pacific/Chatham", "Africa/Casablanca"}
	rapid.Check(t, func(t *rapid.T) {
		zone := must(time.LoadLocation(rapid.SampledFrom(zones).Draw(t, "zone")))
		minute := rapid.OneOf(rapid.IntRange(0, 240), rapid.IntRange(1380, 1439)).Draw(t, "minute")
		days, year := rapid.IntRange(1, 127).Draw(t, "days"), rapid.IntRange(2026, 2045).Draw(t, "year")
		rule := pipeline.Schedule{RunAtMinute: &minute, DaysOfWeek: days}
		at := time.Date(year, 1, 1, 0, 0, -1, 0, zone)
		for date := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC); date.Year() == year; date = date.Add(day) {
			if days&[]int{64, 1, 2, 4, 8, 16, 32}[date.Weekday()] == 0 {
				continue
			}
			at = nextDaily(rule, zone, at)
			late := func(at time.Time) time.Duration {
				return must(time.Parse(time.DateTime, at.In(zone).Format(time.DateTime))).Sub(date) - time.Duration(minute)*time.Minute
			}
			skipped := late(at) > 0 && late(at) <= time.Hour && late(at.Add(-late(at))) < 0
			if late(at) != 0 && !skipped {
				t.Fatalf("%s fired at %s", date.Format(time.DateOnly), at.In(zone))
			}
		}
	})
}

func TestSchedules(t *testing.T) {
	put := func(d *store.Docs, text string) Schedule {
		must(SetSchedule(d, 1, body[SchedulePatch](text), noon))
		return must(GetWorkflow(d, 1)).Schedule
	}
	each(t, map[string]func(*testing.T, *store.Docs){
		"only what is sent changes": func(t *testing.T, d *store.Docs) {
			create(d)
			equal(t, put(d, `{"schedule_enabled":true}`), Schedule{Enabled: true})
			equal(t, put(d, `{"interval_seconds":60}`).Next, noon.Add(time.Minute))
			equal(t, put(d, `{"run_at_minute":0}`).Next, noon.Add(12*time.Hour))
			equal(t, put(d, `{"timezone":"Europe/Oslo"}`).Next, noon.Add(11*time.Hour))
			equal(t, put(d, `{"run_at_minute":null}`).Next, noon.Add(time.Minute))
			equal(t, put(d, `{"rules":[{"interval_seconds":600},{"interval_seconds":300}],"interval_seconds":60}`).Next, noon.Add(5*time.Minute))
			equal(t, put(d, `{"days_of_week":1,"schedule_enabled":false}`), Schedule{Rules: []pipeline.Schedule{
				{IntervalSeconds: new(600), Timezone: "UTC", DaysOfWeek: 1}, {IntervalSeconds: new(300), Timezone: "UTC", DaysOfWeek: 127},
			}})
			equal(t, len(must(Scheduled(d))), 0)
		},
		"an unknown zone is UTC, with a warning": func(t *testing.T, d *store.Docs) {
			create(d)
			for _, zone := range []string{"Mars/Olympus", "Local"} {
				equal(t, len(must(SetSchedule(d, 1, SchedulePatch{Timezone: zone}, noon))), 1)
				equal(t, put(d, `{"schedule_enabled":true,"run_at_minute":0}`).Next, noon.Add(12*time.Hour))
			}
		},
		"missed firings make one, and an archived workflow none": func(t *testing.T, d *store.Docs) {
			id, later := create(d).ID, noon.Add(10*day)
			create(d)
			put(d, `{"schedule_enabled":true,"interval_seconds":60}`)
			equal(t, must(Fire(d, id, noon)), false)
			must(Archive(d, id, true))
			equal(t, len(must(Scheduled(d))), 0)
			equal(t, must(Fire(d, id, later)), false)
			want := must(Archive(d, id, false))
			equal(t, []bool{must(Fire(d, id, later)), must(Fire(d, id, later)), must(Fire(d, 9, later))}, []bool{true, false, false})
			want.Schedule.Next = later.Add(time.Minute)
			equal(t, must(Scheduled(d)), []*Workflow{want})
		},
	})
}
