package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/value"
)

// The source never converts a type to compare it, and takes only false, null, 0 and ""
// as false. Baton YAML converts, and also takes "false", "0", [] and {} as false. Where
// a schema gives the type, a condition is written so that the two agree. Where none
// does, it is written plainly, and the values on which they differ are reported.

// A cond is a condition of Baton YAML.
type cond struct {
	text string
	// op is its outermost operator, if it has one.
	op string
	// opposite, if set, reads better than a ! before it.
	opposite *cond
}

func comparison(left, op, right string) cond {
	c := cond{text: left + " " + op + " " + right, op: op}
	if op == "==" {
		c.opposite = &cond{text: left + " != " + right, op: "!="}
	}
	return c
}

func fixed(holds bool) cond {
	return cond{text: fmt.Sprint(holds), opposite: &cond{text: fmt.Sprint(!holds)}}
}

func (c cond) not() cond {
	negated := cond{text: "!" + c.text}
	if c.opposite != nil {
		negated = *c.opposite
	} else if c.op != "" {
		negated.text = "!(" + c.text + ")"
	}
	negated.opposite = &c
	return negated
}

func joined(a cond, op string, b cond) cond {
	if neutral := fixed(op == "&&"); a.equals(neutral) {
		return b
	} else if b.equals(neutral) {
		return a
	}
	inner := func(c cond) string {
		if c.op == "||" && op == "&&" {
			return "(" + c.text + ")"
		}
		return c.text
	}
	return cond{text: inner(a) + " " + op + " " + inner(b), op: op}
}

func (c cond) equals(other cond) bool { return c.text == other.text }

func (c cond) node() *node { return text(c.text) }

// truthOf returns the truth of a condition that reads nothing.
func truthOf(v expr.Value) (holds, constant bool) {
	constant = len(expr.Refs(v)) == 0
	return constant && expr.Holds(v, nil), constant
}

// A tester writes conditions. What only a template can say goes into a set step before them.
type tester struct {
	*flow
	id     string
	values *node
}

// prelude returns that step, if there is need of one.
func (t *tester) prelude() []*node {
	if len(t.values.Content) == 0 {
		return nil
	}
	return []*node{put(entry("id", text(t.id)), "set", t.values)}
}

func (t *tester) hoist(name string, v template) string {
	name = unique(name, func(name string) bool { return lookup(t.values, name) != nil })
	put(t.values, name, v.node())
	return t.id + "." + name
}

func (t *tester) cond(v expr.Value) cond {
	if holds, constant := truthOf(v); constant {
		return fixed(holds)
	}
	defer t.pointAt(expr.Refs(v)[0].Pos)()
	switch v := v.(type) {
	case expr.Not:
		return t.cond(v.Value).not()
	case expr.Binary:
		switch v.Op {
		case "&&", "||":
			return joined(t.cond(v.Left), v.Op, t.cond(v.Right))
		case "!=":
			return t.compare(t.subject(v.Left), "==", t.subject(v.Right)).not()
		}
		return t.compare(t.subject(v.Left), v.Op, t.subject(v.Right))
	}
	return t.truth(t.subject(v))
}

// subject resolves what is tested to a literal, a path or a formula. A list or a map
// stands only for whether it is there.
func (f *flow) subject(v expr.Value) term {
	switch v.(type) {
	case expr.Binary, expr.Not:
		f.refuse("a condition of Baton YAML cannot compare the outcome of another")
	}
	return f.testable(f.term(v))
}

func (f *flow) testable(t term) term {
	switch t := t.(type) {
	case list:
		return literal{[]any{}}
	case filled:
		f.refuse("a condition cannot test the outcome of a filter")
	case literal, path, formula:
		return t
	case reply:
		if t.kind() == value.Any {
			f.differs("the whole JSON of %s has no known type, and is tested as if it were a map", t.path)
		}
		return path{keys: t.keys, schema: typed("object"), sure: t.sure}
	case items:
		return t.path
	case input:
		return t.path
	case object:
		if t.of == nil {
			return literal{map[string]any{}}
		}
		return path{keys: t.of.keys, schema: typed("object"), sure: t.of.sure}
	case unsayable:
		f.refuse("%s", t.why)
	}
	return literal{}
}

// side writes a path or a formula, and says what is known of it.
func (t *tester) side(subject term) (string, path) {
	if f, ok := subject.(formula); ok {
		return t.hoist(f.name, action(t.calculate(f))), path{keys: f.of.field(f.name).keys, schema: f.schema, sure: true}
	}
	p, _ := subject.(path)
	switch {
	case !lang.IsPath(p.String()) || slices.ContainsFunc(p.keys, func(key string) bool { return strings.Contains(key, ".") }):
		t.refuse("a condition of Baton YAML cannot name %s", p)
	case p.vacant:
		return "default(" + p.String() + `, "")`, p
	}
	return p.String(), p
}

