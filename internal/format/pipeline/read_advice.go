package pipeline

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
)

// The checks in this file warn of what loads but cannot do what its author meant.
// They go by values and not by keys, since an export writes every default out.

func (s section) noEffect(key, when string) *diag.Diagnostic {
	return s.Problems.Warnf(s.KeyPos(key), "ignored", "%s has no effect %s", key, when)
}

func adviseAgent(s section, a Agent) {
	if a.MaxSteps != defaultMaxSteps && !a.Autonomy {
		s.noEffect("max_steps", "on an agent that takes one turn").WithHint("add autonomy_enabled: true")
	}
	if a.Schedule != nil {
		s.noEffect("schedule", "on an agent, and is only kept for export").WithHint("schedule a workflow that has the agent as its step")
	}
	exprs := placeholders(a.Task)
	if i := slices.IndexFunc(exprs, isPlaceholderExpr); i >= 0 {
		s.Problems.Warnf(s.Get("task").Find(exprs[i]), "ignored", "{{%s}} stays as it is in an agent's task", exprs[i]).
			WithHint("only a step's instructions have placeholders")
	}
}

var commentedColor = regexp.MustCompile(`\bcolor:\s+(#[[:xdigit:]]{3,8})\s*$`)

func adviseColor(s section) {
	if field, ok := s.Node.Field("color"); ok {
		pos := field.Key.Pos
		if m := commentedColor.FindStringSubmatch(pos.File.Line(pos.Line)); m != nil && s.Get("color") == nil {
			s.Problems.Warnf(pos, "ignored", "YAML reads %s as a comment", m[1]).WithHint("write %q", m[1])
		}
	}
}

func adviseSchedule(s section, schedule *Schedule) {
	if _, err := time.LoadLocation(schedule.Timezone); err != nil {
		s.Problems.Warnf(s.Get("timezone").Pos, "value", "the time zone %q is unknown", schedule.Timezone).WithHint("write an IANA name, such as Europe/Lisbon")
	}
}

// A stepAdvisor checks one step against the others.
type stepAdvisor struct {
	section
	Step
	position int
	steps    []Step
	// lastReview is the position of the last step that can send a run back, or -1.
	lastReview int
}

func adviseSteps(sections []section, steps []Step, agents []Agent) {
	lastReview := -1
	for i, step := range steps {
		if !step.Kind.Produces() {
			lastReview = i
		}
	}
	for i, step := range steps {
		if sections[i].Node == nil || step.Kind == "" {
			continue
		}
		a := stepAdvisor{sections[i], step, i, steps, lastReview}
		a.checkRetries()
		a.checkReview()
		a.checkFailPosition()
		a.checkSources()
		a.checkServers(agents)
		a.checkPlaceholders()
	}
}

func (a stepAdvisor) checkRetries() {
	count := a.Get("max_retries")
	isZero := count == nil && !a.Misspells("max_retries") || count != nil && count.Text == "0" // and not just unreadable
	switch {
	case a.Kind == Approval && a.OnError != Fail:
		a.noEffect("on_error", "on an approval").WithHint("on_reject says what follows a rejection")
	case a.MaxRetries > 0 && a.OnError != Retry:
		a.noEffect("max_retries", "without on_error: retry")
	case a.OnError == Retry && isZero:
		a.Problems.Warnf(a.Get("on_error").Pos, "ignored", "on_error: retry never retries while max_retries is 0").WithHint("set max_retries, from 1 to 10")
	}
}

func (a stepAdvisor) checkReview() {
	if a.OnReject != Rework && a.Kind != Approval {
		a.noEffect("on_reject", "on a step that is not an approval")
	}
	if a.PassUnclear && a.Kind != Gate {
		a.noEffect("on_unclear", "on a step that is not a gate")
	}
}

func (a stepAdvisor) checkFailPosition() {
	if a.OnFailPosition == nil {
		return
	}
	switch target, pos := *a.OnFailPosition, a.Get("on_fail_position").Pos; {
	case a.Kind.Produces():
		a.noEffect("on_fail_position", "on a step that is not a gate or an approval")
	case target < 0 || target >= len(a.steps):
		a.hintRange(a.Problems.Warnf(pos, "repaired", "there is no step %d, so on_fail_position is read as unset", target))
	case target >= a.position:
		a.Problems.Warnf(pos, "reference", "step %d does not come before this one, so going there redoes no work", target).
			WithHint("steps are counted from 0, and this is step %d", a.position)
	}
}

