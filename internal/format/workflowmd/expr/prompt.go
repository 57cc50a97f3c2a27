package expr

import (
	"regexp"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// Word reads an argument or a folder of a gate: text, which may begin with a
// reference. It gives nil for a nil node.
func Word(n *yamldoc.Node, problems *diag.List) Text {
	if n == nil {
		return nil
	}
	if !n.Is(yamldoc.Scalar) {
		problems.Errorf(n.Pos, "type", "this must be text, not %s", n.Describe())
		return nil
	}
	word, rest := (&scalar{node: n, problems: problems}).lead(n.Text)
	return word.with(rest)
}

// lead reads the reference or the $$ that text may begin with. Any other $, such as
// that of a price, is text.
func (s *scalar) lead(text string) (start Text, rest string) {
	if strings.HasPrefix(text, "$$") {
		return nil, text[1:]
	}
	if ref, rest := s.cutRef(text); ref != nil {
		return Text{ref}, rest
	}
	if fix := meant(text); fix != "" {
		root := rootOf(text)
		s.problems.Warnf(s.find(root), rule, "%s begins no reference, so it stays as text", root).WithHint("%s", fix)
	}
	return nil, text
}

func (t Text) with(text string) Text {
	if text == "" {
		return t
	}
	return append(t, Literal{text})
}

// Other braces, such as those of JSON, are text.
var tagPattern = regexp.MustCompile(`\{\{\s*([#^/]?)\s*([\pL\pM\p{Nd}_-]+(?:\.[\pL\pM\p{Nd}_-]+)*)\s*\}\}`)

// Prompt reads text that may begin with a reference, and may hold tags and sections.
// Positions are looked for in at, which need not hold the text. What a reference
// gives is never read for tags in its turn.
func Prompt(text string, at *yamldoc.Node, problems *diag.List) Text {
	p := &prompt{scalar: scalar{node: at, problems: problems}}
	p.parts, text = p.lead(text)
	done := 0
	for _, m := range tagPattern.FindAllStringSubmatchIndex(text, -1) {
		p.parts, done = p.parts.with(text[done:m[0]]), m[1]
		p.tag(text[m[0]:m[1]], text[m[2]:m[3]], text[m[4]:m[5]])
		if len(p.open) > maxDepth {
			p.errorf("", "the prompt has more than %d levels of sections", maxDepth)
			return nil
		}
	}
	for _, section := range p.open {
		problems.Errorf(section.Ref.Pos, rule, "the section %s is never closed", section.Ref.Source).WithHint("end it with {{/%s}}", section.name)
	}
	return p.parts.with(text[done:])
}

type prompt struct {
	scalar
	// parts are those of the innermost open section, or else of the prompt.
	parts Text
	open  []openSection
}

type openSection struct {
	Section
	name   string
	before Text
}

func (p *prompt) tag(source, mark, name string) {
	switch last := len(p.open) - 1; {
	case mark == "":
		p.parts = append(p.parts, Tag{p.place(tagRef(name), source)})
	case mark != "/":
		section := Section{Ref: p.place(tagRef(name), source), Inverted: mark == "^"}
		p.open, p.parts = append(p.open, openSection{section, name, p.parts}), nil
	case last >= 0 && p.open[last].name == name:
		closed := p.open[last]
		closed.Body, p.parts = p.parts, closed.before
		p.open, p.parts = p.open[:last], append(p.parts, closed.Section)
	default:
		p.problems.Warnf(p.find(source), rule, "%s closes no section, so it stays as text", source).WithHint("open one with {{#%s}}", name)
		p.parts = p.parts.with(source)
	}
}

func tagRef(name string) *Ref {
	path := strings.Split(name, ".")
	switch root := Root("$" + path[0]); {
	case root == Input, root == Item, root == Index && len(path) == 1:
		return &Ref{Root: root, Path: path[1:]}
	case root == Steps && len(path) > 1:
		return &Ref{Root: Steps, Step: path[1], Path: path[2:]}
	}
	return &Ref{Root: Input, Path: path}
}
