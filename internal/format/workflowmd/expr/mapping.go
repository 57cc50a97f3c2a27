package expr

import (
	"cmp"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/yamldoc"
)

// Mapping reads a value in which any string may be a reference. It gives nil for a
// nil node. Its nesting is that of the document, which is bounded already.
func Mapping(n *yamldoc.Node, problems *diag.List) Value {
	switch {
	case n == nil:
		return nil
	case n.Is(yamldoc.List):
		list := make(List, len(n.Items))
		for i, item := range n.Items {
			list[i] = Mapping(item, problems)
		}
		return list
	case n.Is(yamldoc.Map):
		return object(n, problems)
	case strings.HasPrefix(n.Text, "$$"):
		return Literal{n.Text[1:]}
	case strings.HasPrefix(n.Text, "$"):
		return wholeRef(&scalar{node: n, problems: problems}, n.Text)
	}
	return Literal{n.Data()}
}

func object(n *yamldoc.Node, problems *diag.List) Value {
	if kind := n.Get("kind"); kind.Is(yamldoc.Scalar) && kind.Text == "literal" {
		if v := n.Get("value"); v != nil && len(n.Fields) == 2 {
			return Literal{v.Data()}
		}
		problems.Errorf(kind.Pos, rule, "a literal has the keys kind and value, and no others").
			WithHint("if this map is itself the data, wrap it: {kind: literal, value: {...}}")
		return Literal{}
	}
	members := make(Object, len(n.Fields))
	for i, field := range n.Fields {
		members[i] = Member{field.Key.Text, Mapping(field.Value, problems)}
	}
	return members
}

func wholeRef(s *scalar, text string) Value {
	ref, rest := s.cutRef(text)
	switch {
	case ref == nil:
		s.errorf(text, "%q starts with $, but is no reference", text).
			WithHint("%s", cmp.Or(meant(text), "for text that starts with $, write $$"))
	case strings.HasPrefix(rest, "["):
		s.errorf(rest, "%q cannot follow the reference %s", rest, ref.Source).
			WithHint("an index or a key follows a dot: %s.0", ref.Source)
	case rest != "":
		s.errorf(rest, "%q cannot follow the reference %s", rest, ref.Source).
			WithHint("a value is one whole reference; for text that starts with $, write $$")
	default:
		return ref
	}
	return Literal{}
}
