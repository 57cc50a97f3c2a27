package agent

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/spend"
)

// An API is a wire protocol.
type API string

// The APIs.
const (
	Messages  API = "messages"
	Responses API = "responses"
	Chat      API = "chat"
)

// An Endpoint is where calls go, and who pays for them.
type Endpoint struct {
	API     API
	BaseURL string
	Key     string
	// Lacks says what must be set before a call can be made, if anything.
	Lacks string
}

// A Runtime is an endpoint, and the model to use when a step names none.
type Runtime struct {
	Endpoint
	Model string
	// Budget, if set, is over all that goes to this runtime.
	Budget *spend.Budget
}

type provider struct {
	keyVar, urlVar string
	home           string
	// homeAPI is spoken at home, and awayAPI by servers that imitate it.
	homeAPI, awayAPI API
}

var providers = map[string]provider{
	"anthropic": {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com", Messages, Messages},
	"openai":    {"OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", Responses, Chat},
	"ollama":    {"", "OLLAMA_HOST", "http://127.0.0.1:11434/v1", Chat, Chat},
}

// Providers lists the names that a runtime can use.
func Providers() []string { return slices.Sorted(maps.Keys(providers)) }

// IsBaseURL reports whether calls can be sent to text.
func IsBaseURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// At returns the endpoint of a server that speaks a provider's API. With no
// baseURL, that is the provider's own.
func At(name, baseURL, key string) Endpoint {
	p := providers[name]
	if name == "ollama" {
		baseURL = ollamaURL(baseURL)
	}
	if baseURL = strings.TrimRight(baseURL, "/"); baseURL != "" && baseURL != p.home {
		return Endpoint{API: p.awayAPI, BaseURL: baseURL, Key: key}
	}
	e := Endpoint{API: p.homeAPI, BaseURL: p.home, Key: key}
	if key == "" && p.keyVar != "" {
		e.Lacks = "set api_key on its runtime"
	}
	return e
}

// Accounts is what the environment said of each provider when a run began. It
// is pinned with the run, so that a resume from another shell pays nobody else.
// The keys are not in it: they stay live.
type Accounts map[string]Account

// An Account is one provider's part of [Accounts].
type Account struct {
	URL   string `json:"url,omitempty"`
	Keyed bool   `json:"keyed,omitempty"`
}

// ReadAccounts takes the accounts from an environment.
func ReadAccounts(env map[string]string) Accounts {
	accounts := Accounts{}
	for name, p := range providers {
		accounts[name] = Account{URL: env[p.urlVar], Keyed: env[p.keyVar] != ""}
	}
	return accounts
}

// Keys returns the providers' keys in an environment.
func Keys(env map[string]string) []string {
	var keys []string
	for _, p := range providers {
		keys = append(keys, env[p.keyVar])
	}
	return keys
}

// Endpoint returns a provider's endpoint, with its key from today's environment.
func (a Accounts) Endpoint(name string, env map[string]string) Endpoint {
	p, account := providers[name], a[name]
	here := At(name, account.URL, "").BaseURL == At(name, env[p.urlVar], "").BaseURL
	key := ""
	if here { // else the key is for another server
		key = env[p.keyVar]
	}
	e := At(name, account.URL, key)
	if key == "" && account.Keyed || e.Lacks != "" {
		if e.Lacks = "set " + p.keyVar; !here {
			e.Lacks += ", with " + p.urlVar + " as it was when the run began"
		}
	}
	return e
}

// Usable returns a runtime for each provider that the user has given a key or an address.
func (a Accounts) Usable(env map[string]string) map[string]*Runtime {
	runtimes := map[string]*Runtime{}
	for name, account := range a {
		if account != (Account{}) {
			runtimes[name] = &Runtime{Endpoint: a.Endpoint(name, env)}
		}
	}
	return runtimes
}

// ollamaURL reads OLLAMA_HOST, in which the scheme and the port are optional.
func ollamaURL(host string) string {
	if host = strings.TrimRight(host, "/"); host == "" {
		return ""
	}
	if !strings.Contains(host, "://") {
		if !strings.Contains(host, ":") {
			host += ":11434"
		}
		host = "http://" + host
	}
	return strings.TrimSuffix(host, "/v1") + "/v1"
}

// Runtime returns the runtime that a name such as openai/gpt-5 stands for.
func (a Accounts) Runtime(model string, env map[string]string) (*Runtime, error) {
	name, id, _ := strings.Cut(model, "/")
	if id == "" {
		return nil, fmt.Errorf("the model %q is not PROVIDER/NAME, where PROVIDER is one of %s", model, strings.Join(Providers(), ", "))
	}
	if _, ok := providers[name]; !ok {
		return nil, fmt.Errorf("unknown model provider %q: %s", name, diag.Suggestion(name, Providers()))
	}
	return &Runtime{Endpoint: a.Endpoint(name, env), Model: id}, nil
}
