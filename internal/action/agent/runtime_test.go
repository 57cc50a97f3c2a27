package agent

import (
	"strings"
	"testing"
)

func envOf(text string) map[string]string {
	env := map[string]string{}
	for setting := range strings.FieldsSeq(text) {
		name, v, _ := strings.Cut(setting, "=")
		env[name] = v
	}
	return env
}

func TestEndpoint(t *testing.T) {
	const home, away = "https://api.openai.com/v1", "http://a.test/v1"
	const key, moved = " OPENAI_API_KEY=k", "set OPENAI_API_KEY, with OPENAI_BASE_URL as it was when the run began"
	const at = " OPENAI_BASE_URL=" + away
	for _, c := range []struct {
		name, provider, began, now string
		want                       Endpoint
	}{
		{"home", "openai", key, key, Endpoint{Responses, home, "k", ""}},
		{"home spelled out", "openai", key, key + " OPENAI_BASE_URL=" + home + "/", Endpoint{Responses, home, "k", ""}},
		{"home needs a key", "anthropic", "", "", Endpoint{Messages, "https://api.anthropic.com", "", "set ANTHROPIC_API_KEY"}},
		{"away needs none", "openai", at, at, Endpoint{Chat, away, "", ""}},
		{"key gone", "openai", at + key, at, Endpoint{Chat, away, "", "set OPENAI_API_KEY"}},
		{"home's key stays home", "openai", at + key, key, Endpoint{Chat, away, "", moved}},
		{"away's key stays away", "openai", key, at + key, Endpoint{Responses, home, "", moved}},
		{"a keyless server gets no other's key", "openai", at, key, Endpoint{Chat, away, "", ""}},
		{"ollama", "ollama", key, key, Endpoint{Chat, "http://127.0.0.1:11434/v1", "", ""}},
		{"ollama by host", "ollama", "OLLAMA_HOST=a.test", "", Endpoint{Chat, "http://a.test:11434/v1", "", ""}},
		{"ollama by URL", "ollama", "OLLAMA_HOST=http://a.test/", "", Endpoint{Chat, away, "", ""}},
	} {
		if got := ReadAccounts(envOf(c.began)).Endpoint(c.provider, envOf(c.now)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
