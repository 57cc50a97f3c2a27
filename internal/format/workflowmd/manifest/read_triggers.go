package manifest

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no zone files

	cron "github.com/netresearch/go-cron"

	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// deepestManifest is how many folders up a routine is looked for.
const deepestManifest = 16

var (
	triggerKeys  = map[string]string{"manual": "label", "schedule": "cron timezone", "webhook": "path", "event": "name"}
	scheduleKeys = map[string]string{
		"manual": "", "cron": "cron timezone jitter_seconds catchup", "interval": "every from jitter_seconds",
		"calendar": "rrule timezone", "event": "on filter",
	}
	routineShape = shape{
		what: "a routine",
		keys: "schema id description version schedule target identity retry on_failure history fires_events enabled tags metadata",
	}
	routineEntryShape = shape{what: "an entry of routines", keys: "ref file inline"}
	targetShape       = shape{what: "target", keys: "workflow tool action inputs"}
	targetRefShape    = shape{what: "the workflow of a target", keys: "ref file inline"}
	routineRetryShape = shape{what: "a routine's retry", keys: "max_attempts backoff initial_ms max_ms on"}
	historyShape      = shape{what: "history", keys: "retain_runs retain_failed"}
	onFailureShape    = shape{what: "on_failure", keys: "notify create_work_item fire_event"}

	routineIDPattern = regexp.MustCompile(`^[a-z0-9@][a-z0-9.@/_-]{1,79}$`)
	intervalPattern  = regexp.MustCompile(`^0*[1-9]\d{0,8}[smhd]$`)
	rrulePattern     = regexp.MustCompile(`(?i)\bFREQ=(SECOND|MINUTE|HOUR|DAI|WEEK|MONTH|YEAR)LY\b`)
)

func readTriggers(owner section) (kinds []Name) {
	for _, n := range owner.Items("triggers") {
		s, kind := owner.variant(n, "a trigger", "kind", triggerKeys)
		switch kind {
		case "schedule":
			checkCron(s)
		case "webhook":
			s.check("path", "a path that starts with /", func(text string) bool { return strings.HasPrefix(text, "/") })
		case "event":
			s.requiredName("name")
		default:
			s.text("label", keyed.AnyLength)
			continue
		}
		kinds = append(kinds, Name{Text: kind, Pos: s.Get("kind").Pos})
	}
	return kinds
}

// check reports a required word that is not what is wanted.
func (s section) check(key, want string, valid func(string) bool) {
	if word := s.requiredName(key); word.Text != "" && !valid(word.Text) {
		s.Problems.Errorf(word.Pos, "value", "%s must be %s, not %q", key, want, word.Text)
	}
}

func checkCron(s section) {
	if spec := s.requiredName("cron"); spec.Text != "" {
		if _, err := cron.ParseStandard(spec.Text); err != nil {
			s.Problems.Errorf(spec.Pos, "value", "cron cannot be read: %v", err).WithHint(`give minute, hour, day, month and weekday, as in "30 6 * * 1-5"`)
		}
	}
	checkZone(s)
}

func checkZone(s section) {
	if s.Get("timezone") == nil {
		return
	}
	s.check("timezone", "an IANA name such as Europe/Oslo", func(zone string) bool {
		_, err := time.LoadLocation(zone)
		abbreviated := zone == strings.ToUpper(zone) && !strings.Contains(zone, "/") && zone != "UTC" && zone != "GMT"
		return err == nil && zone != "Local" && !abbreviated
	})
}

func readRoutines(owner section) (kinds []Name) {
	for _, n := range owner.Items("routines") {
		s := owner.open(n, routineEntryShape)
		key := s.oneOf("ref", "file", "inline")
		if key == "" {
			continue
		}
		routine := s.Get(key)
		if key != "inline" {
			routine = s.loadRoutine(s.name(key), key == "ref")
		}
		if kind := readRoutine(s.open(routine, routineShape), key == "inline"); kind != "" && kind != "manual" {
			kinds = append(kinds, Name{Text: kind, Pos: s.KeyPos(key)})
		}
	}
	return kinds
}

