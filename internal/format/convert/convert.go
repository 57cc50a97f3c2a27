// Package convert writes a WORKFLOW.md, or stages, as Baton YAML.
//
// The result never quietly does something else than its source. What has no
// counterpart is one of two losses: a step that is not carried becomes a step that
// fails, and a guard or a nuance that differs is only reported.
//
// Baton YAML has rules of its own, such as where a value may stand in a shell script.
// They are not repeated here. Each draft is compiled, and a step that the compiler
// refuses is not carried in the next.
package convert

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/baton/baton/internal/action/agent"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/batonyaml"
	"github.com/baton/baton/internal/format/source"
	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/secret"
)

// The rules of the losses.
const (
	// NotCarried is a step that fails in place of doing its work.
	NotCarried = "not-carried"
	// Differs is a guard or a nuance.
	Differs = "differs"
)

// A Source is a file that has loaded without errors.
type Source struct {
	*workflowmd.Result
	Files *source.Set
	Offer *agent.Offer
	// Env is Baton's environment, for the variables in the config.
	Env     map[string]string
	Secrets *secret.Masker
}

// A Result is a Baton YAML file, and what it lacks.
type Result struct {
	YAML   string    `json:"yaml"`
	Losses diag.List `json:"losses"`
}

// ToBaton converts a source.
func ToBaton(from Source) (*Result, error) {
	refused := map[*manifest.Step]loss{}
	for {
		d := newDraft(from, refused)
		root, err := d.file()
		if err != nil {
			return nil, err
		}
		if d.refuseSecrets(root); d.stale {
			continue
		}
		result, err := d.render(root)
		if err != nil {
			return nil, err
		}
		err = compile(from, result.YAML)
		if err == nil {
			return result, nil
		}
		problems, _ := errors.AsType[diag.List](err)
		if d.refuseAt(root, result.YAML, problems); !d.stale {
			return nil, fmt.Errorf("%s cannot be written as Baton YAML that loads:\n%s", from.Files.Main, from.Secrets.Text(err.Error()))
		}
	}
}

const draftName = "<converted>"

func compile(from Source, text string) error {
	files := source.Open(from.Files.Dir, draftName, from.Files.Limits, from.Env, nil)
	files.Add(draftName, []byte(text))
	_, err := batonyaml.Compile(files, batonyaml.Options{Env: from.Env, Accounts: agent.ReadAccounts(from.Env)})
	return err
}

// A draft is one attempt at the file.
type draft struct {
	Source
	// refused says why a step is not carried. A draft that adds to it is stale, since
	// other steps may have read that one.
	refused map[*manifest.Step]loss
	stale   bool
	// origins holds the step that a node was written for, and notes what it lacks.
	origins map[*node]*manifest.Step
	notes   map[*node][]loss

	called []*flow
	// parser names the workflow that reads JSON, once a step needs it.
	parser    string
	hasAgents bool
	providers []string
}

func newDraft(from Source, refused map[*manifest.Step]loss) *draft {
	return &draft{Source: from, refused: refused, origins: map[*node]*manifest.Step{}, notes: map[*node][]loss{}}
}

func (d *draft) file() (*node, error) {
	main := d.convert(d.Manifest, d.Manifest.ID.Text)
	root := entry("name", constant(main.name))
	root.HeadComment = "Converted from " + oneLine(filepath.ToSlash(d.Files.Main)) + "."
	root.Content = append(root.Content, main.header().Content...)
	if d.hasAgents && d.Files.Config != "" {
		if d.config().Get("steps") != nil {
			return nil, fmt.Errorf("the config %s has steps of its own, so the converted file cannot import it", d.Files.Config)
		}
		put(root, "imports", inline(sequence(constant(d.Files.Config))))
	}
	runtimes, workflows := mapping(), mapping()
	for _, name := range d.providers {
		put(runtimes, name, inline(entry("use", text(name))))
	}
	for _, child := range d.called {
		whole := child.header()
		whole.Content = append(whole.Content, child.body.Content...)
		put(workflows, child.name, whole)
	}
	if d.parser != "" {
		put(workflows, d.parser, parserWorkflow())
	}
	put(root, "runtimes", unlessEmpty(runtimes))
	root.Content = append(root.Content, main.body.Content...)
	put(root, "workflows", unlessEmpty(workflows))
	return root, nil
}
