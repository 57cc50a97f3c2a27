package expr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/value"
)

// Condition reads the expression of a when or a while, and reports the first mistake
// in it. It gives nil for a nil node.
//
//	or      = and {"||" and}
//	and     = compare {"&&" compare}
//	compare = unary [("==" | "!=" | "<" | "<=" | ">" | ">=") unary]
//	unary   = "!" unary | "(" or ")" | reference | number | string | "true" | "false" | "null"
func Condition(n *yamldoc.Node, problems *diag.List) Value {
	if n == nil {
		return nil
	}
	if !n.Is(yamldoc.Scalar) || strings.TrimSpace(n.Text) == "" {
		problems.Errorf(n.Pos, rule, "a condition must be an expression, true or false").WithHint("for example: $input.count > 0")
		return Literal{false}
	}
	if v, ok := n.Literal(); ok {
		return Literal{v}
	}
	p := &parser{scalar: scalar{node: n, problems: problems}, rest: n.Text}
	v := p.or()
	if p.skipSpace(); p.rest != "" {
		p.unexpected("an operator")
	}
	if p.failed {
		return Literal{false}
	}
	return v
}

type parser struct {
	scalar
	rest   string
	depth  int
	failed bool
}

// fail reports a mistake and drops the rest, so that the parser unwinds without more.
func (p *parser) fail(culprit, message, hint string) {
	if !p.failed {
		p.errorf(culprit, "%s", message).WithHint("%s", hint)
	}
	p.failed, p.rest = true, ""
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace) }

// take consumes the first of the tokens that comes next, and returns it.
func (p *parser) take(tokens ...string) string {
	p.skipSpace()
	for _, token := range tokens {
		if rest, ok := strings.CutPrefix(p.rest, token); ok {
			p.rest = rest
			return token
		}
	}
	return ""
}

func (p *parser) or() Value  { return p.chain("||", p.and) }
func (p *parser) and() Value { return p.chain("&&", p.compare) }

func (p *parser) chain(op string, operand func() Value) Value {
	v := operand()
	for p.take(op) != "" {
		v = Binary{op, v, operand()}
	}
	return v
}

var comparisons = []string{"==", "!=", "<=", ">=", "<", ">"}

func (p *parser) compare() Value {
	v := p.unary()
	op := p.take(comparisons...)
	if op == "" {
		return v
	}
	if strings.HasPrefix(p.rest, "=") {
		p.fail(op+"=", "there is no operator "+op+"=", "write "+op+", which never converts types")
	}
	v = Binary{op, v, p.unary()}
	if again := p.take(comparisons...); again != "" {
		p.fail(again, "comparisons cannot be chained", "join two comparisons with &&")
	}
	return v
}

func (p *parser) unary() Value {
	opener := p.take("!", "(")
	if opener == "" {
		return p.operand()
	}
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.fail("", fmt.Sprintf("the condition has more than %d levels of nesting", maxDepth), "")
		return nil
	}
	if opener == "!" {
		return Not{p.unary()}
	}
	v := p.or()
	if p.take(")") == "" {
		p.unexpected("a closing bracket")
	}
	return v
}

var keywords = map[string]any{"true": true, "false": false, "null": nil}

func (p *parser) operand() Value {
	if quote := p.take(`"`, "'"); quote != "" {
		return p.quoted(quote[0])
	}
	if ref, rest := p.cutRef(p.rest); ref != nil {
		p.rest = rest
		return ref
	}
	word := p.rest[:span(p.rest, inOperand)]
	v, known := keywords[word]
	if value.IsNumber(word) {
		v = json.Number(word)
	} else if !known {
		p.unexpected("a value")
		return nil
	}
	p.rest = p.rest[len(word):]
	return Literal{v}
}

func inOperand(r rune) bool { return inKey(r) || strings.ContainsRune("$.+", r) }

var escapes = map[byte]byte{'\\': '\\', '"': '"', '\'': '\'', 'n': '\n', 'r': '\r', 't': '\t'}

// quoted reads a string from after its opening quote. A backslash that begins no
// escape stands for itself.
func (p *parser) quoted(quote byte) Value {
	var text []byte
	for i := 0; i < len(p.rest); i++ {
		c := p.rest[i]
		if c == quote {
			p.rest = p.rest[i+1:]
			return Literal{string(text)}
		}
		if c == '\\' && i+1 < len(p.rest) && escapes[p.rest[i+1]] != 0 {
			i++
			c = escapes[p.rest[i]]
		}
		text = append(text, c)
	}
	p.fail(string(quote)+p.rest, "the string is never closed", "end it with "+string(quote))
	return nil
}

// borrowed has the fixes for what other languages would write.
var borrowed = map[string]string{
	"=": "compare with ==", "&": "write &&", "and": "write &&", "|": "write ||", "or": "write ||", "not": "write !",
	"[": "an index or a key follows a dot: $input.list.0", "(": noSums, "+": noSums, "-": noSums, "*": noSums, "/": noSums, "%": noSums,
}

const noSums = "a condition has no calls or arithmetic; work the value out in a step"

func (p *parser) unexpected(wanted string) {
	if p.rest == "" {
		p.fail("", "the condition ends where it needs "+wanted, "")
		return
	}
	word := cmp.Or(p.rest[:span(p.rest, inOperand)], fmt.Sprintf("%.1s", p.rest))
	hint := cmp.Or(borrowed[word], meant(p.rest))
	if hint == "" && word[0] == '$' {
		hint = diag.Suggestion(word, roots)
	} else if hint == "" && wanted == "a value" && span(word, unicode.IsLetter) > 0 {
		hint = "a reference starts with $, and text needs quotes"
	}
	p.fail(word, fmt.Sprintf("the condition has %q where it needs %s", word, wanted), hint)
}
