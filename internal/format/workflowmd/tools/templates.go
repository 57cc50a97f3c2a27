package tools

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/action/driver"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/value"
)

// template reads a scalar that gives one value.
func (b *builder) template(n *node) driver.Template { return b.parse(n, false) }

func (b *builder) templates(n *node) map[string]driver.Template {
	all := map[string]driver.Template{}
	for _, f := range fieldsOf(n) {
		all[f.Key.Text] = b.template(f.Value)
	}
	return all
}

func (b *builder) parse(n *node, isArgument bool) driver.Template {
	t, err := driver.ParseTemplate(textOf(n))
	if err != nil {
		b.problems.Errorf(n.Pos, "template", "%v", err)
	}
	for _, p := range t.Pieces {
		switch pos := n.Find(p.Text); {
		case p.MakesWords() && (!isArgument || !t.IsLone()):
			b.problems.Errorf(pos, "template", "the filters flag and optional are only for a placeholder that is a whole argument")
		case p.MakesWords() && b.strict:
			b.frown(pos, "the filters flag and optional are not in the published spec")
		case p.Root == driver.Secrets && !slices.Contains(slices.Concat(b.driver.Needs, b.driver.Passes), p.Path[0]):
			b.problems.Errorf(pos, "reference", "the driver does not declare the secret %s", p.Path[0]).WithHint("list it under auth.state.env")
		case p.Root == driver.Input && len(p.Path) > 0:
			b.checkInput(pos, p.Path[0])
		}
	}
	return t
}

func (t *tool) inputKeys() []string {
	properties, _ := value.Get(t.inputs.Document, "properties").(map[string]any)
	return slices.Sorted(maps.Keys(properties))
}

// checkInput warns of a key that is likely never to have a value.
func (b *builder) checkInput(pos diag.Pos, key string) {
	known := slices.Sorted(maps.Keys(b.driver.Mapping))
	for _, newKey := range known {
		if b.driver.Mapping[newKey] == key && b.driver.Mapping[key] == "" {
			b.problems.Warnf(pos, "reference", "the mapping has renamed the input %q", key).WithHint("write ${input.%s}", newKey)
			return
		}
	}
	known = append(known, b.tool.inputKeys()...)
	if _, near := diag.Nearest(key, known); !slices.Contains(known, key) && (near || b.tool.inputs.Document["additionalProperties"] == false) {
		b.problems.Warnf(pos, "reference", "the tool %q has no input %q", b.tool.ID, key).Suggest(key, known)
	}
}

// arguments reads the words that follow a program.
func (b *builder) arguments(program string, nodes []*node) []driver.Template {
	words := []driver.Template{driver.Literal(program)}
	for _, n := range nodes {
		words = append(words, b.parse(n, true))
	}
	// The shell may come after another program, as with env or timeout.
	for i, word := range words {
		if !slices.Contains(shells, filepath.Base(word.Source)) {
			continue
		}
		if at := placeholderInScript(words[i+1:]); at >= 0 {
			b.problems.Errorf(nodes[i+at].Pos, "template", "a placeholder in the script of %s -c would let a value run as code", word.Source).
				WithHint(`pass it after the script, and read it as "$1": [-c, 'echo "$1"', sh, '${input.text}']`)
		}
	}
	return words[1:]
}

var (
	shells = []string{"sh", "ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "tcsh", "zsh"}

	runsScript = regexp.MustCompile(`^(-[A-Za-z]*c[A-Za-z]*|--command(=.*)?)$`)
	takesValue = regexp.MustCompile(`^([-+][A-Za-z]*[oO][A-Za-z]*|--rcfile|--init-file)$`)
)

// placeholderInScript returns the index of a shell's argument that has a placeholder
// and could be its -c script, or -1.
func placeholderInScript(args []driver.Template) int {
	hasScript, isValue := false, false
	for i, arg := range args {
		hasScript = hasScript || runsScript.MatchString(arg.Source)
		switch isOption := strings.HasPrefix(arg.Source, "-") || strings.HasPrefix(arg.Source, "+"); {
		case hasScript && !arg.IsLiteral():
			return i
		case !isOption && !isValue && arg.IsLiteral():
			return -1
		}
		isValue = takesValue.MatchString(arg.Source)
	}
	return -1
}
