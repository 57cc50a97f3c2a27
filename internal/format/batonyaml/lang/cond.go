package lang

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// The grammar of a condition:
//
//	or      = and { "||" and }
//	and     = term { "&&" term }
//	term    = "!" term | "(" or ")" | operand [ op operand ]
//	operand = call | string | {{.path}} | word
//	call    = name "(" operand { "," operand } ")"
//
// What a bare word means depends on where it stands; see role.

const (
	mostGroups    = 32
	mostNegations = 64
)

type (
	test    func(program.Scope) bool
	operand func(program.Scope) any
)

// Cond compiles a condition. An empty one holds.
func Cond(source string, env Env) (*program.Cond, error) {
	p := &condParser{rest: source, env: env}
	holds := test(func(program.Scope) bool { return true })
	if p.skip(); p.rest != "" {
		holds = p.or()
	}
	if p.skip(); p.rest != "" {
		p.unexpected()
	}
	if p.err != nil {
		return nil, p.err
	}
	return &program.Cond{Source: strings.TrimSpace(source), Holds: holds}, nil
}

type condParser struct {
	rest      string
	env       Env
	groups    int
	negations int
	err       *Error
}

// fail keeps the first error, and drops the rest of the text so that parsing ends.
func (p *condParser) fail(near, hint, format string, args ...any) {
	if p.err == nil {
		p.err = &Error{Message: fmt.Sprintf(format, args...), Near: near, Hint: hint}
	}
	p.rest = ""
}

func (p *condParser) unexpected() {
	word := strings.Fields(p.rest)[0]
	if word[0] == '(' {
		p.fail(word, "a function comes first, as in contains(text, part)", `unexpected "(" in the condition`)
	}
	hints := map[string]string{"=": "compare with ==", "and": "write &&", "&": "write &&", "or": "write ||", "|": "write ||", "in": "write contains(list, item)"}
	p.fail(word, hints[word], "unexpected %q in the condition", word)
}

func (p *condParser) skip() { p.rest = strings.TrimSpace(p.rest) }

func (p *condParser) accept(token string) bool {
	p.skip()
	var ok bool
	p.rest, ok = strings.CutPrefix(p.rest, token)
	return ok
}

func (p *condParser) or() test {
	holds := p.and()
	for p.accept("||") {
		left, right := holds, p.and()
		holds = func(s program.Scope) bool { return left(s) || right(s) }
	}
	return holds
}

func (p *condParser) and() test {
	holds := p.term()
	for p.accept("&&") {
		left, right := holds, p.term()
		holds = func(s program.Scope) bool { return left(s) && right(s) }
	}
	return holds
}

func (p *condParser) term() test {
	if p.accept("!") {
		if p.negations++; p.negations > mostNegations {
			p.fail("!", "", "more than %d negations in a row", mostNegations)
		}
		inner := p.term()
		p.negations--
		return func(s program.Scope) bool { return !inner(s) }
	}
	if p.accept("(") {
		return p.group()
	}
	left := p.operand(asPath)
	for _, op := range []string{"==", "!=", ">=", "<=", ">", "<"} {
		if p.accept(op) {
			right := p.operand(asRight)
			if _, numeric := value.Compare(right.text, "0"); right.text != "" && !numeric && op[0] != '=' && op[0] != '!' {
				p.fail(right.text, "write a number, or a reference with a dot in it", "%s compares numbers, and %q is text", op, right.text)
			}
			return comparison(op, left, right)
		}
	}
	return func(s program.Scope) bool { return Truthy(left.value(s)) }
}

func (p *condParser) group() test {
	if p.groups++; p.groups > mostGroups {
		p.fail("(", "", "more than %d nested groups", mostGroups)
	}
	inner := p.or()
	p.groups--
	p.close("(")
	return inner
}

func (p *condParser) close(opened string) {
	switch {
	case p.accept(")"):
	case p.rest == "":
		p.fail(opened, "", `missing ")" in the condition`)
	default:
		p.unexpected()
	}
}

// A role says how a bare word is read.
type role int

const (
	asPath     role = iota // a reference
	asOptional             // a reference that may name nothing
	asNeedle               // a reference if there is one of that name, else itself
	asRight                // itself, unless it has a dot
)

// A side is an operand, and whether it was written as a literal.
type side struct {
	value   operand
	literal bool
	text    string // of a literal that is the same wherever the workflow runs
}

func constant(v any) side { return side{value: func(program.Scope) any { return v }, literal: true} }

func reference(ref *Ref) side { return side{value: func(s program.Scope) any { return ref.Read(s) }} }

var (
	callStart = regexp.MustCompile(`^(\w+)\(`)
	bracedRef = regexp.MustCompile(`\{\{-?\s*\.([^\s{}|()]+)\s*-?\}\}`)
	bareWord  = regexp.MustCompile(`^(?:\$\{[\w.]+\}|[^\s()!=<>&|,'"{}])+`)
	rightText = regexp.MustCompile(`^(?:[^)&|]|&[^&]|\|[^|])+`)
	keyword   = regexp.MustCompile(`\s(and|or|&|\|)\s|[=!<>]=|^[=<>]`)
)