func exists(name string) cond { return cond{text: "exists(" + name + ")"} }

// present makes a condition false where p is missing.
func present(name string, p path, c cond) cond {
	if p.sure {
		return c
	}
	return joined(exists(name), "&&", c)
}

func (t *tester) truth(subject term) cond {
	if l, ok := subject.(literal); ok {
		return fixed(expr.Holds(expr.Literal{Value: l.value}, nil))
	}
	name, p := t.side(subject)
	switch p.kind() {
	case value.String:
		return comparison(name, "==", `""`).not()
	case value.List, value.Map:
		return exists(name)
	case value.Any:
		t.unknown(p, `Baton YAML takes "false", "0", [] and {} as false`)
	default:
	}
	return cond{text: name}
}

func (t *tester) unknown(p path, difference string) {
	if !p.vacant {
		t.differs("%s has no known type, and %s", p, difference)
	}
}

var mirrored = map[string]string{"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}

func (t *tester) compare(left term, op string, right term) cond {
	a, leftIsFixed := left.(literal)
	b, rightIsFixed := right.(literal)
	switch {
	case leftIsFixed && rightIsFixed:
		return fixed(expr.Holds(expr.Binary{Op: op, Left: expr.Literal{Value: a.value}, Right: expr.Literal{Value: b.value}}, nil))
	case leftIsFixed:
		return t.against(right, mirrored[op], a.value)
	case rightIsFixed:
		return t.against(left, op, b.value)
	}
	first, p := t.side(left)
	second, q := t.side(right)
	if !strings.Contains(second, ".") { // a bare word on the right is only a word
		second = "{{." + second + "}}"
	}
	x, y := family(p.kind()), family(q.kind())
	switch {
	case op != "==" && (x == value.String || y == value.String):
		t.refuse("a condition of Baton YAML cannot put text in order")
	case op == "==" && (x == value.Map || y == value.Map):
		t.refuse("a condition of Baton YAML cannot compare whole maps")
	case p.vacant || q.vacant:
	case op != "==" && (x != value.Number || y != value.Number):
		t.differs("%s and %s are not known to be numbers, and Baton YAML puts text in order only as the numbers that it spells", p, q)
	case op == "==" && (x != y || x == value.Any || x == value.String && (!p.sure || !q.sure)):
		t.differs(`%s and %s are compared as text, so that 1 equals "1", and null equals ""`, p, q)
	}
	return comparison(first, op, second)
}

func family(kind value.Type) value.Type {
	if kind == value.Integer {
		return value.Number
	}
	return kind
}

// against compares with a constant.
func (t *tester) against(subject term, op string, constant any) cond {
	name, p := t.side(subject)
	kind, want := family(p.kind()), family(value.TypeOf(constant))
	switch {
	case constant == nil && op == "==":
		return comparison(name, op, "null")
	case constant == nil, kind != value.Any && kind != want, op != "==" && want == value.Boolean:
		return fixed(false)
	case want == value.Map:
		t.refuse("a condition of Baton YAML cannot compare whole maps")
	case want == value.String && op != "==":
		t.refuse("a condition of Baton YAML cannot put text in order")
	case want == value.String:
		return t.equalsText(name, p, value.Text(constant))
	case kind == value.Boolean && constant == true:
		return cond{text: name}
	case kind == value.Boolean:
		return present(name, p, cond{text: name}.not())
	case want == value.Boolean: // a bare true would match all that counts as true
		t.unknown(p, fmt.Sprintf("Baton YAML takes the text %q as equal to %[1]s", value.Text(constant)))
		return comparison(name, op, `"`+value.Text(constant)+`"`)
	case kind == value.Any:
		t.unknown(p, "Baton YAML takes text that spells a number as that number")
	}
	return comparison(name, op, value.Text(constant))
}

func (t *tester) equalsText(name string, p path, s string) cond {
	if _, notJSON := value.Parse(s); notJSON == nil && p.kind() == value.Any {
		t.unknown(p, fmt.Sprintf("Baton YAML takes %s as equal to the text %[1]q", s))
	}
	switch {
	case s == "":
		return present(name, p, comparison(name, "==", `""`))
	case strings.ContainsAny(s, "{\n") || strings.Contains(s, `"`) && strings.Contains(s, "'"): // quotes have no escapes
		return comparison(name, "==", t.hoist("text", template{{text: s}}))
	case strings.Contains(s, `"`):
		return comparison(name, "==", "'"+s+"'")
	}
	return comparison(name, "==", `"`+s+`"`)
}
