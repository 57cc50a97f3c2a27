package workflowmd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/action/notify"
	"github.com/baton/baton/internal/action/session"
	"github.com/baton/baton/internal/action/toolbox"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/workflowmd/stages"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const defaultEscalation = 5 * time.Minute

// TurnID ends the path of the work of an agent step whose session may go on.
const TurnID = "turn"

func continuedIn(m *manifest.Workflow) map[*manifest.Step]bool {
	continued := map[*manifest.Step]bool{}
	for s := range m.All() {
		if s.Session != nil && s.Session.Opener != s {
			continued[s.Session.Opener] = true
		} else if s.Check != nil && s.Check.Agent != nil {
			continued[s.Check.Agent.Session.Opener] = true
		}
	}
	return continued
}

// sessionSlot holds the latest turn of a session, whichever step took it.
func sessionSlot(opener *manifest.Step) string { return hiddenSlot("session " + opener.ID.Text) }

// sessionsAround returns the slots of the sessions that a step finds open.
func (f *flow) sessionsAround(s *manifest.Step) (slots []string) {
	inside := slices.Collect(s.Steps.All())
	for opener := range f.continued {
		if !slices.Contains(inside, opener) {
			slots = append(slots, sessionSlot(opener))
		}
	}
	return slots
}

func (f *flow) agent(n *program.Node, s *manifest.Step) {
	opener := cmp.Or(s.Session.Opener, s)
	action := f.session(opener, s.Session.Ref.Text != "")
	action.Prompt, action.Schema, action.Corrections = textOf(s.Prompt), s.Session.Schema, s.Session.Corrections
	f.allowQuestions(action, s.Session.Policy)
	turn := n
	if action.Keeps { // the messages are for the next turn, and no part of the step's outputs
		turn = &program.Node{ID: TurnID, Slot: sessionSlot(opener)}
		n.Body, n.Shape = &program.Block{Steps: []*program.Node{turn}}, func(result any, _ program.Scope) any {
			outputs, _ := result.(map[string]any)
			outputs = maps.Clone(outputs)
			delete(outputs, session.MessagesKey)
			return outputs
		}
	}
	turn.Body, turn.Retry = &program.Do{Action: f.cached(s, action), Timeout: s.Timeout}, retryOf(s.Retry)
}

// session returns a turn, still without a prompt, in the session that a step opens.
func (f *flow) session(opener *manifest.Step, continues bool) *session.Action {
	spec := opener.Session
	action := &session.Action{Agent: f.Offer.Base, Keeps: f.continued[opener]}
	f.equip(&action.Agent, spec)
	refuse := func(at manifest.Name, code, message string) {
		f.problems.Warnf(at.Pos, "agent", "this step will fail: %s", message)
		action.Refusal = &program.Error{Code: code, Message: message, Final: true}
	}
	switch {
	case spec.Sandbox.Text != "":
		refuse(spec.Sandbox, "sandbox-unavailable", fmt.Sprintf("Baton has no sandbox %q, and will not run the agent without it", spec.Sandbox.Text))
	case spec.Adapter.Text == "":
		refuse(opener.ID, "no-session", "it has neither adapter nor sessionRef")
	default:
		action.Runtime, action.Model = f.adapter(spec)
	}
	if continues {
		action.Earlier = func(s program.Scope) (any, error) {
			if earlier := s.Step(sessionSlot(opener)); earlier != nil {
				return earlier, nil
			}
			return nil, &program.Error{Code: "no-session", Message: fmt.Sprintf("step %q has opened no session", opener.ID.Text), Final: true}
		}
	}
	return action
}

func (f *flow) adapter(spec *manifest.Session) (*agent.Runtime, string) {
	runtime, model := f.Offer.Adapter(spec.Adapter.Text)
	if runtime == nil {
		f.problems.Errorf(spec.Adapter.Pos, "reference", "the adapter %q is no runtime of the config, and no provider", spec.Adapter.Text).
			Suggest(spec.Adapter.Text, append(agent.Providers(), slices.Collect(maps.Keys(f.Offer.Runtimes))...))
	} else if model == "" && spec.Model.Text == "" {
		runtime = nil // which says how to name a model, if the step is reached
	}
	return runtime, cmp.Or(spec.Model.Text, model)
}

// equip gives an agent what its harness names, and nothing else.
func (f *flow) equip(a *agent.Agent, spec *manifest.Session) {
	a.Servers = pick(f, spec.Tools, "MCP server", a.Servers, func(s *toolbox.Server) string { return s.Name })
	a.Skills = pick(f, spec.Skills, "skill", a.Skills, func(s agent.Skill) string { return s.Name })
	if spec.Role.Text != "" {
		pick(f, []manifest.Name{spec.Role}, "role", slices.Collect(maps.Keys(f.Offer.Roles)), func(name string) string { return name })
		a.System = agent.ExpandSkills(f.Offer.Roles[spec.Role.Text], a.Skills)
	}
}

func pick[T any](f *flow, wanted []manifest.Name, what string, offered []T, nameOf func(T) string) (picked []T) {
	var names []string
	for _, item := range offered {
		if names = append(names, nameOf(item)); slices.ContainsFunc(wanted, func(n manifest.Name) bool { return n.Text == nameOf(item) }) {
			picked = append(picked, item)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(names, name.Text) {
			f.problems.Errorf(name.Pos, "reference", "the config has no %s %q", what, name.Text).Suggest(name.Text, names)
		}
	}
	return picked
}

func (f *flow) allowQuestions(action *session.Action, policy manifest.Policy) {
	switch policy.Awaiting {
	case manifest.AutoAllow:
		action.Asking.Reply = policy.Prompt
	case manifest.Escalate:
		action.Asking = session.Asking{Escalate: cmp.Or(policy.Timeout, defaultEscalation), Webhook: policy.WebhookURL}
		if f.staged != nil {
			action.Asking.Webhook = cmp.Or(policy.WebhookURL, f.staged.NotifyURL)
		}
	default:
		return
	}
	action.System = agent.Join("\n\n", action.System, session.MayAsk)
}

// notifications tell a request's notifyUrl how its run has ended.
func (f *flow) notifications() (hooks []program.Hook) {
	if f.staged.NotifyURL == "" {
		return nil
	}
	for phase, word := range map[program.Phase]string{program.AtDone: "done", program.AtFail: "failed", program.AtStop: "cancelled"} {
		body := func(scope program.Scope) (any, error) {
			sessions := []any{}
			for s := range f.All() {
				if id := value.Get(scope.Step(s.ID.Text), "sessionId"); s.Session != nil && id != nil && !slices.Contains(sessions, id) {
					sessions = append(sessions, id)
				}
			}
			run := stages.PublicID(value.Text(value.Get(scope.Var(program.VarRun), "id")))
			return map[string]any{"type": "workflow:" + word, "runId": run, "result": map[string]any{"sessionIds": sessions}}, nil
		}
		hooks = append(hooks, program.Hook{At: phase, Node: &program.Node{ID: "notify", Slot: hiddenSlot("notify"), Body: &program.Do{Action: &notify.Action{URL: f.staged.NotifyURL, Body: body}}}})
	}
	slices.SortFunc(hooks, func(a, b program.Hook) int { return cmp.Compare(a.At, b.At) })
	return hooks
}
