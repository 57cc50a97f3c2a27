package batonyaml

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/batonyaml/shell"
	"github.com/baton/baton/internal/program"
)

// findScript returns the index of the word that a shell will run, or -1. It
// refuses a template in any other word that is code: there Baton knows no way to
// keep a value from becoming syntax.
func (st *step) findScript(argv []word) int {
	words := make([]string, len(argv))
	for i, w := range argv {
		words[i] = st.expandVars(w.source, w.node) // ${SHELL} may name a shell
	}
	for i, program := range words {
		name, args := filepath.Base(program), words[i+1:]
		runs := shell.KeepsEnvironment(words[:i])
		if code := shell.CodeArgument(name, args); code >= 0 && shell.IsShell(name) && runs {
			return i + 1 + code
		} else if code >= 0 {
			st.refuseTemplates(argv[i+1+code], name)
			break
		}
		if stdin := st.yaml.Get("stdin"); runs && stdin != nil && shell.ReadsCode(name, args) {
			st.refuseTemplates(word{st.expandSettings(stdin.Text, stdin), stdin}, name)
		}
		if runs && name == "ssh" {
			for _, w := range argv[i+1+shell.RemoteCommand(args):] {
				st.refuseTemplates(w, name)
			}
		}
	}
	return -1
}

func (st *step) refuseTemplates(w word, program string) {
	for _, piece := range lang.Pieces(w.source) {
		if piece.IsAction {
			st.refuseInCode(w, piece.Text, "in code that "+program+" runs")
			return
		}
	}
}

func (st *step) refuseInCode(w word, text, where string) {
	d := st.problems.Errorf(w.node.Find(text), "shell", "%s cannot stand %s, where its value would not stay data", text, where)
	switch {
	case strings.Contains(where, "printf"):
		d.WithHint("write printf '%%s' %s", text)
	case strings.Contains(where, "ssh"): // no variable gets through
		d.WithHint("pass it as data: add stdin: %q to the step, and read it on the other side", text)
	default:
		d.WithHint("pass it as data: add env: { VALUE: %q } to the step, and have the code read that variable", text)
	}
}

var (
	controlAction = regexp.MustCompile(`^\{\{-?\s*((if|else|end|range|with|define|block|template)\b|\$\w+\s*:?=)`)
	commentAction = regexp.MustCompile(`^\{\{(- )?/\*`)
)

// shellScript returns a script in which each template and variable has become a
// reference to an environment variable, which it adds to env.
func (st *step) shellScript(w word, env map[string]program.Expr[string]) string {
	var parts []shell.Part
	hole := func(spelling string, expr program.Expr[string], splits bool) {
		name := "BATON_VALUE_" + strconv.Itoa(len(parts))
		env[name], parts = expr, append(parts, shell.Part{Text: spelling, Var: name, Splits: splits})
	}
	for _, piece := range lang.Pieces(w.source) {
		if piece.IsAction && controlAction.MatchString(piece.Text) {
			st.problems.Errorf(w.node.Find(piece.Text), "shell", "%s cannot build a shell script, which must be known before the run", piece.Text).
				WithHint(`move the whole template to env: { VALUE: "..." }, and read "$VALUE"`)
			return ""
		} else if piece.IsAction {
			t, _ := st.template(piece.Text, w.node, st.scope)
			if !commentAction.MatchString(piece.Text) {
				hole(piece.Text, t.Text, false)
			}
			continue
		}
		last := 0
		for _, at := range varPattern.FindAllStringIndex(piece.Text, -1) {
			token := piece.Text[at[0]:at[1]]
			parts, last = append(parts, shell.Part{Text: piece.Text[last:at[0]]}), at[1]
			if text, outside := st.variable(token, w.node); outside {
				hole(token, program.Constant(text), true)
			} else {
				parts = append(parts, shell.Part{Text: text})
			}
		}
		parts = append(parts, shell.Part{Text: piece.Text[last:]})
	}
	script, refusals, err := shell.Join(parts)
	if err != nil {
		st.problems.Errorf(w.node.Pos, "shell", "a script with values in it must parse, and this one does not: %v", err)
	}
	for _, refusal := range refusals {
		st.refuseInCode(w, refusal.Part.Text, refusal.Where)
	}
	return script
}
