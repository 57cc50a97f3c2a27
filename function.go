package baton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/baton/baton/internal/format/workflowmd"
	"github.com/baton/baton/internal/format/workflowmd/expr"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/schema"
	"github.com/baton/baton/internal/value"
)

var errNotDefined = errors.New("a dependency is nil, or was not made by its constructor")

// A function is a typed function, as the engine calls it.
type function struct {
	// inputs has no counterpart: an output fits its schema by being of its type.
	inputs *schema.Schema
	call   func(ctx context.Context, input any) (any, error)
	// err says why it cannot be used.
	err error
}

func newFunction[In, Out any](fn func(context.Context, In) (Out, error)) *function {
	in := SchemaFor[In]()
	f := &function{err: cmp.Or(in.err, SchemaFor[Out]().err)}
	if f.err == nil && in.document != nil {
		// All of $input also has the run's folder, for which In need have no field.
		if properties, ok := in.document["properties"].(map[string]any); ok && properties[expr.WorkspaceKey] == nil {
			properties[expr.WorkspaceKey] = true
		}
		f.inputs, f.err = schema.New(in.document)
	}
	f.call = func(ctx context.Context, input any) (any, error) {
		typed, err := value.As[In](input)
		if err != nil {
			return nil, invalidInput(err)
		}
		result, err := contain(func() (Out, error) { return fn(ctx, typed) })
		if err != nil {
			return nil, failureOf(err)
		}
		output, err := toValue(result)
		if err != nil {
			return nil, &program.Error{Code: "internal", Message: "the output: " + err.Error(), Final: true}
		}
		return output, nil
	}
	return f
}

// contain gives a user's function a goroutine to itself, which a panic or a
// [runtime.Goexit] may end without taking the run along.
func contain[Out any](fn func() (Out, error)) (result Out, err error) {
	err = errors.New("the function ended its goroutine without returning")
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if p := recover(); p != nil {
				err = &StepError{Code: "panic", Err: fmt.Errorf("%v\n%s", p, debug.Stack())}
			}
		}()
		result, err = fn()
	}()
	<-done
	return result, err
}

func invalidInput(err error) error {
	return &program.Error{Code: "input_invalid", Message: err.Error(), Final: true}
}

func failureOf(err error) error {
	if e, ok := errors.AsType[*StepError](err); ok {
		return &program.Error{Code: cmp.Or(e.Code, "internal"), Message: err.Error(), Final: e.Permanent}
	}
	return err
}

// toValue returns a copy of a user's data, in the engine's form.
func toValue(v any) (any, error) {
	text, err := value.Encode(v)
	if err != nil {
		return nil, err
	}
	return value.Parse(string(text))
}

// compute calls the function of a transform.
func (f *function) compute(input any) (any, error) {
	if err := f.inputs.Validate(input); err != nil {
		return nil, invalidInput(err)
	}
	return f.call(context.Background(), input)
}

type transform struct {
	step string
	*function
}

// TransformFunc supplies the function of a transform step in a [Manifest]. The rules
// are those of [DefineTransform].
func TransformFunc[In, Out any](step string, compute func(In) (Out, error)) Dependency {
	return newTransform(step, compute)
}

func newTransform[In, Out any](step string, compute func(In) (Out, error)) *transform {
	if compute == nil {
		return &transform{step, &function{err: errors.New("its function is nil")}}
	}
	return &transform{step, newFunction(func(_ context.Context, input In) (Out, error) { return compute(input) })}
}

func (t *transform) isFor(step *yamldoc.Node) bool {
	return textOf(step.Get("id")) == t.step && textOf(step.Get("kind")) == "transform"
}

func (t *transform) addTo(w *Workflow) error {
	key := workflowmd.TransformKey(w.ID(), t.step)
	if known := w.transforms[key]; known != nil && known != t.function {
		return fmt.Errorf("the transform %q has two functions", t.step)
	}
	if w.transforms[key] = t.function; t.err != nil {
		return fmt.Errorf("the transform %q: %w", t.step, t.err)
	}
	return nil
}
