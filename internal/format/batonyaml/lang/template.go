package lang

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A Template is Go's text/template over a scope. Unlike Go's, it prints a
// missing value as nothing, a list or map as JSON, and a number as written.
type Template struct {
	literal *string // set if there is no action
	sole    *Ref    // set if the template is exactly one plain reference
	refs    []*Ref
	limit   program.Limit
	tmpl    func() (*template.Template, error)
}

const mainTree = "template"

// NewTemplate compiles a template whose text may grow to limit bytes.
func NewTemplate(source string, env Env, limit program.Limit) (*Template, error) {
	if !strings.Contains(source, "{{") {
		return &Template{literal: new(env.Expand(source))}, nil
	}
	trees := map[string]*parse.Tree{}
	parser := parse.New(mainTree)
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(hideDashes(source), "", "", trees); err != nil {
		return nil, syntaxError(source, err)
	}
	t := &Template{limit: limit}
	rewrite := &rewriter{template: t, env: env, defined: trees}
	for name, tree := range trees {
		rewrite.list(tree.Root, name == mainTree, name == mainTree)
	}
	if rewrite.err != nil {
		return nil, rewrite.err
	}
	trimmed := strings.TrimSpace(source)
	if len(t.refs) == 1 && bracedRef.FindString(trimmed) == trimmed {
		t.sole = t.refs[0]
	}
	if t.sole != nil && trimmed == source {
		return t, nil
	}
	t.tmpl = sync.OnceValues(func() (*template.Template, error) {
		tmpl := template.New(mainTree).Funcs(funcs).Funcs(plumbing)
		for name, tree := range trees {
			if _, err := tmpl.AddParseTree(name, tree); err != nil {
				return nil, err
			}
		}
		return tmpl, nil
	})
	return t, nil
}

// Literal returns the template's text if it has no action.
func (t *Template) Literal() (string, bool) {
	if t.literal == nil {
		return "", false
	}
	return *t.literal, true
}

// Sole returns the reference that is the whole template, or nil.
func (t *Template) Sole() *Ref { return t.sole }

// Text renders the template.
func (t *Template) Text(s program.Scope) (string, error) {
	text, _, err := t.render(s)
	return text, err
}

// Value renders the template, but a sole reference keeps its type.
func (t *Template) Value(s program.Scope) (any, error) {
	if t.sole != nil {
		return t.sole.Read(s), nil
	}
	return t.Text(s)
}

// List is like Value, but text that is a list in JSON is that list. That is what
// an action prints when it gives one.
func (t *Template) List(s program.Scope) (any, error) {
	if t.sole != nil {
		return t.Value(s)
	}
	text, printedData, err := t.render(s)
	if err != nil {
		return nil, err
	}
	if list, err := value.Parse(text); err == nil && value.TypeOf(list) == value.List {
		return list, nil
	}
	if printedData {
		return nil, errors.New("a list or a map is printed into this text, which is not one list")
	}
	return text, nil
}

func (t *Template) render(s program.Scope) (text string, printedData bool, err error) {
	switch {
	case t.literal != nil:
		return *t.literal, false, nil
	case t.tmpl == nil:
		return value.Text(t.sole.Read(s)), false, nil
	}
	tmpl, err := t.tmpl()
	if err != nil {
		return "", false, err
	}
	r := &rendering{template: t, scope: s}
	if err := tmpl.Execute(r, r); err != nil {
		return "", false, errors.New("template: " + execPrefix.ReplaceAllString(err.Error(), ""))
	}
	return strings.ToValidUTF8(r.text.String(), "\uFFFD"), r.printedData, nil
}

// execPrefix is a position in the rewritten tree, which would only mislead.
var execPrefix = regexp.MustCompile(`(?s)^template: .*?>: (error calling )?`)

// A rendering is one execution: the template's dot, and its output.
type rendering struct {
	template    *Template
	scope       program.Scope
	text        strings.Builder
	printedData bool // a list or a map
}

func (r *rendering) Write(p []byte) (int, error) {
	if r.text.Len()+len(p) > r.template.limit.Max {
		return 0, fmt.Errorf("its text in bytes is over %s", r.template.limit)
	}
	return r.text.Write(p)
}

// Go's templates allow no "-" in a field name, though step ids often have one.
// While Go parses, a letter that nobody types stands in for it.
const dash = "\u02c9"

var fieldOrString = regexp.MustCompile(stringPattern + `|\.[\pL_][\pL\pN_]*(?:-[\pL\pN_]+)+`)

func hideDashes(source string) string {
	if !strings.Contains(source, "-") {
		return source
	}
	var hidden strings.Builder
	for _, piece := range Pieces(source) {
		if piece.IsAction {
			piece.Text = fieldOrString.ReplaceAllStringFunc(piece.Text, func(token string) string {
				if token[0] != '.' {
					return token
				}
				return strings.ReplaceAll(token, "-", dash)
			})
		}
		hidden.WriteString(piece.Text)
	}
	return hidden.String()
}

func showDashes(text string) string { return strings.ReplaceAll(text, dash, "-") }

var parsePrefix = regexp.MustCompile(`^template: \w+:\d+: `)

func syntaxError(source string, err error) *Error {
	e := &Error{Message: "template: " + showDashes(parsePrefix.ReplaceAllString(err.Error(), "")), Near: "{{"}
	switch says := func(text string) bool { return strings.Contains(e.Message, text) }; {
	case says("unexpected EOF"):
		e.Message = "template: an {{if}}, {{range}} or {{with}} has no {{end}}"
	case says("unclosed action"):
		e.Hint = `close it with "}}"; to write two braces, use {{"{{"}}`
	case says("'['"), says(`unexpected ".`):
		e.Hint = "read an item of a list with {{index .list 0}}"
	case says("character constant"):
		e.Hint = "in a template, text takes double quotes"
	case says(`unexpected "="`), says(`unexpected ">"`), says(`unexpected "<"`), says(`unexpected "!"`):
		e.Hint = "a template compares with eq, ne, lt and gt, as in {{if eq .a 1}}"
	}
	// Go gives only a line, so find the action that fails alone in the same way.
	for _, piece := range Pieces(source) {
		if !piece.IsAction {
			continue
		}
		parser := parse.New(mainTree)
		parser.Mode = parse.SkipFuncCheck
		_, alone := parser.Parse(hideDashes(piece.Text), "", "", map[string]*parse.Tree{})
		if alone != nil && strings.HasSuffix(err.Error(), parsePrefix.ReplaceAllString(alone.Error(), "")) {
			e.Near, _, _ = strings.Cut(piece.Text, "\n")
			break
		}
	}
	return e
}
