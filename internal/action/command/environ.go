package command

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/internal/process"
	"github.com/baton/baton/internal/program"
)

// An Environ is a set of environment variables.
type Environ map[string]string

// inherited are the variables that every command gets, with the LC_ ones.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "TERM", "COLORTERM", "NO_COLOR",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
}

// environment returns all that the program sees.
func (e *effect) environment(id program.Identity) Environ {
	env := Environ{}
	for name, text := range e.action.Environ {
		if slices.Contains(inherited, name) || strings.HasPrefix(name, "LC_") || slices.Contains(e.action.PassEnv, name) {
			env[name] = text
		}
	}
	env["PWD"] = e.Dir
	maps.Copy(env, e.Env)
	env["BATON_RUN_ID"] = id.Run
	env["BATON_STEP"] = string(id.Path)
	env["BATON_ATTEMPT"] = strconv.Itoa(id.Attempt)
	env["BATON_IDEMPOTENCY_KEY"] = id.Key
	env[process.MarkVar] = mark(id.Run, id.Path)
	return env
}

func (env Environ) list() []string {
	list := make([]string, 0, len(env))
	for name, text := range env {
		list = append(list, name+"="+text)
	}
	slices.Sort(list)
	return list
}

// Passwords returns those in the proxy settings, which every command inherits.
func (env Environ) Passwords() []string {
	var passwords []string
	for _, name := range inherited {
		// The scheme is optional, and says nothing of the password.
		address := env[name]
		if _, rest, ok := strings.Cut(address, "://"); ok {
			address = rest
		}
		if proxy, err := url.Parse("//" + address); err == nil && proxy.User != nil {
			password, _ := proxy.User.Password()
			passwords = append(passwords, password)
		}
	}
	return passwords
}

func (a *Action) checkNeeds() error {
	for _, name := range a.Needs {
		if _, set := a.Environ[name]; !set {
			return &program.Blocked{Reason: "set " + name + ", which pass_env hands on"}
		}
	}
	return nil
}
