package cli

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/graph"
)

type validation struct {
	Valid       bool      `json:"valid"`
	Diagnostics diag.List `json:"diagnostics"`
}

func (s *session) validateCommand() *cobra.Command {
	var from app.Source
	cmd := &cobra.Command{
		Use:   "validate [FILE...]",
		Short: "Check workflow files without running them",
		Long:  "Check workflow files, or " + defaultConfig + ", and report every problem at once.",
		Example: `  baton validate examples/*.yaml
  baton validate review.yaml -o json`,
		Args:              arguments(0, math.MaxInt),
		ValidArgsFunction: cobra.FixedCompletions(yamlExtensions, cobra.ShellCompDirectiveFilterFileExt),
		RunE: func(_ *cobra.Command, files []string) error {
			if len(files) == 0 {
				files = []string{defaultConfig}
			}
			problems := diag.List{}
			for _, from.File = range files {
				problems = append(problems, s.validate(from)...)
			}
			if problems.Errors() > 0 {
				s.exit = exitRefused
			}
			if s.err.diagnostics(problems); s.json() {
				s.out.json(validation{Valid: problems.Errors() == 0, Diagnostics: problems})
			}
			return nil
		},
	}
	configFlag(cmd, &from.Config)
	cmd.Flags().BoolVar(&from.Strict, "strict", false, "hold a WORKFLOW.md, and its tools, to the published spec")
	return cmd
}

func (s *session) validate(from app.Source) diag.List {
	problems := s.app.Validate(from)
	if problems.Errors() == 0 && !s.json() {
		s.out.printf("%s %s\n", s.out.paint(green, "ok"), from.File)
	}
	return problems
}

func (s *session) graphCommand() *cobra.Command {
	var config string
	cmd := &cobra.Command{
		Use:   "graph FILE [NAME] | graph NAME",
		Short: "Draw a workflow as a Mermaid flowchart",
		Example: `  baton graph examples/release-notes.yaml > flow.mmd
  baton graph baton.yaml deploy`,
		Args:              arguments(1, 2),
		ValidArgsFunction: s.completeEntries(&config),
		RunE: func(_ *cobra.Command, args []string) error {
			var name string
			file, err := locate(args, config, &name)
			if err != nil {
				return err
			}
			loaded, err := s.load(app.Source{File: file, Config: config})
			if err != nil {
				return err
			}
			w, err := loaded.Entry(name)
			if err != nil {
				return err
			}
			if chart := graph.Mermaid(w, loaded.Secrets.Text); s.json() {
				s.out.json(map[string]string{"workflow": w.Name, "mermaid": chart})
			} else {
				s.out.printf("%s", chart)
			}
			return nil
		},
	}
	configFlag(cmd, &config)
	return cmd
}
