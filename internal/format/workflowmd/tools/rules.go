package tools

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/value"
)

type node = yamldoc.Node

// A reader checks one manifest.
type reader struct {
	strict   bool
	problems *diag.List
	start    int // where its own problems begin
}

func (r *reader) failed() bool { return (*r.problems)[r.start:].Errors() > 0 }

// frown reports what the spec forbids and Baton can live with.
func (r *reader) frown(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	if r.strict {
		return r.problems.Errorf(pos, "strict", format, args...)
	}
	return r.problems.Warnf(pos, "spec", format, args...)
}

// A rule checks the form of a node that is called what. It returns the node with its
// keys in snake_case and without its faulty parts, so that later code can trust it.
type rule func(r *reader, n *node, what string) *node

func anything(_ *reader, n *node, _ string) *node { return n }

func ofKind(kind yamldoc.Kind) rule {
	return func(r *reader, n *node, what string) *node {
		if n.Kind != kind {
			n.Mismatch(r.problems, kind, what)
			return nil
		}
		return n
	}
}

// A word is any scalar, and text is one that strict mode wants to be a string.
var word, anyMap = ofKind(yamldoc.Scalar), ofKind(yamldoc.Map)

func text(r *reader, n *node, what string) *node {
	if n = word(r, n, what); n != nil && r.strict {
		if _, isOther := n.Literal(); isOther {
			r.frown(n.Pos, "%s must be text, not %s", what, n.Text).WithHint("put quotes around it")
		}
	}
	return n
}

// such is the rule for a scalar that must pass a test, which want describes.
func such(want string, holds func(*node) bool) rule {
	return func(r *reader, n *node, what string) *node {
		if n.Kind != yamldoc.Scalar || !holds(n) {
			r.problems.Errorf(n.Pos, "value", "%s must be %s, not %s", what, want, n.Describe())
			return nil
		}
		return n
	}
}

func matching(want, pattern string) rule {
	compiled := regexp.MustCompile(pattern)
	return such(want, func(n *node) bool { return compiled.MatchString(n.Text) })
}

// styled is for text whose pattern is the spec's wish, and nothing that Baton relies on.
func styled(want, pattern string) rule {
	compiled := regexp.MustCompile(pattern)
	return func(r *reader, n *node, what string) *node {
		if n = text(r, n, what); n != nil && !compiled.MatchString(n.Text) {
			r.frown(n.Pos, "the spec wants %s to be %s, not %s", what, want, n.Describe())
		}
		return n
	}
}

func prose(longest int) rule {
	return func(r *reader, n *node, what string) *node {
		if n = text(r, n, what); n != nil && (n.Text == "" || utf8.RuneCountInString(n.Text) > longest) {
			r.frown(n.Pos, "the spec wants %s to have from 1 to %d characters", what, longest)
		}
		return n
	}
}

func oneOf(choices ...string) rule {
	return func(r *reader, n *node, what string) *node {
		if n = word(r, n, what); n != nil && !slices.Contains(choices, n.Text) {
			r.problems.Errorf(n.Pos, "value", "%s cannot be %s", what, n.Describe()).Suggest(n.Text, choices)
			return nil
		}
		return n
	}
}

// unbounded is the most milliseconds that a duration can hold.
const unbounded = math.MaxInt64 / int(time.Millisecond)

func integer(least, most int) rule {
	want := "a whole number from " + strconv.Itoa(least)
	if most < unbounded {
		want += " to " + strconv.Itoa(most)
	}
	return such(want, func(n *node) bool {
		i, err := strconv.Atoi(n.Text)
		return n.Plain && err == nil && least <= i && i <= most
	})
}

var (
	boolean = such("true or false", func(n *node) bool { return value.TypeOf(n.Data()) == value.Boolean })
	amount  = such("a number from 0", func(n *node) bool { return n.Plain && value.IsNumber(n.Text) && n.Text[0] != '-' })
)

