package workflowmd

import (
	"cmp"
	"fmt"

	"github.com/baton/baton/internal/action/command"
	"github.com/baton/baton/internal/action/gate"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (f *flow) gate(n *program.Node, s *manifest.Step) {
	run := &command.Action{
		Name: s.Check.Command, Argv: []program.Expr[string]{program.Constant(s.Check.Command)},
		Workdir: word(s.Check.Dir), Stdin: program.Constant(""), Dir: f.files.Abs(f.workspace), Environ: f.Env, Limit: f.limits.OutputBytes,
	}
	for _, arg := range s.Check.Args {
		run.Argv = append(run.Argv, word(arg))
	}
	for _, name := range f.Needs {
		if run.PassEnv = append(run.PassEnv, name.Text); f.files.WasSet(name.Text) {
			run.Needs = append(run.Needs, name.Text)
		}
	}
	check := &program.Do{Action: &gate.Action{Action: run, Report: s.Check.Report}, Timeout: cmp.Or(s.Timeout, defaultTimeout)}
	retry := cmp.Or(s.Retry, f.Retry)
	if s.Check.Agent == nil || retryOf(retry) == nil {
		n.Body, n.Retry = check, retryOf(retry)
		return
	}
	n.Body = f.rounds(s, check, retry)
}

// word fails rather than let "$input.dir/out" become "/out".
func word(text expr.Text) program.Expr[string] {
	refs, filled := expr.Refs(text), textOf(text)
	return func(scope program.Scope) (string, error) {
		for _, ref := range refs {
			if v, _ := ref.Get(scope); v == nil {
				return "", namesNothing(ref)
			}
		}
		return filled(scope)
	}
}

// rounds writes a gate's attempts out as steps, with the agent's turns between them.
func (f *flow) rounds(s *manifest.Step, check *program.Do, retry *manifest.Retry) *program.Block {
	slot, block := hiddenSlot("check "+s.ID.Text), &program.Block{}
	var checks []*program.Node
	for round, pause := 1, retry.Initial; ; round++ {
		last := round == retry.Attempts
		n := &program.Node{ID: fmt.Sprint("check-", round), Slot: slot, Body: check, ContinueOnError: !last}
		if block.Steps, checks = append(block.Steps, n), append(checks, n); last {
			break
		}
		if pause > 0 {
			block.Steps = append(block.Steps, &program.Node{ID: fmt.Sprint("pause-", round), Slot: hiddenSlot("pause"), Body: &program.Sleep{For: pause}})
		}
		if block.Steps = append(block.Steps, f.reprompt(s, slot, round)); retry.Exponential {
			pause *= 2
		}
	}
	passed := &program.Cond{Source: "passed", Holds: func(scope program.Scope) bool { return value.Get(scope.Step(slot), "ok") == true }}
	for _, n := range checks[:len(checks)-1] {
		n.Next = []program.Jump{{When: passed, To: len(block.Steps)}}
	}
	return block
}

func (f *flow) reprompt(s *manifest.Step, slot string, round int) *program.Node {
	asked := s.Check.Agent
	opener := cmp.Or(asked.Session.Opener, asked)
	action := f.session(opener, true)
	f.allowQuestions(action, asked.Session.Policy)
	action.Prompt = func(scope program.Scope) (string, error) {
		failed := scope.Step(slot)
		prompt := fmt.Sprintf("The check %q failed: %s\nPut that right.", s.ID.Text, value.Text(value.Get(failed, "error")))
		if report := value.Get(failed, "report"); report != nil {
			prompt += "\n\nIts report:\n" + value.JSON(report)
		}
		if s.Check.With != nil {
			with, _ := s.Check.With.Get(scope)
			prompt += "\n\nFurther context:\n" + value.JSON(with)
		}
		return prompt, nil
	}
	return &program.Node{ID: fmt.Sprint("reprompt-", round), Slot: sessionSlot(opener), Body: &program.Do{Action: action, Timeout: asked.Timeout}}
}
