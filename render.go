package baton

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/value"
)

// There is one compiler, and it reads text. So a definition is written out as a
// WORKFLOW.md whose front matter is JSON, and that text is what a run pins.

// An object is a map of the manifest.
type object map[string]any

// with sets a key, unless v is the zero value of its type.
func (o object) with(key string, v any) object {
	if v == nil || reflect.ValueOf(v).IsZero() {
		return o
	}
	if o == nil {
		o = object{}
	}
	o[key] = v
	return o
}

func each[T any](items []T, fields func(T) object) []object {
	list := make([]object, len(items))
	for i, item := range items {
		list[i] = fields(item)
	}
	return list
}

// millis rounds away from zero, which would mean that nothing was written.
func millis(d time.Duration) int64 {
	ms := d.Milliseconds()
	return ms + int64(cmp.Compare(d%time.Millisecond, 0))
}

// A renderer gathers what a definition holds that text cannot.
type renderer struct {
	workflow, step string
	transforms     []*transform
	problems       []Problem
}

func (r *renderer) enter(step string) (leave func()) {
	outer := r.step
	r.step = step
	return func() { r.step = outer }
}

func (r *renderer) refuse(field, message string) {
	r.problems = append(r.problems, Problem{Workflow: r.workflow, Step: r.step, Field: field, Message: message})
}

func (r *renderer) steps(steps []Step) []object {
	return each(steps, func(s Step) object { return s.fields(r) })
}

func (r *renderer) data(field string, v any) json.RawMessage {
	text, err := value.Encode(v)
	if err != nil {
		r.refuse(field, err.Error())
	}
	if string(text) == "null" {
		return nil
	}
	return text
}

func (r *renderer) schema(field string, s Schema) map[string]any {
	if s.err != nil {
		r.refuse(field, s.err.Error())
	}
	return s.document
}

func (d Definition) render() *document {
	r := &renderer{workflow: d.ID}
	head := object{"id": d.ID, "version": d.Version, "inputs": object{}, "outputs": object{}, "steps": r.steps(d.Steps)}.
		with("name", cmp.Or(d.Name, fallbackName)).with("description", cmp.Or(d.Description, fallbackName)).
		with("inputs", r.schema("InputSchema", d.InputSchema)).with("outputs", r.schema("OutputSchema", d.OutputSchema)).
		with("start", d.Start).with("result", r.data("Result", d.Result)).
		with("timeout_ms", millis(d.Timeout)).with("max_steps", d.MaxSteps).with("retry", d.Retry.fields()).with("approval", d.Approval).
		with("requires", object(nil).with("env", d.Env)).
		with("inputsFiles", files(d.InputFiles)).with("outputsFiles", files(d.OutputFiles))
	return &document{id: d.ID, version: d.Version, text: frontMatter(head), generated: true, transforms: r.transforms, problems: r.problems}
}

// fallbackName fills the two fields that a manifest must have, and a program need not.
const fallbackName = "A workflow in Go"

func files(paths map[string]string) (o object) {
	for key, path := range paths {
		o = o.with(key, object{"path": path})
	}
	return o
}

// frontMatter puts each value on a line of its own, so that a line tells the field.
func frontMatter(head object) []byte {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(value.JSON(head)), "", " ") // what was just encoded
	return fmt.Appendf(nil, "---\n%s\n---\n", yamldoc.FromJSON(text.Bytes()))
}
