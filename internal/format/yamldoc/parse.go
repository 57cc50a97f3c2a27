package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/program"
)

const rule = "yaml"

// Parse reads the one document in a file. It adds what is wrong to problems,
// and returns nil if there is no tree to check further.
func Parse(name string, text []byte, limits program.Limits, problems *diag.List) *Node {
	p := &parser{file: diag.NewFile(name, string(text)), limits: limits, problems: problems, anchored: map[*yaml.Node]*measured{}}
	if !p.checkCharacters() {
		return nil
	}
	document := p.load(joinSurrogates(text))
	if document == nil {
		return nil
	}
	root := p.convert(document)
	if p.stopped {
		return nil
	}
	return root.Node
}

type parser struct {
	file     *diag.File
	limits   program.Limits
	problems *diag.List
	anchored map[*yaml.Node]*measured // nil while the node is being converted
	stopped  bool
}

// measured is a node with its extent once every alias is written out, which is
// known without writing any out.
type measured struct {
	*Node
	size, depth int
}

func (p *parser) at(line, column int) diag.Pos {
	return diag.Pos{File: p.file, Line: max(line, 1), Column: max(column, 1)}
}

func (p *parser) load(text []byte) *yaml.Node {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			p.problems.Errorf(p.at(1, 1), rule, "the file is empty")
			return nil
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			p.reportSyntax(err)
			return nil
		case len(document.Content) == 0 || document.Content[0].ShortTag() == "!!null":
		case root != nil:
			p.problems.Errorf(p.at(document.Line, document.Column), rule, "a second document begins here").WithHint("keep one document in a file")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

func (p *parser) convert(raw *yaml.Node) *measured {
	pos := p.at(raw.Line, raw.Column)
	m := &measured{Node: &Node{Pos: pos}, size: len(raw.Value) + 4}
	if raw.Kind == yaml.AliasNode {
		target, seen := p.anchored[raw.Alias]
		if !seen {
			target = p.convert(raw.Alias)
		}
		if target == nil {
			p.stop(pos, rule, "*%s is used inside its own anchor", raw.Value)
			return m
		}
		return target
	}
	if raw.Anchor != "" {
		p.anchored[raw] = nil
		defer func() { p.anchored[raw] = m }()
	}
	switch raw.Kind {
	case yaml.SequenceNode:
		p.convertList(raw, m)
	case yaml.MappingNode:
		p.convertMap(raw, m)
	default:
		convertScalar(raw, m.Node)
		if m.Plain && strings.Contains(m.Text, "\u00a0") {
			p.checkSpaces(pos.Line)
		}
	}
	p.convertTag(raw, m.Node)
	if m.size > p.limits.FileBytes.Max {
		p.stop(pos, "limit", "with its aliases written out, the file's size in bytes is over %s", p.limits.FileBytes)
		m.size = 0
	}
	if m.depth > p.limits.Nesting.Max {
		p.stop(pos, "limit", "the levels of nesting from here are over %s", p.limits.Nesting)
	}
	return m
}

func (p *parser) stop(pos diag.Pos, rule, format string, args ...any) {
	if !p.stopped {
		p.problems.Errorf(pos, rule, format, args...)
	}
	p.stopped = true
}

func convertScalar(raw *yaml.Node, n *Node) {
	const quoted, block = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle, yaml.LiteralStyle | yaml.FoldedStyle
	n.Kind, n.Text = Scalar, raw.Value
	n.Plain = raw.Style&(quoted|block) == 0 && (raw.Style&yaml.TaggedStyle == 0 || raw.ShortTag() != "!!str")
	switch {
	case raw.Style&quoted != 0:
		n.Pos.Width = utf8.RuneCountInString(raw.Value) + 2
	case raw.Style&block == 0:
		n.Pos.Width = utf8.RuneCountInString(raw.Value)
	}
	if n.Plain && (n.Text == "" || n.Text == "~" || n.Text == "null" || n.Text == "Null" || n.Text == "NULL") {
		n.Kind = Null
	}
}

func (p *parser) convertTag(raw *yaml.Node, n *Node) {
	switch tag := raw.Tag; tag {
	case Override, Reset:
		n.Tag = tag
	case "", "!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge", "!!timestamp":
	default:
		n.Pos.Width = utf8.RuneCountInString(tag)
		p.problems.Errorf(n.Pos, rule, "YAML reads %q as a tag", tag).WithHint(`put quotes around text that starts with "!"`)
		if raw.Kind == yaml.ScalarNode { // go on with what was meant
			n.Kind, n.Text = Scalar, strings.TrimSpace(tag+" "+n.Text)
		}
	}
}

// unquotedTemplate recognises {{text}}, which to YAML is a map whose key is a map.
func unquotedTemplate(raw *yaml.Node) (text string, ok bool) {
	if len(raw.Content) != 2 || raw.Content[0].Kind != yaml.MappingNode || len(raw.Content[0].Content) != 2 {
		return "", false
	}
	return "{{" + raw.Content[0].Content[0].Value + "}}", raw.Style&yaml.FlowStyle != 0
}

func (p *parser) convertList(raw *yaml.Node, m *measured) {
	m.Kind = List
	for _, rawItem := range raw.Content {
		item := p.convert(rawItem)
		m.Items, m.size, m.depth = append(m.Items, item.Node), m.size+item.size, max(m.depth, item.depth)
		if item.Kind == List { // a list of maps is one level, as a reader counts them
			m.depth = max(m.depth, item.depth+1)
		}
	}
}

func (p *parser) convertMap(raw *yaml.Node, m *measured) {
	if text, ok := unquotedTemplate(raw); ok {
		m.Kind, m.Text, m.Pos.Width = Scalar, text, 2
		p.problems.Errorf(m.Pos, rule, `a value that starts with "{{" needs quotes around it`).WithHint("write %q", text)
		return
	}
	m.Kind, m.depth = Map, 1
	seen := make(map[string]*Node, len(raw.Content)/2)
	var bases []*Node
	for i := 0; i < len(raw.Content); i += 2 {
		key, item := p.convert(raw.Content[i]), p.convert(raw.Content[i+1])
		m.size, m.depth = m.size+key.size+item.size, max(m.depth, item.depth+1)
		switch first := seen[key.Text]; {
		case key.Kind == Map || key.Kind == List:
			p.stop(key.Pos, rule, `a key must be text; a value that starts with "{{" needs quotes around it`)
		case key.Plain && key.Text == "<<" && item.Kind == List:
			bases = append(bases, item.Items...)
		case key.Plain && key.Text == "<<":
			bases = append(bases, item.Node)
		case first != nil:
			p.problems.Errorf(key.Pos, rule, "duplicate key %q", key.Text).WithHint("it is first set on line %d; remove one", first.Pos.Line)
		default:
			seen[key.Text], m.Fields = key.Node, append(m.Fields, Field{key.Node, item.Node})
		}
	}
	for _, base := range bases {
		if base.Kind != Map && !p.stopped {
			p.problems.Errorf(m.Pos, rule, "<< merges maps, not %s", base.Describe())
		}
		for _, field := range base.Fields {
			if seen[field.Key.Text] == nil && !p.stopped {
				seen[field.Key.Text], m.Fields = field.Key, append(m.Fields, field)
			}
		}
	}
}
