// Package diag describes problems in workflow files, for every format.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A File is a source file, kept so that a diagnostic can quote it.
type File struct {
	Name  string
	Lines []string
}

// NewFile returns the file of that name and text.
func NewFile(name, text string) *File {
	return &File{Name: name, Lines: strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")}
}

// Line returns line n, counted from 1, or "" if there is none.
func (f *File) Line(n int) string {
	if n < 1 || n > len(f.Lines) {
		return ""
	}
	return f.Lines[n-1]
}

// A Pos is a stretch of one line. Line and Column count from 1, and Column and
// Width count characters, not bytes.
type Pos struct {
	File                *File
	Line, Column, Width int
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File.Name, p.Line, p.Column) }

// A Severity says whether a problem stops a file from loading.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Diagnostic is one problem, and the likely fix.
type Diagnostic struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Rule     string   `json:"rule"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint,omitempty"`
	Excerpt  string   `json:"excerpt"`
	Width    int      `json:"width"`
}

// WithHint sets the likely fix.
func (d *Diagnostic) WithHint(format string, args ...any) {
	d.Hint = fmt.Sprintf(format, args...)
}

// Suggest sets the hint to the choice nearest to got, or else lists the choices.
func (d *Diagnostic) Suggest(got string, choices []string) {
	d.Hint = Suggestion(got, choices)
}

func (d *Diagnostic) String() string {
	return fmt.Sprintf("%s:%d:%d: %s: %s [%s]", d.File, d.Line, d.Column, d.Severity, d.Message, d.Rule)
}

// A List collects diagnostics. As an error, it stands for all of them.
type List []*Diagnostic

// Errorf adds an error.
func (l *List) Errorf(pos Pos, rule, format string, args ...any) *Diagnostic {
	d := &Diagnostic{
		File: pos.File.Name, Line: pos.Line, Column: pos.Column, Width: max(pos.Width, 1),
		Severity: Error, Rule: rule, Message: fmt.Sprintf(format, args...), Excerpt: pos.File.Line(pos.Line),
	}
	*l = append(*l, d)
	return d
}

// Warnf adds a warning.
func (l *List) Warnf(pos Pos, rule, format string, args ...any) *Diagnostic {
	d := l.Errorf(pos, rule, format, args...)
	d.Severity = Warning
	return d
}

// Errors counts the diagnostics that are errors.
func (l List) Errors() int {
	n := 0
	for _, d := range l {
		if d.Severity == Error {
			n++
		}
	}
	return n
}

// Sorted returns the list in reading order. A mistake inside an anchor is found
// once for each use, so repeats are dropped.
func (l List) Sorted() List {
	sorted := slices.SortedStableFunc(slices.Values(l), func(a, b *Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(sorted, func(a, b *Diagnostic) bool { return a.String() == b.String() })
}

// Masked returns a copy, never nil, whose texts have been through mask.
func (l List) Masked(mask func(string) string) List {
	masked := make(List, len(l))
	for i, original := range l {
		d := *original
		d.File, d.Message, d.Hint, d.Excerpt = mask(d.File), mask(d.Message), mask(d.Hint), mask(d.Excerpt)
		masked[i] = &d
	}
	return masked
}

func (l List) Error() string {
	lines := make([]string, len(l))
	for i, d := range l {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}
