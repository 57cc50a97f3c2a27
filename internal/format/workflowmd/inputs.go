package workflowmd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/internal/action/scratch"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/journal"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

var inputTypes = map[string]value.Type{
	"string": value.String, "integer": value.Integer, "number": value.Number, "boolean": value.Boolean, "array": value.List, "object": value.Map,
}

// declared lists a schema's properties, for those who type an input or draw a form.
func declared(inputs *schema.Schema) (list []program.Input) {
	if inputs == nil {
		return nil
	}
	properties, _ := inputs.Document["properties"].(map[string]any)
	required, _ := inputs.Document["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		field := func(key string) any { return value.Get(properties[name], key) }
		input := program.Input{Name: name, Type: value.Any, Description: value.Text(field("description")), Default: field("default")}
		if typ, known := inputTypes[value.Text(field("type"))]; known {
			input.Type = typ
		}
		if input.Required = slices.Contains(required, any(name)) && input.Default == nil; name != expr.WorkspaceKey {
			list = append(list, input)
		}
	}
	return list
}

func lists(inputs *schema.Schema, key string) bool {
	if inputs == nil {
		return false
	}
	required, _ := inputs.Document["required"].([]any)
	return value.Get(inputs.Document, "properties", key) != nil || slices.Contains(required, any(key))
}

// admit has a workflow check its inputs, and gives it a folder if it needs one.
func (f *flow) admit(w *program.Workflow) {
	w.Inputs, w.OpenInputs = declared(f.Inputs), true
	hasFolder := f.hasFolder()
	w.Admit = func(given map[string]any, run string, at journal.Path) (map[string]any, error) {
		inputs := map[string]any{}
		for _, input := range w.Inputs {
			if input.Default != nil {
				inputs[input.Name] = input.Default
			}
		}
		if maps.Copy(inputs, given); hasFolder {
			inputs[expr.WorkspaceKey] = scratch.Folder(f.Scratch, run, at)
		}
		checked := inputs
		if _, has := inputs[expr.WorkspaceKey]; has && !lists(f.Inputs, expr.WorkspaceKey) {
			checked = maps.Clone(inputs) // a closed schema need not list what Baton adds, here or in a caller
			delete(checked, expr.WorkspaceKey)
		}
		if err := f.Inputs.Validate(checked); err != nil {
			return nil, &program.Error{Code: "invalid-input", Message: err.Error(), Final: true}
		}
		return inputs, nil
	}
}

// expecting warns of outputs that do not fit their schema.
func expecting(outputs *schema.Schema) func(any) error {
	if outputs == nil || len(outputs.Document) == 0 {
		return nil
	}
	return func(v any) error {
		if err := outputs.Validate(v); err != nil {
			return fmt.Errorf("the output does not fit outputs: %w", err)
		}
		return nil
	}
}

func valueOf(v expr.Value) program.Expr[any] {
	if v == nil {
		return program.Constant[any](map[string]any{})
	}
	return func(s program.Scope) (any, error) {
		got, _ := v.Get(s)
		return got, nil
	}
}

func textOf(v expr.Text) program.Expr[string] {
	return func(s program.Scope) (string, error) {
		got, _ := v.Get(s)
		return value.Text(got), nil
	}
}

func condOf(c manifest.Condition) *program.Cond {
	return &program.Cond{Source: c.Source, Holds: func(s program.Scope) bool { return expr.Holds(c.Value, s) }}
}

func namesNothing(ref *expr.Ref) error {
	return &program.Error{Code: "invalid-input", Message: ref.Source + " names nothing", Final: true}
}
