package cli

import (
	"errors"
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
	var config string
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
			for _, file := range files {
				problems = append(problems, s.validate(file, config)...)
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
	configFlag(cmd, &config)
	return cmd
}

func (s *session) validate(file, config string) diag.List {
	loaded, err := s.app.Load(app.Source{File: file, Config: config})
	problems, inFile := errors.AsType[diag.List](err)
	switch {
	case inFile:
		return problems
	case err != nil:
		problems.Errorf(diag.Pos{File: diag.NewFile(file, ""), Line: 1, Column: 1}, "file", "%v", err)
		return problems
	case !s.json():
		s.out.printf("%s %s\n", s.out.paint(green, "ok"), file)
	}
	return loaded.Warnings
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
