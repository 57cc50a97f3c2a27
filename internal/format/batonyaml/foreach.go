package batonyaml

import (
	"fmt"
	"strings"

	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

const defaultWidth = 8

// forEach splits a step in two. Its condition, timeout, hooks and error policy
// stay outside; its form, retry and compensation apply to each item.
func (st *step) forEach(sym *symbol, common keySet) {
	over, item := st.over(st.yaml.Get("for_each"))
	vars := st.scope.with("item", variable(program.VarItem, item)).with("index", variable(program.VarIndex, anInt))
	each := &step{flow: st.flow, yaml: st.yaml, scope: st.private(vars)}
	each.node = &program.Node{ID: st.node.ID, Slot: st.node.Slot, Pos: st.node.Pos, Body: &program.Block{}}
	each.work(sym, common)
	st.hide(each.scope, fmt.Sprintf("that step runs for each item of %s: read .%[1]s.items", st.node.ID))

	st.node.Body = &program.Map{Over: over, Each: each.node, Width: st.width()}
	st.outputs = object(fields{"items": {typ: value.List, item: each.outputs}, "count": anInt})
	st.node.Shape = func(result any, _ program.Scope) any {
		items, _ := result.([]any)
		return map[string]any{"items": items, "count": value.Int(len(items))}
	}
}

func (st *step) width() int {
	parallel, concurrency := st.yaml.Get("parallel"), st.yaml.Get("concurrency")
	switch {
	case parallel.Is(yamldoc.List):
		st.problems.Errorf(parallel.Pos, "form", "beside for_each, parallel is true or false").WithHint("put the branches in a step under steps")
	case st.boolean(parallel, "parallel"):
		return st.integer(concurrency, "concurrency", 1, defaultWidth)
	case concurrency != nil && !misspells(st.yaml, "parallel"):
		st.problems.Errorf(concurrency.Pos, "key", "concurrency has no effect without parallel: true")
	}
	return 0
}

func (st *step) refuseWithoutForEach() {
	for _, key := range []string{"parallel", "concurrency"} {
		if field, ok := st.yaml.Field(key); ok && (field.Value.Kind != yamldoc.List || key == "concurrency") {
			st.problems.Errorf(field.Key.Pos, "key", "%s has no effect without for_each", key).
				WithHint("add for_each, or list branches under parallel")
			return
		}
	}
}

// over compiles the items of a for_each, and returns the shape of one.
func (st *step) over(n *yamldoc.Node) (program.Expr[[]any], *shape) {
	if n.Kind == yamldoc.List {
		list, known := st.list(n.Items, st.scope)
		return list, known.item
	}
	if n.Kind != yamldoc.Scalar {
		st.problems.Errorf(n.Pos, "type", "for_each needs a list or a reference to one, not %s", n.Describe())
		return nil, nil
	}
	source := st.expandSettings(n.Text, n)
	// Nobody means to go over one word, though a setting may list just one.
	path := strings.TrimPrefix(source, ".")
	if root, _, dotted := strings.Cut(path, "."); dotted && lang.IsPath(path) && (source == n.Text || st.scope.lookup(root) != nil) {
		source = "{{." + path + "}}"
	}
	t, known := st.template(source, n, st.scope)
	sole := t.Sole() != nil
	hint := "to go over its lines, write {{lines " + strings.Trim(source, "{} ") + "}}"
	if kind := known.kind(); sole && kind != value.List && kind != value.Any {
		d := st.problems.Errorf(n.Pos, "type", "for_each needs a list, but %s is %s", source, kind.Article())
		if kind == value.String {
			d.WithHint("%s", hint)
		}
	}
	var item *shape
	if sole && known != nil {
		item = known.item
	}
	return func(s program.Scope) ([]any, error) {
		v, err := t.List(s)
		if list, ok := v.([]any); ok || err != nil {
			return list, err
		}
		text, isText := v.(string)
		switch {
		case !sole:
			return value.Split(text, ",\n"), nil
		case isText:
			return nil, fmt.Errorf("for_each needs a list, but %s is text: %s", source, hint)
		case v == nil:
			return nil, fmt.Errorf("for_each needs a list, but %s is missing", source)
		}
		return nil, fmt.Errorf("for_each needs a list, but %s is %s", source, value.TypeOf(v).Article())
	}, item
}
