package batonyaml

import (
	"errors"

	"github.com/baton/baton/internal/format/batonyaml/lang"
	"github.com/baton/baton/internal/format/yamldoc"
	"github.com/baton/baton/internal/program"
	"github.com/baton/baton/internal/value"
)

func (f *flow) reportSyntax(n *yamldoc.Node, err error) {
	if e, ok := errors.AsType[*lang.Error](err); ok {
		f.problems.Errorf(n.Find(e.Near), "syntax", "%s", e.Message).WithHint("%s", e.Hint)
	}
}

// cond compiles a condition. An absent one is nil, which holds.
func (f *flow) cond(n *yamldoc.Node, s *scope, what string) *program.Cond {
	if n.Is(yamldoc.Null) && n.Text == "" {
		f.problems.Errorf(n.Pos, "type", "%s has no condition", what).WithHint(`put quotes around one that starts with "!" or "#"`)
		return nil
	}
	if !f.isText(n, what) {
		return nil
	}
	source := f.expandSettings(n.Text, n)
	if literal, ok := n.Literal(); ok && literal != nil {
		source = value.Text(literal) // True is true
	}
	cond, err := lang.Cond(source, &site{flow: f, node: n, scope: s})
	f.reportSyntax(n, err)
	return cond
}

// template compiles source, which is all or part of the scalar n. It returns the
// shape of the template's value too.
func (f *flow) template(source string, n *yamldoc.Node, s *scope) (*lang.Template, *shape) {
	at := &site{flow: f, node: n, scope: s}
	t, err := lang.NewTemplate(source, at, f.limits.OutputBytes)
	if err != nil {
		f.reportSyntax(n, err)
		t, _ = lang.NewTemplate("", at, f.limits.OutputBytes)
		return t, nil
	}
	if t.Sole() != nil {
		return t, at.last
	}
	return t, aString
}

// textExpr compiles a template that is rendered to text. An absent one gives "".
func (f *flow) textExpr(n *yamldoc.Node, s *scope, what string) program.Expr[string] {
	if !f.isText(n, what) {
		return program.Constant("")
	}
	t, _ := f.template(f.expandSettings(n.Text, n), n, s)
	return t.Text
}

// value compiles data with templates at any depth.
func (f *flow) value(n *yamldoc.Node, s *scope) (program.Expr[any], *shape) {
	switch n.Kind {
	case yamldoc.List:
		list, known := f.list(n.Items, s)
		return func(scope program.Scope) (any, error) { return list(scope) }, known
	case yamldoc.Map:
		object, known := f.mapping(n, s, "")
		return func(scope program.Scope) (any, error) { return object(scope) }, known
	default:
		if v, ok := n.Literal(); ok {
			return program.Constant(v), ofType(value.TypeOf(v))
		}
		t, known := f.template(f.expandSettings(n.Text, n), n, s)
		return t.Value, known
	}
}

func (f *flow) list(items []*yamldoc.Node, s *scope) (program.Expr[[]any], *shape) {
	exprs := make([]program.Expr[any], len(items))
	known := &shape{typ: value.List}
	for i, item := range items {
		var itemShape *shape
		exprs[i], itemShape = f.value(item, s)
		if i == 0 {
			known.item = itemShape
		} else {
			known.item = either(known.item, itemShape)
		}
	}
	return func(scope program.Scope) (list []any, err error) {
		list = make([]any, len(exprs))
		for i := 0; i < len(exprs) && err == nil; i++ {
			list[i], err = exprs[i](scope)
		}
		return list, err
	}, known
}

// mapping compiles a map of values. An absent one is empty.
func (f *flow) mapping(n *yamldoc.Node, s *scope, what string) (program.Expr[map[string]any], *shape) {
	entries := f.fields(n, what)
	exprs := make([]program.Expr[any], len(entries))
	known := object(make(fields, len(entries)))
	for i, entry := range entries {
		exprs[i], known.fields[entry.Key.Text] = f.value(entry.Value, s)
	}
	return func(scope program.Scope) (object map[string]any, err error) {
		object = make(map[string]any, len(exprs))
		for i := 0; i < len(exprs) && err == nil; i++ {
			object[entries[i].Key.Text], err = exprs[i](scope)
		}
		return object, err
	}, known
}