func listOf(each rule) rule {
	return func(r *reader, n *node, what string) *node {
		if ofKind(yamldoc.List)(r, n, what) == nil {
			return nil
		}
		list := &node{Kind: yamldoc.List, Pos: n.Pos}
		for _, item := range n.Items {
			if item = each(r, item, "an item of "+what); item != nil {
				list.Items = append(list.Items, item)
			}
		}
		return list
	}
}

func setOf(each rule) rule {
	return func(r *reader, n *node, what string) *node {
		n = listOf(each)(r, n, what)
		for i, item := range itemsOf(n) {
			if r.strict && slices.Contains(textsOf(n)[:i], item.Text) {
				r.frown(item.Pos, "%s lists %s twice", what, item.Describe())
			}
		}
		return n
	}
}

func mapOf(key, each rule) rule {
	return func(r *reader, n *node, what string) *node {
		if anyMap(r, n, what) == nil {
			return nil
		}
		var kept []yamldoc.Field
		for _, f := range n.Fields {
			if f.Value = each(r, f.Value, what+"."+f.Key.Text); key(r, f.Key, "a key of "+what) != nil && f.Value != nil {
				kept = append(kept, f)
			}
		}
		return n.WithFields(kept)
	}
}

// described is for what changes no run, so that only strict mode looks into it.
func described(inner rule) rule {
	return func(r *reader, n *node, what string) *node {
		if r.strict {
			return inner(r, n, what)
		}
		return n
	}
}

// extension is for what the reference implementation has, and the spec does not.
func extension(inner rule) rule {
	return func(r *reader, n *node, what string) *node {
		if r.strict {
			r.frown(n.Pos, "%s is not in the published spec", what)
		}
		return inner(r, n, what)
	}
}

// keys has the rule for each key of a map. That of "*" is for all the others.
type keys map[string]rule

var capital = regexp.MustCompile(`[A-Z]`)

func snakeCase(key string) string { return strings.ToLower(capital.ReplaceAllString(key, "_$0")) }

func object(known keys, required ...string) rule {
	return func(r *reader, n *node, what string) *node {
		if anyMap(r, n, what) == nil {
			return nil
		}
		kept, seen := n.WithFields(nil), map[string]bool{}
		for _, f := range n.Fields {
			key, check := known.find(r, f.Key, what)
			if seen[key] {
				r.problems.Errorf(f.Key.Pos, "duplicate", "%s sets %s twice", what, key)
			} else if v := check(r, f.Value, key); v != nil {
				kept.Fields = append(kept.Fields, yamldoc.Field{Key: &node{Kind: yamldoc.Scalar, Pos: f.Key.Pos, Text: key}, Value: v})
			}
			seen[key] = true
		}
		for _, key := range required {
			if !seen[key] {
				r.problems.Errorf(n.Pos, "required", "%s needs %s", what, key)
			}
		}
		return kept
	}
}

// find returns the usual spelling of a key, and its rule.
func (k keys) find(r *reader, key *node, what string) (string, rule) {
	if check := k[key.Text]; check != nil {
		return key.Text, check
	}
	if snake := snakeCase(key.Text); k[snake] != nil && snake == strings.TrimPrefix(snake, "_") {
		if r.strict {
			r.frown(key.Pos, "the spec spells %s as %s", key.Text, snake)
		}
		return snake, k[snake]
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(k)), func(name string) bool { return name == "*" })
	if k["*"] == nil {
		r.problems.Errorf(key.Pos, "unknown-key", "%s has no key %q", what, key.Text).Suggest(key.Text, names)
		return key.Text, anything
	}
	if near, ok := diag.Nearest(key.Text, names); ok {
		r.problems.Warnf(key.Pos, "unknown-key", "the key %q of %s does nothing", key.Text, what).Suggest(key.Text, []string{near})
	}
	return key.Text, k["*"]
}
