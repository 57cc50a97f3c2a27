// Package lang compiles the two small languages inside Baton YAML: conditions
// and templates. Data is only ever looked up, never parsed, so outside text
// cannot become syntax in either.
package lang

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/internal/program"
)

// An Env is the place in a workflow where a piece of text stands.
type Env interface {
	// Bind checks a reference and sets its Read, at the latest when the whole
	// workflow has been compiled.
	Bind(*Ref)
	// Names lists the roots that are in scope.
	Names() []string
	// Expand replaces each ${NAME} in literal text.
	Expand(text string) string
}

// A Ref is a path into the scope.
type Ref struct {
	Path []string
	// Spelling is the reference as written, to find it in the file.
	Spelling string
	Need     Need
	// MayBeText is set for a bare word with a dot, where text could stand too.
	MayBeText bool
	Read      func(program.Scope) any
}

// A Need says what it means if a reference names nothing.
type Need int

// The needs.
const (
	Required Need = iota // it is a mistake
	Optional             // the text expects that it may be absent
	OrWord               // it is a word, and stands for itself
	JustWord             // it is never read, though it looks as if it would be
	Shadowed             // it is not read from the scope, since range or with has moved the dot
)

func bind(env Env, path []string, spelling string, need Need) *Ref {
	ref := &Ref{Path: path, Spelling: spelling, Need: need, Read: func(program.Scope) any { return nil }}
	env.Bind(ref)
	return ref
}

// IsPath reports whether word is names joined by dots, of which the first starts
// with a letter. A pattern for this would take longer to compile than most files.
func IsPath(word string) bool {
	for i, name := range strings.Split(word, ".") {
		first, _ := utf8.DecodeRuneInString(name)
		if first != '_' && !unicode.IsLetter(first) && (i == 0 || !unicode.IsNumber(first)) {
			return false
		}
		if strings.ContainsFunc(name, func(r rune) bool { return r != '_' && r != '-' && !unicode.In(r, unicode.L, unicode.N) }) {
			return false
		}
	}
	return true
}

// An Error is a mistake in a condition or a template.
type Error struct {
	Message string
	Near    string // the text to point at
	Hint    string
}

func (e *Error) Error() string { return e.Message }

// A Piece is a stretch of a template: literal text, or one {{action}}.
type Piece struct {
	Text     string
	IsAction bool
}

// Pieces cuts a template at its actions, and drops the white space that their
// trim marks ask to. An unclosed action reaches to the end.
func Pieces(template string) []Piece {
	var pieces []Piece
	for template != "" {
		start := strings.Index(template, "{{")
		if start < 0 {
			return append(pieces, Piece{Text: template})
		}
		text, action := template[:start], actionPattern.FindString(template[start:])
		template = template[start+len(action):]
		if strings.HasPrefix(action, "{{- ") {
			text = strings.TrimRight(text, " \t\r\n")
		}
		if strings.HasSuffix(action, " -}}") {
			template = strings.TrimLeft(template, " \t\r\n")
		}
		if text != "" {
			pieces = append(pieces, Piece{Text: text})
		}
		pieces = append(pieces, Piece{Text: action, IsAction: true})
	}
	return pieces
}

const stringPattern = `"(?:[^"\\]|\\.)*"|` + "`[^`]*`"

var actionPattern = regexp.MustCompile(`(?s)^\{\{(?:` + stringPattern + `|/\*.*?\*/|.)*?(?:\}\}|$)`)

var arguments = [...]string{1: "one argument", 2: "two arguments"}
