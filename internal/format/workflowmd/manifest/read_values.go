package manifest

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/yamldoc"
)

// longestWait keeps a deadline within what a [time.Duration] can hold.
const longestWait = 100 * 365 * 24 * time.Hour

var (
	idPattern     = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}[a-z0-9]$`)
	quotedPattern = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
)

type reader struct {
	Options
	problems *diag.List
}

// A section is one map of a manifest. Its own readers add the rules of strict mode.
type section struct {
	keyed.Section
	*reader
}

// extension reports, in strict mode, something that the published spec lacks.
func (r *reader) extension(pos diag.Pos, what string) {
	if r.Strict {
		r.problems.Errorf(pos, "strict", "%s is not in the published spec", what).WithHint("Baton takes it outside strict mode")
	}
}

func (r *reader) readFile(name string) ([]byte, error) {
	if r.ReadFile == nil {
		return nil, errors.New("the manifest is in no folder")
	}
	return r.ReadFile(name)
}

func (s section) child(key string, shape shape) section { return s.open(s.Get(key), shape) }

// noEffect warns of a key, if it is there.
func (s section) noEffect(key, where string) {
	if s.Get(key) != nil {
		s.Problems.Warnf(s.KeyPos(key), "unused", "%s has no effect %s", key, where).WithHint("remove it")
	}
}

// oneOf returns which of some keys is there. Exactly one must be.
func (s section) oneOf(keys ...string) (chosen string) {
	reported := s.Node == nil
	for _, key := range keys {
		if reported = reported || s.Misspells(key); s.Get(key) == nil {
			continue
		}
		if chosen != "" {
			s.Problems.Errorf(s.KeyPos(key), "key", "%s cannot have both %s and %s", s.What, chosen, key).WithHint("remove one")
			return chosen
		}
		chosen = key
	}
	if chosen == "" && !reported {
		s.Problems.Errorf(s.KeyPos(keys[0]), "required", "%s needs %s", s.What, strings.Join(keys, " or "))
	}
	return chosen
}

// isText reports whether n is a string to other readers of YAML too.
func isText(n *yamldoc.Node) bool {
	_, literal := n.Literal()
	return n.Is(yamldoc.Scalar) && !literal
}

func (r *reader) checkQuotes(n *yamldoc.Node) {
	if r.Strict && n.Is(yamldoc.Scalar) && !isText(n) {
		r.problems.Errorf(n.Pos, "strict", "the published spec wants text here, not %s", n.Text).WithHint("put quotes around it")
	}
}

func (s section) text(key string, longest int) string {
	s.checkQuotes(s.Get(key))
	return s.Text(key, longest)
}

func (s section) requiredText(key string, longest int) string {
	s.checkQuotes(s.Get(key))
	return s.RequiredText(key, longest)
}

func (s section) name(key string) Name { return s.nameAt(s.Get(key), key) }

func (s section) requiredName(key string) Name {
	s.Require(key)
	return s.name(key)
}

func (s section) names(key string) (names []Name) {
	for _, n := range s.Items(key) {
		if name := s.nameAt(n, "an item of "+key); name.Text != "" {
			names = append(names, name)
		}
	}
	return names
}

func (s section) nameAt(n *yamldoc.Node, what string) Name {
	if !s.Expect(n, yamldoc.Scalar, what) || s.interpolates(n) {
		return Name{}
	}
	if s.checkQuotes(n); n.Text == "" {
		s.Problems.Errorf(n.Pos, "value", "%s cannot be empty", what)
	}
	return Name{Text: n.Text, Pos: n.Pos}
}

func (s section) id() Name {
	id := s.requiredName("id")
	report := s.Problems.Warnf
	if s.Strict || id.Text == "$end" {
		report = s.Problems.Errorf
	}
	if id.Text != "" && !idPattern.MatchString(id.Text) {
		report(id.Pos, "id", "%q is not an id that the spec allows", id.Text).
			WithHint("use 2 to 64 of a-z, 0-9 and -, with a letter first and no - last")
	}
	return id
}

func (s section) integer(key string, least, most, fallback int) int {
	i := s.Integer(key, least, most)
	if n := s.Get(key); i != nil && isText(n) {
		s.extension(n.Pos, "a number written as text")
	}
	return keyed.Or(i, fallback)
}

// duration reads milliseconds, and gives zero if there are none.
func (s section) duration(key string, least int) time.Duration {
	return time.Duration(s.integer(key, least, int(longestWait.Milliseconds()), 0)) * time.Millisecond
}

// interpolates reports each ${{ }} in a value, and whether there was one.
func (r *reader) interpolates(n *yamldoc.Node) (found bool) {
	if kind := n.Get("kind"); kind != nil && kind.Text == "literal" {
		return false
	}
	if found = strings.Contains(n.Text, "${{") && !strings.HasPrefix(n.Text, "$$"); found {
		r.problems.Errorf(n.Find("${{"), "unsupported", "${{ }} is only for the inputs of a routine").
			WithHint("write a reference, such as $input.city, as the whole value")
	}
	for _, item := range n.Items {
		found = r.interpolates(item) || found
	}
	for _, field := range n.Fields {
		found = r.interpolates(field.Value) || found
	}
	return found
}

func (r *reader) mapping(n *yamldoc.Node) expr.Value {
	if n == nil || r.interpolates(n) {
		return nil
	}
	return expr.Mapping(n, r.problems)
}

func (s section) condition(key string) Condition {
	s.Require(key)
	n := s.Get(key)
	if !s.Expect(n, yamldoc.Scalar, key) || s.interpolates(n) {
		return Condition{}
	}
	if s.checkQuotes(n); s.Strict && strings.Contains(quotedPattern.ReplaceAllString(n.Text, ""), "(") {
		s.extension(n.Pos, "a condition with brackets")
	}
	return Condition{Value: expr.Condition(n, s.Problems), Source: strings.TrimSpace(n.Text)}
}

func (s section) word(n *yamldoc.Node, what string) expr.Text {
	if !s.Expect(n, yamldoc.Scalar, what) || s.interpolates(n) {
		return nil
	}
	return expr.Word(n, s.Problems)
}

func (s section) prompt() expr.Text {
	text, n := s.requiredText("prompt", keyed.AnyLength), s.Get("prompt")
	// Without the space, it is a price: ${{input.total}}.
	if text == "" || strings.Contains(text, "${{ ") && s.interpolates(n) {
		return nil
	}
	return expr.Prompt(text, n, s.Problems)
}
