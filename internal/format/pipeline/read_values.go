package pipeline

import (
	"slices"
	"strings"

	"github.com/baton/baton/internal/diag"
	"github.com/baton/baton/internal/format/keyed"
	"github.com/baton/baton/internal/format/yamldoc"
)

// A section is one map of a document.
type section struct{ keyed.Section }

func readSection(n *yamldoc.Node, shape mapShape, problems *diag.List) section {
	s := section{keyed.Open(n, keyed.Shape{What: shape.what, Keys: shape.keys, OtherNames: otherNames}, problems)}
	for _, field := range s.Unknown() {
		s.reportKey(field, shape)
	}
	return s
}

// commaList reads text with commas between its parts, or a YAML list of the parts.
func (s section) commaList(key string, longest int) *string {
	n := s.Get(key)
	if n == nil {
		return nil
	}
	if !n.Is(yamldoc.List) {
		return new(s.Text(key, longest))
	}
	var parts []string
	for _, item := range n.Items {
		if s.Expect(item, yamldoc.Scalar, "an item of "+key) {
			parts = append(parts, item.Text)
		}
	}
	if list := strings.Join(parts, ","); s.Fits(key, list, longest) {
		return &list
	}
	return nil
}

// boolean also takes the words of YAML 1.1, which is what Precursor reads.
func (s section) boolean(key string) *bool {
	n := s.Get(key)
	if n == nil {
		return nil
	}
	switch strings.ToLower(n.Text) {
	case "true", "yes", "on":
		return new(true)
	case "false", "no", "off":
		return new(false)
	}
	s.Problems.Errorf(n.Pos, "type", "%s must be true or false, not %s", key, n.Describe())
	return nil
}

// repairedChoice gives the first choice for any value that is none of them.
func (s section) repairedChoice(key string, choices ...string) string {
	n := s.Get(key)
	if !s.Expect(n, yamldoc.Scalar, key) {
		return choices[0]
	}
	if !slices.Contains(choices, n.Text) {
		s.Problems.Warnf(n.Pos, "repaired", "%s cannot be %s, and is read as %q", key, n.Describe(), choices[0]).Suggest(n.Text, choices)
		return choices[0]
	}
	return n.Text
}
