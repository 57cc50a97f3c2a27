// Package shell puts values into a shell script as data. A value travels in an
// environment variable, and the script gets a reference to it, quoted to suit the
// place where it stands. A shell never parses what a variable expands to, except
// in a few places, and those are refused.
package shell

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Part is a stretch of script, or a hole for a value.
type Part struct {
	Text string
	// Var, if set, makes the part a hole for that variable.
	Var string
	// Splits lets an unquoted value become several words or none, and name the
	// command, as the author of ${FLAGS} or ${EDITOR} expects.
	Splits bool
}

// A Refusal is a hole whose value the shell could run.
type Refusal struct {
	Part  Part
	Where string
}

type hole struct {
	Part
	offset uint
	quote  string // the quote character that it stands in
	// expands is set once the parser has seen the reference as one.
	expands bool
	unsafe  string
}

// Join returns the script, or the holes that cannot be made safe. It fails if
// the script has holes and does not parse.
func Join(parts []Part) (string, []Refusal, error) {
	var draft strings.Builder
	var holes []*hole
	for _, part := range parts {
		if part.Var == "" {
			draft.WriteString(part.Text)
			continue
		}
		holes = append(holes, &hole{Part: part, offset: uint(draft.Len())})
		draft.WriteString("${" + part.Var + "}")
	}
	if len(holes) == 0 {
		return draft.String(), nil, nil
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(draft.String()), "")
	if err != nil {
		return "", nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		place(node, holes)
		return true
	})
	script, refusals := fill(parts, holes)
	return script, refusals, nil
}

func fill(parts []Part, holes []*hole) (string, []Refusal) {
	var script strings.Builder
	var refusals []Refusal
	for _, part := range parts {
		if part.Var == "" {
			script.WriteString(part.Text)
			continue
		}
		h, reference := holes[0], "${"+part.Var+"}"
		switch holes = holes[1:]; {
		case h.unsafe != "":
			refusals = append(refusals, Refusal{part, h.unsafe})
		case h.quote == "'":
			script.WriteString(`'"` + reference + `"'`)
		case !h.expands:
			refusals = append(refusals, Refusal{part, `straight after "\" or "$" (for a dollar sign, write \$)`})
		case h.quote == `"` || h.Splits:
			script.WriteString(reference)
		default:
			script.WriteString(`"` + reference + `"`)
		}
	}
	return script.String(), refusals
}

func isBraceRange(word *syntax.Word) bool {
	var bare strings.Builder
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			bare.WriteString(lit.Value)
		} else {
			bare.WriteByte('x')
		}
	}
	return braceRange.MatchString(bare.String())
}

var braceRange = regexp.MustCompile(`\{(x\.\.[-\w.]+|[-\w.]+\.\.x[-\d.]*)\}`)

// place tells the holes inside node what it means for them. Nodes come from the
// outside in, so the innermost quote wins, while a refusal is final.
func place(node syntax.Node, holes []*hole) {
	quote := func(n syntax.Node, quote string) { each(n, holes, func(h *hole) { h.quote = quote }) }
	refuse := func(n syntax.Node, where string) {
		each(n, holes, func(h *hole) {
			// A variable is the operator's own, and would work here in any script.
			if !h.Splits {
				h.unsafe = where
			}
		})
	}
	literal := func(n syntax.Node, where string) { each(n, holes, func(h *hole) { h.unsafe = where }) }

	switch n := node.(type) {
	case *syntax.Word:
		if isBraceRange(n) {
			literal(n, "in a {a..b} range, which a shell expands first (use seq)")
		}
	case *syntax.Comment:
		each(n, holes, func(h *hole) { h.expands = true })
	case *syntax.DblQuoted:
		quote(n, `"`)
	case *syntax.SglQuoted:
		if quote(n, "'"); n.Dollar {
			literal(n, "inside $'...'")
		}
	case *syntax.CmdSubst:
		if quote(n, ""); n.Backquotes {
			refuse(n, "between backquotes (use $(...) instead)")
		}
	case *syntax.Redirect:
		if n.Op == syntax.DplOut || n.Op == syntax.DplIn { // bash expands this word twice
			refuse(n.Word, "after "+n.Op.String())
		}
		if n.Hdoc == nil {
			break
		}
		if quote(n.Hdoc, `"`); n.Word.Lit() == "" || strings.Contains(n.Word.Lit(), `\`) {
			literal(n.Hdoc, "in a quoted here-document")
		}
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		refuse(n, "in arithmetic")
	case *syntax.ParamExp:
		each(n, holes, func(h *hole) { h.expands = h.expands || h.offset == n.Pos().Offset() })
		if n.Index != nil || n.Slice != nil || n.Repl != nil || n.Exp != nil {
			refuse(n, "inside ${...}")
		}
	case *syntax.Assign:
		if n.Index != nil {
			refuse(n.Index, "in an array index")
		}
		if n.Name != nil && slices.Contains(evaluated, n.Name.Value) {
			refuse(n, "in "+n.Name.Value)
		}
	case *syntax.BinaryCmd:
		if call, ok := n.Y.Cmd.(*syntax.CallExpr); ok && (n.Op == syntax.Pipe || n.Op == syntax.PipeAll) {
			if words := unwrap(literals(call.Args)); len(words) > 0 && ReadsCode(filepath.Base(words[0]), words[1:]) {
				refuse(n.X, "in code that "+words[0]+" runs")
			}
		}
	case *syntax.ArrayElem:
		if n.Index != nil {
			refuse(n.Index, "in an array index")
		}
	case *syntax.BinaryTest:
		if n.Op >= syntax.TsEql && n.Op <= syntax.TsGtr {
			refuse(n, "in a [[ ]] comparison of numbers (use [ ] instead)")
		}
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet {
			refuse(n, "as the name of a variable")
		}
	case *syntax.DeclClause:
		placeInDeclaration(n, refuse)
	case *syntax.Stmt:
		placeInCall(n, refuse)
	}
}

func placeInDeclaration(n *syntax.DeclClause, refuse func(syntax.Node, string)) {
	for _, arg := range n.Args {
		if !arg.Naked || arg.Value == nil {
			continue
		}
		if refuse(arg.Value, "as the name of a variable"); strings.ContainsAny(arg.Value.Lit(), "inaA") {
			refuse(n, "in a typed declaration")
		}
	}
}

// each calls do for the holes inside n. They are in order.
func each(n syntax.Node, holes []*hole, do func(*hole)) {
	first, _ := slices.BinarySearchFunc(holes, n.Pos().Offset(), func(h *hole, offset uint) int { return cmp.Compare(h.offset, offset) })
	for _, h := range holes[first:] {
		if h.offset >= n.End().Offset() {
			break
		}
		do(h)
	}
}
