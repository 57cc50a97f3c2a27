package expr

import (
	"strings"
	"unicode"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

const (
	rule = "expression"
	// maxDepth bounds the nesting of brackets and negations, and of a prompt's sections.
	maxDepth = 64
	// maxSearches bounds how often one scalar is searched for a position, since each
	// search reads all of it.
	maxSearches = 200
)

var roots = []string{string(Input), string(Steps), string(Item), string(Index), string(Workspace)}

// A scalar is the place in a file that some text has come from.
type scalar struct {
	node     *yamldoc.Node
	problems *diag.List
	searches int
}

func (s *scalar) find(text string) diag.Pos {
	if s.searches++; s.searches > maxSearches {
		return s.node.Pos
	}
	return s.node.Find(text)
}

func (s *scalar) errorf(culprit, format string, args ...any) *diag.Diagnostic {
	return s.problems.Errorf(s.find(culprit), rule, format, args...)
}

// place gives a reference its source and position.
func (s *scalar) place(ref *Ref, source string) *Ref {
	ref.Source, ref.Pos = source, s.find(source)
	// Only a warning, since an output may have a key of that name.
	if ref.Root == Steps && len(ref.Path) > 0 && ref.Path[0] == "outputs" {
		s.problems.Warnf(ref.Pos, rule, "%s reads a key named outputs in the step's output", source).
			WithHint("a step's output is directly under its id: %s", strings.Replace(source, ref.Step+".outputs", ref.Step, 1))
	}
	return ref
}

// cutRef reads the reference that text begins with. It gives nil if there is none.
func (s *scalar) cutRef(text string) (ref *Ref, rest string) {
	root := rootOf(text)
	ref, rest = &Ref{Root: Root(root)}, text[len(root):]
	switch ref.Root {
	case Input, Item:
		ref.Path, rest = cutPath(rest)
	case Steps:
		if ref.Path, rest = cutPath(rest); len(ref.Path) == 0 {
			return nil, text
		}
		ref.Step, ref.Path = ref.Path[0], ref.Path[1:]
	case Index, Workspace:
	default:
		return nil, text
	}
	return s.place(ref, text[:len(text)-len(rest)]), rest
}

// rootOf returns what stands in text where a reference has its root.
func rootOf(text string) string {
	for _, prefix := range []string{"$run.", "$"} {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			return text[:len(prefix)+span(rest, inWord)]
		}
	}
	return ""
}

// cutPath reads keys that each follow a dot. A dot with no key is left, as it may end a sentence.
func cutPath(text string) (path []string, rest string) {
	for strings.HasPrefix(text, ".") {
		end := 1 + span(text[1:], inKey)
		if end == 1 {
			break
		}
		path, text = append(path, text[1:end]), text[end:]
	}
	return path, text
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
func inKey(r rune) bool  { return r == '-' || inWord(r) || unicode.IsMark(r) }

// span counts the bytes at the start of text whose characters all fit.
func span(text string, fits func(rune) bool) int {
	return len(text) - len(strings.TrimLeftFunc(text, fits))
}

// meant gives the fix for text that looks like a reference and is none, or else "".
func meant(text string) string {
	root := rootOf(text)
	if strings.HasPrefix(text, "${") {
		return "a reference has no braces: write $input.key or $steps.id.key"
	} else if root == string(Steps) {
		return "name the step: $steps.id"
	} else if near, ok := diag.Nearest(root, roots); ok {
		return "did you mean " + near + "?"
	}
	return ""
}

// InTag reports whether a reference is that of a [Tag] or a [Section]. A prompt is
// whole without what those name.
func (r *Ref) InTag() bool { return strings.HasPrefix(r.Source, "{{") }