func (a stepAdvisor) hintRange(d *diag.Diagnostic) {
	d.WithHint("steps are counted from 0, so the last is %d", len(a.steps)-1)
}

func (a stepAdvisor) checkSources() {
	chunks := sourceChunks(a.ContextSources)
	switch {
	case a.ContextMode == Selected && len(chunks) == 0:
		a.Problems.Warnf(a.Get("context_mode").Pos, "ignored", "context_mode: selected hands on nothing without context_sources").
			WithHint(`list the positions, as in context_sources: "0,2"`)
	case a.ContextMode != Selected && len(chunks) > 0:
		a.noEffect("context_sources", "without context_mode: selected")
		return
	}
	for _, chunk := range chunks {
		pos := func() diag.Pos { return a.Get("context_sources").Find(chunk) }
		switch source, ok := parsePosition(chunk); {
		case !ok:
			a.Problems.Warnf(pos(), "repaired", "%q is not a position, and is dropped", chunk).WithHint("write positions counted from 0, with commas between them")
		case source >= len(a.steps):
			a.hintRange(a.Problems.Warnf(pos(), "repaired", "there is no step %s, so it is dropped", chunk))
		case source == a.position:
			a.Problems.Warnf(pos(), "repaired", "step %d is this step, so it is dropped", source).WithHint("steps are counted from 0")
		case a.steps[source].Kind == Gate || a.steps[source].Kind == Approval:
			a.Problems.Warnf(pos(), "repaired", "step %d only judges, and hands nothing on, so it is dropped", source).
				WithHint("name the step that did the work; {{step.%d.output}} gives the reason or the note", source)
		default:
			a.checkOrder(pos, source)
		}
	}
}

// checkOrder warns of a step that cannot have run when this one starts.
func (a stepAdvisor) checkOrder(pos func() diag.Pos, source int) {
	if source >= a.position && source > a.lastReview {
		a.Problems.Warnf(pos(), "reference", "step %d has no output yet when this step starts", source).
			WithHint("steps are counted from 0, and this is step %d", a.position)
	}
}

func (a stepAdvisor) checkServers(agents []Agent) {
	switch {
	case len(Servers(keyed.Or(a.MCPServers, ""))) == 0:
	case a.Kind == Approval:
		a.noEffect("mcp_servers", "on an approval")
	case a.Agent != nil && !keyed.Or(a.UseMCP, agents[*a.Agent].UseMCP):
		a.noEffect("mcp_servers", "while use_mcp is false").WithHint("set use_mcp: true on the step")
	}
}

var nearPlaceholder = regexp.MustCompile(`(?i)^(runs?|steps?|state|inputs?)\.`)

func (a stepAdvisor) checkPlaceholders() {
	for _, expr := range slices.Compact(slices.Sorted(slices.Values(placeholders(a.Instructions)))) {
		pos := func() diag.Pos { return a.Get("instructions").Find(expr) }
		switch source, isStep := stepRef(expr); {
		case isStep && source >= len(a.steps):
			a.hintRange(a.Problems.Warnf(pos(), "reference", "{{%s}} names a step that does not exist", expr))
		case isStep:
			a.checkOrder(pos, source)
		case a.Kind == Approval && strings.HasPrefix(expr, "state."):
			a.Problems.Warnf(pos(), "ignored", "{{%s}} stays as it is in an approval", expr).WithHint("have an earlier step report the value")
		case !isPlaceholderExpr(expr) && nearPlaceholder.MatchString(expr):
			a.Problems.Warnf(pos(), "reference", "{{%s}} is not a placeholder, and stays as it is", expr).
				WithHint("the placeholders are {{run.input}}, {{step.N.output}} and {{state.KEY}}")
		}
	}
}

func isPlaceholderExpr(expr string) bool {
	_, isStep := stepRef(expr)
	key, isState := strings.CutPrefix(expr, "state.")
	return isStep || isState && key != "" || expr == "run.input"
}
