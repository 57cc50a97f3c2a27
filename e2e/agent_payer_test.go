package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestAgentRunIsRefused(t *testing.T) {
	t.Parallel()
	const ask = "type: agent, prompt: Rate it."
	// Should a refusal break, the proxy keeps the call from leaving this machine.
	proxy := chatAPI().serve(t)
	for _, c := range []struct{ name, runtimes, step, env, want string }{
		{"no model", "", ask, "", "pass --model PROVIDER/NAME"},
		{"no key", "", ask, "BATON_MODEL=anthropic/small", "set ANTHROPIC_API_KEY"},
		{"no key for a runtime", "{ openai: { models: { default: small } } }", ask, "", "set OPENAI_API_KEY"},
		{"empty api_key", `{ openai: { api_key: "", models: { default: small } } }`, ask, "", "set api_key"},
		{"unknown provider", "", ask, "BATON_MODEL=opneai/small", `"openai"`},
		{"bad URL", "", ask, "BATON_MODEL=openai/small OPENAI_BASE_URL=no-scheme", "must start with http://"},
		{"no default model", "openai", ask, "", "no default model"},
		{"unknown runtime", "{ local: { use: openai } }", ask + ", runtime: locl", "", `no runtime is named "locl"`},
		{"misspelled keyword", "", ask + ", output_schema: { requierd: [a] }", "", `"requierd" is not a keyword`},
		{"not an object", "", ask + ", output_schema: { type: array }", "", "must describe an object"},
	} {
		t.Run(c.name, func(t *testing.T) {
			u := newUser(t)
			u.env = append(append(u.env, strings.Fields(c.env)...), "HTTPS_PROXY="+proxy.url)
			file := "steps:\n  - command: [touch, ran]\n  - { " + c.step + " }\n"
			if c.runtimes != "" {
				file += "runtimes: " + c.runtimes
			}
			u.write("w.yaml", file)
			if p := u.start("run", "w.yaml").expect(2); !strings.Contains(p.stderr.String(), c.want) {
				t.Errorf("got %q, want %q", &p.stderr, c.want)
			}
			for _, path := range []string{agentDataDir(u), u.dir + "/ran"} {
				if _, err := os.Stat(path); err == nil {
					t.Errorf("%s exists", path)
				}
			}
		})
	}
}

func TestAgentWithoutAModel(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("guarded.yaml", "steps: [ { if: baton.has_agent, type: agent, prompt: Rate it. } ]")
	if r := u.run(0, "run", "guarded.yaml"); r.Steps[0].Status != "skipped" {
		t.Errorf("got %+v", r.Steps)
	}
	u.write("unsure.yaml", "steps: [ { id: look, command: [echo, x] }, { if: look.stdout, type: agent, prompt: Rate it. } ]")
	if r := u.run(1, "run", "unsure.yaml"); !strings.Contains(*r.Error, "no model is named") {
		t.Errorf("got %q", *r.Error)
	}
	u.write("dry.yaml", "steps: [ { type: agent, prompt: Rate it., "+basicSchema+" } ]")
	if r := u.run(0, "run", "dry.yaml", "--dry-run"); agentOutput(r, "score") != "0" {
		t.Errorf("got %+v", r.Steps)
	}
}

func TestAgentResumeWaitsForItsKey(t *testing.T) {
	t.Parallel()
	api := chatAPI()
	s, elsewhere := api.serve(t, api.says("Good.")), api.serve(t)
	u := newUser(t)
	u.write("w.yaml", "steps: [ { approval: { prompt: Go on } }, { type: agent, prompt: Rate it. } ]")
	bare := u.env
	u.env = slices.Concat(bare, []string{"OPENAI_BASE_URL=" + s.url, "OPENAI_API_KEY=" + modelKey})
	u.run(3, "run", "w.yaml", "--model", "openai/small")

	for _, c := range []struct{ command, env, want string }{
		{"approve", "OPENAI_BASE_URL=" + s.url, "set OPENAI_API_KEY"},
		{"resume", "OPENAI_BASE_URL=" + elsewhere.url + " OPENAI_API_KEY=key-of-elsewhere", "with OPENAI_BASE_URL as it was"},
	} {
		u.env = slices.Concat(bare, strings.Fields(c.env))
		if r := u.run(3, c.command, "last"); len(r.Waits) != 1 || !strings.Contains(r.Waits[0].Prompt, c.want) {
			t.Errorf("with %s: got %+v, want %q", c.env, r.Waits, c.want)
		}
	}

	u.env = slices.Concat(bare, []string{"OPENAI_BASE_URL=" + s.url, "OPENAI_API_KEY=a-newer-key", "BATON_MODEL=openai/large"})
	r := u.run(0, "resume", "last")
	if call := s.received()[0]; agentOutput(r, "text") != "Good." || call.key() != "a-newer-key" || call.at("model") != "small" {
		t.Errorf("got %+v from %+v", r.Steps, call)
	}
}

func TestAgentPrecedence(t *testing.T) {
	t.Parallel()
	api := chatAPI()
	for _, c := range []struct {
		name, step, flags string
		hasDefault        bool
		want              string
	}{
		{"the step's runtime over --model", "runtime: b", "--model openai/flag", true, "of-b"},
		{"the step's runtime over --runtime", "runtime: a", "--runtime b", true, "of-a"},
		{"the step's model over --model", `model: "{{.inputs.size}}"`, "--model openai/flag", true, "large"},
		{"--model over the default", "", "--model openai/org/flag", true, "org/flag"},
		{"--runtime over the default", "", "--runtime b", true, "of-b"},
		{"the default over BATON_MODEL", "", "", true, "of-a"},
		{"BATON_MODEL", "", "", false, "variable"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, u := api.serve(t, api.says("Good.")), newUser(t)
			u.env = append(u.env, "BATON_MODEL=ollama/variable", "OLLAMA_HOST="+strings.TrimSuffix(s.url, "/v1"), "OPENAI_BASE_URL="+s.url)
			u.write("w.yaml", fmt.Sprintf(`
inputs: { size: { type: string, default: large } }
runtimes:
  a: { use: openai, models: { default: of-a }, default: %t }
  b: { use: openai, models: { default: of-b } }
steps: [ { type: agent, prompt: Rate it., %s } ]`, c.hasDefault, c.step))
			u.run(0, append([]string{"run", "w.yaml"}, strings.Fields(c.flags)...)...)
			if got := s.received()[0].at("model"); got != c.want {
				t.Errorf("asked %v, want %s", got, c.want)
			}
		})
	}
}