func (p *condParser) operand(r role) side {
	p.skip()
	switch {
	case strings.HasPrefix(p.rest, "{{"):
		return p.braced(r)
	case strings.HasPrefix(p.rest, `"`), strings.HasPrefix(p.rest, "'"):
		return p.quoted(r)
	case callStart.MatchString(p.rest):
		return p.call()
	}
	word := bareWord.FindString(p.rest)
	if r == asRight {
		word = strings.TrimSpace(rightText.FindString(p.rest))
		if at := keyword.FindStringIndex(word); at != nil {
			p.rest = word[at[0]:]
			p.unexpected()
			return constant(nil)
		}
	}
	switch {
	case p.rest == "":
		p.fail("", "", "the condition ends where a value should be")
	case word == "":
		p.unexpected()
	case word == "not":
		p.fail(word, "write !", `unexpected "not" in the condition`)
	default:
		p.rest = p.rest[len(word):]
		return p.word(word, r)
	}
	return constant(nil)
}

func (p *condParser) braced(r role) side {
	action := Pieces(p.rest)[0].Text
	match := bracedRef.FindStringSubmatch(action)
	if match == nil || match[0] != action || !IsPath(match[1]) {
		p.fail(action, `write it as a condition, such as default(a, "x") == b`, "a condition takes only plain references between braces")
		return constant(nil)
	}
	p.rest = p.rest[len(action):]
	need := Required
	if r == asOptional {
		need = Optional
	}
	return reference(bind(p.env, strings.Split(match[1], "."), "."+match[1], need))
}

func (p *condParser) quoted(r role) side {
	text, rest, closed := strings.Cut(p.rest[1:], p.rest[:1])
	if !closed {
		p.fail(p.rest, "", "a quote is not closed in the condition")
		return constant(nil)
	}
	p.rest = rest
	return p.text(text, r)
}

// text is a literal, in which references may stand.
func (p *condParser) text(text string, r role) side {
	if !bracedRef.MatchString(text) {
		literal := constant(p.env.Expand(text))
		if !strings.Contains(text, "${") {
			literal.text = text
		}
		return literal
	}
	rest := p.rest
	var parts []operand
	for _, piece := range Pieces(text) {
		if p.rest = piece.Text; piece.IsAction {
			parts = append(parts, p.braced(r).value)
		} else {
			parts = append(parts, constant(p.env.Expand(piece.Text)).value)
		}
	}
	if p.rest = rest; p.err != nil {
		p.rest = ""
	}
	return side{value: concatenation(parts), literal: true}
}

func (p *condParser) word(word string, r role) side {
	if v, ok := wordLiteral(word); ok {
		return constant(v)
	}
	path := strings.TrimPrefix(word, ".")
	dotted := strings.Contains(word, ".")
	switch {
	case strings.Contains(word, "${"):
		return side{value: p.text(word, r).value}
	case !IsPath(path) && r == asPath:
		hint := "put quotes around text"
		if strings.Contains(word, "[") {
			hint = "read an item of a list as list.0"
		} else if word == "$" {
			hint = "write the condition bare, with no ${{ }} around it"
		}
		p.fail(word, hint, "%q is not a reference", word)
		return constant(nil)
	case r == asRight && (word == "item" || word == "index"):
		bind(p.env, []string{word}, word, JustWord)
		return constant(word)
	case !IsPath(path), r == asRight && !dotted:
		return p.text(word, r)
	}
	need := Required
	if r == asOptional {
		need = Optional
	} else if r == asNeedle && !dotted {
		need = OrWord
	}
	ref := bind(p.env, strings.Split(path, "."), word, need)
	if ref.MayBeText = r == asRight || r == asNeedle; need == OrWord {
		return side{value: func(s program.Scope) any { return firstPresent(ref.Read(s), word) }}
	}
	return reference(ref)
}

func (p *condParser) call() side {
	name := callStart.FindStringSubmatch(p.rest)[1]
	fn, ok := condFuncs[name]
	if !ok {
		p.fail(name, suggestFunc(name, condFuncs), "unknown function %q", name)
		return constant(nil)
	}
	if p.groups++; p.groups > mostGroups {
		p.fail(name, "", "more than %d nested groups", mostGroups)
		return constant(nil)
	}
	p.rest = p.rest[len(name)+1:]
	args := []operand{p.operand(fn.first).value}
	for p.accept(",") {
		args = append(args, p.operand(fn.others).value)
	}
	p.groups--
	p.close(name)
	if fn.arity != 0 && len(args) != fn.arity {
		p.fail(name, "", "%s takes %s", name, arguments[fn.arity])
	}
	return side{value: func(s program.Scope) any {
		values := make([]any, len(args))
		for i, arg := range args {
			values[i] = arg(s)
		}
		return fn.apply(values)
	}}
}
