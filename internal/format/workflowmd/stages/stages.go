// Package stages turns the request of workflow_start into a workflow.
package stages

import (
	"fmt"
	"slices"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
)

// A Request is a list of stages, which run in order.
type Request struct {
	WorkflowID manifest.Name
	Stages     []Stage
	// Dir is cwd, which whoever loads the request must honour.
	Dir, NotifyURL, CacheKey string
}

// A Stage is steps that run at once.
type Stage struct {
	Label string
	Pos   diag.Pos
	Steps []Step
}

// A Step is one prompt to one agent.
type Step struct {
	Label               manifest.Name
	Prompt              string
	Adapter, SessionRef manifest.Name
	Sandbox             manifest.Name
	Policy              manifest.Policy
	Cacheable           bool
}

// Manifest returns the workflow that a request stands for, yet to be wired. It reads
// and changes nothing.
func (r *Request) Manifest() *manifest.Workflow {
	w := &manifest.Workflow{ID: r.WorkflowID, Name: r.WorkflowID.Text, Steps: &manifest.List{}}
	var earlier expr.Text
	for i, stage := range r.Stages {
		parallel := &manifest.Step{ID: manifest.Name{Text: StageID(i), Pos: stage.Pos}, Kind: manifest.Parallel, Title: stage.Label}
		for _, step := range stage.Steps {
			only := &manifest.List{Steps: []*manifest.Step{step.agent(earlier)}}
			parallel.Branches = append(parallel.Branches, manifest.Fork{ID: step.Label, Steps: only})
		}
		// A step that says nothing fails, so each of these has a text.
		for _, step := range stage.Steps {
			label := step.Label
			text := &expr.Ref{Root: expr.Steps, Step: label.Text, Path: []string{"text"}, Source: "$steps." + label.Text + ".text", Pos: label.Pos}
			earlier = append(earlier, literal("[Output from step \""+label.Text+"\"]\n"), text, literal("\n\n"))
		}
		w.Steps.Steps = append(w.Steps.Steps, parallel)
	}
	return w
}

// StageID returns the id of the parallel step that a stage becomes.
func StageID(index int) string { return fmt.Sprint("stage-", index) }

func literal(text string) expr.Value { return expr.Literal{Value: text} }

func (s Step) agent(earlier expr.Text) *manifest.Step {
	prompt := expr.Text{literal(s.Prompt)}
	if len(earlier) > 0 {
		prompt = slices.Concat(earlier, expr.Text{literal("---\n\n")}, prompt)
	}
	session := &manifest.Session{Adapter: s.Adapter, Sandbox: s.Sandbox, Policy: s.Policy}
	if s.Adapter.Text == "" {
		session.Ref = s.SessionRef
	}
	return &manifest.Step{ID: s.Label, Kind: manifest.Agent, Prompt: prompt, Session: session, Cacheable: s.Cacheable}
}
