package baton

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A DefinitionError lists the mistakes in a workflow.
type DefinitionError struct{ Problems []Problem }

// Error gives each problem on a line of its own.
func (e *DefinitionError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

func errorOf(problems []Problem) error {
	if len(problems) == 0 {
		return nil
	}
	return &DefinitionError{problems}
}

// A Problem is one mistake. The fields that do not apply to it are empty.
type Problem struct {
	// Workflow and Step are ids. Field is a path such as "Arms[0].When".
	Workflow, Step, Field string
	// Line is in the text of a manifest or, if it is set, in File.
	File string
	Line int

	Message string
}

func (p Problem) String() string {
	var parts []string
	add := func(format string, v any, present bool) {
		if present {
			parts = append(parts, fmt.Sprintf(format, v))
		}
	}
	add("workflow %s", p.Workflow, p.Workflow != "")
	add("%s", p.File, p.File != "")
	add("line %d", p.Line, p.Line != 0)
	add("step %s", p.Step, p.Step != "")
	add("%s", p.Field, p.Field != "")
	return strings.Join(append(parts, p.Message), ": ")
}

// wiringPrefix is how a message about what steps say of each other names its place.
var wiringPrefix = regexp.MustCompile(`^(step ".*?", [\w.]+|start|result): `)

func messageOf(d *diag.Diagnostic) string {
	if d.Hint == "" {
		return d.Message
	}
	return d.Message + "; " + d.Hint
}

func errorsIn(found diag.List) diag.List {
	return slices.DeleteFunc(found, func(f *diag.Diagnostic) bool { return f.Severity != diag.Error })
}

// explain turns what the compiler found, in the workflow or in any file, into problems.
func (w *Workflow) explain(found diag.List) (problems []Problem) {
	documents := w.documents()
	for _, f := range found {
		if d := documents[f.File]; d != nil {
			problems = append(problems, d.locate(d.parse(&diag.List{}), diag.List{f})...)
		} else {
			problems = append(problems, Problem{Workflow: w.ID(), File: f.File, Line: f.Line, Message: messageOf(f)})
		}
	}
	return problems
}

// locate names the step and the field of each diagnostic.
func (d *document) locate(head *yamldoc.Node, found diag.List) (problems []Problem) {
	if len(found) == 0 {
		return nil
	}
	index := outline{generated: d.generated, steps: stepsOf(head)}
	index.add(head, spot{})
	for _, f := range found.Sorted() {
		at := index.find(f.Line, f.Column)
		p := Problem{Workflow: cmp.Or(d.id, textOf(head.Get("id"))), Step: at.step, Field: at.field}
		p.Message = wiringPrefix.ReplaceAllString(messageOf(f), "")
		if !d.generated {
			p.Line = f.Line
		}
		problems = append(problems, p)
	}
	return problems
}

// An outline lists where each value of a manifest begins, in reading order.
type outline struct {
	generated bool
	steps     []*yamldoc.Node
	spots     []spot
}

type spot struct {
	pos               diag.Pos
	step, kind, field string
	// inData is set below a mapping or a schema, whose keys are the user's.
	inData bool
}

func (o *outline) add(n *yamldoc.Node, at spot) {
	if n == nil {
		return
	}
	if slices.Contains(o.steps, n) {
		at = spot{step: textOf(n.Get("id")), kind: textOf(n.Get("kind"))}
	}
	at.pos = n.Pos
	o.spots = append(o.spots, at)
	for i, item := range n.Items {
		inner := at
		inner.field = fmt.Sprintf("%s[%d]", at.field, i)
		o.add(item, inner)
	}
	for _, f := range n.Fields {
		inner, name := at, f.Key.Text
		if o.generated && !at.inData {
			name, inner.inData = goName(at, name), slices.Contains(dataKeys, name)
		}
		inner.field, inner.pos = strings.Trim(at.field+"."+name, "."), f.Key.Pos
		o.spots = append(o.spots, inner)
		o.add(f.Value, inner)
	}
}

// find returns the last spot that begins no later than a position.
func (o *outline) find(line, column int) (last spot) {
	order := func(a diag.Pos, line, column int) int {
		return cmp.Or(cmp.Compare(a.Line, line), cmp.Compare(a.Column, column))
	}
	for _, at := range o.spots {
		if order(at.pos, line, column) <= 0 && order(last.pos, at.pos.Line, at.pos.Column) < 0 {
			last = at
		}
	}
	return last
}

var dataKeys = []string{"inputs", "outputs", "outputSchema", "result", "inputsFiles", "outputsFiles"}

// goNames has the keys whose field is not simply the same words in camel case. An
// empty one is a level that only the manifest has.
var goNames = map[string]string{
	"id": "ID", "userId": "UserID", "outputs": "OutputSchema", "timeout_ms": "Timeout", "initial_ms": "Delay", "on": "Events",
	"cwd": "Dir", "timeoutMs": "Escalate", "inputsFiles": "InputFiles", "outputsFiles": "OutputFiles",
	"resume": "", "harness": "", "policy": "", "on_fail": "", "requires": "",
}

func goName(at spot, key string) string {
	switch name, known := goNames[key]; {
	case known:
		return name
	case key == "inputs" && at.kind == "":
		return "InputSchema"
	case key == "branches" && at.kind == "branch":
		return "Arms"
	case key == "branches":
		return "Forks"
	case key == "next" && strings.HasPrefix(at.field, "On"):
		return ""
	}
	var name strings.Builder
	for word := range strings.SplitSeq(key, "_") {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
