package batonyaml

import (
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/internal/format/yamldoc"
)

// A setting is the author's own text, so it is pasted in before anything is
// parsed. A variable comes from outside, so it is filled in afterwards, and only
// into literal text: no value can add a template, a word or shell syntax.

var (
	settingPattern = regexp.MustCompile(`\$?\$\{(settings|env)\.([\w-]+)\}`)
	varPattern     = regexp.MustCompile(`\$\$\{|\$\{[A-Za-z_]\w*\}`)
)

func (u *unit) expandSettings(text string, at *yamldoc.Node) string {
	return u.pasteSettings(text, at, nil)
}

// pasteSettings leaves in place what it cannot fill in, so that the text still parses.
func (u *unit) pasteSettings(text string, at *yamldoc.Node, open []string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return settingPattern.ReplaceAllStringFunc(text, func(token string) string {
		match := settingPattern.FindStringSubmatch(token)
		if strings.HasPrefix(token, "$$") {
			return token
		} else if match[1] == "env" {
			return "${" + match[2] + "}"
		}
		pasted, ok := u.setting(match[2], at, token, open)
		if limit := u.limits.FileBytes; ok && u.grown <= limit.Max {
			if u.grown += len(pasted); u.grown <= limit.Max {
				return pasted
			}
			u.problems.Errorf(at.Find(token), "limit", "with its settings written out, the file's size in bytes is over %s", limit)
		}
		u.gaps++
		return token
	})
}

func (u *unit) setting(name string, at *yamldoc.Node, token string, open []string) (text string, ok bool) {
	if text, done := u.pasted[name]; done {
		return text, true
	}
	n := u.settings[name]
	switch {
	case n == nil && u.main != u:
		return u.main.setting(name, at, token, open)
	case n == nil && u.unread:
	case n == nil:
		u.problems.Errorf(at.Find(token), "variable", "the setting %q is not declared", name).Suggest(name, keys(u.settings))
	case slices.Contains(open, name):
		u.problems.Errorf(at.Find(token), "variable", "the setting %q is defined by itself", name)
	case n.Kind != yamldoc.Scalar || n.Text == "":
		u.problems.Errorf(n.Pos, "variable", "the setting %q must be text, and not empty", name)
	default:
		u.pasted[name] = u.pasteSettings(n.Text, n, append(open, name))
		return u.pasted[name], true
	}
	return "", false
}

func (u *unit) expandVars(text string, at *yamldoc.Node) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return varPattern.ReplaceAllStringFunc(text, func(token string) string {
		text, _ := u.variable(token, at)
		return text
	})
}

// variable returns what a match of varPattern stands for, and whether that came
// from outside.
func (u *unit) variable(token string, at *yamldoc.Node) (text string, outside bool) {
	name := strings.Trim(token, "${}")
	switch name {
	case "":
		return "${", false
	case "repo", "workflow", "step": // Conductor keeps these for memory scopes
		return token, false
	}
	text, ok, err := u.files.Var(name)
	if !ok {
		u.gaps++
	}
	if err != nil && !u.badEnvFile {
		u.problems.Errorf(at.Find(token), "variable", "cannot look up %s: %v", token, err)
		u.badEnvFile = true
	} else if err == nil && !ok {
		u.problems.Errorf(at.Find(token), "variable", "the variable %s is not set", name).
			WithHint("set it in the environment or in baton.env; for a shell's own variable, write $%s or $%s", name, token)
	}
	return strings.ToValidUTF8(text, "\uFFFD"), true
}
