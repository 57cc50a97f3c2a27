package cli

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/journal"
)

// event returns an event as one entry of a log or of the progress.
func (s *screen) event(e app.Event) string {
	subject, what, _ := strings.Cut(e.Type, "_")
	mark, tone, text := "•", cyan, e.Text
	switch {
	case e.Type == "stdout", e.Type == "stderr", e.Type == "reply":
		prefix := s.paint(dim, string(e.Path)+" |") + " "
		return "  " + prefix + indented(e.Text, "  "+prefix)
	case subject == "workflow" && what != "choice":
		text = strings.TrimSuffix("run "+what+": "+e.Text, ": ")
	case what == "started":
		if mark, tone = "▸", dim; e.Attempt > 1 {
			text = fmt.Sprintf("attempt %d", e.Attempt)
		}
	case what == "completed":
		return s.paint(green, "✓") + " " + string(e.Path) + " " + s.paint(dim, roughly(e.Took))
	case what == "kept":
		mark, tone, text = "✓", green, "kept from the earlier run"
	case e.Type == journal.Warning:
		mark, tone = "!", yellow
	case what == "skipped" && e.Text == "":
		return s.paint(dim, "- "+string(e.Path)+" skipped")
	case what == "skipped":
		return s.paint(dim, "- "+string(e.Path)+" skipped: "+indented(e.Text, "    ")+" is false")
	case what == "failed":
		mark, tone = "✗", red
	case what == "cancelled", what == "stopped":
		mark, tone = "■", yellow
	case what == "retrying":
		mark, tone, text = "↻", yellow, fmt.Sprintf("attempt %d: %s", e.Attempt, e.Text)
	case what == "wait":
		mark, tone, text = "…", yellow, waitWords[subject]+e.Text
	case e.Type == "model_call":
		text = fmt.Sprintf("model call (%s): %s", e.Text, consumed(e.Usage))
	case e.Type == "tool_call":
		text = clipped(e.Text, 200)
	case e.Type == "schema_fallback":
		text = "the schema goes in the prompt: " + e.Text
	case e.Type != "log" && what == "":
		text = strings.TrimSuffix(strings.TrimSuffix(e.Type+" by "+e.Who, " by ")+": "+e.Text, ": ")
	}
	return s.paint(tone, mark) + " " + strings.TrimSpace(string(e.Path)+" "+indented(text, "    "))
}

// waitWords go before the prompt of each kind of wait.
var waitWords = map[string]string{
	journal.ForApproval: "needs approval: ", journal.ForPermission: "needs permission: ", journal.ForInput: "needs input: ",
	journal.ForEvent: "awaits the event ", journal.ForTimer: "sleeps ", journal.ForQuota: "waits for a quota: ",
	journal.ForSetup: "is blocked: ", journal.ForBudget: "is parked: ",
}

func consumed(u app.Usage) string {
	text := fmt.Sprintf("%d tokens in, %d out, ", u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens, u.OutputTokens)
	switch {
	case u.Cost != nil:
		return text + journal.Dollars(*u.Cost).String()
	case u.KnownCost > 0:
		return text + fmt.Sprintf("%s and %d tokens of unknown price", journal.Dollars(u.KnownCost), u.UnpricedTokens)
	}
	return text + "price unknown"
}
