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
	sources := make([]string, len(argv))
	for i, w := range argv {
		sources[i] = w.source
	}
	for i, source := range sources {
		name := filepath.Base(source)
		code := shell.CodeArgument(name, sources[i+1:])
		if code < 0 {
			continue
		}
		code += i + 1
		if shell.IsShell(name) && shell.KeepsEnvironment(sources[:i]) {
			return code
		}
		if at := strings.Index(argv[code].source, "{{"); at >= 0 {
			st.refuseInCode(argv[code], lang.Pieces(argv[code].source[at:])[0].Text, "in code that "+name+" runs")
		}
		break
	}
	return -1
}

func (st *step) refuseInCode(w word, text, where string) {
	st.problems.Errorf(w.node.Find(text), "shell", "%s cannot stand %s, where its value could run as code", text, where).
		WithHint(`pass it as data: add env: { VALUE: %s } to the step, and read "$VALUE"`, strconv.Quote(text))
}

var controlAction = regexp.MustCompile(`^\{\{-?\s*((if|else|end|range|with|define|block|template)\b|\$\w+\s*:?=)`)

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
			hole(piece.Text, t.Text, false)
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
	script, refusals := shell.Join(parts)
	for _, refusal := range refusals {
		st.refuseInCode(w, refusal.Part.Text, refusal.Where)
	}
	return script
}
