// Package shell puts values into a shell script as data. A value travels in an
// environment variable, and the script gets a reference to it, quoted to suit the
// place where it stands. A shell never parses what a variable expands to, except
// in a few places, and those are refused.
package shell

import (
	"path/filepath"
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
	unsafe string
}

// Join returns the script, or why it cannot be made safe.
func Join(parts []Part) (string, []Refusal) {
	var draft strings.Builder
	var holes []*hole
	for _, part := range parts {
		if part.Var == "" {
			draft.WriteString(part.Text)
			continue
		}
		h := &hole{Part: part, offset: uint(draft.Len())}
		if before := draft.String(); (len(before)-len(strings.TrimRight(before, `\`)))%2 == 1 {
			h.unsafe = "after a backslash"
		} else if strings.HasSuffix(before, "$") {
			h.unsafe = `straight after "$" (for a dollar sign, write \$)`
			if strings.HasSuffix(before, `\$`) || strings.HasSuffix(before, "$$") {
				h.unsafe = ""
			}
		}
		holes = append(holes, h)
		draft.WriteString("${" + part.Var + "}")
	}
	if len(holes) == 0 {
		return draft.String(), nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(draft.String()), "")
	if err != nil {
		return "", []Refusal{{holes[0].Part, "in a script that does not parse (" + err.Error() + ")"}}
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		place(node, holes)
		return true
	})
	return fill(parts, holes)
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
		case h.quote == `"` || h.Splits:
			script.WriteString(reference)
		default:
			script.WriteString(`"` + reference + `"`)
		}
	}
	return script.String(), refusals
}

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
		if n.Hdoc == nil {
			break
		}
		if quote(n.Hdoc, `"`); n.Word.Lit() == "" || strings.Contains(n.Word.Lit(), `\`) {
			literal(n.Hdoc, "in a quoted here-document")
		}
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		refuse(n, "in arithmetic")
	case *syntax.ParamExp:
		if n.Index != nil || n.Slice != nil || n.Repl != nil || n.Exp != nil {
			refuse(n, "inside ${...}")
		}
	case *syntax.Assign:
		if n.Index != nil {
			refuse(n.Index, "in an array index")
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

var (
	// interpreters run their arguments, or their input, as code.
	interpreters = strings.Fields("eval trap alias source . ssh su watch")
	// wrappers run the command that their arguments name.
	wrappers = strings.Fields("command builtin exec env sudo nohup nice time timeout xargs")
)

func placeInCall(stmt *syntax.Stmt, refuse func(syntax.Node, string)) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return
	}
	refuse(call.Args[0], "as the name of a command")
	wrapped := slices.Contains(wrappers, call.Args[0].Lit())
	for i, arg := range call.Args {
		name, rest := filepath.Base(arg.Lit()), call.Args[i+1:]
		if arg.Lit() != "" && slices.Contains(interpreters, name) && (i == 0 || wrapped && name != ".") {
			refuse(call, "in the arguments of "+name)
		}
		literals := make([]string, len(rest))
		for j, word := range rest {
			literals[j] = word.Lit()
		}
		if code := CodeArgument(name, literals); code >= 0 {
			refuse(rest[code], "in code that "+name+" runs")
		} else if readsCode(name, literals) {
			for _, redirect := range stmt.Redirs {
				refuse(redirect, "in code that "+name+" runs")
			}
		}
	}
}

func each(n syntax.Node, holes []*hole, do func(*hole)) {
	for _, h := range holes {
		if n.Pos().Offset() <= h.offset && h.offset < n.End().Offset() {
			do(h)
		}
	}
}
