// Package directive reads the lines with which an agent steers a pipeline: that it
// is done, that it has a question, how far it has come, and what it has made.
//
// A directive starts a line, in any case, and a code fence does not hide it.
package directive

import (
	"regexp"
	"strconv"
	"strings"
)

// An Artifact is a titled piece of work.
type Artifact struct{ Title, Body string }

// A Message is what an agent's last message of a turn says.
type Message struct {
	Complete bool
	Summary  string
	// Question is empty if Complete.
	Question string
	// Progress is a percentage, and Label the words that came with it.
	Progress  *int
	Label     string
	Artifacts []Artifact
	// Output is the message without its directives. The bodies of artifacts stay
	// where they were. If that leaves nothing, it is the summary.
	Output string
	// Prose is Output without the bodies of Artifacts, for a hand-off that lists
	// those after it.
	Prose string
}

// Parse reads a message. Where a directive is repeated, the first counts.
func Parse(text string) Message {
	var m Message
	lines := classify(text)
	for _, l := range lines {
		m.note(l)
	}
	if m.Complete {
		m.Question = ""
	}
	m.Artifacts = liftArtifacts(lines)
	m.Output = render(lines, func(l line) bool { return l.kind == prose })
	m.Prose = render(lines, func(l line) bool { return l.kind == prose && !l.lifted })
	if m.Output == "" {
		m.Output, m.Prose = m.Summary, m.Summary
	}
	return m
}

func (m *Message) note(l line) {
	switch {
	case l.kind == complete && !m.Complete:
		m.Complete, m.Summary = true, l.value
	case l.kind == question && m.Question == "":
		m.Question = l.value
	case l.kind == progress && m.Progress == nil:
		m.Progress, m.Label = &l.percent, l.value
	}
}

type kind int

const (
	prose kind = iota
	complete
	question
	progress
	artifact
	terminator
)

type line struct {
	kind    kind
	text    string
	value   string // what follows a directive's colon; of progress, the label
	percent int
	// decorated is set for a directive behind Markdown marks.
	decorated bool
	// lifted is set for the body of an artifact that is stored.
	lifted bool
}

const (
	emphasis   = "*_`"
	decoration = `^([ \t>` + emphasis + `-]*)`
)

var (
	completeLine   = regexp.MustCompile(`(?i)` + decoration + `OBJECTIVE[_ ]COMPLETE\s*:(.*)`)
	questionLine   = regexp.MustCompile(`(?i)` + decoration + `NEED[_ ]INPUT\s*:(.*)`)
	progressLine   = regexp.MustCompile(`(?i)` + decoration + `PROGRESS\s*:\s*(\d{1,3})(?:\s*\|(.*)|[\s` + emphasis + `]*)$`)
	artifactLine   = regexp.MustCompile(`(?i)^\s*ARTIFACT\s*:(.*)`)
	terminatorLine = regexp.MustCompile(`(?i)^\s*(END[_ ]ARTIFACT|ARTIFACT[_ ]END|/ARTIFACT)\s*$`)
)

func splitLines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func classify(text string) []line {
	var lines []line
	for _, text := range splitLines(text) {
		lines = append(lines, classifyLine(text))
	}
	return lines
}

func classifyLine(text string) line {
	l := line{text: text}
	var before string
	if m := completeLine.FindStringSubmatch(text); m != nil && hasValue(m[2]) {
		l.kind, before, l.value = complete, m[1], unmark(m[1], m[2])
	} else if m := questionLine.FindStringSubmatch(text); m != nil && hasValue(m[2]) {
		l.kind, before, l.value = question, m[1], unmark(m[1], m[2])
	} else if m := progressLine.FindStringSubmatch(text); m != nil {
		percent, _ := strconv.Atoi(m[2]) // three digits at most
		l.kind, before, l.value, l.percent = progress, m[1], unmark(m[1], m[3]), min(percent, 100)
	} else if m := artifactLine.FindStringSubmatch(text); m != nil {
		l.kind, l.value = artifact, strings.TrimSpace(m[1])
	} else if terminatorLine.MatchString(text) {
		l.kind = terminator
	}
	l.decorated = !isBlank(before)
	return l
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

func hasValue(text string) bool {
	return strings.ContainsFunc(strings.Join(strings.Fields(text), ""), func(c rune) bool { return !strings.ContainsRune(emphasis, c) })
}

// unmark returns a directive's value without the emphasis around the keyword, the
// line or the whole value. Marks around a part of the value belong to it.
func unmark(before, value string) string {
	opened := before[len(strings.TrimRight(before, emphasis)):]
	rest := strings.TrimLeft(value, emphasis)
	closed := rest != value
	value = strings.TrimSpace(rest)
	if opened != "" && !closed {
		value = strings.TrimRight(value, opened)
	}
	rest = strings.TrimLeft(value, emphasis)
	if marks := value[:len(value)-len(rest)]; marks != "" {
		if inner := strings.TrimRight(rest, marks); !strings.ContainsAny(inner, marks) {
			value = inner
		}
	}
	return strings.TrimSpace(value)
}
