package batonyaml

import (
	"cmp"
	"slices"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/format/yamldoc"
)

type runtime = agent.Runtime

func (u *unit) readRuntimes(n *yamldoc.Node) {
	u.runtimes = map[string]*runtime{}
	entries := u.runtimeEntries(n)
	for _, name := range keys(entries) {
		entry := entries[name]
		body := entry.Value
		if body == nil || body.Kind == yamldoc.Null {
			body = entry.Key.WithFields(nil)
		}
		body = u.inherit(entries, body, "runtime", name)
		u.runtimes[name] = u.runtime(entry.Key, body)
		if !u.boolean(body.Get("default"), "default") {
			continue
		}
		if u.preferred != "" {
			u.problems.Errorf(body.Get("default").Pos, "duplicate", "the runtime %q is the default already", u.preferred)
		}
		u.preferred = name
	}
	if len(entries) == 1 {
		u.preferred = keys(entries)[0]
	}
}

// runtimeEntries also reads the short forms: a name, or a list of names and maps.
func (u *unit) runtimeEntries(n *yamldoc.Node) section {
	if n.Is(yamldoc.Map) {
		return u.section("runtimes", n)
	}
	entries := section{}
	for _, item := range oneOrMore(n) {
		entry := yamldoc.Field{Key: item}
		if item.Kind == yamldoc.Map {
			entry = yamldoc.Field{Key: u.require(item, "use", "a runtime in a list"), Value: item}
		}
		if name, ok := u.read(entry.Key, "a runtime"); ok && entries[name].Key != nil {
			u.problems.Errorf(entry.Key.Pos, "duplicate", "the runtime %q is listed twice", name).WithHint("to have two, name them in a map")
		} else if ok {
			entries[name] = entry
		}
	}
	return entries
}

func (u *unit) runtime(name, n *yamldoc.Node) *runtime {
	r := &runtime{}
	use := cmp.Or(n.Get("use"), name)
	if slices.Contains(words("paseo cli acp opencode agent-deck claude-code codex"), use.Text) {
		u.problems.Errorf(use.Pos, "unsupported", "the runtime %q is not supported", use.Text).Suggest("", agent.Providers())
		r.Model = "unknown" // so that its steps are not reported too
		return r
	}
	if !u.object(n, runtimeKeys) {
		return r
	}
	provider := u.choice(use, "use", agent.Providers()...)
	baseURL, key := u.text(n.Get("base_url"), "base_url"), u.text(n.Get("api_key"), "api_key")
	if baseURL != "" && !agent.IsBaseURL(baseURL) {
		u.problems.Errorf(n.Get("base_url").Pos, "value", "base_url must start with http:// or https://")
	} else if baseURL == "" && n.Get("base_url") != nil && len(u.problems) == 0 {
		u.problems.Errorf(n.Get("base_url").Pos, "value", "base_url is empty").WithHint("leave it out to use the provider's own")
	}
	// The user's own key goes only where the user's own environment sends it.
	r.Endpoint = agent.At(provider, baseURL, key)
	if n.Get("base_url") == nil && n.Get("api_key") == nil {
		r.Endpoint = u.Accounts.Endpoint(provider, u.Env)
	}
	u.secrets, r.Budget = append(u.secrets, key), u.windowBudget(n.Get("budget"), "the budget of the runtime "+name.Text)

	if api := n.Get("api"); api != nil && provider == "anthropic" {
		u.problems.Errorf(api.Pos, "key", "api chooses between OpenAI's APIs, and anthropic has only one")
	} else if api != nil {
		r.API = agent.API(u.choice(api, "api", string(agent.Chat), string(agent.Responses)))
	}
	if models := n.Get("models"); u.object(models, keySet{what: "models", known: words("default"), unsupported: words("prefer allow")}) {
		r.Model = u.text(models.Get("default"), "the default model")
	}
	return r
}
