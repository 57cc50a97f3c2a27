package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/app"
)

var yamlExtensions = []string{"yaml", "yml", "md", "json"}

func (s *session) completeRuns(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var completions []cobra.Completion
	if len(args) == 0 {
		runs, _ := s.app.Runs(cmd.Context(), 50) // on an error there is nothing to offer
		for _, r := range runs {
			completions = append(completions, cobra.CompletionWithDesc(r.ID, r.Workflow+", "+string(r.Status)))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// completeEntries offers the names in the file just given, or in the config.
func (s *session) completeEntries(config *string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		file := cmp.Or(*config, defaultConfig)
		if len(args) == 1 {
			file = args[0]
		}
		var completions []cobra.Completion
		if loaded, err := s.app.Load(app.Source{File: file}); err == nil && len(args) < 2 {
			for _, name := range slices.Sorted(maps.Keys(loaded.Program.Entries)) {
				if strings.HasPrefix(name, typed) {
					completions = append(completions, cobra.CompletionWithDesc(name, loaded.Program.Entries[name].Description))
				}
			}
		}
		if len(args) == 0 && len(completions) == 0 {
			return yamlExtensions, cobra.ShellCompDirectiveFilterFileExt
		}
		return completions, cobra.ShellCompDirectiveNoFileComp
	}
}
