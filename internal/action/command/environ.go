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

// For returns what any process of a step gets from env, with the variables named
// in passed.
func (env Environ) For(id program.Identity, passed ...string) Environ {
	kept := Environ{}
	for name, text := range env {
		if slices.Contains(inherited, name) || strings.HasPrefix(name, "LC_") || slices.Contains(passed, name) {
			kept[name] = text
		}
	}
	maps.Copy(kept, identify(id))
	return kept
}

func identify(id program.Identity) Environ {
	return Environ{
		"BATON_RUN_ID": id.Run, "BATON_STEP": string(id.Path), "BATON_ATTEMPT": strconv.Itoa(id.Attempt),
		"BATON_IDEMPOTENCY_KEY": id.Key, process.MarkVar: mark(id.Run, id.Path),
	}
}

// environment returns all that the program sees.
func (e *effect) environment(id program.Identity) Environ {
	env := e.action.Environ.For(id, e.action.PassEnv...)
	env["PWD"] = e.Dir
	maps.Copy(env, e.Env)
	maps.Copy(env, identify(id))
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
