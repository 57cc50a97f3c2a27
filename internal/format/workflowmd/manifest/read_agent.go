package manifest

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/yamldoc"
)

const defaultCorrections, mostCorrections = 2, 20

var policyKeys = map[string]string{Fail: "", AutoAllow: "prompt", Escalate: "webhookUrl timeoutMs"}

func readAgent(s section, step *Step) {
	harness := s.child("harness", harnessShape)
	session := ReadSession(s.Section)
	model, preferred := s.name("model"), harness.name("model")
	if session.Model = cmp.Or(preferred, model); preferred.Text != "" && preferred.Text != model.Text {
		s.noEffect("model", "beside the model under harness")
	}
	session.Role, session.Tools, session.Skills = harness.name("role"), harness.names("tools"), harness.names("skills")
	session.Schema = s.schema(s.Get("outputSchema"), "outputSchema")
	session.Corrections = s.integer("maxRetries", 0, mostCorrections, defaultCorrections)
	if s.Get("outputSchema") == nil {
		s.noEffect("maxRetries", "without outputSchema")
	}
	if session.Ref.Text != "" {
		const where = "on a session that an earlier step opened"
		s.noEffect("model", where)
		for _, key := range []string{"model", "role", "tools", "skills"} {
			harness.noEffect(key, where)
		}
	}
	step.Session, step.Prompt, step.Cacheable = session, readAgentPrompt(s, harness), keyed.Or(s.Boolean("cacheable"), false)
}

func readAgentPrompt(s, harness section) expr.Text {
	if harness.Get("promptFile") != nil {
		s.noEffect("prompt", "beside promptFile")
		return s.promptFile(harness.name("promptFile"))
	}
	if s.Get("prompt") != nil {
		return s.prompt()
	}
	if !s.Misspells("prompt") && !harness.Misspells("promptFile") {
		s.Problems.Errorf(s.KeyPos("prompt"), "unsupported", "an agent with no prompt needs its entry module, and Baton runs no JavaScript").
			WithHint("give it a prompt, or a promptFile under harness")
	}
	return nil
}

func (r *reader) promptFile(name Name) expr.Text {
	if name.Text == "" {
		return nil
	}
	content, err := r.readFile(name.Text)
	text := string(content)
	if err != nil {
		r.problems.Errorf(name.Pos, "file", "cannot read %s: %v", name.Text, err).WithHint("the path is relative to the manifest")
	} else if strings.TrimSpace(text) == "" {
		r.problems.Errorf(name.Pos, "value", "%s is empty", name.Text)
	}
	top := diag.Pos{File: diag.NewFile(shownAs(name.Text, name.Pos), text), Line: 1, Column: 1}
	return expr.Prompt(text, &yamldoc.Node{Kind: yamldoc.Scalar, Pos: top, Text: text}, r.problems)
}

// shownAs returns what diagnostics call a file that is named at pos.
func shownAs(name string, pos diag.Pos) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(pos.File.Name), name)
}

// ReadSession reads the keys that a stage's step shares with an agent step: adapter,
// sessionRef, sandbox and policy.
func ReadSession(step keyed.Section) *Session {
	s := section{step, &reader{problems: step.Problems}}
	session := &Session{Adapter: s.name("adapter"), Ref: s.name("sessionRef"), Sandbox: readSandbox(s), Policy: readPolicy(s)}
	if session.Adapter.Text != "" {
		s.noEffect("sessionRef", "beside adapter, which opens a new session")
		session.Ref = Name{}
	} else if session.Ref.Text != "" && session.Sandbox.Text != "" {
		s.Problems.Errorf(s.KeyPos("sandbox"), "key", "a session that is already open cannot move into a sandbox").
			WithHint("put sandbox on the step that opens it")
	}
	return session
}

// readSandbox names a provider whatever was written, so that no mistake can drop a
// sandbox. The keys beside provider are that provider's own.
func readSandbox(s section) Name {
	n := s.Get("sandbox")
	if n == nil {
		return Name{}
	}
	var provider Name
	if n.Is(yamldoc.Map) {
		provider = section{keyed.Open(n, keyed.Shape{What: "sandbox"}, s.Problems), s.reader}.requiredName("provider")
	} else {
		provider = s.name("sandbox")
	}
	return Name{Text: cmp.Or(provider.Text, "unnamed"), Pos: n.Pos}
}

func readPolicy(owner section) Policy {
	s, awaiting := owner.variant(owner.Get("policy"), "a policy", "awaiting", policyKeys)
	policy := Policy{Awaiting: awaiting}
	switch awaiting {
	case AutoAllow:
		policy.Prompt = s.requiredText("prompt", keyed.AnyLength)
	case Escalate:
		policy.WebhookURL, policy.Timeout = ReadURL(s.Section, "webhookUrl"), s.duration("timeoutMs", 1)
	}
	return policy
}

// ReadURL reads an http or https URL. Its report does not quote one, which may hold a token.
func ReadURL(s keyed.Section, key string) string {
	n := s.Get(key)
	if !s.Expect(n, yamldoc.Scalar, key) {
		return ""
	}
	if u, err := url.Parse(n.Text); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		s.Problems.Errorf(n.Pos, "value", "%s must be a URL that starts with http:// or https://", key)
		return ""
	}
	return n.Text
}
