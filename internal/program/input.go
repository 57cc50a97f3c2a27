package program

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/value"
)

// An Input is a declared parameter of a workflow.
type Input struct {
	Name        string
	Description string
	Type        value.Type
	Required    bool
	Default     any
}

// InputNames lists the declared inputs.
func (w *Workflow) InputNames() []string {
	names := make([]string, len(w.Inputs))
	for i, input := range w.Inputs {
		names[i] = input.Name
	}
	return names
}

// Parse reads an input that was typed as text, as the type that it is declared with.
func (w *Workflow) Parse(name, text string) (any, error) {
	for _, input := range w.Inputs {
		if input.Name != name {
			continue
		}
		v, err := input.Type.Convert(text)
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", name, err)
		}
		return v, nil
	}
	return text, nil
}

// Bind checks given against the declared inputs, and returns it converted to
// their types and with their defaults. The error names every problem.
func (w *Workflow) Bind(given map[string]any) (map[string]any, error) {
	if w.Admit != nil {
		return given, nil
	}
	bound := make(map[string]any, len(given))
	var problems []error
	for _, input := range w.Inputs {
		v := given[input.Name]
		if v == nil {
			v = input.Default
		}
		var err error
		if v != nil {
			if v, err = input.Type.Convert(v); err != nil {
				problems = append(problems, fmt.Errorf("input %q: %w", input.Name, err))
			}
		} else if input.Required {
			problems = append(problems, fmt.Errorf("input %q is required: %s", input.Name, input.describe()))
		}
		bound[input.Name] = v
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch _, declared := bound[name]; {
		case declared:
		case w.OpenInputs:
			bound[name] = given[name]
		case len(w.Inputs) == 0:
			problems = append(problems, fmt.Errorf("unknown input %q: %s takes none", name, w.Name))
		default:
			problems = append(problems, fmt.Errorf("unknown input %q: %s", name, diag.Suggestion(name, w.InputNames())))
		}
	}
	return bound, errors.Join(problems...)
}

func (in Input) describe() string {
	if in.Description == "" {
		return in.Type.Article()
	}
	return fmt.Sprintf("%s (%s)", in.Type.Article(), in.Description)
}