// loadRoutine gives nil for a routine that it has reported.
func (r *reader) loadRoutine(name Name, isRef bool) *yamldoc.Node {
	if name.Text == "" {
		return nil
	}
	file, levels := name.Text, 0
	if isRef { // which may start with an owner and a library
		file, levels = path.Join(".routines", path.Base(name.Text), "ROUTINE.md"), deepestManifest
	}
	at := file
	text, err := r.readFile(at)
	for ; levels > 0 && errors.Is(err, fs.ErrNotExist); levels-- {
		at = path.Join("..", at)
		text, err = r.readFile(at)
	}
	if err != nil {
		if d := r.problems.Errorf(name.Pos, "file", "cannot read %s: %v", file, err); isRef {
			d.WithHint("it is looked for in the manifest's folder, and in those above it")
		}
		return nil
	}
	head, _ := source.ParseFrontMatter(shownAs(at, name.Pos), text, program.DefaultLimits(), r.problems)
	return head
}

// readRoutine returns the kind of a routine's schedule, or "" if it is switched off.
func readRoutine(s section, inline bool) string {
	if !inline {
		s.Require("schema")
	}
	if !inline || s.Get("id") != nil {
		s.check("id", "2 to 80 of a-z, 0-9 and .@/_-", routineIDPattern.MatchString)
	}
	if !inline || s.Get("description") != nil {
		s.requiredText("description", 2000)
	}
	s.Choice("schema", "routine/v1")
	s.Require("schedule")
	s.Require("target")
	s.text("version", keyed.AnyLength)
	checkVersion(s)
	checkTarget(s.child("target", targetShape))
	checkAftermath(s)
	s.names("tags")
	s.Expect(s.Get("metadata"), yamldoc.Map, "metadata")
	if n := s.Get("identity"); !n.Is(yamldoc.Map) {
		s.name("identity")
	}
	kind := readSchedule(s)
	if !keyed.Or(s.Boolean("enabled"), true) {
		return ""
	}
	return kind
}

func readSchedule(routine section) string {
	s, kind := routine.variant(routine.Get("schedule"), "a schedule", "kind", scheduleKeys)
	s.integer("jitter_seconds", 0, 3600, 0)
	switch kind {
	case "cron":
		checkCron(s)
		s.Choice("catchup", "skip", "one", "all")
	case "interval":
		s.check("every", "a number above 0 and then s, m, h or d, such as 15m", intervalPattern.MatchString)
		if s.Get("from") != nil {
			s.check("from", "a time such as 2030-01-31T09:00:00Z", func(text string) bool {
				_, err := time.Parse(time.RFC3339, text)
				return err == nil
			})
		}
	case "calendar":
		s.check("rrule", "a recurrence rule such as FREQ=WEEKLY;BYDAY=MO", rrulePattern.MatchString)
		checkZone(s)
	case "event":
		s.requiredName("on")
		s.Expect(s.Get("filter"), yamldoc.Map, "filter")
	}
	return kind
}

func checkTarget(s section) {
	s.Expect(s.Get("inputs"), yamldoc.Map, "inputs")
	key := s.oneOf("workflow", "tool", "action")
	if key != "workflow" || !s.Get(key).Is(yamldoc.Map) {
		s.name(key)
		return
	}
	ref := s.child(key, targetRefShape)
	ref.oneOf("ref", "file", "inline")
	ref.name("ref")
	ref.name("file")
	ref.Expect(ref.Get("inline"), yamldoc.Map, "inline")
}

// checkAftermath checks what a routine says is to follow a run.
func checkAftermath(s section) {
	retry := s.child("retry", routineRetryShape)
	retry.integer("max_attempts", 1, 10, 1)
	retry.Choice("backoff", "exponential", "linear", "fixed")
	retry.duration("initial_ms", 0)
	retry.duration("max_ms", 0)
	retry.names("on")

	history := s.child("history", historyShape)
	history.integer("retain_runs", 0, math.MaxInt, 0)
	history.integer("retain_failed", 0, math.MaxInt, 0)

	onFailure := s.child("on_failure", onFailureShape)
	onFailure.Items("notify")
	onFailure.Boolean("create_work_item")
	onFailure.name("fire_event")
	s.names("fires_events")
}
