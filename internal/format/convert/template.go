package convert

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/value"
)

// A template is text and actions.
type template []piece

// A piece has one of the three. A variable is the name of one in Baton's environment.
type piece struct{ text, action, variable string }

func action(pipeline string) template { return template{{action: pipeline}} }

func (t template) node() *node {
	var written, pending strings.Builder
	for _, p := range t {
		if pending.WriteString(p.text); p.action+p.variable == "" {
			continue
		}
		next := "{{" + p.action + "}}"
		if p.variable != "" {
			next = "${" + p.variable + "}"
		}
		before := strings.TrimRight(pending.String(), next[:1])
		if before != pending.String() {
			before = strings.TrimRight(before, "{")
		}
		if joins := pending.String()[len(before):]; joins != "" { // {{{ and $${ mean something else
			next = "{{" + quote(joins) + "}}" + next
		}
		written.WriteString(escape(before) + next)
		pending.Reset()
	}
	return text(written.String() + escape(pending.String()))
}

func escape(s string) string {
	pieces := strings.Split(s, "{{")
	for i := range pieces {
		pieces[i] = escapeVariables(pieces[i])
	}
	return strings.Join(pieces, `{{"{{"}}`)
}

func escapeVariables(s string) string { return strings.ReplaceAll(s, "${", "$${") }

func quote(s string) string { return escapeVariables(strconv.Quote(s)) }

var fieldName = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*(-[\pL\p{Nd}_]+)*$`)

// plain counts the keys at the start of a path that can be written with dots.
func (p path) plain() int {
	n := 1
	for n < len(p.keys) && fieldName.MatchString(p.keys[n]) {
		n++
	}
	return n
}

// keepsType reports whether a path can be a plain reference, since any other template gives text.
func (p path) keepsType() bool { return !p.vacant && p.plain() == len(p.keys) }

func (p path) pipeline() string {
	dotted := strings.Join(p.keys[:p.plain()], ".")
	if !strings.HasPrefix(dotted, "$") {
		dotted = "." + dotted
	}
	if p.vacant { // only so can a step that has no outputs be read
		dotted = `default "" ` + dotted
	}
	if p.plain() == len(p.keys) {
		return dotted
	}
	words := []string{"index", bracket(dotted)}
	for _, key := range p.keys[p.plain():] {
		if n, err := strconv.Atoi(key); err != nil || strconv.Itoa(n) != key {
			key = quote(key)
		}
		words = append(words, key)
	}
	return strings.Join(words, " ")
}

func (p path) operand() string { return bracket(p.pipeline()) }

func bracket(pipeline string) string {
	if strings.Contains(pipeline, " ") {
		return "(" + pipeline + ")"
	}
	return pipeline
}

// prompt writes a prompt, or an argument of a gate.
func (f *flow) prompt(parts expr.Text) (t template) {
	for _, part := range parts {
		switch part := part.(type) {
		case expr.Tag:
			found := f.term(part.Ref)
			if isAbsent(found) {
				found = literal{part.Ref.Source}
			} else if !isSure(found) {
				f.differs("a tag whose value is missing prints nothing, where the source leaves the tag in the prompt")
			}
			t = append(t, f.print(found)...)
		case expr.Section:
			t = append(t, f.section(part)...)
		default:
			t = append(t, f.print(f.term(part))...)
		}
	}
	return t
}

func (f *flow) section(s expr.Section) template {
	var test string
	switch subject := f.subject(s.Ref).(type) {
	case literal:
		if expr.Holds(expr.Literal{Value: subject.value}, nil) == s.Inverted {
			return nil
		}
		return f.prompt(s.Body)
	case formula:
		test = f.calculate(subject)
	case path:
		if test = subject.pipeline(); subject.kind() == value.List || subject.kind() == value.Map {
			test = "ne (json " + subject.operand() + `) "null"`
		} else if subject.kind() == value.Any && !subject.vacant {
			f.differs("%s has no known type, and a template takes an empty list or map as false", s.Ref.Source)
		}
	}
	if s.Inverted {
		test = "not " + bracket(test)
	}
	return slices.Concat(action("if "+test), f.prompt(s.Body), action("end"))
}

// print writes a term as text: a string as it is, null as nothing, and all else as JSON.
func (f *flow) print(t term) template {
	switch t := t.(type) {
	case absent:
		return nil
	case filled:
		return t.template
	case literal:
		return template{{text: value.Text(t.value)}}
	case path:
		return action(t.pipeline())
	case formula:
		return action(f.calculate(t))
	}
	return f.json(t)
}

func (f *flow) json(t term) template {
	switch t := t.(type) {
	case literal:
		return template{{text: value.JSON(t.value)}}
	case path:
		return action("json " + t.operand())
	case input:
		return f.inputJSON(t)
	case formula:
		if t.isUntyped() {
			return action("json " + bracket(f.calculate(t)))
		}
		return action(f.calculate(t))
	case filled:
		f.refuse("a template cannot write the outcome of a filter as JSON")
	case unsayable:
		f.refuse("%s", t.why)
	case reply:
		if t.command {
			f.differs("a command's whole JSON is passed on as it was printed, where the source sorts its keys and drops its white space")
			return action("trim " + t.field("stdout").operand())
		}
		return f.json(f.whole(t))
	case items:
		each := f.json(t.each(path{keys: []string{"$each"}, sure: true}))
		return slices.Concat(template{{text: "["}, {action: "range $i, $each := " + t.pipeline()}, {action: "if $i"}, {text: ","}, {action: "end"}}, each, action("end"), template{{text: "]"}})
	case list:
		parts := make([]template, len(t))
		for i, item := range t {
			parts[i] = f.json(item)
		}
		return enclose("[", parts, "]")
	case object:
		var parts []template
		for _, m := range slices.SortedFunc(slices.Values(f.members(t)), func(a, b member) int { return cmp.Compare(a.key, b.key) }) {
			parts = append(parts, append(template{{text: value.JSON(m.key) + ":"}}, f.json(m.term)...))
		}
		return enclose("{", parts, "}")
	}
	return template{{text: "null"}}
}

func enclose(opening string, parts []template, closing string) template {
	t := template{{text: opening}}
	for i, part := range parts {
		if i > 0 {
			t = append(t, piece{text: ","})
		}
		t = append(t, part...)
	}
	return append(t, piece{text: closing})
}

func (f *flow) calculate(t formula) string {
	if t.name == lengthKey && !t.of.vacant && t.of.kind() != value.List {
		f.differs("the length of %s is in bytes if that is text, where the source counts characters", t.of)
	}
	if t.isUntyped() {
		f.differs("if %s has no length, that is empty text or null, where in the source it is missing", t.of)
	} else if !t.of.sure {
		f.differs("what is worked out from %s is 0 or false if that is missing, and in the source is missing too", t.of)
	}
	return t.pipeline
}
