package baton

import (
	"slices"
	"time"
)

// A Definition describes a workflow. ID, Version and at least one step are required.
type Definition struct {
	// ID is in kebab-case, and Version is semantic, such as "1.4.0". A run is carried
	// on only by an engine that has a workflow with both the same.
	ID, Version       string
	Name, Description string

	// InputSchema refuses an input before any step runs. OutputSchema is advice: an
	// output that does not fit is noted in the run's log.
	InputSchema, OutputSchema Schema

	Steps []Step
	// Start names the step to begin with, if that is not the first.
	Start string
	// Result is the mapping that gives the run's output. By default that is the last step's.
	Result any

	// Timeout bounds a run, waits included. Without it, a run may work for ten minutes
	// in all, and wait for any time.
	Timeout time.Duration
	// MaxSteps bounds the steps that one walk of one list enters. The default is 100.
	MaxSteps int
	// Retry and Approval are for the steps that have none.
	Retry    Retry
	Approval ApprovalClass

	// Env names the variables that gates are given. Their values are masked as secrets.
	Env []string
	// InputFiles and OutputFiles map names in the run's own folder, $run.workspace, to
	// the paths that they are copied from at its start, and to at its end.
	InputFiles, OutputFiles map[string]string
}

// A Builder is a definition to which steps can be added. Its methods leave it as it
// is and return a new one, so several workflows can share a beginning.
type Builder struct{ definition Definition }

// DefineWorkflow begins a workflow. Its steps may be in the definition, or be added by
// the builder's methods, or both. Nothing is checked until [Builder.Commit].
func DefineWorkflow(d Definition) Builder {
	d.Steps = slices.Clone(d.Steps)
	return Builder{d}
}

// Step adds steps of any kind.
func (b Builder) Step(steps ...Step) Builder {
	b.definition.Steps = slices.Concat(b.definition.Steps, steps)
	return b
}

// Branch adds a step that chooses where to go on.
func (b Builder) Branch(id string, branch Branch) Builder { return b.Step(Step{ID: id, Kind: branch}) }

// Parallel adds a step that runs the forks at once.
func (b Builder) Parallel(id string, forks ...Fork) Builder {
	return b.Step(Step{ID: id, Kind: Parallel{Forks: forks}})
}

// Approval adds a step that waits for a person's decision.
func (b Builder) Approval(id string, approval Approval) Builder {
	return b.Step(Step{ID: id, Kind: approval})
}

// Suspend adds a step that waits for an event.
func (b Builder) Suspend(id string, suspend Suspend) Builder {
	return b.Step(Step{ID: id, Kind: suspend})
}

// Commit checks the workflow, and binds it to the tools and workflows that it names.
// It does no I/O.
//
// Every route and compensation must lead to a step, every reference to one that can
// have run before, and every cycle through an approval or a suspend. The error is a
// [*DefinitionError].
func (b Builder) Commit(uses ...Dependency) (*Workflow, error) {
	return b.definition.render().commit(uses)
}

// A Manifest is a WORKFLOW.md that has been read, and is yet to be committed.
type Manifest struct{ document *document }

// ParseWorkflowManifest reads the text of a WORKFLOW.md, and checks all that can be
// told from the text alone. The error is a [*DefinitionError].
func ParseWorkflowManifest(text []byte) (*Manifest, error) {
	d := &document{text: slices.Clone(text)}
	head, problems := d.check()
	d.id, d.version = textOf(head.Get("id")), textOf(head.Get("version"))
	if len(problems) > 0 {
		return nil, errorOf(problems)
	}
	return &Manifest{d}, nil
}

// Commit is as [Builder.Commit]. Each transform step needs a [TransformFunc].
func (m *Manifest) Commit(uses ...Dependency) (*Workflow, error) { return m.document.commit(uses) }
