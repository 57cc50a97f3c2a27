package driver

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

// A Template is text with placeholders, such as "--city=${input.city}". It is parsed
// once, so nothing in a value is ever taken for a placeholder.
type Template struct {
	Source string
	Pieces []Piece
}

// A Piece is literal text or, if Root is set, a placeholder.
type Piece struct {
	// Text is the piece as written.
	Text string
	Root string
	Path []string
	// Filters apply from left to right.
	Filters []Filter
}

// The roots of placeholders.
const (
	Input   = "input"
	Secrets = "secrets"
	Context = "context"
)

// A Filter changes a placeholder's value.
type Filter struct {
	Name     string
	Argument any
}

// The filters. The last two make words, so they belong only in a list of arguments.
const (
	Default  = "default"
	JSON     = "json"
	Flag     = "flag"
	Optional = "optional"
)

var (
	// opening leaves alone what belongs to a shell, such as ${HOME} or ${1:-x}.
	opening = regexp.MustCompile(`\$\{\s*(?:(?:input|secrets|context)\b|[A-Za-z_]\w*\.)`)
	head    = regexp.MustCompile(`^\$\{\s*(\w+)((?:\.[\pL\pN_-]+|\[\d+\])*)\s*`)
	filter  = regexp.MustCompile(`^\|\s*(\w+)(?:\(\s*('[^']*'|"[^"]*"|[\w.+-]+)\s*\))?\s*`)
)

// ParseTemplate reads a template.
func ParseTemplate(source string) (Template, error) {
	t := Template{Source: source}
	for rest := source; rest != ""; {
		piece := Piece{Text: rest}
		if at := opening.FindStringIndex(rest); at != nil && at[0] > 0 {
			piece.Text = rest[:at[0]]
		} else if at != nil {
			var err error
			if piece, err = parsePlaceholder(rest); err != nil {
				return Template{}, err
			}
		}
		t.Pieces, rest = append(t.Pieces, piece), rest[len(piece.Text):]
	}
	return t, nil
}

func parsePlaceholder(text string) (Piece, error) {
	match := head.FindStringSubmatch(text)
	p := Piece{Root: match[1], Path: strings.FieldsFunc(match[2], func(r rune) bool { return strings.ContainsRune(".[]", r) })}
	rest := text[len(match[0]):]
	for !strings.HasPrefix(rest, "}") {
		if match = filter.FindStringSubmatch(rest); match == nil {
			return p, errors.New("a placeholder is malformed: write ${input.key} or ${input.key | default('x')}")
		}
		f, err := parseFilter(match[1], match[2])
		if err != nil {
			return p, err
		}
		p.Filters, rest = append(p.Filters, f), rest[len(match[0]):]
	}
	p.Text = text[:len(text)-len(rest)+1]
	return p, p.check()
}

func parseFilter(name, argument string) (f Filter, err error) {
	switch names := []string{Default, JSON, Flag, Optional}; {
	case !slices.Contains(names, name):
		return f, fmt.Errorf("there is no filter %q: %s", name, diag.Suggestion(name, names))
	case name == JSON && argument != "":
		return f, errors.New("the filter json takes no argument")
	case name == JSON:
		return Filter{Name: name}, nil
	case argument == "":
		return f, fmt.Errorf("the filter %s needs an argument, as in %[1]s('x')", name)
	}
	v, err := constant(argument)
	return Filter{Name: name, Argument: v}, err
}

// constant reads text in quotes of either sort, a number, true, false or null.
func constant(written string) (any, error) {
	if written[0] == '\'' || written[0] == '"' {
		return written[1 : len(written)-1], nil
	}
	v, err := value.Parse(written)
	if err != nil {
		return nil, fmt.Errorf("the text %s needs quotes", written)
	}
	return v, nil
}

func (p Piece) check() error {
	roots, keys := []string{Input, Secrets, Context}, slices.Sorted(maps.Keys(contextOf(program.Identity{}, "")))
	hasDefault := slices.ContainsFunc(p.Filters, func(f Filter) bool { return f.Name == Default })
	switch spreads := slices.IndexFunc(p.Filters, Filter.makesWords); {
	case !slices.Contains(roots, p.Root):
		return fmt.Errorf("a placeholder cannot start with %q: %s", p.Root, diag.Suggestion(p.Root, roots))
	case p.Root == Secrets && len(p.Path) != 1:
		return fmt.Errorf("%s must name one secret, as in ${secrets.API_KEY}", p.Text)
	case p.Root == Context && len(p.Path) > 0 && !slices.Contains(keys, p.Path[0]) && !hasDefault:
		return fmt.Errorf("the context has no %q: %s", p.Path[0], diag.Suggestion(p.Path[0], keys))
	case spreads >= 0 && spreads < len(p.Filters)-1:
		return fmt.Errorf("the filter %s must be the last", p.Filters[spreads].Name)
	}
	return nil
}

func (f Filter) makesWords() bool { return f.Name == Flag || f.Name == Optional }

// MakesWords reports whether the piece ends in the filter flag or optional.
func (p Piece) MakesWords() bool { return slices.ContainsFunc(p.Filters, Filter.makesWords) }

// Literal returns a template that gives text, whatever is in that.
func Literal(text string) Template { return Template{Source: text, Pieces: []Piece{{Text: text}}} }

// MarshalText gives the template as written.
func (t Template) MarshalText() ([]byte, error) { return []byte(t.Source), nil }

// Reads reports whether the template has a placeholder with one of the roots.
func (t Template) Reads(roots ...string) bool {
	return slices.ContainsFunc(t.Pieces, func(p Piece) bool { return slices.Contains(roots, p.Root) })
}

// IsLiteral reports whether the template has no placeholder.
func (t Template) IsLiteral() bool { return !t.Reads(Input, Secrets, Context) }

// IsLone reports whether the template is one placeholder and nothing else.
func (t Template) IsLone() bool { return len(t.Pieces) == 1 && t.Pieces[0].Root != "" }
