package pipeline

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// Write returns a document as YAML that [Parse] reads back unchanged. Defaults are
// written out, and what is unset is left out.
func Write(doc *Document, exportedAt time.Time) []byte {
	kind := workflowDocument
	if doc.Workflow == nil {
		kind = agentDocument
	}
	root := yamlMap(yamlFields{
		{"format", yamlLiteral(formatVersion)},
		{"kind", yamlText(kind)},
		{"exported_by", yamlText("baton")},
		{"exported_at", yamlText(exportedAt.UTC().Format(time.RFC3339))},
		{"agents", yamlList(doc.Agents, writeAgent)},
		{"workflow", ifSet(doc.Workflow, writeWorkflow)},
	})
	text, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	if err != nil {
		panic(err) // the tree holds only maps, lists and valid UTF-8
	}
	return text
}

func writeAgent(a Agent) *yaml.Node {
	return yamlMap(yamlFields{
		{"export_id", unlessZero(a.ExportID, yamlText)},
		{"title", yamlText(a.Title)},
		{"task", yamlText(a.Task)},
		{"model", unlessZero(a.Model, yamlText)},
		{"role", ifSet(a.Role, writeRole)},
		{"use_mcp", yamlLiteral(a.UseMCP)},
		{"use_skills", yamlLiteral(a.UseSkills)},
		{"use_memory", yamlLiteral(a.UseMemory)},
		{"autonomy_enabled", yamlLiteral(a.Autonomy)},
		{"max_steps", yamlLiteral(a.MaxSteps)},
		{"max_retries", yamlLiteral(a.MaxRetries)},
		{"token_budget", unlessZero(a.TokenBudget, yamlLiteral)},
		{"approval_policy", unlessZero(a.ApprovalPolicy, yamlText)},
		{"inline", yamlLiteral(a.Inline)},
		{"schedule", ifSet(a.Schedule, writeSchedule)},
	})
}

func writeWorkflow(w Workflow) *yaml.Node {
	var more *yaml.Node // Precursor has no such key
	if len(w.MoreSchedules) > 0 {
		more = yamlList(w.MoreSchedules, writeSchedule)
	}
	return yamlMap(yamlFields{
		{"export_id", unlessZero(w.ExportID, yamlText)},
		{"name", yamlText(w.Name)},
		{"description", unlessZero(w.Description, yamlText)},
		{"icon", unlessZero(w.Icon, yamlText)},
		{"color", unlessZero(w.Color, yamlText)},
		{"clear_artifacts", yamlLiteral(w.ClearArtifacts)},
		{"max_loops", yamlLiteral(w.MaxLoops)},
		{"step_timeout_seconds", unlessZero(w.StepTimeoutSeconds, yamlLiteral)},
		{"approval_policy", unlessZero(w.ApprovalPolicy, yamlText)},
		{"role", ifSet(w.Role, writeRole)},
		{"schedule", ifSet(w.Schedule, writeSchedule)},
		{"more_schedules", more},
		{"steps", yamlList(w.Steps, writeStep)},
	})
}

func writeStep(s Step) *yaml.Node {
	var onUnclear *yaml.Node // Precursor has no such key, so its default is left out
	if s.PassUnclear {
		onUnclear = yamlText("pass")
	}
	return yamlMap(yamlFields{
		{"agent", ifSet(s.Agent, yamlLiteral)},
		{"name", unlessZero(s.Name, yamlText)},
		{"kind", yamlText(string(s.Kind))},
		{"instructions", unlessZero(s.Instructions, yamlText)},
		{"on_error", yamlText(s.OnError)},
		{"max_retries", yamlLiteral(s.MaxRetries)},
		{"on_fail_position", ifSet(s.OnFailPosition, yamlLiteral)},
		{"on_reject", yamlText(s.OnReject)},
		{"on_unclear", onUnclear},
		{"context_mode", yamlText(s.ContextMode)},
		{"context_sources", unlessZero(s.ContextSources, yamlText)},
		{"use_mcp", ifSet(s.UseMCP, yamlLiteral)},
		{"use_skills", ifSet(s.UseSkills, yamlLiteral)},
		{"use_memory", ifSet(s.UseMemory, yamlLiteral)},
		{"mcp_servers", ifSet(s.MCPServers, yamlText)},
	})
}

func writeRole(r Role) *yaml.Node {
	return yamlMap(yamlFields{{"name", yamlText(r.Name)}, {"system_prompt", yamlText(r.SystemPrompt)}})
}

func writeSchedule(s Schedule) *yaml.Node {
	return yamlMap(yamlFields{
		{"interval_seconds", ifSet(s.IntervalSeconds, yamlLiteral)},
		{"run_at_minute", ifSet(s.RunAtMinute, yamlLiteral)},
		{"timezone", yamlText(s.Timezone)},
		{"days_of_week", yamlLiteral(s.DaysOfWeek)},
		{"clear_context", ifSet(s.ClearContext, yamlLiteral)},
	})
}

// yamlFields are the entries of a map. One with a nil value is left out.
type yamlFields []struct {
	key   string
	value *yaml.Node
}

func yamlMap(fields yamlFields) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, field := range fields {
		if field.value != nil {
			n.Content = append(n.Content, yamlText(field.key), field.value)
		}
	}
	return n
}

func yamlList[T any](items []T, write func(T) *yaml.Node) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		n.Content = append(n.Content, write(item))
	}
	return n
}

func ifSet[T any](value *T, write func(T) *yaml.Node) *yaml.Node {
	if value == nil {
		return nil
	}
	return write(*value)
}

func unlessZero[T comparable](value T, write func(T) *yaml.Node) *yaml.Node {
	if value == *new(T) {
		return nil
	}
	return write(value)
}

func yamlLiteral[T bool | int | int64](value T) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

var (
	startsAsWord = regexp.MustCompile(`^\pL`)
	// reservedWord is not text to YAML 1.1, which is what Precursor reads.
	reservedWord = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null)$`)
)

// yamlText picks the most readable style that keeps a text as it is. The library
// falls back to quotes for YAML's own punctuation, blanks that end a line, and emoji.
func yamlText(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.ToValidUTF8(text, "\uFFFD"), Style: yaml.DoubleQuotedStyle}
	unprintable := func(c rune) bool { return !unicode.IsPrint(c) }
	switch {
	case strings.Contains(text, "\n"):
		if fitsBlock(text) {
			n.Style = yaml.LiteralStyle
		}
	case startsAsWord.MatchString(text) && !reservedWord.MatchString(text) && !strings.ContainsFunc(text, unprintable):
		n.Style = 0
	}
	return n
}

// fitsBlock reports whether a text can be a block scalar, which has no escapes and
// takes its indentation from its first line.
func fitsBlock(text string) bool {
	needsEscape := func(c rune) bool { return !unicode.IsGraphic(c) && !strings.ContainsRune("\n\t\u200c\u200d", c) }
	return text == strings.TrimLeft(text, " \t\n") && !strings.ContainsFunc(text, needsEscape)
}
