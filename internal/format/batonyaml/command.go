package batonyaml

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
)

// A word is one argument, before its templates are compiled.
type word struct {
	source string
	node   *yamldoc.Node
}

var envName = regexp.MustCompile(`^[^=\s\x00]+$`)

func (st *step) command() {
	n := st.yaml
	action := &command.Action{
		Env:     map[string]program.Expr[string]{},
		Workdir: st.textExpr(n.Get("workdir"), st.scope, "workdir"),
		Stdin:   st.textExpr(n.Get("stdin"), st.scope, "stdin"),
		Dir:     st.files.Dir, Environ: st.Env, Limit: st.limits.OutputBytes,
	}
	for _, field := range st.fields(n.Get("env"), "env") {
		if !envName.MatchString(field.Key.Text) {
			st.problems.Errorf(field.Key.Pos, "value", "%q cannot be the name of a variable", field.Key.Text)
		}
		action.Env[field.Key.Text] = st.textExpr(field.Value, st.scope, "the value of "+field.Key.Text)
	}
	for _, item := range oneOrMore(n.Get("pass_env")) {
		name := st.text(item, "a name in pass_env")
		if name == source.TokenVar {
			st.problems.Errorf(item.Pos, "value", "%s is never handed to a step", name)
		}
		action.PassEnv, st.secrets = append(action.PassEnv, name), append(st.secrets, st.Env[name])
		if st.files.WasSet(name) {
			action.Needs = append(action.Needs, name)
		}
	}

	argv := st.argv()
	script := st.findScript(argv)
	for i, w := range argv {
		if i == script {
			action.Argv = append(action.Argv, program.Constant(st.shellScript(w, action.Env)))
			continue
		}
		t, _ := st.template(w.source, w.node, st.scope)
		action.Argv = append(action.Argv, t.Text)
	}
	if len(argv) > 0 {
		action.Name = argv[0].source
		st.checkProgram(argv[0])
	}
	ask := st.choice(n.Get("on_interrupt"), "on_interrupt", "rerun", "ask") == "ask"
	st.node.Body = &program.Do{Action: action, Ask: ask}
	// Any of these but the first three can be replaced by a key of the command's JSON.
	st.outputs = openObject(fields{"stdout": aString, "stderr": aString, "exit_code": anInt, "text": nil, "value": nil})
}

// checkProgram refuses a first word that is really several, or a shell's assignment.
func (st *step) checkProgram(w word) {
	switch name := w.source; {
	case strings.ContainsAny(name, "/{"):
	case strings.ContainsAny(strings.TrimSpace(name), " \n"):
		st.problems.Errorf(w.node.Find(name), "value", "no program is named %q", name).WithHint("make each word an item of the list")
	case strings.Contains(name, "="):
		st.problems.Errorf(w.node.Find(name), "shell", "%q is shell syntax, but no shell reads a command", name).WithHint("set the variable under env")
	}
}

func (st *step) argv() []word {
	n := st.require(st.yaml, "command", "a command step")
	var argv []word
	items := st.items(st.yaml.Get("args"), "args")
	if n.Is(yamldoc.Scalar) {
		argv = st.splitWords(n)
	} else {
		items = slices.Concat(st.items(n, "command"), items)
	}
	for _, item := range items {
		if st.isText(item, "a word of a command") {
			argv = append(argv, word{st.expandSettings(item.Text, item), item})
		}
	}
	if n != nil && len(n.Items) == 0 && n.Kind != yamldoc.Map && strings.TrimSpace(n.Text) == "" || n.Is(yamldoc.Null) {
		st.problems.Errorf(n.Pos, "required", "the command is empty")
	}
	return argv
}

var shellOperator = regexp.MustCompile(`^(\|\|?|&&|\d?>.*|<|.*;|\$\(.*)$`)

// splitWords cuts a command at white space, outside quotes and templates. It is
// done before any value is filled in, so that a value is always one word.
func (st *step) splitWords(n *yamldoc.Node) []word {
	var (
		argv      []word
		current   strings.Builder
		quote     rune
		quoted    bool
		refused   bool
		firstLine int // how many words it has
	)
	end := func() {
		if !quoted && !refused && shellOperator.MatchString(current.String()) {
			refused = true
			st.problems.Errorf(n.Find(current.String()), "shell", "%q is shell syntax, but no shell reads a command", current.String()).
				WithHint(`write command: [sh, -c, "..."], or put quotes around the word`)
		}
		if quoted || current.Len() > 0 {
			argv = append(argv, word{current.String(), n})
		}
		current.Reset()
		quoted = false
	}
	for _, piece := range lang.Pieces(st.expandSettings(n.Text, n)) {
		if piece.IsAction {
			current.WriteString(piece.Text)
			continue
		}
		for _, c := range piece.Text {
			switch {
			case c == quote:
				quote = 0
			case quote == 0 && (c == '"' || c == '\''):
				quote, quoted = c, true
			case quote == 0 && strings.ContainsRune(" \t\r\n", c):
				end()
				if c == '\n' && firstLine == 0 {
					firstLine = len(argv)
				}
			default:
				current.WriteRune(c)
			}
		}
	}
	if end(); quote != 0 {
		st.problems.Errorf(n.Pos, "syntax", "a quote is not closed in the command").WithHint("write the command as a list of words")
	} else if !refused && firstLine > 0 && firstLine < len(argv) {
		st.problems.Warnf(n.Pos, "shell", "these lines are run as one command").WithHint(`for a script, write command: [sh, -c, "..."]`)
	}
	return argv
}
