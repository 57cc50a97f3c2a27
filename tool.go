package baton

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/internal/format/workflowmd/manifest"
	"github.com/baton/baton/internal/format/workflowmd/tools"
	"github.com/baton/baton/internal/program"
)

// A Tool is a Go function that steps can call.
type Tool struct {
	id     string
	policy ToolPolicy
	*function
}

// DefineTool makes fn a tool. A step's input must fit [SchemaFor] In, or the step fails
// with the code input_invalid, and fn is not called.
//
// fn is called from many goroutines, and must return soon after its context ends. Once
// its result is stored, it is never called again for that step. If the program stops
// before then, it is: see [CallInfo].
func DefineTool[In, Out any](id string, fn func(context.Context, In) (Out, error)) *Tool {
	if fn == nil {
		return &Tool{id: id, function: &function{err: errors.New("its function is nil")}}
	}
	return &Tool{id: id, function: newFunction(fn)}
}

// A ToolPolicy holds for every step that calls a tool.
type ToolPolicy struct {
	// Mutates lists what the tool changes, such as "database:orders".
	Mutates []string
	// Approval is by default [AskOnMutate], so a tool with Mutates asks a person before
	// each call unless this is [AskNever].
	Approval ApprovalClass
	// Timeout, if set, bounds each attempt, unless the step's is shorter.
	Timeout time.Duration
	// Retry is for the steps that have none.
	Retry Retry
}

// With returns a copy of the tool that has the policy.
func (t *Tool) With(policy ToolPolicy) *Tool {
	policy.Mutates = slices.Clone(policy.Mutates)
	return &Tool{id: t.id, policy: policy, function: t.function}
}

func (p ToolPolicy) check() error {
	switch {
	case !slices.Contains([]ApprovalClass{"", AskNever, AskOnMutate, AskAlways}, p.Approval):
		return fmt.Errorf("%q is not an approval class", p.Approval)
	case p.Timeout < 0 || p.Retry.Delay < 0:
		return errors.New("a duration is negative")
	case p.Retry != Retry{} && (p.Retry.MaxAttempts < 1 || p.Retry.MaxAttempts > 20):
		return errors.New("Retry.MaxAttempts must be from 1 to 20")
	}
	return nil
}

func (t *Tool) addTo(w *Workflow) error {
	if t == nil || t.function == nil {
		return errNotDefined
	}
	if known := w.tools[t.id]; known != nil && known != t {
		return fmt.Errorf("there are two tools with the id %q", t.id)
	}
	w.tools[t.id] = t
	if err := cmp.Or(t.err, t.policy.check()); err != nil {
		return fmt.Errorf("the tool %q: %w", t.id, err)
	}
	return nil
}

func (t *Tool) compiled() *tools.Func {
	p := t.policy
	contract := tools.Contract{ID: t.id, Mutates: p.Mutates, Approval: manifest.Class(p.Approval), Timeout: p.Timeout}
	if p.Retry != (Retry{}) {
		contract.Retry = &manifest.Retry{Attempts: p.Retry.MaxAttempts, Initial: p.Retry.Delay, Exponential: p.Retry.Exponential}
	}
	return &tools.Func{Contract: contract, Inputs: t.inputs, Call: func(ctx context.Context, id program.Identity, input any) (any, error) {
		return t.call(context.WithValue(ctx, callKey{}, CallInfo{RunID: id.Run, Step: string(id.Path), Attempt: id.Attempt, IdempotencyKey: id.Key}), input)
	}}
}

// CallInfo says on whose behalf a tool is called.
type CallInfo struct {
	RunID string
	// Step is the path of the step, which tells apart items and passes.
	Step string
	// Attempt counts from 1.
	Attempt int
	// IdempotencyKey is the same for every attempt at this step, also after a restart,
	// and for nothing else. Hand it to whatever must not act twice.
	IdempotencyKey string
}

type callKey struct{}

// CallFrom returns the call that a tool's context belongs to. For any other context,
// it returns the zero value.
func CallFrom(ctx context.Context) CallInfo {
	call, _ := ctx.Value(callKey{}).(CallInfo)
	return call
}

// A StepError is how a tool or a transform says more about a failure. It may be
// wrapped. Any other error also fails the attempt, and can be retried.
type StepError struct {
	// Code, such as "not_found", comes back in [RunError.Code]. The default is "internal".
	Code string
	// Permanent says that trying again cannot help, so no retry policy does.
	Permanent bool
	Err       error
}

func (e *StepError) Error() string {
	if e.Err == nil {
		return "the step failed"
	}
	return e.Err.Error()
}

func (e *StepError) Unwrap() error { return e.Err }
